package controller

import (
	"context"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller/internal/schedule"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

// checkAt is when the next health check is due. There are none before the first operation, nor for an object that
// is held back, leaving or being deleted.
func (r *Reconciler[T]) checkAt(s *subject[T], decision operation.Decision) time.Time {
	if r.actuator.CheckHealthFunc == nil || !decision.Active() || contract.Leaving(s.obj) || contract.LastOperation(s.obj).Type == "" {
		return time.Time{}
	}
	return s.history.timetable.CheckAt()
}

// checkHealth makes a check and stores its findings, or returns how long one that got no worker should wait.
func (r *Reconciler[T]) checkHealth(ctx context.Context, s *subject[T]) (postponed time.Duration) {
	began, standing := r.now(), &s.history.checks
	if s.history.remains.StillRunning() || s.saveUnsaved(ctx) != nil {
		return standing.Postpone(began)
	}
	slot := r.checks.Admit(standing, r.slotRequest(s, false))
	if slot == nil {
		return standing.Postpone(began)
	}
	defer slot.Release()
	findings, changes := r.findHealth(ctx, s, slot)
	if ctx.Err() == nil {
		err := s.writeStatus(ctx, nil, func(ctx context.Context, u statusupdater.Updater[T], obj T) (T, error) {
			return u.Health(ctx, obj, findings, changes)
		})
		s.keepUnsaved(changes, err)
		r.report.writeFailure(ctx, s.obj, &s.mask, err)
	}
	if slot.Refused() {
		return standing.Postpone(r.now())
	}
	s.history.timetable.Checked(began, r.now())
	return 0
}

func (r *Reconciler[T]) findHealth(ctx context.Context, s *subject[T], slot *schedule.Slot) ([]actuator.Health, *statusupdater.Changes[T]) {
	// A shoot that is going to sleep is losing its pods on purpose. Another kind, such as Plant, may not be about it.
	if r.traits.Gardener && s.namespace.Cluster.HibernationEnabled() {
		return r.complete(nil, actuator.Health{Status: gardencorev1beta1.ConditionTrue, Message: "The shoot is hibernated."}), nil
	}
	ctx, done := r.guard(ctx, s)
	defer done()
	c := r.newCall(ctx, s, actuator.MethodCheckHealth, r.opts.HealthPeriod)
	c.Save = func(ctx context.Context, changes *statusupdater.Changes[T]) error { return s.save(ctx, nil, changes) }
	c.WhileSlow = func(ctx context.Context) error { return r.lookAgain(ctx, s, work{}) }
	ret := r.run(ctx, s, slot, c)

	unknown := actuator.Health{Status: gardencorev1beta1.ConditionUnknown, Message: "The health check did not report this condition."}
	if ret.Failed() || ret.Message != "" {
		unknown.Message, unknown.Codes = "The health check failed: "+ret.Message, ret.Codes
	}
	return r.complete(ret.Findings, unknown), ret.Changes
}

// complete returns one finding for each of the actuator's conditions, the fallback where it reported none.
func (r *Reconciler[T]) complete(reported []actuator.Health, fallback actuator.Health) []actuator.Health {
	findings := make([]actuator.Health, len(r.actuator.HealthTypes))
	for i, conditionType := range r.actuator.HealthTypes {
		findings[i] = fallback
		if at := slices.IndexFunc(reported, func(h actuator.Health) bool { return h.Type == conditionType }); at >= 0 {
			findings[i] = reported[at]
		}
		findings[i].Type = conditionType
	}
	return findings
}
