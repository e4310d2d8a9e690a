package controller

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/internal/callscope"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	// quickCall is how long a first Create may run before its status must show Processing.
	quickCall = 500 * time.Millisecond
	// shutdownGrace is how long a call, and then the write of its outcome, may each delay a shutdown.
	shutdownGrace = 1500 * time.Millisecond
)

var errAbandoned = errors.New("the provider did not return when its context ended")

// call is one call of an actuator's method.
type call[T actuator.Object] struct {
	method  actuator.Func[T]
	timeout time.Duration
	// announce, if set, is a change to status that is stored only if the call is slow or saves its status.
	announce func(T)
}

// invoke runs the method in a goroutine of its own, so that one that ignores its deadline cannot keep the worker.
// The draft is nil if the method is still running, or was not called.
func (p *pass[T]) invoke(ctx context.Context, c call[T]) (*draft[T], error) {
	// Ownership is lost, or a shutdown has begun and may have cut the owner check short.
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	d := newDraft(p.obj, c.announce)
	defer d.close()
	logger := p.mask.Logger(log.FromContext(ctx))
	callCtx, cancel := context.WithTimeout(p.lend(log.IntoContext(ctx, logger), d), c.timeout)
	defer cancel()

	var err error
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		defer catchPanic(logger, &err)
		err = errors.New("the provider's goroutine exited") // Stands if it ends without returning.
		err = readable(c.method(callCtx, logger, d.work, p.place.cluster))
	}()
	if c.announce != nil && !await(callCtx, returned, quickCall) {
		p.announce(ctx, d)
	}
	if !await(callCtx, returned, c.timeout) && !awaitLate(ctx, returned, c.timeout) {
		p.memo.straggler = returned
		return nil, p.noteEnd(callCtx, c, errAbandoned)
	}
	return d, p.noteEnd(callCtx, c, err)
}

// lend puts into the context what the helpers of package actuator need.
func (p *pass[T]) lend(ctx context.Context, d *draft[T]) context.Context {
	return callscope.Into(ctx, callscope.Scope{
		Client:     p.env.Client,
		SeedName:   p.opts.SeedName,
		SaveStatus: func(ctx context.Context) error { return p.saveMidway(ctx, d) },
		Secret:     p.readSecret,
		OnForget:   func(owner any, cleanUp func()) { p.memo.cleanUps.Store(owner, cleanUp) },
	})
}

// noteEnd names a missed deadline in the error, and tells the bulkhead.
func (p *pass[T]) noteEnd(callCtx context.Context, c call[T], err error) error {
	late := errors.Is(callCtx.Err(), context.DeadlineExceeded)
	p.bulkhead.note(p.memo, p.backend, late || isTimeout(err))
	if late && err != nil {
		return fmt.Errorf("timed out after %s: %w", c.timeout, err)
	}
	return err
}

func catchPanic(logger logr.Logger, err *error) {
	if value := recover(); value != nil {
		*err = fmt.Errorf("panic: %v", value)
		logger.Error(*err, "The actuator panicked", "stack", string(debug.Stack()))
	}
}

// readable replaces an error whose methods panic, which would end the pass before its outcome is recorded.
func readable(err error) (result error) {
	defer func() {
		if recover() != nil {
			result = fmt.Errorf("the provider's error (%T) cannot be read; it may be or wrap a nil pointer", err)
		}
	}()
	if err != nil {
		_, _, _ = err.Error(), actuator.Codes(err), isTimeout(err)
	}
	return err
}

// await reports whether the call returned before the context ended or the time was up.
func await(ctx context.Context, returned <-chan struct{}, limit time.Duration) bool {
	select {
	case <-returned:
		return true
	case <-ctx.Done():
	case <-time.After(limit):
	}
	return false
}

// awaitLate gives a call whose context has ended the time to wind up.
func awaitLate(ctx context.Context, returned <-chan struct{}, timeout time.Duration) bool {
	return await(ctx, returned, timeout/10) || await(context.WithoutCancel(ctx), returned, shutdownGrace)
}

// outlive returns a context that ends a little after its parent, so that a shutdown does not lose an outcome.
func outlive(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(shutdownGrace, cancel) })
	return ctx, func() { stop(); cancel() }
}

func isTimeout(err error) bool {
	timeout, ok := errors.AsType[interface {
		error
		Timeout() bool
	}](err)
	return ok && timeout.Timeout() || errors.Is(err, context.DeadlineExceeded)
}
