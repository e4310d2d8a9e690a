package actuatortest

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller"
)

// Plan returns what --plan would show for the object, which need not have been applied. Like --plan it runs in a
// process of its own, whose calls are not among [Harness.Calls]. A real write to the cluster fails the test.
func (h *Harness[T]) Plan(obj T) (controller.Plan, error) {
	h.t.Helper()
	h.story.tell("plan")
	ctx, stop := context.WithCancel(h.processContext())
	defer stop()
	next, err := h.asApplied(obj)
	h.must(err)
	supposed, err := h.supposed()
	h.must(err)

	var wrote atomic.Pointer[write]
	c := writes.Recording(gated(h.seed, context.Context.Err, func(ctx context.Context, w write) error {
		switch {
		case !writes.Noted(ctx):
			wrote.Store(&w)
			return writes.ErrInPlan
		case h.opts.APIServer == nil: // The fake client skips most dry runs, and carries out those of an apply.
			return nil
		}
		return w.send()
	}), "")
	ctx = h.withShoot(ctx, context.Context.Err, func(context.Context, write) error { return nil })
	r, err := controller.NewReconciler(controller.Environment{Client: c, Clock: h.clock}, h.newActuator(ctx, c), h.opts.Controller)
	h.must(err)
	plan, err := r.Plan(supposed.Into(ctx), next)
	if w := wrote.Load(); w != nil {
		h.must(fmt.Errorf("the plan tried to %s: %w", h.describeWrite(*w), writes.ErrInPlan))
	}
	return plan, err
}

// supposed returns the log for a plan's writes, filled with the objects of the clusters in memory. Those clusters
// cannot do a dry run, so the log works out the effect of each write from its own copies.
func (h *Harness[T]) supposed() (*writes.Log, error) {
	supposed := &writes.Log{Dry: true}
	var err error
	if h.opts.APIServer == nil {
		err = h.seed.suppose(h.ctx, supposed, "")
	}
	if err == nil && h.shoot != nil {
		err = h.shoot.suppose(h.ctx, supposed, shootName)
	}
	return supposed, err
}

func (s *seed) suppose(ctx context.Context, log *writes.Log, name string) error {
	for _, r := range s.registered() {
		obj := r.blank()
		err := s.Get(ctx, r.key, obj)
		if err == nil {
			err = log.Pretend(writes.Target{Cluster: name, Kind: r.kind.GroupKind(), ObjectKey: r.key}, obj)
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func (l *life[T]) checkPlanIsHarmless() {
	if _, planned := l.planned(l.suite.Object, l.empty); planned {
		world := l.created()
		l.planned(l.suite.changed(), world)
		l.deleted()
	}
}

func (l *life[T]) checkPlanIsRight() {
	before, planned := l.planned(l.suite.Object, l.empty)
	if !planned {
		return
	}
	l.expectSome("Before the first Reconcile", before)
	world := l.created()
	l.expectEmptyPlan("After the first Reconcile", l.suite.Object, world)
	if l.suite.Change != nil {
		before, _ = l.planned(l.suite.changed(), world)
		l.expectSome("For Suite.Change", before)
		l.Apply(l.suite.changed())
		l.expectEmptyPlan("After Suite.Change", l.suite.changed(), l.expectReady())
	}
	l.deleted()
}

// planned makes a plan, which must succeed and leave the world as it is. It reports false if the actuator has none.
func (l *life[T]) planned(obj T, world World) ([]actuator.Change, bool) {
	plan, err := l.Plan(obj)
	if errors.Is(err, controller.ErrNoPlan) {
		return nil, false
	}
	l.expectNo("After a plan", l.observe().changes(world))
	if err != nil {
		l.must(fmt.Errorf("the plan failed: %w", err))
	}
	return plan.Changes, true
}

func (l *life[T]) expectSome(when string, planned []actuator.Change) {
	if len(planned) == 0 && !l.suite.ReadOnly {
		l.expectNo(when, []string{"the plan is empty"})
	}
}

func (l *life[T]) expectEmptyPlan(when string, obj T, world World) {
	planned, _ := l.planned(obj, world)
	var findings []string
	for _, c := range planned {
		findings = append(findings, fmt.Sprintf("the plan would still %s %s, from %q to %q", c.Action, c.Target, c.Before, c.After))
	}
	l.expectNo(when, findings)
}
