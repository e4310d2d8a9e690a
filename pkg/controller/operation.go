package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller/internal/call"
	"github.com/trellis-kit/trellis/pkg/controller/internal/schedule"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

const (
	typeCreate    = gardencorev1beta1.LastOperationTypeCreate
	typeReconcile = gardencorev1beta1.LastOperationTypeReconcile
	typeRestore   = gardencorev1beta1.LastOperationTypeRestore
	typeMigrate   = gardencorev1beta1.LastOperationTypeMigrate
	typeDelete    = gardencorev1beta1.LastOperationTypeDelete
)

// errOvertaken ends an operation, before its call or in the middle of it, when the object has come to need another.
var errOvertaken = errors.New("the object has changed")

// operate takes an operation through its four steps. The order is what keeps the guarantees across a crash: that it
// has begun is stored before its request is removed, and its outcome before its finalizer is.
func (r *Reconciler[T]) operate(ctx context.Context, s *subject[T], t *task) result {
	if err := r.disown(ctx, s, t); err != nil {
		return r.decline(ctx, s, t, result{Outcome: statusupdater.Outcome{Result: actuator.ResultOf(err)}})
	}
	switch straggling := s.history.remains.StillRunning(); {
	case t.work.action == operation.ActionRelease:
		return r.stored(ctx, s, result{}, r.release(ctx, s, t, r.stillDue(s, t)))
	case straggling && (t.work.force || t.work.orphan):
		return r.abandon(ctx, s, t, "an earlier call has not returned")
	case straggling:
		return result{postponed: true}
	}
	slot := r.operations.Admit(&s.history.operations, r.slotRequest(s, !t.attempt.Resync && !s.history.timetable.Tried(t.work)))
	if slot == nil {
		return result{postponed: true}
	}
	defer slot.Release()
	owned, done := r.checkOwner(ctx, s, t)
	defer done()
	if err := ownerError(owned); err != nil {
		return r.refuse(ctx, s, t, err)
	}

	if err := r.accept(ctx, s, t); err != nil {
		return r.stored(ctx, s, result{}, fmt.Errorf("accepting the operation: %w", err))
	}
	if !t.attempt.Resync { // The call may be long.
		r.report.count(s.obj, r.decide(s, s.obj), &s.history.reported)
	}
	res, changes := r.act(owned, s, t, slot)
	ctx, cancel := call.Outlive(ctx)
	defer cancel()
	switch {
	case t.work.force && !res.interrupted && !res.postponed && s.history.remains.StillRunning():
		return r.abandon(ctx, s, t, "its call has not returned")
	case t.work.operation == typeDelete && res.Done():
		return r.stored(ctx, s, res, r.releaseDeleted(ctx, s, t, res, changes))
	}
	err := r.record(ctx, s, t, res, changes)
	if err == nil && res.Done() && t.work.holds() {
		err = r.release(ctx, s, t, nil)
	}
	return r.stored(ctx, s, res, err)
}

// accept stores that the operation has begun, and then takes the object on: it adds the finalizer, and consumes a
// reconcile request.
func (r *Reconciler[T]) accept(ctx context.Context, s *subject[T], t *task) error {
	if err := s.saveUnsaved(ctx); err != nil {
		return err
	}
	if !t.quiet {
		err := s.writeStatus(ctx, r.stillDue(s, t), func(ctx context.Context, u statusupdater.Updater[T], obj T) (T, error) {
			return u.Processing(ctx, obj, t.attempt)
		})
		// An object so large that no status fits must still be able to go.
		if err != nil && (t.work.operation != typeDelete || !patch.Rejected(err)) {
			return err
		}
	}
	if t.work.operation == typeMigrate || t.work.operation == typeDelete {
		return nil
	}
	if t.work.operation == typeCreate && !controllerutil.ContainsFinalizer(s.obj, r.opts.Finalizer) {
		r.vanished.noteClaim(s.obj.GetUID(), r.now())
	}
	err := r.claim(ctx, s, r.stillDue(s, t), t.work.request == operation.Reconcile)
	switch {
	case patch.Rejected(err):
		t.refusal = fmt.Errorf("the finalizer cannot be stored: %w", err)
	case err != nil:
		return err
	case t.work.request == operation.Reconcile:
		t.work.request = operation.None
	}
	return nil
}

