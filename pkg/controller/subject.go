package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/internal/redact"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller/internal/call"
	"github.com/trellis-kit/trellis/pkg/controller/internal/inputs"
	"github.com/trellis-kit/trellis/pkg/controller/internal/schedule"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

const (
	writeTimeout = 30 * time.Second
	// cachePatience is how long the cache may lag behind our own write before we doubt that write.
	cachePatience = 10 * time.Second
)

// subject is an object during one pass.
type subject[T actuator.Object] struct {
	// obj is the newest known version. It is replaced, never changed, since the first is shared with the cache.
	obj       T
	namespace operation.Namespace
	inputs    inputs.Set
	// inputErr is why the inputs are not known.
	inputErr error
	mask     redact.Mask
	history  *history[T]
	// resyncing says that the call of this pass is one that nobody asked for.
	resyncing bool
	// vanished says that the API server no longer has the object, so that writes are left out.
	vanished bool

	// updater checks nothing yet; write gives it a precondition.
	updater statusupdater.Updater[T]
	leading func() error
}

// history is what is remembered of an object between passes. Each part belongs to the package that is named in its
// type, and none is needed for a guarantee: the object itself is the only memory that outlasts a crash.
type history[T actuator.Object] struct {
	uid       types.UID
	timetable schedule.Timetable[work]
	// The object's standing with the bulkheads of operations and of health checks.
	operations, checks schedule.Standing
	remains            call.Remains
	reported           reported
	lastWrite          lastWrite
	// called is when the last call that may have made something ended, in real time.
	called time.Time
	// fingerprint and progress are those of the inputs at the last pass.
	fingerprint, progress string
	// unsaved are an actuator's changes whose write failed. It may not be able to make them again.
	unsaved *statusupdater.Changes[T]
}

// writeStatus makes one of the updater's writes. A precondition may be nil.
func (s *subject[T]) writeStatus(ctx context.Context, precondition func(T) error, send func(context.Context, statusupdater.Updater[T], T) (T, error)) (err error) {
	if s.vanished {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	patch.AsOwn(ctx, func(ctx context.Context) (from, to string) {
		updater := s.updater
		updater.Precondition = func(obj T) error {
			from = obj.GetResourceVersion()
			// A conflict is met by reading again and retrying, which must not undo a new leader's write.
			if err := s.leading(); err != nil || precondition == nil {
				return err
			}
			return precondition(obj)
		}
		s.obj, err = send(ctx, updater, s.obj)
		return from, s.obj.GetResourceVersion()
	})
	s.history.lastWrite.note(s.obj, err)
	return err
}

// writeMetadata changes labels, annotations or finalizers.
func (s *subject[T]) writeMetadata(ctx context.Context, precondition func(T) error, change func(T)) error {
	return s.writeStatus(ctx, precondition, func(ctx context.Context, u statusupdater.Updater[T], obj T) (T, error) {
		return patch.Metadata(ctx, u.Client, obj, func(obj T) error {
			err := u.Precondition(obj)
			if err == nil {
				change(obj)
			}
			return err
		})
	})
}

// save stores an actuator's changes without an outcome.
func (s *subject[T]) save(ctx context.Context, attempt *statusupdater.Attempt, changes *statusupdater.Changes[T]) error {
	return s.writeStatus(ctx, nil, func(ctx context.Context, u statusupdater.Updater[T], obj T) (T, error) {
		return u.Save(ctx, obj, attempt, changes)
	})
}

// keepUnsaved remembers the changes of a write that has failed, if it may yet succeed.
func (s *subject[T]) keepUnsaved(changes *statusupdater.Changes[T], err error) {
	if s.history.unsaved = nil; err != nil && !patch.Rejected(err) && !errors.Is(err, patch.ErrGone) {
		s.history.unsaved = changes
	}
}

// saveUnsaved must succeed before the next call, which would else start from an older state.
func (s *subject[T]) saveUnsaved(ctx context.Context) error {
	changes := s.history.unsaved
	if changes == nil {
		return nil
	}
	err := s.save(ctx, nil, changes)
	if s.keepUnsaved(changes, err); err != nil {
		return fmt.Errorf("saving the status that an earlier call left: %w", err)
	}
	return nil
}

// lastWrite is how far the cache must come before the next pass, which would else repeat the last.
type lastWrite struct {
	version string
	// gone says that the object went with the write.
	gone        bool
	behindSince time.Time
}

func (w *lastWrite) note(latest client.Object, err error) {
	w.version = latest.GetResourceVersion()
	// The write that removes the last finalizer gets no new resourceVersion.
	w.gone = w.gone || errors.Is(err, patch.ErrGone) || latest.GetDeletionTimestamp() != nil && len(latest.GetFinalizers()) == 0
}

// isAheadOf reports whether the cached object is older than the write.
func (w *lastWrite) isAheadOf(ctx context.Context, cached client.Object, live client.Reader, now time.Time) bool {
	switch {
	case !w.gone && !objects.Older(cached.GetResourceVersion(), w.version):
		w.behindSince = time.Time{}
		return false
	case w.behindSince.IsZero():
		w.behindSince = now
		return true
	case now.Sub(w.behindSince) < cachePatience:
		return true
	}
	// Versions go backwards when etcd is restored from a backup, and then the cache is right after all.
	w.behindSince = now
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if stored, err := patch.Refresh(ctx, live, cached); err != nil || stored.GetResourceVersion() != cached.GetResourceVersion() {
		return true
	}
	*w = lastWrite{}
	return false
}

// turns gives each object to one pass at a time. A queue does that only for itself, and health checks have their own.
type turns[T actuator.Object] struct {
	mu    sync.Mutex
	byKey map[client.ObjectKey]*turn[T]
}

type turn[T actuator.Object] struct {
	// history belongs to the pass whose turn it is. It is nil for an object that is not served.
	history *history[T]
	taken   bool
	// turnedAway is who came meanwhile.
	turnedAway duty
}

// take returns nil if another pass has the object.
func (t *turns[T]) take(key client.ObjectKey, by duty) *turn[T] {
	t.mu.Lock()
	defer t.mu.Unlock()
	current := t.byKey[key]
	switch {
	case current == nil:
		current = &turn[T]{}
		t.byKey[key] = current
	case current.taken:
		current.turnedAway |= by
		return nil
	}
	current.taken = true
	return current
}

// end returns who has to be woken.
func (t *turns[T]) end(key client.ObjectKey) duty {
	t.mu.Lock()
	defer t.mu.Unlock()
	current := t.byKey[key]
	waiting := current.turnedAway
	if current.taken, current.turnedAway = false, 0; current.history == nil {
		delete(t.byKey, key)
	}
	return waiting
}
