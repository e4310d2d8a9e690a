package call

import (
	"context"
	"errors"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

// dispatch calls the method, and Validate before one that may make something, or plans to.
func (c Call[T]) dispatch(ctx context.Context, obj T, findings *[]actuator.Health) error {
	if c.Method == actuator.MethodReconcile || c.Method == actuator.MethodRestore || c.Method == actuator.MethodPlan {
		if err := c.validate(ctx, obj); err != nil {
			return err
		}
	}
	method := c.Actuator.Reconcile
	switch c.Method {
	case actuator.MethodRestore:
		method = c.Actuator.Restore
	case actuator.MethodMigrate:
		method = c.Actuator.Migrate
	case actuator.MethodDelete:
		method = c.Actuator.Delete
	case actuator.MethodForceDelete:
		method = c.Actuator.ForceDelete
	case actuator.MethodOrphan:
		method = c.Actuator.OrphanFunc
	case actuator.MethodPlan:
		method = func(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) error {
			planned, err := c.Actuator.PlanFunc(ctx, log, obj, cluster)
			actuator.Report(ctx, planned...)
			return err
		}
	case actuator.MethodCheckHealth:
		method = func(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) (err error) {
			*findings, err = c.Actuator.CheckHealth(ctx, log, obj, cluster)
			return err
		}
	}
	return c.intercepted(ctx, c.Method, method, obj)
}

// intercepted is the one seam around every method. The first interceptor is the outermost.
func (c Call[T]) intercepted(ctx context.Context, name actuator.Method, method actuator.Func[T], obj T) error {
	next := func(ctx context.Context) error {
		return readable(Safely(ctx, func(ctx context.Context) error { return method(ctx, log.FromContext(ctx), obj, c.Cluster) }))
	}
	for _, intercept := range slices.Backward(c.Interceptors) {
		inner := next
		next = func(ctx context.Context) error {
			return intercept(ctx, actuator.Call{Method: name, Object: obj, Cluster: c.Cluster}, inner)
		}
	}
	return Safely(ctx, next)
}

func (c Call[T]) validate(ctx context.Context, obj T) error {
	if c.Actuator.ValidateFunc == nil {
		return nil
	}
	err := readable(c.intercepted(ctx, actuator.MethodValidate, c.Actuator.Validate, obj))
	if errors.Is(err, errPanic) { // Nothing is known of what it did, nor of the object.
		return err
	}
	if result := actuator.ResultOf(err); result.Failed() && len(result.Codes) == 0 && !result.TimedOut && !isInternal(err) {
		err = actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
	}
	return actuator.MadeNothing(err)
}

// isInternal reports whether a validation could not be carried out, as opposed to having found a fault.
func isInternal(err error) bool {
	if findings, ok := errors.AsType[utilerrors.Aggregate](err); ok {
		return slices.ContainsFunc(findings.Errors(), isInternal)
	}
	finding, ok := errors.AsType[*field.Error](err)
	return ok && finding.Type == field.ErrorTypeInternal
}
