package dns

import (
	"errors"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/trellis-kit/trellis/extensions/dns/internal/batch"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const turnDelay = 2 * time.Second

// awaitTurn makes a wait of the error of a call that a slow batch has turned away.
func (p *pass) awaitTurn(err error) error {
	switch {
	case !errors.Is(err, batch.ErrBusy):
		return err
	case p.isResync(): // Nothing has been seen that speaks against Ready.
		return actuator.RepeatAfter(turnDelay)
	}
	return actuator.InProgress(1, "Waiting for the DNS service to answer earlier requests", turnDelay)
}

// isResync reports whether the pass only looks after finished work. Any other sees its operation as Processing.
func (p *pass) isResync() bool {
	last := p.obj.Status.LastOperation
	return last != nil && last.State == gardencorev1beta1.LastOperationStateSucceeded &&
		p.obj.Status.ObservedGeneration == p.obj.Generation && p.obj.DeletionTimestamp == nil && !p.dryRun && !p.markersOnly
}
