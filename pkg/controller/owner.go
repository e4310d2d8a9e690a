package controller

import (
	"context"
	"errors"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/ownership"
	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

// guard returns the context for a call, which ends when this seed may no longer act; see [ownerError].
func (r *Reconciler[T]) guard(ctx context.Context, s *subject[T]) (context.Context, context.CancelFunc) {
	if r.opts.Owner == nil || s.obj.GetNamespace() == "" {
		return ctx, func() {}
	}
	return r.opts.Owner.Guard(ctx, s.obj.GetNamespace(), s.namespace.Cluster)
}

// checkOwner is guard for an operation. Letting go needs no ownership, and the owner record has its own rule.
func (r *Reconciler[T]) checkOwner(ctx context.Context, s *subject[T], t *task) (context.Context, context.CancelFunc) {
	switch {
	case r.opts.Owner == nil, t.work.operation == typeMigrate:
		return ctx, func() {}
	case !r.isOwnerRecord(ctx, s, false):
		return r.guard(ctx, s)
	}
	ctx, end := context.WithCancelCause(ctx)
	if !isDeliberate(s.obj, t.work) {
		err := r.opts.Owner.Check(ctx, s.obj.GetNamespace(), s.namespace.Cluster)
		if err != nil && !errors.Is(err, contract.ErrOwnerUnpublished) {
			end(err)
		}
		// The answer may come from a resolver's cache, and a call would then undo another seed's claim for good.
		t.needless = t.needless || err == nil && t.attempt.Resync
	}
	return ctx, func() { end(nil) }
}

// isOwnerRecord looks at the namespace's other records too, since only one of those that fit is it.
func (r *Reconciler[T]) isOwnerRecord(ctx context.Context, s *subject[T], inDoubt bool) bool {
	record, ok := actuator.Object(s.obj).(*extensionsv1alpha1.DNSRecord)
	shoot := s.namespace.Cluster.ShootName()
	if !ok || contract.OwnerEvidence(record, shoot, r.opts.SeedName) == contract.NoEvidence {
		return false
	}
	found, err := contract.FindOwnerRecord(ctx, r.env.Live, record.Namespace, shoot, r.opts.SeedName)
	if err != nil {
		return inDoubt
	}
	return found != nil && found.Name == record.Name
}

// isDeliberate tells a claim to the namespace from a resync, a retry or a deletion, which must not undo another seed's.
func isDeliberate(obj actuator.Object, w work) bool {
	changed := obj.GetGeneration() != obj.GetExtensionStatus().GetObservedGeneration()
	return w.operation == typeCreate || w.operation == typeRestore || w.operation != typeDelete && (changed || w.request == operation.Reconcile)
}

// ownerError returns why the owner check has ended a context, if it has.
func ownerError(ctx context.Context) error {
	if cause := context.Cause(ctx); errors.Is(cause, ownership.ErrNotOwner) || errors.Is(cause, ownership.ErrUnknown) {
		return cause
	}
	return nil
}

func (r *Reconciler[T]) ownerFailure(t *task, err error) result {
	reason := ownership.ReasonOwnerUnknown
	if errors.Is(err, ownership.ErrNotOwner) {
		reason = ownership.ReasonNotOwner
	}
	if reason == ownership.ReasonNotOwner || t.work.force {
		err = fmt.Errorf("%w; if it has moved, annotate the Namespace with %s and delete its objects here", err, operation.AnnotationMovedTo)
	}
	return result{Outcome: statusupdater.Outcome{Result: actuator.ResultOf(err), Reason: reason}, maxBackoff: r.opts.Owner.Period()}
}

// refuse says why the operation cannot begin, and leaves its request standing. A force deletion or an orphan abandons
// what it may not touch, but not the owner record: without it nothing would hold back the others' Delete.
func (r *Reconciler[T]) refuse(ctx context.Context, s *subject[T], t *task, cause error) result {
	if (t.work.force || t.work.orphan) && !r.isOwnerRecord(ctx, s, true) {
		return r.abandon(ctx, s, t, cause.Error())
	}
	return r.decline(ctx, s, t, r.ownerFailure(t, cause))
}

// decline records a failure that has come before the operation was accepted.
func (r *Reconciler[T]) decline(ctx context.Context, s *subject[T], t *task, res result) result {
	previous := s.obj.GetExtensionStatus().GetLastError()
	res.Refused = true
	err := s.writeStatus(ctx, r.stillDue(s, t), func(ctx context.Context, u statusupdater.Updater[T], obj T) (T, error) {
		return u.Outcome(ctx, obj, t.attempt, res.Outcome, nil)
	})
	r.report.newFailure(s.obj, t.work.operation, previous)
	return r.stored(ctx, s, res, err)
}
