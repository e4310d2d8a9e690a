package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

// act calls the actuator's method for the operation, and returns its draft of the object and how it ended.
func (j *job[T]) act(ctx context.Context) (*draft[T], outcome) {
	started := time.Now()
	if j.needless {
		j.planChecks()
		return nil, j.success()
	}
	// A force deletion is the way out of every trouble, unreadable inputs included.
	if err := j.prepareInputs(ctx); err != nil && !j.ticket.decision.Force {
		return nil, j.conclude(ctx, started, actuator.MadeNothing(err))
	}
	c := call[T]{method: j.method(), timeout: j.opts.Timeout}
	if j.unannounced {
		c.announce = func(obj T) { j.attempt.Begin(obj, j.describeStart(), j.now()) }
	}
	draft, err := j.invoke(ctx, c)
	if err != nil && j.ticket.decision.Force && j.actuator.ForceDeleteFunc == nil && ctx.Err() == nil {
		// Delete's one try counts also if it panicked or never returned.
		j.mask.Logger(log.FromContext(ctx)).Error(err, "Delete failed during a force deletion; what it made is abandoned")
		err = nil
	}
	return draft, j.conclude(ctx, started, err)
}

func (j *job[T]) conclude(ctx context.Context, started time.Time, err error) outcome {
	result := j.outcomeOf(err)
	// A call that our own shutdown cut short has not failed. It stays unfinished for whoever comes next.
	result.interrupted = ctx.Err() != nil && result.State == gardencorev1beta1.LastOperationStateError
	if lost := ownerError(ctx); lost != nil && result.interrupted {
		result = j.ownerFailure(lost)
	}
	if result.State == gardencorev1beta1.LastOperationStateSucceeded {
		j.planChecks()
	}
	j.observeOperation(result, time.Since(started))
	j.logOutcome(log.FromContext(ctx), result)
	return result
}

func (j *job[T]) method() actuator.Func[T] {
	switch {
	case j.ticket.decision.Force:
		return j.actuator.ForceDelete
	case j.attempt.Type == typeDelete:
		return j.actuator.Delete
	case j.attempt.Type == typeMigrate:
		return j.actuator.Migrate
	case j.attempt.Type == typeRestore:
		return j.validated(j.actuator.Restore)
	}
	return j.validated(j.actuator.Reconcile)
}

func (j *job[T]) validated(method actuator.Func[T]) actuator.Func[T] {
	return func(ctx context.Context, log logr.Logger, obj T, c *cluster.Cluster) error {
		err := j.actuator.Validate(ctx, log, obj, c)
		if err == nil {
			return method(ctx, log, obj, c)
		}
		if len(actuator.Codes(err)) == 0 && !isTimeout(err) && !isInternal(err) {
			err = actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
		}
		return actuator.MadeNothing(err)
	}
}

// isInternal reports whether a validation could not be carried out, as opposed to having found a fault.
func isInternal(err error) bool {
	if findings, ok := errors.AsType[utilerrors.Aggregate](err); ok {
		return slices.ContainsFunc(findings.Errors(), isInternal)
	}
	finding, ok := errors.AsType[*field.Error](err)
	return ok && finding.Type == field.ErrorTypeInternal
}
