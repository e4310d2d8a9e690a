package controller

import (
	"context"
	"errors"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/internal/redact"
	"github.com/trellis-kit/trellis/internal/statusedit"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

const writeTimeout = 30 * time.Second

// pass is one look at one object, with at most one call of the actuator.
type pass[T actuator.Object] struct {
	*Reconciler[T]
	key types.NamespacedName
	// obj is the newest known version of the object. It is replaced, never changed.
	obj   T
	place place
	memo  *memo
	named []actuator.Input
	mask  redact.Mask
	// ticket is the work that this pass has taken on, if any.
	ticket ticket
}

// ticket identifies a piece of work: the operation, and the state of the object that asked for it.
type ticket struct {
	decision   operation.Decision
	generation int64
	request    operation.Name
	timestamp  string
}

func (p *pass[T]) run(ctx context.Context) reconcile.Result {
	inputErr := p.noticeInputs(ctx)
	decision := p.decide(p.obj)
	p.announceHold(decision)

	var postponed time.Duration
	switch {
	case p.isDue(decision) && decision.Action == operation.ActionRelease:
		p.operate(ctx, decision)
	case p.isDue(decision):
		postponed = p.whenAdmitted(p.isNew(decision), func() { p.operate(ctx, decision) })
	case p.healthIsDue(decision):
		postponed = p.whenAdmitted(false, func() { p.checkHealth(ctx) })
	}

	if err := errors.Join(inputErr, p.holdSecrets(ctx)); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Could not follow the object's inputs")
		return p.next(postponed, inputRetryDelay)
	}
	return p.next(postponed, 0)
}

func (p *pass[T]) decide(obj T) operation.Decision {
	return operation.Decide(obj, p.place.cluster, operation.Facts{
		Finalizer:      p.opts.Finalizer,
		FollowSpec:     p.opts.FollowSpec,
		ShootNamespace: p.place.shoot,
		NamespaceMoved: p.place.moved,
		Resync:         p.reached(p.memo.resyncAt),
	})
}

func ticketOf(obj actuator.Object, decision operation.Decision) ticket {
	decision.Resync = false // The retry of a failed resync is the same work.
	return ticket{
		decision:   decision,
		generation: obj.GetGeneration(),
		request:    operation.Requested(obj),
		timestamp:  obj.GetAnnotations()[constants.GardenerTimestamp],
	}
}

// servesRequestOf reports whether the request on obj is still the one that this pass took on.
func (p *pass[T]) servesRequestOf(obj T) bool {
	current := ticketOf(obj, p.ticket.decision)
	return current.request == p.ticket.request && current.timestamp == p.ticket.timestamp
}

// writeStatus is the way of every status write, so that none leaves Ready True over a pending request.
func (p *pass[T]) writeStatus(ctx context.Context, change patch.Change[T]) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return p.keep(statusupdater.Patch(ctx, p.live, p.obj, func(obj T) error {
		err := change(obj)
		if operation.Requested(obj) != operation.None && !p.servesRequestOf(obj) {
			statusedit.Defer(obj, p.now())
		}
		return err
	}))
}

func (p *pass[T]) writeMetadata(ctx context.Context, change patch.Change[T]) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return p.keep(patch.Metadata(ctx, p.live, p.obj, change))
}

// keep notes how far the cache must come before the next pass.
func (p *pass[T]) keep(latest T, err error) error {
	p.obj, p.memo.version = latest, latest.GetResourceVersion()
	// The write that removes the last finalizer gets no new resourceVersion.
	if errors.Is(err, patch.ErrGone) || latest.GetDeletionTimestamp() != nil && len(latest.GetFinalizers()) == 0 {
		p.memo.gone = true
	}
	return err
}

func (p *pass[T]) now() time.Time {
	return p.env.Clock.Now()
}

// reached is false for the zero time, which stands for never.
func (p *pass[T]) reached(moment time.Time) bool {
	return !moment.IsZero() && !p.now().Before(moment)
}
