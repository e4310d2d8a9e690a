package controller

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/controller/internal/inputs"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// cachePatience is how long the cache may lag behind our own write before we doubt that write.
const cachePatience = 10 * time.Second

// memo is what is remembered of an object between passes. It only spaces out work: a restart loses it, and
// loses no guarantee with it. The queue gives an object to one worker at a time, so it needs no lock.
type memo struct {
	uid types.UID

	// version is the newest resourceVersion known from a write, and gone says that the object went with it.
	version     string
	gone        bool
	behindSince time.Time

	retry    *retry
	resyncAt time.Time
	healthAt time.Time
	inputs   inputs.Snapshot

	// straggler is closed when a call that was given up on returns at last.
	straggler <-chan struct{}
	// timedOutOn names the backend on which the last call timed out.
	timedOutOn     string
	postponedSince time.Time

	announcedHold operation.Reason
	counted       objectState

	// cleanUps are the functions that calls have left, from their own goroutines, for when the memo is dropped.
	cleanUps sync.Map
}

type memory struct {
	mu    sync.Mutex
	memos map[types.NamespacedName]*memo
}

// swap stores a memo, or none, and returns the one that it replaces.
func (m *memory) swap(key types.NamespacedName, next *memo) *memo {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.memos == nil {
		m.memos = map[types.NamespacedName]*memo{}
	}
	previous := m.memos[key]
	if delete(m.memos, key); next != nil {
		m.memos[key] = next
	}
	return previous
}

func (m *memory) get(key types.NamespacedName) *memo {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.memos[key]
}

// recall returns the object's memo. An object that replaces another of its name starts afresh.
func (r *Reconciler[T]) recall(obj T) *memo {
	key := client.ObjectKeyFromObject(obj)
	if known := r.memory.get(key); known != nil && known.uid == obj.GetUID() {
		return known
	}
	r.drop(key)
	now := r.env.Clock.Now()
	// The first resync is spread widely, since a restart meets all objects at once.
	fresh := &memo{uid: obj.GetUID(), healthAt: now, resyncAt: after(now, r.opts.ResyncPeriod, 0.5)}
	r.memory.swap(key, fresh)
	return fresh
}

func (r *Reconciler[T]) drop(key types.NamespacedName) {
	if memo := r.memory.swap(key, nil); memo != nil {
		r.bulkhead.note(memo, nil, false)
		r.count(memo, objectState{})
		for _, cleanUp := range memo.cleanUps.Range {
			cleanUp.(func())()
		}
	}
}

// cacheIsBehind reports whether the cached object is older than our own last write.
func (r *Reconciler[T]) cacheIsBehind(ctx context.Context, cached T, memo *memo) bool {
	now := r.env.Clock.Now()
	switch {
	case !memo.gone && !objects.Older(cached.GetResourceVersion(), memo.version):
		memo.behindSince = time.Time{}
		return false
	case memo.behindSince.IsZero():
		memo.behindSince = now
		return true
	case now.Sub(memo.behindSince) < cachePatience:
		return true
	}
	// Versions go backwards when etcd is restored from a backup, and then the cache is right after all.
	memo.behindSince = now
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if live, err := patch.Refresh(ctx, r.live, cached); err != nil || live.GetResourceVersion() != cached.GetResourceVersion() {
		return true
	}
	memo.version, memo.gone, memo.behindSince = "", false, time.Time{}
	return false
}
