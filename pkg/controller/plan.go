package controller

import (
	"cmp"
	"context"
	"errors"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller/internal/changes"
	"github.com/trellis-kit/trellis/pkg/controller/internal/schedule"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

var (
	// ErrNoPlan says that an actuator cannot show what it would do, and so was not called.
	ErrNoPlan = errors.New("its actuator has no plan, so what it would change is not known")
	// ErrNotServed says that an object is of another type, class, shard or namespace than the controller's.
	ErrNotServed = errors.New("this extension does not serve it")
)

// Plan is what the next operation on an object would do. It holds no credentials.
type Plan struct {
	Changes []actuator.Change `json:"changes,omitempty"`
	// Notes qualify the changes, or say why there are none.
	Notes []string `json:"notes,omitempty"`
}

// Plan says what would be done for an object if it were stored as given, and writes nothing. With an error, the
// changes are those that would come before it. Use a Reconciler that does nothing else.
func (r *Reconciler[T]) Plan(ctx context.Context, obj T) (plan Plan, err error) {
	switch {
	case !r.serves(obj):
		return plan, ErrNotServed
	case r.actuator.PlanFunc == nil && !r.actuator.DryRun:
		return plan, ErrNoPlan
	}
	plan, err = r.plan(ctx, obj)
	for _, finding := range r.report.unreadable(obj) {
		plan.Notes = append(plan.Notes, "Warning: "+finding+".")
	}
	return plan, err
}

func (r *Reconciler[T]) plan(ctx context.Context, obj T) (plan Plan, err error) {
	s := &subject[T]{obj: obj, history: &history[T]{timetable: schedule.NewTimetable[work](&r.policy, r.now())}}
	if s.namespace, err = r.namespaces.Read(ctx, obj.GetNamespace()); err != nil {
		return plan, err
	}
	decision := s.namespace.Decide(obj, operation.Facts{Finalizer: r.opts.Finalizer, DeletionPolicy: r.opts.DeletionPolicy, FollowSpec: true, Resync: true})
	if note := leavesAlone(decision); note != "" {
		return Plan{Notes: []string{note}}, nil
	}
	t := r.newTask(s, decision)
	ctx, done := r.checkOwner(ctx, s, t)
	defer done()
	switch err := ownerError(ctx); {
	case err != nil:
		return plan, err
	case t.needless:
		return plan, nil
	case decision.Type == typeDelete && !r.actuator.DryRun:
		return Plan{Changes: []actuator.Change{{Action: actuator.ChangeDelete, Target: "all that it has made", Disruption: "the object is being deleted"}}}, nil
	}
	if s.inputs, err = r.inputs.Observe(ctx, obj, s.namespace.Cluster); err != nil {
		return plan, err
	}
	plan, err = r.planCall(ctx, s, t)
	if r.decide(s, obj).Reason == operation.SpecNotRequested {
		plan.Notes = append(plan.Notes, "The changed spec is applied only on request: trellis reconcile.")
	}
	return plan, err
}

// leavesAlone says why a decision changes nothing outside, if it does not.
func leavesAlone(decision operation.Decision) string {
	switch {
	case decision.Action == operation.ActionWait:
		return "Nothing would be done: " + decision.Reason.Explain() + "."
	case decision.Type == typeMigrate:
		return "It is moving away, and what it made stays."
	case decision.Orphan, decision.Action == operation.ActionRelease:
		return "It is being let go, and what it made stays."
	}
	return ""
}

// planCall asks a Planner until it knows. A dry run cannot be repeated with any other result.
func (r *Reconciler[T]) planCall(ctx context.Context, s *subject[T], t *task) (Plan, error) {
	method := t.work.method()
	if r.actuator.PlanFunc != nil && t.work.operation != typeDelete {
		method = actuator.MethodPlan
	}
	for giveUp := time.Now().Add(r.opts.Timeout); ; {
		planned, res := r.dryRun(ctx, s, t, method)
		switch delay := cmp.Or(res.Delay, time.Second); {
		case res.Failed():
			return Plan{Changes: planned}, errors.New(s.mask.Apply(res.Message))
		case res.State == gardencorev1beta1.LastOperationStateSucceeded:
			return Plan{Changes: planned}, nil
		case method == actuator.MethodPlan && time.Until(giveUp) > delay:
			select {
			case <-ctx.Done():
			case <-time.After(delay):
			}
		case method == actuator.MethodPlan, len(planned) == 0:
			return Plan{}, errors.New("what it would change is not known yet: " + s.mask.Apply(res.Message))
		default:
			return Plan{Changes: planned, Notes: []string{"More may follow after a wait: " + s.mask.Apply(res.Message)}}, nil
		}
	}
}

func (r *Reconciler[T]) dryRun(ctx context.Context, s *subject[T], t *task, method actuator.Method) ([]actuator.Change, actuator.Result) {
	c := r.newCall(ctx, s, method, r.opts.Timeout)
	c.Object = r.asAccepted(s.obj, t)
	c.Save = func(context.Context, *statusupdater.Changes[T]) error { return nil }
	c.WhileSlow = func(context.Context) error { return nil }
	planned, log := &changes.Collector{Mask: &s.mask}, &writes.Log{Dry: true, Subject: r.targetOf(s.obj)}
	c.Scope.Report = planned.Add
	if err := log.Pretend(log.Subject, c.Object); err != nil {
		return nil, actuator.ResultOf(err)
	}
	ret := c.Run(planned.Watch(ctx, log), &s.history.remains)
	return planned.Close(func([]actuator.Change) {}), ret.Result
}

// asAccepted returns the object as a real call would get it.
func (r *Reconciler[T]) asAccepted(obj T, t *task) T {
	obj = objects.Copy(obj)
	if !t.attempt.Resync {
		obj = statusupdater.Updater[T]{Client: r.live, Clock: r.env.Clock}.Begun(obj, t.attempt)
	}
	if controllerutil.AddFinalizer(obj, r.opts.Finalizer) {
		obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), r.actuator.InitialAnnotations(obj)))
	}
	return obj
}
