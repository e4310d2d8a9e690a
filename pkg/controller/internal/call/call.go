// Package call runs one method of an actuator, and is ready for whatever a provider's code may do: panic, hang,
// change its object, or put a credential into its log.
package call

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/internal/redact"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

const (
	// quick is how long a call runs before it counts as slow, and how often a slow one is looked after.
	quick = 500 * time.Millisecond
	// grace is how long a call, and then the write of its outcome, may each delay a shutdown.
	grace = 1500 * time.Millisecond
)

var (
	errAbandoned = errors.New("the provider did not return when its context ended")
	errPanic     = errors.New("panic")
)

// Call is one call of a method.
type Call[T actuator.Object] struct {
	Actuator     actuator.Funcs[T]
	Interceptors []actuator.Interceptor
	Method       actuator.Method
	// Object is left as it is; the method gets a copy.
	Object  T
	Cluster *cluster.Cluster
	Timeout time.Duration
	// Scope needs neither SaveStatus nor OnForget.
	Scope actuator.Scope
	Mask  *redact.Mask

	// Save and WhileSlow must make their writes with patch.AsOwn.
	// Save stores what the method has changed so far.
	Save func(context.Context, *statusupdater.Changes[T]) error
	// WhileSlow runs twice a second, and never at once with Save. Its error cuts the call short.
	WhileSlow func(context.Context) error
	// Running, if set, is told when the method begins, and when it returns, however late.
	Running func() (returned func())
}

// Return is how a call ended.
type Return[T actuator.Object] struct {
	actuator.Result
	// Changes is nil if the method was not called, or is still running.
	Changes *statusupdater.Changes[T]
	// Findings are those of CheckHealth.
	Findings []actuator.Health
	// CutShort is why we ended the call before it could succeed. The Result is then no failure of the provider's.
	CutShort error
}

// Remains are what the calls for one object have left behind. The zero value is nothing.
type Remains struct {
	// straggler is closed when a call that was given up on returns at last.
	straggler <-chan struct{}
	cleanUps  sync.Map
}

// StillRunning reports whether a call that was given up on has yet to return.
func (r *Remains) StillRunning() bool {
	select {
	case <-r.straggler:
		r.straggler = nil
	default:
	}
	return r.straggler != nil
}

// CleanUp runs what calls have left with actuator.OnForget.
func (r *Remains) CleanUp() {
	for _, cleanUp := range r.cleanUps.Range {
		cleanUp.(func())()
	}
}

// Run makes the call in a goroutine of its own, so that a method that ignores its deadline cannot keep the worker.
func (c Call[T]) Run(ctx context.Context, remains *Remains) Return[T] {
	if cause := context.Cause(ctx); cause != nil {
		return Return[T]{Result: actuator.ResultOf(cause), CutShort: cause}
	}
	d := newDraft(c)
	defer d.close()
	ctx, cutShort := context.WithCancelCause(log.IntoContext(ctx, c.Mask.Logger(log.FromContext(ctx))))
	defer cutShort(nil)
	c.Scope.SaveStatus = d.save
	c.Scope.OnForget = func(key any, cleanUp func()) { remains.cleanUps.Store(key, cleanUp) }
	limited, cancel := context.WithTimeout(actuator.WithScope(d.ownWrites.Into(ctx), c.Scope), c.Timeout)
	defer cancel()

	var findings []actuator.Health
	err, returned := errors.New("the provider's goroutine exited"), make(chan struct{}) // It stands after a Goexit.
	go func() {
		defer close(returned)
		if c.Running != nil {
			defer c.Running()()
		}
		err = readable(c.dispatch(limited, d.work, &findings))
	}()
	for !await(limited, returned, quick) && limited.Err() == nil {
		if err := d.whileSlow(ctx); err != nil {
			cutShort(err)
		}
	}
	// A call whose context has ended gets some time to wind up.
	if !await(ctx, returned, c.Timeout/10) && !await(context.WithoutCancel(ctx), returned, grace) {
		remains.straggler = returned
		return c.conclude(ctx, limited, errAbandoned, Return[T]{})
	}
	return c.conclude(ctx, limited, err, Return[T]{Changes: d.changes(), Findings: findings})
}

func (c Call[T]) conclude(ctx, limited context.Context, err error, ret Return[T]) Return[T] {
	late := errors.Is(limited.Err(), context.DeadlineExceeded)
	if late && err != nil {
		err = fmt.Errorf("timed out after %s: %w", c.Timeout, err)
	}
	ret.Result = actuator.ResultOf(err)
	if ret.TimedOut = ret.TimedOut || late; ret.Failed() {
		ret.CutShort = context.Cause(ctx)
	}
	return ret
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

// Outlive returns a context that ends a little after its parent, so that a shutdown does not lose an outcome.
func Outlive(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(grace, cancel) })
	return ctx, func() { stop(); cancel() }
}

// Safely runs a provider's code, and returns its panic as an error.
func Safely(ctx context.Context, run func(context.Context) error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: %v", errPanic, value)
			log.FromContext(ctx).Error(err, "The actuator panicked", "stack", string(debug.Stack()))
		}
	}()
	return run(ctx)
}

// readable replaces an error whose methods panic, which would end the pass before its outcome is recorded.
func readable(err error) (result error) {
	defer func() {
		if recover() != nil {
			result = fmt.Errorf("the provider's error (%T) cannot be read; it may be or wrap a nil pointer", err)
		}
	}()
	if actuator.ResultOf(err); err != nil {
		_ = err.Error()
	}
	return err
}
