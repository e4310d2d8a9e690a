package dns

import (
	"context"
	"slices"

	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// loadEpoch leaves the first release's state without one, so that an upgrade writes nothing.
func (p *pass) loadEpoch() {
	p.holder.Epoch = actuator.EpochOf(p.obj, p.state.Epoch).Number
	if !p.complete || p.state.Epoch.Number > 0 {
		p.raiseEpoch(p.holder.Epoch)
	}
}

func (p *pass) raiseEpoch(number int64) {
	p.holder.Epoch, p.state.Epoch = number, actuator.Epoch{Number: number, UID: p.obj.UID}
}

// overtake stores an epoch above a successor's before a marker has it. Else, after a crash, the object would take
// its own marker for a successor's.
func (p *pass) overtake(ctx context.Context, successor record.Holder) error {
	p.raiseEpoch(successor.Epoch + 1)
	return p.save(ctx)
}

// succeeds reports whether the record may be taken from a copy of the object on another seed. Two restores can arrive
// at one epoch, and then the holder stays.
func (p *pass) succeeds(other record.Holder) bool {
	earlier := other.Epoch < p.holder.Epoch || other.Epoch == p.holder.Epoch && !p.restoring
	return other.IsCopyOf(p.holder) && earlier && p.inherits != nil && p.inherits(other.Seed)
}

// giveUp forgets what the object wrote in a place that another holds. If that one lets go of the record,
// it would else look like our own with its marker lost.
func (p *pass) giveUp(at place) {
	if i := slices.IndexFunc(p.state.Places, at.is); i >= 0 {
		lost := &p.state.Places[i]
		lost.Written, lost.Inherited, lost.Doubtful = "", false, true
	}
}