// claim adds the finalizer, with the actuator's annotations if there is room for them.
func (r *Reconciler[T]) claim(ctx context.Context, s *subject[T], precondition func(T) error, consume bool) error {
	annotate := r.actuator.InitialAnnotationsFunc != nil
	change := func(obj T) {
		if controllerutil.AddFinalizer(obj, r.opts.Finalizer) && annotate {
			_ = call.Safely(ctx, func(context.Context) error { // It is logged, and the call finds no annotation.
				obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), r.actuator.InitialAnnotations(obj)))
				return nil
			})
		}
		if consume {
			removeRequest(obj)
		}
	}
	err := s.writeMetadata(ctx, precondition, change)
	if annotate && patch.Rejected(err) {
		annotate = false
		err = s.writeMetadata(ctx, precondition, change)
	}
	return err
}

// act calls the actuator, and returns what that means along with its changes to the object.
func (r *Reconciler[T]) act(ctx context.Context, s *subject[T], t *task, slot *schedule.Slot) (result, *statusupdater.Changes[T]) {
	started, ret := time.Now(), call.Return[T]{Result: actuator.ResultOf(nil)}
	// A force deletion is the way out of every trouble, unreadable inputs included. So is an orphan that needs no call.
	needsInputs := !t.work.force && (!t.work.orphan || !t.needless)
	if err := errors.Join(t.refusal, s.inputErr, r.inputs.Hold(ctx, s.obj, s.namespace)); err != nil && needsInputs {
		ret.Result, ret.CutShort = actuator.ResultOf(actuator.MadeNothing(err)), context.Cause(ctx)
	} else if !t.needless {
		ret = r.call(ctx, s, t, slot)
	}

	res := result{Outcome: statusupdater.Outcome{Result: ret.Result}, postponed: slot.Refused()}
	switch lost := ownerError(ctx); {
	case res.postponed: // Finished work stays Ready meanwhile.
		res.Refused, res.interrupted = true, t.attempt.Resync
		return res, ret.Changes
	case ret.CutShort != nil && lost != nil:
		res = r.ownerFailure(t, lost)
	case ret.CutShort != nil: // It has not failed, and stays unfinished for whoever comes next.
		res.interrupted = true
	case res.Repeat && (t.work.operation == typeMigrate || t.work.operation == typeDelete):
		res.Result = actuator.ResultOf(actuator.InProgress(0, "", res.Delay))
	}
	if t.work.orphan && !res.interrupted {
		res = r.withinPatience(ctx, s, t, res)
	}
	if res.continues = res.Repeat || res.State == gardencorev1beta1.LastOperationStateProcessing; res.continues && !res.Repeat {
		if res.Message == "" && res.Percent <= 1 { // Status would look as it does during a call.
			res.Message = "Waiting for the provider to finish"
		}
		res.Result = r.withinDeadline(t, res.Result)
	}
	if !t.needless {
		r.report.operation(ctx, s.obj, &s.mask, t, res, time.Since(started))
	}
	return res, ret.Changes
}

// record stores the actuator's changes along with the outcome.
func (r *Reconciler[T]) record(ctx context.Context, s *subject[T], t *task, res result, changes *statusupdater.Changes[T]) (err error) {
	previous := s.obj.GetExtensionStatus().GetLastError()
	if res.interrupted {
		err = s.save(ctx, nil, changes)
	} else {
		res.NextTry = r.nextTry(s, t, res)
		err = s.writeStatus(ctx, nil, func(ctx context.Context, u statusupdater.Updater[T], obj T) (T, error) {
			return u.Outcome(ctx, obj, t.attempt, res.Outcome, changes)
		})
	}
	s.keepUnsaved(changes, err)
	r.report.newFailure(s.obj, t.work.operation, previous)
	if err != nil {
		return fmt.Errorf("recording the outcome: %w", err)
	}
	return nil
}

