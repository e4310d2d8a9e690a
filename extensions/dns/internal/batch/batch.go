// Package batch gathers concurrent calls. A call to an idle queue runs at once and alone; those that arrive
// meanwhile make up the next batch, so batches grow with the load and nobody waits for a timer.
package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// ErrBusy turns a call away, untried, because the batch ahead of it is slow.
var ErrBusy = errors.New("waiting for the DNS service to answer earlier requests")

const (
	// patienceWhenDown gives a service that has come back the time to show it.
	patienceWhenDown = 100 * time.Millisecond
	// A full batch takes up to this many times as long as a single call, however slow the service is.
	fullBatchFactor = 10
	maxPatience     = time.Minute
)

// Call is one caller's part of a batch.
type Call[T any] struct {
	Value T
	ctx   context.Context //nolint:containedctx // It tells the batch that the caller has left.
	done  chan error
}

// Finish lets the caller go. Only the first Finish counts, and Value must be left alone after it.
func (c *Call[T]) Finish(err error) {
	select {
	case c.done <- err:
	default:
	}
}

// Abandoned reports whether the caller has stopped waiting.
func (c *Call[T]) Abandoned() bool { return c.ctx.Err() != nil }

// Outcomes is the error of work that succeeded only for some calls. It has an entry for each, in order.
type Outcomes []error

func (o Outcomes) Error() string { return fmt.Sprint(errors.Join(o...)) }

// FinishAll gives every call the same outcome, or its own of [Outcomes].
func FinishAll[T any](calls []*Call[T], err error) {
	outcomes, _ := errors.AsType[Outcomes](err)
	for i, call := range calls {
		if len(outcomes) == len(calls) {
			err = outcomes[i]
		}
		call.Finish(err)
	}
}

// Queue runs one batch at a time, and holds no goroutine while it is idle.
type Queue[T any] struct {
	// Run works on a batch. Calls that it does not finish get its result. Its context ends when all callers have left.
	Run func(context.Context, []*Call[T]) error
	// Max is the size of the largest batch.
	Max int
	// Patience is how long a batch may take before the calls behind it are turned away. It grows for a service
	// that is slow but answers, because calls that are turned away come back one by one, and would never share a batch.
	Patience time.Duration
	// Down matches the errors of Run that mean an outage. During one, calls behind a batch fail fast with that error.
	Down error

	// These belong to the one goroutine that drains. usual is how long recent batches took that got an answer.
	lastErr error
	usual   time.Duration

	mu      sync.Mutex
	waiting []*Call[T]
	running bool
	// refusal is what new calls get while the running batch is overdue.
	refusal error
}

// Do adds a value to the next batch and waits for its outcome.
func (q *Queue[T]) Do(ctx context.Context, value T) error {
	call := &Call[T]{Value: value, ctx: ctx, done: make(chan error, 1)}
	if err := q.add(call); err != nil {
		return err
	}
	select {
	case err := <-call.done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (q *Queue[T]) add(call *Call[T]) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.refusal != nil {
		return q.refusal
	}
	q.waiting = append(q.waiting, call)
	if !q.running {
		q.running = true
		go q.drain()
	}
	return nil
}

func (q *Queue[T]) drain() {
	for calls := q.take(); len(calls) > 0; calls = q.take() {
		start, stop := time.Now(), q.refuseAfter(q.patience())
		q.lastErr = q.run(calls)
		stop()
		if q.lastErr == nil {
			q.usual = max(time.Since(start), q.usual/2)
		}
		FinishAll(calls, q.lastErr)
	}
}

// patience returns how long calls may wait behind the next batch, and what they are told after that.
func (q *Queue[T]) patience() (time.Duration, error) {
	if q.lastErr != nil && errors.Is(q.lastErr, q.Down) {
		return patienceWhenDown, q.lastErr
	}
	return max(q.Patience, min(fullBatchFactor*q.usual, maxPatience)), ErrBusy
}

func (q *Queue[T]) take() []*Call[T] {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = slices.DeleteFunc(q.waiting, (*Call[T]).Abandoned)
	size := min(len(q.waiting), q.Max)
	calls := slices.Clone(q.waiting[:size])
	q.waiting = slices.Delete(q.waiting, 0, size)
	q.running = size > 0
	return calls
}

// refuseAfter turns away waiting and new calls from the end of patience until stop is called.
func (q *Queue[T]) refuseAfter(patience time.Duration, refusal error) (stop func()) {
	stopped := false
	timer := time.AfterFunc(patience, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if !stopped {
			FinishAll(q.waiting, refusal)
			q.waiting, q.refusal = nil, refusal
		}
	})
	return func() {
		timer.Stop()
		q.mu.Lock()
		defer q.mu.Unlock()
		stopped, q.refusal = true, nil
	}
}

func (q *Queue[T]) run(calls []*Call[T]) (err error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(calls[0].ctx))
	defer cancel()
	var left atomic.Int64
	for _, call := range calls {
		defer context.AfterFunc(call.ctx, func() {
			if left.Add(1) == int64(len(calls)) {
				cancel()
			}
		})()
	}
	// This goroutine is not the framework's, so a panic in a provider's library would end the process.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic in the DNS backend: %v", cause)
		}
	}()
	return q.Run(ctx, calls)
}
