package release

import (
	"context"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/trellis-kit/trellis/internal/patch"
)

const (
	typeDelete = gardencorev1beta1.LastOperationTypeDelete

	pollPeriod = 200 * time.Millisecond
	// workLimit is for an extension that has taken the request up, and gives its marks up after ten seconds.
	workLimit = 20 * time.Second
)

// await returns when the extensions have let go, or when none is at work and none has been for a while.
// An object whose turn has not come cannot be told from one whose extension is gone, so all share one wait.
func (r *Release) await(ctx context.Context) {
	progress, left := time.Now(), r.count((*subject).awaited)
	for left > 0 && (time.Since(progress) < r.Patience || slices.ContainsFunc(r.subjects, (*subject).atWork)) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollPeriod):
		}
		r.each(ctx, r.look)
		if now := r.count((*subject).awaited); now < left {
			progress, left = time.Now(), now
		}
	}
}

func (r *Release) count(matches func(*subject) bool) (count int) {
	for _, s := range r.subjects {
		if matches(s) {
			count++
		}
	}
	return count
}

func (r *Release) look(ctx context.Context, s *subject) (err error) {
	if !s.awaited() {
		return nil
	}
	s.Object, err = patch.Refresh(ctx, r.Client, s.Object)
	// A deletion that was stuck shows the same operation, so only a change counts.
	if last := s.Last(); s.pickedUp.IsZero() && last.Type == typeDelete && last != s.asked {
		s.pickedUp = time.Now()
	}
	s.failed = s.failed || s.GetExtensionStatus().GetLastError() != nil || !s.pickedUp.IsZero() && time.Since(s.pickedUp) > workLimit/4
	return err
}

func (s *subject) awaited() bool {
	return s.err == nil && !s.gone && (s.held() || len(s.suspectsOn(s.Object)) > 0)
}

func (s *subject) held() bool { return slices.Contains(s.GetFinalizers(), s.own) }

func (s *subject) atWork() bool { return time.Since(s.pickedUp) < workLimit && s.awaited() }