// holds reports whether the work has a finalizer or a request to release when it is done.
func (w work) holds() bool {
	return w.operation == typeMigrate || w.operation == typeDelete || w.request == operation.Migrate || w.request == operation.Restore
}

// release removes what the finished operation no longer needs. A request that has changed stays.
func (r *Reconciler[T]) release(ctx context.Context, s *subject[T], t *task, precondition func(T) error) error {
	return s.writeMetadata(ctx, precondition, func(obj T) {
		switch {
		case t.work.operation == typeMigrate && r.traits.Gardener && !r.traits.KeepsOthersFinalizers:
			obj.SetFinalizers(nil)
		case t.work.operation == typeMigrate, t.work.operation == typeDelete:
			controllerutil.RemoveFinalizer(obj, r.opts.Finalizer)
		}
		served := t.work.request == operation.Migrate || t.work.request == operation.Restore && t.work.operation == typeRestore
		if served && operation.Requested(obj) == t.work.request && timestampOf(obj) == t.work.timestamp {
			removeRequest(obj)
		}
	})
}

// releaseDeleted records a Delete's success only for an object that stays, because of another's finalizer or a failed
// write. The next pass then need not call Delete again, whose credentials may be gone by then.
func (r *Reconciler[T]) releaseDeleted(ctx context.Context, s *subject[T], t *task, res result, changes *statusupdater.Changes[T]) error {
	if len(s.obj.GetFinalizers()) > 1 {
		// A status that can never be stored does not keep the object.
		if err := r.record(ctx, s, t, res, changes); err != nil && !patch.Rejected(err) {
			return err
		}
		return r.release(ctx, s, t, nil)
	}
	err := r.release(ctx, s, t, nil)
	if err != nil && !errors.Is(err, patch.ErrGone) {
		err = errors.Join(err, r.record(ctx, s, t, res, changes))
	}
	return err
}

// abandon ends a deletion that cannot have its call, and need not wait for it.
func (r *Reconciler[T]) abandon(ctx context.Context, s *subject[T], t *task, why string) result {
	err := r.release(ctx, s, t, r.stillDue(s, t))
	if err == nil {
		r.report.abandoned(ctx, s.obj, t.work, why)
	}
	return r.stored(ctx, s, result{}, err)
}

// protect puts the finalizer back on an object that has lost it, as "kubectl replace" has it do. During a pause it
// stays off, as it does once "trellis release" has asked for that.
func (r *Reconciler[T]) protect(ctx context.Context, s *subject[T]) error {
	if !r.isExposed(s, s.obj) {
		return nil
	}
	exposed := func(obj T) error {
		if !r.isExposed(s, obj) {
			return errOvertaken
		}
		return nil
	}
	if err := r.claim(ctx, s, exposed, false); err != nil && !errors.Is(err, errOvertaken) {
		return fmt.Errorf("putting the finalizer back: %w", err)
	}
	return nil
}

// isExposed reports whether a call may have made something that a deletion of the object would now leave behind.
func (r *Reconciler[T]) isExposed(s *subject[T], obj T) bool {
	if controllerutil.ContainsFinalizer(obj, r.opts.Finalizer) || obj.GetDeletionTimestamp() != nil || contract.Releasing(obj) {
		return false
	}
	called := obj.GetExtensionStatus().GetObservedGeneration() > 0 || contract.LastOperation(obj).State == gardencorev1beta1.LastOperationStateProcessing
	request := operation.Requested(obj)
	moving := s.namespace.Moved || contract.Leaving(obj) || request == operation.Restore || request == operation.WaitForState
	return called && !moving && r.decide(s, obj).Reason != operation.Paused
}

// stillDue allows a write only to a version of the object that still calls for this very task.
func (r *Reconciler[T]) stillDue(s *subject[T], t *task) func(T) error {
	return func(obj T) error {
		touched := t.attempt.First && obj.GetExtensionStatus().GetLastOperation() != nil
		if touched || workOf(obj, r.decide(s, obj)) != t.work {
			return errOvertaken
		}
		return nil
	}
}

func removeRequest(obj actuator.Object) {
	annotations := obj.GetAnnotations()
	delete(annotations, constants.GardenerOperation)
	obj.SetAnnotations(annotations)
}
