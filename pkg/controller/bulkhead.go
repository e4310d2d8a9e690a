package controller

import (
	"strings"
	"sync"
	"time"

	"github.com/trellis-kit/trellis/pkg/controller/internal/inputs"
)

const (
	minPostponement = 100 * time.Millisecond
	maxPostponement = 30 * time.Second
)

// lane sorts calls by how likely they are to hang.
type lane int

const (
	laneHealthy lane = iota
	// laneTimedOut is for an object whose last call timed out.
	laneTimedOut
	// laneSuspect is for the other objects of a backend whose last call timed out. They have a lane of their
	// own so that one bad object cannot keep them from proving their backend healthy. It also takes the first
	// try of new work for an object that timed out, which would wait without end behind the retries of others.
	laneSuspect
)

// bulkhead keeps calls that are likely to hang from taking all the workers.
type bulkhead struct {
	perLane, inAll int

	mu       sync.Mutex
	running  [laneSuspect + 1]int
	suspects map[string]bool
}

func newBulkhead(workers int) *bulkhead {
	return &bulkhead{perLane: max(1, workers/3), inAll: max(1, workers-1), suspects: map[string]bool{}}
}

// enter reports whether a call may start. If so, leave must follow.
func (b *bulkhead) enter(memo *memo, backend func() string, newWork bool) (lane, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	in := laneHealthy
	if memo.timedOutOn != "" && !newWork {
		in = laneTimedOut
	} else if memo.timedOutOn != "" || len(b.suspects) > 0 && b.suspects[backend()] {
		in = laneSuspect
	}
	if in != laneHealthy && (b.running[in] >= b.perLane || b.running[laneTimedOut]+b.running[laneSuspect] >= b.inAll) {
		return in, false
	}
	b.running[in]++
	return in, true
}

func (b *bulkhead) leave(in lane) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running[in]--
}

// note records how an object's call ended. A nil backend stands for an object that is gone.
func (b *bulkhead) note(memo *memo, backend func() string, timedOut bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.suspects, memo.timedOutOn)
	memo.timedOutOn = ""
	switch {
	case timedOut:
		memo.timedOutOn = backend()
		b.suspects[memo.timedOutOn] = true
	case backend != nil && len(b.suspects) > 0:
		delete(b.suspects, backend())
	}
}

// backend guesses which objects talk to the same system: those of one namespace with the same Secrets.
func (p *pass[T]) backend() string {
	parts := []string{"backend", p.key.Namespace}
	for _, input := range p.named {
		if inputs.IsSecret(input) {
			parts = append(parts, input.Namespace, input.Name)
		}
	}
	return strings.Join(parts, "/")
}

// whenAdmitted does work that calls the actuator, or returns how long to wait before asking again.
func (p *pass[T]) whenAdmitted(newWork bool, work func()) time.Duration {
	if !p.stillRunning() {
		if in, ok := p.bulkhead.enter(p.memo, p.backend, newWork); ok {
			defer p.bulkhead.leave(in)
			p.memo.postponedSince = time.Time{}
			work()
			return 0
		}
	}
	if p.memo.postponedSince.IsZero() {
		p.memo.postponedSince = p.now()
	}
	return min(max(p.now().Sub(p.memo.postponedSince)/4, minPostponement), maxPostponement)
}

// stillRunning reports whether an earlier call for the object has yet to return.
func (p *pass[T]) stillRunning() bool {
	select {
	case <-p.memo.straggler:
		p.memo.straggler = nil
	default:
	}
	return p.memo.straggler != nil
}
