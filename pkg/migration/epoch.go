package migration

import (
	"context"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// latestEpoch returns the highest epoch that a Namespace and its objects give evidence of.
func latestEpoch(home *object, objects []*object) int64 {
	latest := entryOf(home).Epoch
	for _, obj := range objects {
		s, created := provenanceOf(obj), obj.GetCreationTimestamp()
		latest = max(latest, s.Epoch)
		// An object that no move has restored has an epoch within the second of its creation.
		if s.Epoch == 0 && !s.Staged && !created.IsZero() {
			latest = max(latest, created.UnixMilli()+999)
		}
	}
	return latest
}

// noteSource keeps in a backup what its cluster knew, which the objects alone would not tell.
func (b *Backup) noteSource(ctx context.Context, s *site, objects []*object) {
	known := entry{Version: ledgerVersion, Epoch: latestEpoch(s.home, objects)}
	if names := s.seedNames(ctx); len(names) == 1 {
		known.Seed = names[0]
	}
	note(b.home, known)
}

// epoch is zero without a backup.
func (b *Backup) epoch() int64 {
	if b == nil {
		return 0
	}
	return max(latestEpoch(b.home, b.objects), b.takenAt.UnixMilli())
}

// nextEpoch is the epoch that the move proposes. The one that is first in a Namespace's entry counts.
func (m *move) nextEpoch(objects []*object) int64 {
	latest := max(latestEpoch(nil, objects), m.backup.epoch())
	for _, e := range m.seen {
		latest = max(latest, e.Epoch)
	}
	return max(time.Now().UnixMilli(), latest+1)
}

// requestRestore gives the request the move's epoch.
func (m *move) requestRestore(obj *object) {
	request(obj, operation.Restore)
	m.updateProvenance(obj, func(s *provenance) {
		s.Staged, s.Restored = false, m.entry.Move
		s.MoveEpoch = contract.MoveEpoch{Epoch: m.entry.Epoch, Requested: obj.GetAnnotations()[constants.GardenerTimestamp]}
	})
}

// outliveEpoch waits until the clock has passed the epoch. That of a backup just taken can lie up to a second ahead, and a
// second restore of the backup within that time would get the same one, so that neither would be the successor.
func (m *move) outliveEpoch(ctx context.Context) error {
	if ahead := time.Until(time.UnixMilli(m.entry.Epoch + 1)); m.from == nil && ahead > 0 && ahead <= time.Second {
		return sleep(ctx, ahead)
	}
	return nil
}
