package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller/internal/schedule"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

// work identifies an operation by the state of the object that asks for it, which tells a retry from a new request.
type work struct {
	action     operation.Action
	operation  gardencorev1beta1.LastOperationType
	force      bool
	orphan     bool
	generation int64
	request    operation.Name
	timestamp  string
}

func workOf(obj actuator.Object, decision operation.Decision) work {
	return work{
		action: decision.Action, operation: decision.Type, force: decision.Force, orphan: decision.Orphan,
		generation: obj.GetGeneration(), request: operation.Requested(obj), timestamp: timestampOf(obj),
	}
}

func timestampOf(obj actuator.Object) string {
	return obj.GetAnnotations()[constants.GardenerTimestamp]
}

// task is one try at some work.
type task struct {
	work    work
	attempt *statusupdater.Attempt
	// began is when the first try did.
	began time.Time
	// quiet spares the write of Processing: for a resync, for a poll, and for a first Create unless it turns out slow.
	quiet bool
	// needless makes no call: for a resync that is known to have nothing to repair, or with no marks to take off.
	needless bool
	// refusal is why the object cannot be taken on, and is recorded in place of a call.
	refusal error
}

// result is what became of a task. The zero value is a failure that status does not show.
type result struct {
	statusupdater.Outcome
	// continues says that the actuator has asked to be called again.
	continues bool
	// interrupted says that the call has no outcome, because we cut it short.
	interrupted bool
	// postponed and overtaken tasks do not count as tried: the first got no worker, the second is no longer due.
	postponed, overtaken bool
	maxBackoff           time.Duration
}

func (r *Reconciler[T]) newTask(s *subject[T], decision operation.Decision) *task {
	t := &task{work: workOf(s.obj, decision), attempt: statusupdater.NewAttempt(s.obj, decision.Type), began: r.now()}
	timetable, last := &s.history.timetable, contract.LastOperation(s.obj)
	if began, tried := timetable.Began(t.work); tried {
		t.attempt.Retry, t.began = true, began
	} else if timetable.Idle() && resumes(s.obj, t.work) {
		t.attempt.Retry, t.began = true, beganByStatus(s.obj, r.now())
	}
	t.attempt.Resync, t.needless = decision.Resync, decision.Orphan && r.actuator.OrphanFunc == nil
	// Without a lastOperation the object is known to be unfinished, so a crash loses nothing.
	t.attempt.First = decision.Type == typeCreate && s.obj.GetExtensionStatus().GetLastOperation() == nil &&
		!controllerutil.ContainsFinalizer(s.obj, r.opts.Finalizer)
	t.quiet = t.attempt.First || decision.Resync || timetable.Continues(t.work) && last.Type == decision.Type
	return t
}

// resumes tells a retry from a new request by the status alone, as it must be told after a restart.
func resumes(obj actuator.Object, w work) bool {
	last := contract.LastOperation(obj)
	return last.Type == w.operation && w.request != operation.Reconcile && obj.GetExtensionStatus().GetObservedGeneration() == w.generation &&
		!operation.RequestedAt(obj).Truncate(time.Second).After(last.LastUpdateTime.Time)
}

// beganByStatus is the latest event that can have begun the unfinished operation, so that no restart extends its deadline.
func beganByStatus(obj actuator.Object, now time.Time) time.Time {
	ready := contract.Condition(obj, actuator.ConditionReady)
	if ready.Status != gardencorev1beta1.ConditionFalse {
		return now
	}
	events := []time.Time{ready.LastTransitionTime.Time, operation.RequestedAt(obj)}
	if deleted := obj.GetDeletionTimestamp(); deleted != nil {
		events = append(events, deleted.Time)
	}
	return slices.MaxFunc(events, time.Time.Compare)
}

// withinDeadline turns progress into a failure once the whole operation has taken too long. The polls go on.
func (r *Reconciler[T]) withinDeadline(t *task, progress actuator.Result) actuator.Result {
	if r.opts.OperationDeadline == 0 || r.now().Sub(t.began) < r.opts.OperationDeadline {
		return progress
	}
	overdue := fmt.Errorf("not finished within %s (--operation-deadline), and still at %d%%: %s", r.opts.OperationDeadline, progress.Percent, progress.Message)
	return actuator.ResultOf(actuator.RetryAfter(overdue, progress.Delay))
}

// nextTry is how long after a failure the next try comes at the latest. A resync writes nothing while its outcome
// stays the same, so it names the cap of the backoff and not each step.
func (r *Reconciler[T]) nextTry(s *subject[T], t *task, res result) time.Duration {
	switch {
	case t.attempt.Resync:
		return max(res.Delay, cmp.Or(res.maxBackoff, r.opts.MaxBackoff))
	case res.Delay > 0:
		return res.Delay
	}
	return s.history.timetable.Backoff(t.work, res.maxBackoff)
}

// stored returns the result if its writes have succeeded. Otherwise nothing counts as done, and the task is tried again.
func (r *Reconciler[T]) stored(ctx context.Context, s *subject[T], res result, err error) result {
	switch {
	case err == nil:
		return res
	case errors.Is(err, errOvertaken), errors.Is(err, patch.ErrGone):
		return result{overtaken: true}
	}
	r.report.writeFailure(ctx, s.obj, &s.mask, err)
	return result{}
}

// note tells the timetable of a result, or returns how long a task that got no worker should wait.
func (r *Reconciler[T]) note(s *subject[T], t *task, res result) (postponed time.Duration) {
	if res.postponed {
		return s.history.operations.Postpone(r.now())
	}
	if res.overtaken {
		return 0
	}
	if res.Repeat && t.work.request == operation.None {
		t.work.operation = typeReconcile // As a Create is once it has succeeded.
	}
	succeeded := res.State == gardencorev1beta1.LastOperationStateSucceeded
	s.history.timetable.Note(t.work, schedule.Result{
		Succeeded: succeeded, Continues: res.continues, Terminal: res.Terminal, Delay: res.Delay, MaxBackoff: res.maxBackoff,
	}, t.began, r.now())
	if succeeded && r.actuator.CheckHealthFunc != nil {
		r.wake(client.ObjectKeyFromObject(s.obj), checks) // A resync writes nothing, so no event would.
	}
	return 0
}
