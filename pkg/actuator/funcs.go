package actuator

import (
	"context"
	"errors"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

// Func has the shape of an [Actuator] method.
type Func[T Object] = func(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) error

// Funcs is an [Actuator], with every optional extra, made of functions. A struct may embed it for its defaults,
// and define methods in place of fields: under the framework, the defaults then call the struct's methods.
// A struct's own CheckHealth needs HealthConditions. Without them the controller calls it once at the start, with
// no object and a context that has ended, to tell it from the default; and then refuses the actuator.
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
	// OrphanFunc is an [Orphaner]'s method, and defaults to no call.
	OrphanFunc Func[T]
	// PlanFunc is a [Planner]'s method, and defaults to having no plan.
	PlanFunc func(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) ([]Change, error)
	// DryRun makes the promise of a [DryRunner].
	DryRun bool
	// ValidateFunc defaults to accepting everything.
	ValidateFunc Func[T]
	// InputsFunc defaults to naming no input.
	InputsFunc func(obj T, cluster *cluster.Cluster) []Input
	// InitialAnnotationsFunc defaults to none.
	InitialAnnotationsFunc func(obj T) map[string]string
	// HealthTypes are the conditions that CheckHealthFunc reports. Set both or neither.
	HealthTypes []gardencorev1beta1.ConditionType
	// CheckHealthFunc defaults to no health check.
	CheckHealthFunc func(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) ([]Health, error)
}

// FuncsOf returns the methods of an actuator, optional extras included. To wrap one method of an actuator and
// keep the rest, replace that field of the result. Clear its DryRun if the wrapper changes anything but Kubernetes objects.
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
	if outer, ok := a.(embedder[T]); ok { // Funcs has no methods for these, so that having none can be told.
		inner := outer.embedded()
		funcs.OrphanFunc, funcs.PlanFunc, funcs.DryRun = inner.OrphanFunc, inner.PlanFunc, inner.DryRun
	}
	if extra, ok := a.(Orphaner[T]); ok {
		funcs.OrphanFunc = extra.Orphan
	}
	if extra, ok := a.(Planner[T]); ok {
		funcs.PlanFunc = extra.Plan
	}
	if extra, ok := a.(DryRunner); ok {
		funcs.DryRun = extra.DryRunSafe()
	}
	if extra, ok := a.(ForceDeleter[T]); ok {
		funcs.ForceDeleteFunc = extra.ForceDelete
	}
	if extra, ok := a.(Validator[T]); ok {
		funcs.ValidateFunc = extra.Validate
	}
	if extra, ok := a.(InputWatcher[T]); ok {
		funcs.InputsFunc = extra.Inputs
	}
	if extra, ok := a.(Annotator[T]); ok {
		funcs.InitialAnnotationsFunc = extra.InitialAnnotations
	}
	if outer, ok := a.(embedder[T]); ok {
		funcs.RestoreFunc = handingDown(outer, funcs.RestoreFunc)
		if funcs.ForceDeleteFunc != nil {
			funcs.ForceDeleteFunc = handingDown(outer, funcs.ForceDeleteFunc)
		}
	}
	funcs.takeHealthCheck(a)
	return funcs
}

// takeHealthCheck takes each half by itself, so that the controller can refuse an actuator that has only one.
func (f *Funcs[T]) takeHealthCheck(a Actuator[T]) {
	if half, ok := a.(interface {
		HealthConditions() []gardencorev1beta1.ConditionType
	}); ok {
		f.HealthTypes = half.HealthConditions()
	}
	if half, ok := a.(interface {
		CheckHealth(context.Context, logr.Logger, T, *cluster.Cluster) ([]Health, error)
	}); ok {
		f.CheckHealthFunc = half.CheckHealth
	}
	if inheritsNoCheck(a, *f) {
		f.CheckHealthFunc = nil
	}
}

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
	if f.RestoreFunc != nil {
		return f.RestoreFunc(ctx, log, obj, c)
	}
	ctx, self := f.outermost(ctx)
	return self.Reconcile(ctx, log, obj, c)
}

// Migrate calls MigrateFunc, if there is one.
func (f Funcs[T]) Migrate(ctx context.Context, log logr.Logger, obj T, c *cluster.Cluster) error {
	if f.MigrateFunc == nil {
		return nil
	}
	return f.MigrateFunc(ctx, log, obj, c)
}

// ForceDelete calls ForceDeleteFunc, or else tries Delete once and gives up on whatever that leaves.
func (f Funcs[T]) ForceDelete(ctx context.Context, log logr.Logger, obj T, c *cluster.Cluster) (err error) {
	if f.ForceDeleteFunc != nil {
		return f.ForceDeleteFunc(ctx, log, obj, c)
	}
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
		}
		// A try that a shutdown cut short does not count.
		if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
			log.Error(err, "Delete failed during a force deletion; what it made is abandoned")
			err = nil
		}
	}()
	outer, self := f.outermost(ctx)
	return self.Delete(outer, log, obj, c)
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

// InitialAnnotations calls InitialAnnotationsFunc, if there is one.
func (f Funcs[T]) InitialAnnotations(obj T) map[string]string {
	if f.InitialAnnotationsFunc == nil {
		return nil
	}
	return f.InitialAnnotationsFunc(obj)
}

// HealthConditions returns HealthTypes.
func (f Funcs[T]) HealthConditions() []gardencorev1beta1.ConditionType {
	return f.HealthTypes
}

// CheckHealth calls CheckHealthFunc, if there is one.
func (f Funcs[T]) CheckHealth(ctx context.Context, log logr.Logger, obj T, c *cluster.Cluster) ([]Health, error) {
	if f.CheckHealthFunc != nil {
		return f.CheckHealthFunc(ctx, log, obj, c)
	}
	if inherited, probing := ctx.Value(probeKey{}).(*bool); probing {
		*inherited = true
	}
	return nil, nil
}
