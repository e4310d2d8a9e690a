package inputs

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
)

const recentFor = 10 * time.Second

// ClaimLister finds out which claims the objects of a namespace make. Callers who ask while a list is running share the
// next one, so that deleting many objects at once does not list the namespace for each.
type ClaimLister struct {
	list func(ctx context.Context, namespace string) (sets.Set[Claim], error)

	mu     sync.Mutex
	queues map[string]*queue
	// recent has each namespace's last list, for a short while.
	recent *cache.Expiring
}

// queue is what the callers for one namespace share, for as long as there are any.
type queue struct {
	callers, begun int // Guarded by ClaimLister.mu.

	// turn is a lock that a caller can give up waiting for. It guards the last good list, and its number.
	turn   chan struct{}
	claims sets.Set[Claim]
	number int
}

// NewClaimLister returns a ClaimLister on a list that asks the API server.
func NewClaimLister(list func(ctx context.Context, namespace string) (sets.Set[Claim], error)) *ClaimLister {
	return &ClaimLister{list: list, queues: map[string]*queue{}, recent: cache.NewExpiring()}
}

// Claims returns a list that began after this call did, since an earlier one could miss a new object.
// The result is shared, and must not be changed.
func (c *ClaimLister) Claims(ctx context.Context, namespace string) (sets.Set[Claim], error) {
	q, tooEarly := c.join(namespace)
	defer c.leave(namespace, q)
	select {
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if q.number <= tooEarly {
		number := c.begin(q)
		claims, err := c.list(ctx, namespace)
		if err != nil {
			return nil, err
		}
		q.claims, q.number = claims, number
		c.recent.Set(namespace, claims, recentFor)
	}
	return q.claims, nil
}

// Recent returns the last list if it is only seconds old, and else nothing. It cannot show that a claim has ended.
func (c *ClaimLister) Recent(namespace string) sets.Set[Claim] {
	stored, _ := c.recent.Get(namespace)
	claims, _ := stored.(sets.Set[Claim])
	return claims
}

func (c *ClaimLister) join(namespace string) (q *queue, begun int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if q = c.queues[namespace]; q == nil {
		q = &queue{turn: make(chan struct{}, 1)}
		c.queues[namespace] = q
	}
	q.callers++
	return q, q.begun
}

func (c *ClaimLister) begin(q *queue) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	q.begun++
	return q.begun
}

func (c *ClaimLister) leave(namespace string, q *queue) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if q.callers--; q.callers == 0 {
		delete(c.queues, namespace)
	}
}
