package controller

import (
	"context"
	"errors"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"

	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/internal/statusedit"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
)

func (p *pass[T]) healthIsDue(decision operation.Decision) bool {
	return p.wantsHealthChecks(decision) && p.reached(p.memo.healthAt)
}

// wantsHealthChecks holds between the operations of an object that this cluster manages and nothing holds back.
func (p *pass[T]) wantsHealthChecks(decision operation.Decision) bool {
	free := decision.Action == operation.ActionCall || decision.Reason == operation.UpToDate || decision.Reason == operation.SpecNotRequested
	return p.actuator.CheckHealthFunc != nil && free && decision.Type != typeMigrate && decision.Type != typeDelete &&
		p.obj.GetExtensionStatus().GetLastOperation() != nil
}

func (p *pass[T]) checkHealth(ctx context.Context) {
	// The period runs from the start of a check, so that a slow one does not stretch it.
	p.memo.healthAt = after(p.now(), p.opts.HealthPeriod, jitter)
	draft, findings := p.findHealth(ctx)
	if ctx.Err() != nil {
		return
	}
	err := p.saveDraft(ctx, draft, func(obj T) error {
		for _, finding := range findings {
			statusedit.SetHealth(obj, finding, p.now())
		}
		return nil
	})
	if err != nil && !errors.Is(err, patch.ErrGone) {
		p.reportWriteFailure(ctx, err)
	}
}

func (p *pass[T]) findHealth(ctx context.Context) (*draft[T], []actuator.Health) {
	if p.traits.Gardener && p.place.cluster.Hibernated() { // Another kind, such as Plant, may not be about the shoot.
		return nil, p.complete(nil, actuator.Health{Status: gardencorev1beta1.ConditionTrue, Message: "The shoot is hibernated."})
	}
	p.learnCredentials(ctx)
	ctx, done := p.guard(ctx)
	defer done()
	reported := make(chan []actuator.Health, 1)
	draft, err := p.invoke(ctx, call[T]{
		timeout: p.opts.HealthPeriod,
		method: func(ctx context.Context, log logr.Logger, obj T, c *cluster.Cluster) error {
			findings, err := p.actuator.CheckHealth(ctx, log, obj, c)
			reported <- findings
			return err
		},
	})
	var findings []actuator.Health
	if len(reported) > 0 {
		findings = <-reported
	}
	unknown := actuator.Health{Status: gardencorev1beta1.ConditionUnknown, Message: "The health check did not report this condition."}
	if err != nil {
		unknown.Message, unknown.Codes = "The health check failed: "+err.Error(), actuator.Codes(err)
	}
	return draft, p.complete(findings, unknown)
}

// complete returns one finding for each of the actuator's conditions, the fallback where it reported none.
func (p *pass[T]) complete(reported []actuator.Health, fallback actuator.Health) []actuator.Health {
	findings := make([]actuator.Health, len(p.actuator.HealthTypes))
	for i, conditionType := range p.actuator.HealthTypes {
		findings[i] = fallback
		if at := slices.IndexFunc(reported, func(h actuator.Health) bool { return h.Type == conditionType }); at >= 0 {
			findings[i] = reported[at]
		}
		findings[i].Type, findings[i].Message = conditionType, p.presentable(findings[i].Message)
	}
	return findings
}
