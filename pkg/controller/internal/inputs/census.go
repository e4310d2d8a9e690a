package inputs

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
)

const recentFor = 10 * time.Second

// Census finds out which claims the objects of a namespace make. Callers who ask while a count is running share the
// next one, so that deleting many objects at once does not list the namespace for each.
type Census struct {
	count func(ctx context.Context, namespace string) (sets.Set[Claim], error)

	mu    sync.Mutex
	polls map[string]*poll
	// recent has each namespace's last count, for a short while.
	recent *cache.Expiring
}

// poll is what the callers for one namespace share, for as long as there are any.
type poll struct {
	callers, begun int // Guarded by Census.mu.

	// turn is a lock that a caller can give up waiting for. It guards the last good count, and its number.
	turn   chan struct{}
	claims sets.Set[Claim]
	number int
}

// NewCensus returns a Census on a count that asks the API server.
func NewCensus(count func(ctx context.Context, namespace string) (sets.Set[Claim], error)) *Census {
	return &Census{count: count, polls: map[string]*poll{}, recent: cache.NewExpiring()}
}

// Claims returns a count that began after this call did, since an earlier one could miss a new object.
// The result is shared, and must not be changed.
func (c *Census) Claims(ctx context.Context, namespace string) (sets.Set[Claim], error) {
	p, tooEarly := c.join(namespace)
	defer c.leave(namespace, p)
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if p.number <= tooEarly {
		number := c.begin(p)
		claims, err := c.count(ctx, namespace)
		if err != nil {
			return nil, err
		}
		p.claims, p.number = claims, number
		c.recent.Set(namespace, claims, recentFor)
	}
	return p.claims, nil
}

// Recent returns the last count if it is only seconds old, and else nothing. It cannot show that a claim has ended.
func (c *Census) Recent(namespace string) sets.Set[Claim] {
	stored, _ := c.recent.Get(namespace)
	claims, _ := stored.(sets.Set[Claim])
	return claims
}

func (c *Census) join(namespace string) (p *poll, begun int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p = c.polls[namespace]; p == nil {
		p = &poll{turn: make(chan struct{}, 1)}
		c.polls[namespace] = p
	}
	p.callers++
	return p, p.begun
}

func (c *Census) begin(p *poll) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	p.begun++
	return p.begun
}

func (c *Census) leave(namespace string, p *poll) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.callers--; p.callers == 0 {
		delete(c.polls, namespace)
	}
}
