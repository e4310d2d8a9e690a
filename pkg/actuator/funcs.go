package actuator

import (
	"context"
	"errors"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

// Func has the shape of an [Actuator] method.
type Func[T Object] = func(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) error

// Funcs is an [Actuator], with every optional extra, made of functions. In a struct that embeds it, its defaults
// call its own fields, not the struct's methods, and a CheckHealth method is only called if HealthTypes is set.
type Funcs[T Object] struct {
	// ReconcileFunc is required.
	ReconcileFunc Func[T]
	// DeleteFunc is required.
	DeleteFunc Func[T]
	// RestoreFunc defaults to ReconcileFunc.
	RestoreFunc Func[T]
	// MigrateFunc defaults to doing nothing.
	MigrateFunc Func[T]
	// ForceDeleteFunc defaults to one try of DeleteFunc, whose failure is only logged.
	ForceDeleteFunc Func[T]
	// ValidateFunc defaults to accepting everything.
	ValidateFunc Func[T]
	// InputsFunc defaults to naming no input.
	InputsFunc func(obj T, cluster *cluster.Cluster) []Input
	// HealthTypes are the conditions that CheckHealthFunc reports. Set both or neither.
	HealthTypes []gardencorev1beta1.ConditionType
	// CheckHealthFunc defaults to no health check.
	CheckHealthFunc func(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) ([]Health, error)
}

// FuncsOf returns the methods of an actuator, optional extras included. To wrap one method of an actuator and
// keep the rest, replace that field of the result.
func FuncsOf[T Object](a Actuator[T]) Funcs[T] {
	switch funcs := a.(type) {
	case nil:
		return Funcs[T]{}
	case Funcs[T]:
		return funcs
	case *Funcs[T]:
		return *funcs
	}
	funcs := Funcs[T]{ReconcileFunc: a.Reconcile, RestoreFunc: a.Restore, MigrateFunc: a.Migrate, DeleteFunc: a.Delete}
	if extra, ok := a.(ForceDeleter[T]); ok {
		funcs.ForceDeleteFunc = extra.ForceDelete
	}
	if extra, ok := a.(Validator[T]); ok {
		funcs.ValidateFunc = extra.Validate
	}
	if extra, ok := a.(InputWatcher[T]); ok {
		funcs.InputsFunc = extra.Inputs
	}
	if extra, ok := a.(HealthChecker[T]); ok && !inheritsNoCheck(extra) {
		funcs.HealthTypes, funcs.CheckHealthFunc = extra.HealthConditions(), extra.CheckHealth
	}
	return funcs
}

// inheritsNoCheck reports whether an actuator is a HealthChecker only because it embeds a Funcs.
func inheritsNoCheck[T Object](a HealthChecker[T]) bool {
	embedded, ok := a.(interface{ checksHealth() bool })
	return ok && !embedded.checksHealth() && len(a.HealthConditions()) == 0
}

func (f Funcs[T]) checksHealth() bool { return f.CheckHealthFunc != nil }

// Reconcile calls ReconcileFunc.
func (f Funcs[T]) Reconcile(ctx context.Context, log logr.Logger, obj T, c *cluster.Cluster) error {
	if f.ReconcileFunc == nil {
		return errors.New("actuator.Funcs has no ReconcileFunc; set it")
	}
	return f.ReconcileFunc(ctx, log, obj, c)
}

// Delete calls DeleteFunc.
func (f Funcs[T]) Delete(ctx context.Context, log logr.Logger, obj T, c *cluster.Cluster) error {
	if f.DeleteFunc == nil {
		return errors.New("actuator.Funcs has no DeleteFunc; set it")
	}
	return f.DeleteFunc(ctx, log, obj, c)
}

// Restore calls RestoreFunc or its default.
func (f Funcs[T]) Restore(ctx context.Context, log logr.Logger, obj T, c *cluster.Cluster) error {
	if f.RestoreFunc == nil {
		return f.Reconcile(ctx, log, obj, c)
	}
	return f.RestoreFunc(ctx, log, obj, c)
}

// Migrate calls MigrateFunc, if there is one.
func (f Funcs[T]) Migrate(ctx context.Context, log logr.Logger, obj T, c *cluster.Cluster) error {
	if f.MigrateFunc == nil {
		return nil
	}
	return f.MigrateFunc(ctx, log, obj, c)
}

// ForceDelete calls ForceDeleteFunc or its default.
func (f Funcs[T]) ForceDelete(ctx context.Context, log logr.Logger, obj T, c *cluster.Cluster) error {
	if f.ForceDeleteFunc != nil {
		return f.ForceDeleteFunc(ctx, log, obj, c)
	}
	err := f.Delete(ctx, log, obj, c)
	if err == nil || errors.Is(ctx.Err(), context.Canceled) {
		return err // A try that a shutdown cut short does not count.
	}
	log.Error(err, "Delete failed during a force deletion; what it made is abandoned")
	return nil
}

// Validate calls ValidateFunc, if there is one.
func (f Funcs[T]) Validate(ctx context.Context, log logr.Logger, obj T, c *cluster.Cluster) error {
	if f.ValidateFunc == nil {
		return nil
	}
	return f.ValidateFunc(ctx, log, obj, c)
}

// Inputs calls InputsFunc, if there is one.
func (f Funcs[T]) Inputs(obj T, c *cluster.Cluster) []Input {
	if f.InputsFunc == nil {
		return nil
	}
	return f.InputsFunc(obj, c)
}

// HealthConditions returns HealthTypes.
func (f Funcs[T]) HealthConditions() []gardencorev1beta1.ConditionType {
	return f.HealthTypes
}

// CheckHealth calls CheckHealthFunc, if there is one.
func (f Funcs[T]) CheckHealth(ctx context.Context, log logr.Logger, obj T, c *cluster.Cluster) ([]Health, error) {
	if f.CheckHealthFunc == nil {
		return nil, nil
	}
	return f.CheckHealthFunc(ctx, log, obj, c)
}
