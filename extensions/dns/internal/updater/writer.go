package updater

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/batch"
)

// maxRounds bounds how often a request is read and written again while others keep changing its slot.
const maxRounds = 3

// queuedRequest is a request on its way through a batch.
type queuedRequest struct {
	Request
	change *backend.Change
	// rejection is the backend's answer to change when it was sent alone.
	rejection error

	// mu orders the writer's notes with the leaving of the caller, which can be at any time.
	mu      sync.Mutex
	outcome Outcome
	left    bool
}

// note sets the outcome, and reports whether the caller is still there to learn of it.
func (q *queuedRequest) note(outcome Outcome) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.outcome = outcome
	return !q.left
}

// leave is called when the caller stops waiting, and returns the outcome so far. Nothing more is sent for the request
// after that.
func (q *queuedRequest) leave() Outcome {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.left = true
	return q.outcome
}

type call = batch.Call[*queuedRequest]

// writer works off the batches of one zone.
type writer struct {
	backend backend.Backend
	zone    backend.Zone
}

func (w writer) run(ctx context.Context, calls []*call) error {
	for len(calls) > 0 {
		var now []*call
		now, calls = onePerName(calls)
		if err := w.settle(ctx, now); err != nil {
			return err
		}
	}
	return nil
}

// onePerName puts off all but the first call for each name. A server checks all of a message's conditions before it
// makes any change, so two objects that both want a free name would both get it.
func onePerName(calls []*call) (now, later []*call) {
	taken := make(map[string]bool, len(calls))
	for _, c := range calls {
		if taken[c.Value.Name] {
			later = append(later, c)
		} else {
			taken[c.Value.Name] = true
			now = append(now, c)
		}
	}
	return now, later
}

// settle finishes every call, unless it returns an error that stands for all the rest.
func (w writer) settle(ctx context.Context, calls []*call) error {
	calls, err := w.writeUnread(ctx, calls)
	for round := 0; err == nil && len(calls) > 0 && round < maxRounds; round++ {
		if calls, err = w.plan(ctx, calls); err == nil {
			calls, err = w.write(ctx, calls, true)
		}
	}
	if err != nil {
		return err
	}
	for _, c := range calls {
		c.Finish(c.Value.rejection)
	}
	return nil
}

// writeUnread creates new records without reading first, and leaves it to the service to reject those that exist. It
// returns the calls that need a read after all.
func (w writer) writeUnread(ctx context.Context, calls []*call) ([]*call, error) {
	traits := w.backend.Traits()
	var guessed, rest []*call
	for _, c := range calls {
		if c.Value.change = c.Value.guess(); c.Value.change != nil {
			guessed = append(guessed, c)
		} else {
			rest = append(rest, c)
		}
	}
	if traits.BlindCreates == 0 || len(guessed) < traits.BlindCreates {
		return calls, nil
	}
	rejected, err := w.write(ctx, guessed, false)
	return append(rest, rejected...), err
}

// plan reads the slots, and returns the calls that need a change.
func (w writer) plan(ctx context.Context, calls []*call) ([]*call, error) {
	known, err := w.read(ctx, calls)
	if err != nil {
		return nil, err
	}
	var changing []*call
	for _, c := range calls {
		q := c.Value
		switch change, err := q.plan(known); {
		case err != nil || change == nil || q.DryRun:
			found := known[q.Slot]
			q.note(Outcome{Change: change, Found: found, Empty: found.Marker == nil && len(found.Sets) == 0, Successor: q.successor(found)})
			c.Finish(err)
		case q.rejection != nil && reflect.DeepEqual(change, q.change):
			c.Finish(q.rejection) // Nobody got in between, so the answer would be the same.
		default:
			q.change = change
			changing = append(changing, c)
		}
	}
	return changing, nil
}

// read goes on while what it finds calls for a closer look. Usually one round is all.
func (w writer) read(ctx context.Context, calls []*call) (findings, error) {
	known := make(findings, len(calls))
	// A backend that cannot leave it to the service to reject a write has to show all obstacles in a plain read.
	mayHideObstacles := w.backend.Traits().BlindCreates > 0
	for {
		var slots []backend.Slot
		asked := map[backend.Slot]bool{}
		for _, c := range calls {
			for _, slot := range c.Value.slots(w.zone, known, mayHideObstacles && (c.Value.DryRun || c.Value.rejection != nil)) {
				if _, isRead := known[slot]; !isRead && !asked[slot] {
					slots, asked[slot] = append(slots, slot), true
				}
			}
		}
		if len(slots) == 0 {
			return known, nil
		}
		contents, err := w.backend.Read(ctx, w.zone, slots)
		if err != nil {
			return nil, err
		}
		for i, slot := range slots {
			known[slot] = contents[i]
		}
	}
}

// write sends the planned changes and returns the calls that were rejected. A rejection does not say which
// change caused it; with isolate, halving the batch finds out, and the others go through.
func (w writer) write(ctx context.Context, calls []*call, isolate bool) ([]*call, error) {
	calls = slices.DeleteFunc(slices.Clone(calls), func(c *call) bool {
		return c.Abandoned() || !c.Value.note(Outcome{Change: c.Value.change, Found: c.Value.change.Old})
	})
	if len(calls) == 0 {
		return nil, nil
	}
	err := w.apply(ctx, calls)
	rejected := errors.Is(err, backend.Rejected)
	switch {
	case len(calls) > 1 && (errors.Is(err, backend.TooBig) || (rejected && isolate)):
		return w.writeHalves(ctx, calls, isolate)
	case rejected:
		if len(calls) == 1 {
			calls[0].Value.rejection = err
		}
		return calls, nil
	case errors.Is(err, backend.Unreachable), errors.Is(err, backend.NoZone):
		return nil, err
	}
	batch.FinishAll(calls, err)
	return nil, nil
}

func (w writer) writeHalves(ctx context.Context, calls []*call, isolate bool) ([]*call, error) {
	first, err := w.write(ctx, calls[:len(calls)/2], isolate)
	if err != nil {
		return nil, err
	}
	second, err := w.write(ctx, calls[len(calls)/2:], isolate)
	return append(first, second...), err
}

func (w writer) apply(ctx context.Context, calls []*call) error {
	changes := make([]backend.Change, len(calls))
	for i, c := range calls {
		changes[i] = *c.Value.change
	}
	err := w.backend.Apply(ctx, w.zone, changes)
	if errors.Is(err, backend.Rejected) || errors.Is(err, backend.TooBig) || errors.Is(err, backend.NoZone) || errors.Is(err, backend.ErrNotSent) {
		for _, c := range calls {
			c.Value.note(Outcome{})
		}
	}
	return err
}
