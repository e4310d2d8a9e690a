package controller

import (
	"context"
	"errors"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/ownership"
)

// guard returns the context for a call, which ends when this seed may no longer act; see [ownerError].
func (p *pass[T]) guard(ctx context.Context) (context.Context, context.CancelFunc) {
	if p.opts.Owner == nil || p.key.Namespace == "" {
		return ctx, func() {}
	}
	return p.opts.Owner.Guard(ctx, p.key.Namespace, p.place.cluster)
}

// checkOwner is guard for an operation. Letting go needs no ownership, and the owner record has its own rule.
func (j *job[T]) checkOwner(ctx context.Context) (context.Context, context.CancelFunc) {
	switch {
	case j.opts.Owner == nil, j.attempt.Type == typeMigrate:
		return ctx, func() {}
	case !j.isOwnerRecord():
		return j.guard(ctx)
	}
	ctx, end := context.WithCancelCause(ctx)
	if !j.isDeliberate() {
		err := j.opts.Owner.Check(ctx, j.key.Namespace, j.place.cluster)
		if err != nil && !errors.Is(err, contract.ErrOwnerUnpublished) {
			end(err)
		}
		// The answer may come from a resolver's cache, and a call would then undo another seed's claim for good.
		j.needless = err == nil && j.attempt.Resync
	}
	return ctx, func() { end(nil) }
}

func (p *pass[T]) isOwnerRecord() bool {
	record, ok := actuator.Object(p.obj).(*extensionsv1alpha1.DNSRecord)
	return ok && contract.OwnerRecord([]extensionsv1alpha1.DNSRecord{*record}, p.place.cluster.ShootName()) != nil
}

// isDeliberate tells a claim to the namespace from a resync, a retry or a deletion, which must not undo another seed's.
func (j *job[T]) isDeliberate() bool {
	changed := j.obj.GetGeneration() != j.obj.GetExtensionStatus().GetObservedGeneration()
	return j.attempt.Type == typeCreate || j.attempt.Type == typeRestore ||
		j.attempt.Type != typeDelete && (changed || j.ticket.request == operation.Reconcile)
}

// ownerError returns why the owner check has ended a context, if it has.
func ownerError(ctx context.Context) error {
	if cause := context.Cause(ctx); errors.Is(cause, ownership.ErrNotOwner) || errors.Is(cause, ownership.ErrUnknown) {
		return cause
	}
	return nil
}

func (j *job[T]) ownerFailure(err error) outcome {
	reason := ownership.ReasonOwnerUnknown
	if errors.Is(err, ownership.ErrNotOwner) {
		reason = ownership.ReasonNotOwner
	}
	if reason == ownership.ReasonNotOwner || j.ticket.decision.Force {
		err = fmt.Errorf("%w; if it has moved, annotate the Namespace with %s and delete its objects here", err, operation.AnnotationMovedTo)
	}
	result := j.failure(err)
	result.Reason, result.maxBackoff = reason, j.opts.Owner.Period()
	return result
}

// refuse says why the operation cannot begin, and leaves its request standing. A force deletion abandons
// what it may not touch, but not the owner record: without it nothing would hold back the others' Delete.
func (j *job[T]) refuse(ctx context.Context, cause error) (outcome, error) {
	if j.ticket.decision.Force && !j.isOwnerRecord() {
		return outcome{}, j.writeMetadata(ctx, j.unlessOvertaken(j.release))
	}
	result, previous := j.ownerFailure(cause), j.obj.GetExtensionStatus().GetLastError()
	if j.shows(result) {
		return result, nil
	}
	j.attempt.Generation = j.obj.GetExtensionStatus().GetObservedGeneration() // The actuator has seen no other.
	err := j.writeStatus(ctx, j.unlessOvertaken(func(obj T) error {
		j.attempt.End(obj, result.Outcome, j.now())
		return nil
	}))
	if err == nil {
		j.announceFailure(previous, result)
	}
	return result, err
}

// shows reports whether the status already gives this failure as the answer to the present request.
func (j *job[T]) shows(result outcome) bool {
	last := j.obj.GetExtensionStatus().GetLastOperation()
	return last != nil && last.State == gardencorev1beta1.LastOperationStateError && last.Description == result.Description &&
		last.LastUpdateTime.Unix() >= j.attempt.RequestedAt.Unix()
}
