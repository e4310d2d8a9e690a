package migration

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
)

// gathering is the least time between two reads of a sharedRead, in which more callers can join the second.
const gathering = 100 * time.Millisecond

// sharedRead lets callers share one request. It begins after each of them has asked, so what they get is as fresh
// as a read of their own, which the protocol relies on.
type sharedRead[T any] struct {
	mu   sync.Mutex
	next *reading[T]

	// turn is held by the reading that is under way, and guards notBefore.
	turn      sync.Mutex
	notBefore time.Time
}

type reading[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func (r *sharedRead[T]) get(ctx context.Context, read func(context.Context) (T, error)) (value T, err error) {
	r.mu.Lock()
	if r.next == nil {
		r.next = &reading[T]{done: make(chan struct{})}
		go r.run(context.WithoutCancel(ctx), r.next, read) // Others may wait for it. The client has a timeout.
	}
	joined := r.next
	r.mu.Unlock()
	select {
	case <-joined.done:
		return joined.value, joined.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

func (r *sharedRead[T]) run(ctx context.Context, this *reading[T], read func(context.Context) (T, error)) {
	r.turn.Lock()
	defer r.turn.Unlock()
	time.Sleep(time.Until(r.notBefore))
	r.mu.Lock()
	r.next = nil
	r.mu.Unlock()
	this.value, this.err = read(ctx)
	r.notBefore = time.Now().Add(gathering)
	close(this.done)
}

// vacancy tells whether a whole cluster has no object of a kind. Most have none of most kinds, and one answer then
// spares many namespaces a list each.
type vacancy struct {
	sharedRead[bool]
	// hopeless is set once there has been an object, or if the question is forbidden.
	hopeless atomic.Bool
}

// holds is false if in doubt.
func (v *vacancy) holds(ctx context.Context, all dynamic.ResourceInterface) bool {
	if v.hopeless.Load() {
		return false
	}
	vacant, _ := v.get(ctx, func(ctx context.Context) (bool, error) {
		page, err := all.List(ctx, metav1.ListOptions{Limit: 1})
		vacant := err == nil && len(page.Items) == 0 && page.GetContinue() == ""
		if err == nil && !vacant || apierrors.IsForbidden(err) {
			v.hopeless.Store(true)
		}
		return vacant, err
	})
	return vacant
}

// stretched lengthens a pause between polls, so that runs which share the connection together poll about as often as one.
func (c *connection) stretched(pause time.Duration) time.Duration {
	return max(pause, min(pause*time.Duration(c.phases.Load()), longestPause))
}

// perKey makes a value for each key when it is first asked for.
type perKey[K comparable, V any] struct{ values sync.Map }

func (p *perKey[K, V]) at(key K) *V {
	value, _ := p.values.LoadOrStore(key, new(V))
	return value.(*V)
}

// grant is whether a permission holds in every namespace.
type grant struct {
	once       sync.Once
	everywhere bool
}
