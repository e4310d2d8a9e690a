package controller

import (
	"context"
	"errors"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/internal/statusedit"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	typeCreate  = gardencorev1beta1.LastOperationTypeCreate
	typeRestore = gardencorev1beta1.LastOperationTypeRestore
	typeMigrate = gardencorev1beta1.LastOperationTypeMigrate
	typeDelete  = gardencorev1beta1.LastOperationTypeDelete
)

// errOvertaken ends a pass, before its call, when the object has changed since the decision.
var errOvertaken = errors.New("the object has changed")

// job is one operation on its way through accept, act, record and release.
type job[T actuator.Object] struct {
	*pass[T]
	attempt statusedit.Attempt
	// unannounced is set for a first Create, which writes Processing only if it turns out slow.
	unannounced bool
	// needless is set for a resync that is known to have nothing to repair, and makes no call.
	needless bool
}

func (p *pass[T]) operate(ctx context.Context, decision operation.Decision) {
	p.ticket = ticketOf(p.obj, decision)
	j := &job[T]{pass: p, attempt: statusedit.Attempt{
		Type:        decision.Type,
		Generation:  p.obj.GetGeneration(),
		RequestedAt: operation.RequestedAt(p.obj),
		Retry:       p.isRetry(),
		Resync:      decision.Resync,
	}}
	result, err := j.perform(ctx)
	if errors.Is(err, errOvertaken) || errors.Is(err, patch.ErrGone) {
		return
	}
	if err != nil {
		p.reportWriteFailure(ctx, err)
		result = outcome{}
	}
	p.planRetry(result)
}

func (j *job[T]) perform(ctx context.Context) (outcome, error) {
	if j.ticket.decision.Action == operation.ActionRelease {
		return outcome{}, j.writeMetadata(ctx, j.unlessOvertaken(j.release))
	}
	owned, done := j.checkOwner(ctx)
	defer done()
	if err := ownerError(owned); err != nil {
		return j.refuse(ctx, err)
	}
	if err := j.accept(ctx); err != nil {
		return outcome{}, fmt.Errorf("accepting the operation: %w", err)
	}
	draft, result := j.act(owned)

	ctx, cancel := outlive(ctx)
	defer cancel()
	if j.attempt.Type == typeDelete && result.done() && len(j.obj.GetFinalizers()) == 1 {
		return result, j.releaseLast(ctx, draft, result)
	}
	result, err := j.record(ctx, draft, result)
	if err != nil || !result.done() {
		return result, err
	}
	return result, j.writeMetadata(ctx, j.release)
}

// accept stores that the operation has begun, and only then consumes the request, so that a crash loses neither.
func (j *job[T]) accept(ctx context.Context) error {
	j.unannounced = j.attempt.Type == typeCreate && j.isUntouched(j.obj)
	j.attempt.NothingBefore = j.unannounced // Without lastOperation the object is known to be unfinished.
	if !j.unannounced && !j.attempt.Resync && !j.isPoll() {
		if err := j.writeStatus(ctx, j.unlessOvertaken(j.begin)); err != nil {
			return err
		}
	}
	if j.attempt.Type == typeMigrate || j.attempt.Type == typeDelete {
		return nil
	}
	err := j.writeMetadata(ctx, j.unlessOvertaken(j.claim))
	if err == nil && j.ticket.request == operation.Reconcile {
		j.ticket.request = operation.None
	}
	return err
}

func (j *job[T]) begin(obj T) error {
	j.attempt.NothingBefore = contract.NothingCreated(obj)
	j.attempt.Begin(obj, j.describeStart(), j.now())
	return nil
}

func (j *job[T]) claim(obj T) error {
	if j.unannounced && obj.GetExtensionStatus().GetLastOperation() != nil {
		return errOvertaken
	}
	if controllerutil.AddFinalizer(obj, j.opts.Finalizer) && j.declarer != nil {
		obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set(j.declarer.Declare(obj))))
	}
	if j.ticket.request == operation.Reconcile {
		removeRequest(obj)
	}
	return nil
}

// record saves the actuator's status with the outcome. If that status cannot be stored, it records why.
func (j *job[T]) record(ctx context.Context, draft *draft[T], result outcome) (outcome, error) {
	previous := j.obj.GetExtensionStatus().GetLastError()
	end := func(obj T) error {
		if !result.interrupted {
			j.attempt.End(obj, result.Outcome, j.now())
		}
		return nil
	}
	err := j.saveDraft(ctx, draft, end)
	if patch.Rejected(err) {
		result = j.outcomeOf(fmt.Errorf("the status that the provider left cannot be stored: %w", err))
		err = j.writeStatus(ctx, end)
	}
	j.announceFailure(previous, result)
	if err != nil {
		return result, fmt.Errorf("recording the outcome: %w", err)
	}
	return result, nil
}

// release removes what the finished operation no longer needs. A request that has changed stays.
func (j *job[T]) release(obj T) error {
	switch {
	case j.attempt.Type == typeMigrate && j.traits.Gardener && !j.traits.KeepsOthersFinalizers:
		obj.SetFinalizers(nil)
	case j.attempt.Type == typeMigrate, j.attempt.Type == typeDelete:
		controllerutil.RemoveFinalizer(obj, j.opts.Finalizer)
	}
	if j.servesRequestOf(obj) && (j.ticket.request == operation.Migrate || j.ticket.request == operation.Restore && j.attempt.Type == typeRestore) {
		removeRequest(obj)
	}
	return nil
}

// releaseLast ends a deletion in one write. Success is recorded only if the object stays, so that the
// next pass need not call Delete again, whose credentials may be gone by then.
func (j *job[T]) releaseLast(ctx context.Context, draft *draft[T], result outcome) error {
	err := j.writeMetadata(ctx, j.release)
	if err == nil || errors.Is(err, patch.ErrGone) {
		return err
	}
	_, recordErr := j.record(ctx, draft, result)
	return errors.Join(err, recordErr)
}

// unlessOvertaken makes a change only to a version of the object that still calls for this very job.
func (j *job[T]) unlessOvertaken(change patch.Change[T]) patch.Change[T] {
	return func(obj T) error {
		if ticketOf(obj, j.decide(obj)) != j.ticket {
			return errOvertaken
		}
		return change(obj)
	}
}

func (j *job[T]) isUntouched(obj T) bool {
	return obj.GetExtensionStatus().GetLastOperation() == nil && !controllerutil.ContainsFinalizer(obj, j.opts.Finalizer)
}

func removeRequest(obj actuator.Object) {
	annotations := obj.GetAnnotations()
	delete(annotations, constants.GardenerOperation)
	obj.SetAnnotations(annotations)
}
