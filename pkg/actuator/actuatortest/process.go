package actuatortest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/actuator"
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
}

// hooks stand between a process and its surroundings. Each is optional, and must itself do what it is handed.
type hooks struct {
	write func(write) error
	call  func(ctx context.Context, method Method, call func(context.Context) error) error
}

// witness is shown what really happens, whatever the hooks tell the process.
type witness[T actuator.Object] interface {
	// wrote must send the write.
	wrote(h *Harness[T], w write) error
	called(h *Harness[T], method Method, obj T)
}

func (h *Harness[T]) startProcess() (*process[T], error) {
	p := &process[T]{h: h}
	p.ctx, p.kill = context.WithCancel(log.IntoContext(h.ctx, h.opts.Log))
	c := patch.Rebasing(gated(h.seed, p.admit, p.write))
	opts := h.opts.Controller
	opts.Interceptors = append(slices.Clip(opts.Interceptors), p.record)
	var err error
	p.Reconciler, err = controller.NewReconciler(controller.Environment{Client: c, Cache: cache[T]{c, h}, Clock: h.clock}, h.newActuator(p.ctx, c), opts)
	return p, err
}

// stop also waits for calls that the reconciler has given up on, since a dead process does nothing more.
func (p *process[T]) stop() error {
	p.kill()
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
	h.stirred.Store(true)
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
	if c.Method == actuator.MethodValidate || c.Method == actuator.MethodCheckHealth {
		return next(ctx)
	}
	h.stirred.Store(true)
	call := func(ctx context.Context) (err error) {
		if h.witness != nil {
			h.witness.called(h, method, c.Object.(T))
		}
		returned := h.story.begin(Call{Method: method, Generation: c.Object.GetGeneration()})
		defer func() { returned(err) }()
		return next(ctx)
	}
	if hook := h.hooks.Load().call; hook != nil {
		return hook(ctx, method, call)
	}
	return call(ctx)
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
			c.h.stirred.Store(true) // The cache catches up, and that wakes the object.
			c.h.story.tell("! the cache serves an old version: %s", summary(into))
			return nil
		}
	}
	return c.Reader.Get(ctx, key, obj, opts...)
}
