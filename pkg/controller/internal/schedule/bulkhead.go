package schedule

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

const (
	minPostponement = 100 * time.Millisecond
	maxPostponement = 30 * time.Second
)

// class sorts calls by how likely they are to hang.
type class int

const (
	// trusted calls have no limit but the number of workers.
	trusted class = iota
	// retrying calls timed out last time, and their backend is still silent. They get a third of the workers.
	retrying
	// probing calls are the other calls to a silent backend. They get a third of their own, so that one bad object
	// cannot keep them from proving it healthy, and a new request does not wait behind the retries of others.
	probing
	// recovering calls timed out last time, but their backend has answered since. They may use all workers but one.
	recovering
	classes
)

// Bulkhead keeps calls that are likely to hang from taking all the workers. It is safe for concurrent use.
type Bulkhead struct {
	third, allButOne int

	mu      sync.Mutex
	running [classes]int
	// suspects has the backends that some object's last call timed out on, or was turned away from.
	suspects map[string]*suspect
}

type suspect struct {
	objects int
	// silent is cleared by the first call that the backend answers.
	silent bool
}

// Standing is what a Bulkhead knows of one object. The zero value is that of a new one.
type Standing struct {
	// backend is the one that the last call timed out on, or was turned away from.
	backend string
	// basis is what the object was like when its call named that backend. It is empty for a guess.
	basis    string
	timedOut bool
	// relapsed marks an object that timed out although its backend answers others, and so is itself to blame.
	relapsed     bool
	waitingSince time.Time
}

// Request asks for a worker.
type Request struct {
	// Guess stands for the backend of a call that names none.
	Guess string
	// Basis changes with the object's spec and inputs, and so whenever its call might name another backend.
	Basis string
	// Fresh marks work that has not been tried before.
	Fresh bool
}

// NewBulkhead returns one for that many workers.
func NewBulkhead(workers int) *Bulkhead {
	return &Bulkhead{third: max(1, workers/3), allButOne: max(1, workers-1), suspects: map[string]*suspect{}}
}

// Admit returns a slot, which must be released, or nil if the call has to wait.
func (b *Bulkhead) Admit(standing *Standing, request Request) *Slot {
	b.mu.Lock()
	defer b.mu.Unlock()
	if standing.isOutdated(request) {
		b.acquit(standing)
	}
	class := b.classOf(standing, request)
	if !b.fits(class) {
		return nil
	}
	b.running[class]++
	return &Slot{bulkhead: b, standing: standing, request: request, class: class}
}

func (b *Bulkhead) classOf(standing *Standing, request Request) class {
	doubtful := standing.relapsed || b.isSilent(cmp.Or(standing.backend, request.Guess))
	switch {
	case doubtful && standing.timedOut && !request.Fresh:
		return retrying
	case doubtful:
		return probing
	case standing.timedOut:
		return recovering
	}
	return trusted
}

func (b *Bulkhead) fits(c class) bool {
	untrusted := b.running[retrying] + b.running[probing] + b.running[recovering]
	return c == trusted || untrusted < b.allButOne && (c == recovering || b.running[c] < b.third)
}

func (b *Bulkhead) isSilent(backend string) bool {
	known := b.suspects[backend]
	return known != nil && known.silent
}

// Forget is for an object that is gone.
func (b *Bulkhead) Forget(standing *Standing) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.acquit(standing)
}

func (b *Bulkhead) accuse(standing *Standing, next Standing) {
	known := cmp.Or(b.suspects[next.backend], &suspect{})
	known.objects++
	known.silent = known.silent || next.timedOut
	*standing, b.suspects[next.backend] = next, known
}

func (b *Bulkhead) acquit(standing *Standing) {
	if known := b.suspects[standing.backend]; known != nil {
		if known.objects--; known.objects == 0 {
			delete(b.suspects, standing.backend)
		}
	}
	*standing = Standing{}
}

// isOutdated reports whether the object may have turned to another backend since.
func (s *Standing) isOutdated(request Request) bool {
	if s.basis != "" {
		return s.basis != request.Basis
	}
	return s.backend != "" && s.backend != request.Guess
}

// Postpone returns how long an object that was turned away should wait: the longer, the longer it has waited.
func (s *Standing) Postpone(now time.Time) time.Duration {
	if s.waitingSince.IsZero() {
		s.waitingSince = now
	}
	return min(max(now.Sub(s.waitingSince)/4, minPostponement), maxPostponement)
}

// Slot is one call's hold on a worker.
type Slot struct {
	bulkhead *Bulkhead
	standing *Standing
	request  Request

	// The bulkhead's lock guards these, since a call names its backends from a goroutine of its own.
	class    class
	named    []string
	refused  bool
	released bool
}

// Use notes that the call talks to a backend from now on, and reports whether it may.
func (s *Slot) Use(backend string) bool {
	b := s.bulkhead
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.released || s.refused {
		return !s.refused
	}
	if backend == "" {
		return true
	}
	s.named = append(slices.DeleteFunc(s.named, func(name string) bool { return name == backend }), backend)
	if s.class != trusted || !b.isSilent(backend) {
		return true
	}
	if s.refused = !b.fits(probing); !s.refused {
		b.running[trusted]--
		b.running[probing]++
		s.class = probing
	}
	return !s.refused
}

// Refused reports whether the call was turned away from a backend.
func (s *Slot) Refused() bool {
	s.bulkhead.mu.Lock()
	defer s.bulkhead.mu.Unlock()
	return s.refused
}

// Ended notes how the call went. Leave it out for a call that was never made, or that we cut short.
func (s *Slot) Ended(timedOut bool) {
	b := s.bulkhead
	b.mu.Lock()
	defer b.mu.Unlock()
	used, basis := s.named, s.request.Basis
	if len(used) == 0 {
		used, basis = []string{s.request.Guess}, ""
	}
	last, relapsed := used[len(used)-1], s.standing.relapsed || s.class == recovering
	waitingSince := s.standing.waitingSince
	switch b.acquit(s.standing); {
	case s.refused: // Next time it is known beforehand that the call has to wait.
		b.accuse(s.standing, Standing{backend: last, basis: basis, waitingSince: waitingSince})
		return
	case timedOut:
		b.accuse(s.standing, Standing{backend: last, basis: basis, timedOut: true, relapsed: relapsed})
		return
	}
	for _, backend := range used {
		if known := b.suspects[backend]; known != nil {
			known.silent = false
		}
	}
}

// Release frees the slot.
func (s *Slot) Release() {
	s.bulkhead.mu.Lock()
	defer s.bulkhead.mu.Unlock()
	s.bulkhead.running[s.class]--
	if s.released = true; !s.refused {
		s.standing.waitingSince = time.Time{}
	}
}
