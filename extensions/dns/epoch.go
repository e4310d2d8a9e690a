package dns

import (
	"context"
	"slices"

	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// loadEpoch works out the object's epoch, which decides between copies of it in several clusters. State that the first
// release wrote has none, and gets none here, so that upgrading the extension writes nothing.
func (p *pass) loadEpoch() {
	p.holder.Epoch = actuator.EpochOf(p.obj, p.state.Epoch).Number
	if !p.complete || p.state.Epoch.Number > 0 {
		p.raiseEpoch(p.holder.Epoch)
	}
}

func (p *pass) raiseEpoch(number int64) {
	p.holder.Epoch, p.state.Epoch = number, actuator.Epoch{Number: number, UID: p.obj.UID}
}

// overtake raises the object's epoch above a successor's, in order to adopt its record. The epoch is saved before the
// marker is written. Otherwise, after a crash, the object would take its own marker for a successor's.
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

// giveUp forgets what the object wrote in a place that another object now holds. Should that one let go of the record,
// it would otherwise look like our own with its marker lost, and we would take it back or delete it.
func (p *pass) giveUp(at place) {
	if i := slices.IndexFunc(p.state.Places, at.is); i >= 0 {
		lost := &p.state.Places[i]
		lost.Written, lost.Inherited, lost.Doubtful = "", false, true
	}
}
