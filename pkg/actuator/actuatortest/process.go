package actuatortest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/internal/standin"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
)

// process is one life of the extension: a reconciler and an actuator, with all that they keep in memory.
type process[T actuator.Object] struct {
	*controller.Reconciler[T]
	h *Harness[T]
	// ctx ends when the process dies, and from then on it can neither read nor write.
	ctx     context.Context
	kill    context.CancelFunc
	running sync.WaitGroup
	// deposed is set once another process leads. This one lives on, and only its reconciler's care holds it back.
	deposed     atomic.Bool
	healthTypes []gardencorev1beta1.ConditionType
}

// hooks intercept a process's writes, HTTP requests and calls, to count them or inject a fault. Each is optional. A
// hook that is set must itself send the write or request, or make the call.
type hooks struct {
	write   func(write) error
	request relay
	call    func(ctx context.Context, method Method, call func(context.Context) error) error
	// checks has call stand around health checks too.
	checks bool
}

// witness sees every write and call as it really happens, even if a hook then tells the process that it failed. The
// framework's own tests check its guarantees with one.
type witness[T actuator.Object] interface {
	// wrote must send the write.
	wrote(h *Harness[T], w write) error
	called(h *Harness[T], method Method, obj T)
	// lostChanges is told when a call is given up on, and trespassed when a former leader acts.
	lostChanges()
	trespassed(what string)
}

func (h *Harness[T]) startProcess() (*process[T], error) {
	p := &process[T]{h: h}
	p.ctx, p.kill = context.WithCancel(h.processContext())
	p.ctx = context.WithValue(h.withShoot(p.ctx, p.admit, p.write), relayKey{}, relay(p.relay))
	c := patch.Rebasing(writes.Recording(gated(h.seed, p.admit, p.write), ""))
	opts := h.opts.Controller
	opts.Interceptors = append(slices.Clip(opts.Interceptors), p.record)
	opts.Leading = p.leading
	funcs := actuator.FuncsOf(h.newActuator(p.ctx, c))
	p.healthTypes, funcs.InputsFunc = funcs.HealthTypes, h.withOwnInput(funcs)
	var err error
	p.Reconciler, err = controller.NewReconciler(controller.Environment{Client: c, Cache: cache[T]{c, h}, Clock: h.clock, Kinds: h.seed}, funcs, opts)
	return p, err
}

// processContext has the secrets manager make short keys. A real key takes about a second, and a sweep needs hundreds.
func (h *Harness[T]) processContext() context.Context {
	return standin.WithQuickKeys(log.IntoContext(h.ctx, h.opts.Log))
}

// withOwnInput adds an input that the sweep can change, since it cannot know a valid change to the actuator's.
func (h *Harness[T]) withOwnInput(funcs actuator.Funcs[T]) func(T, *cluster.Cluster) []actuator.Input {
	return func(obj T, c *cluster.Cluster) []actuator.Input {
		if !h.inputChanged.Load() {
			return funcs.Inputs(obj, c)
		}
		return append(slices.Clip(funcs.Inputs(obj, c)), actuator.ValueInput("changed"))
	}
}

func (p *process[T]) leading() error {
	if p.deposed.Load() {
		return errDeposed
	}
	if given := p.h.opts.Controller.Leading; given != nil {
		return given()
	}
	return nil
}

// stop also waits for calls that the reconciler has given up on, since a dead process does nothing more.
func (p *process[T]) stop() error {
	p.kill()
	p.h.endHang()
	returned := make(chan struct{})
	go func() {
		p.running.Wait()
		close(returned)
	}()
	select {
	case <-returned:
		return nil
	case <-time.After(p.h.opts.Patience):
		return fmt.Errorf("a call is still running %s after its context ended; return when ctx is done", p.h.opts.Patience)
	}
}

func (p *process[T]) admit(ctx context.Context) error {
	return cmp.Or(p.ctx.Err(), ctx.Err())
}

func (p *process[T]) write(ctx context.Context, w write) error {
	h := p.h
	h.writing.Lock()
	defer h.writing.Unlock()
	if err := p.admit(ctx); err != nil {
		return err
	}
	if p.deposed.Load() {
		h.witness.trespassed("a write")
	}
	h.passDue.Store(true)
	inner := w
	w.send = func() (err error) {
		if h.witness == nil {
			err = inner.send()
		} else {
			err = h.witness.wrote(h, inner)
		}
		h.story.tell("  %s: %s", h.describeWrite(w), h.describeReply(w, err))
		return err
	}
	if h.refusing.Load() {
		return errRefused
	}
	if hook := h.hooks.Load().write; hook != nil {
		return hook(w)
	}
	return w.send()
}

// record is the innermost interceptor.
func (p *process[T]) record(ctx context.Context, c actuator.Call, next func(context.Context) error) error {
	h, method := p.h, Method(c.Method)
	if err := p.ctx.Err(); err != nil {
		return err
	}
	p.running.Add(1)
	defer p.running.Done()
	next = h.watchedForExit(next)
	if p.deposed.Load() {
		h.witness.trespassed("a call")
	}
	if c.Method == actuator.MethodValidate {
		return next(ctx)
	}
	hooks, isCheck := h.hooks.Load(), c.Method == actuator.MethodCheckHealth
	call := func(ctx context.Context) (err error) {
		if h.witness != nil {
			h.witness.called(h, method, c.Object.(T))
		}
		if isCheck {
			return next(ctx)
		}
		h.passDue.Store(true)
		returned := h.story.begin(Call{Method: method, Generation: c.Object.GetGeneration()})
		defer func() { returned(err) }()
		return next(ctx)
	}
	if hooks.call == nil || isCheck && !hooks.checks {
		return call(ctx)
	}
	h.passDue.Store(true)
	err := hooks.call(ctx, method, call)
	if stored, exists, _ := h.read(); h.losing.Swap(false) && exists {
		objects.Assign(c.Object.(T), stored)
	}
	return err
}

// watchedForExit notices that the call has failed the test, as a mock does when it gets a call that it did not expect.
func (h *Harness[T]) watchedForExit(call func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		returned := false
		defer func() { h.exited.CompareAndSwap(false, !returned) }()
		err := call(ctx) // It returns a panic as an error.
		returned = true
		return err
	}
}

// cache is up to date, except that it serves a stale version of the object once if the harness holds one.
type cache[T actuator.Object] struct {
	client.Reader
	h *Harness[T]
}

func (c cache[T]) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	if into, ok := obj.(T); ok {
		if stale := c.h.stale.Swap(nil); stale != nil {
			objects.Assign(into, objects.Copy(*stale))
			c.h.passDue.Store(true) // The cache catches up, and that wakes the object.
			c.h.story.tell("! the cache serves an old version: %s", summary(into))
			return nil
		}
	}
	return c.Reader.Get(ctx, key, obj, opts...)
}
