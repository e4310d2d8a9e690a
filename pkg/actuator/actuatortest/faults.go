package actuatortest

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trellis-kit/trellis/pkg/operation"
)

// fault is a way to disturb one write, or for crashAfterCall one call.
type fault string

const (
	crashAfterCall fault = "crash-after-call"
	crashBefore    fault = "crash-before-write"
	crashAfter     fault = "crash-after-write"
	failOnce       fault = "fail-write"
	failForPass    fault = "refuse-from-write"
	loseReply      fault = "lose-reply-to-write"
	staleRead      fault = "stale-read-after-write"
	staleRestart   fault = "stale-restart-after-write"
	rivalRequest   fault = "request-before-write"
	rivalSpec      fault = "spec-change-before-write"
	rivalMigrate   fault = "migrate-before-write"
	rivalDelete    fault = "delete-before-write"
)

var (
	errFailed  = apierrors.NewInternalError(errors.New("injected failure"))
	errLost    = apierrors.NewTimeoutError("injected loss of the reply", 0)
	errRefused = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("injected outage"))
)

// injection is one fault, at the nth write or call from when it is armed.
type injection struct {
	fault fault
	nth   int
}

// outcome is what became of an injection.
type outcome struct {
	struck atomic.Bool
	// rivalErr is set if a competing change could not be made.
	rivalErr atomic.Pointer[error]
}

// arm sets the injection up. changed is the spec that a rival applies.
func (h *Harness[T]) arm(i injection, changed T) *outcome {
	var seen atomic.Int64
	result := &outcome{}
	due := func() bool { return seen.Add(1) == int64(i.nth) && result.struck.CompareAndSwap(false, true) }
	if i.fault == crashAfterCall {
		h.hooks.Store(&hooks{call: func(ctx context.Context, _ Method, call func(context.Context) error) error {
			err := call(ctx)
			if due() {
				h.crash("just after the call")
			}
			return err
		}})
		return result
	}
	h.hooks.Store(&hooks{write: func(w write) error {
		if !due() {
			return w.send()
		}
		if err := h.compete(i.fault, changed); err != nil && !errors.Is(err, errNoObject) {
			result.rivalErr.Store(&err)
		}
		return h.disturb(i.fault, w)
	}})
	return result
}

// compete makes the change of a rival, if the fault has one.
func (h *Harness[T]) compete(f fault, changed T) error {
	if f != rivalRequest && f != rivalSpec && f != rivalMigrate && f != rivalDelete {
		return nil
	}
	obj, err := h.get()
	if err != nil {
		return err
	}
	h.story.tell("! someone else gets in before the next write:")
	switch pending := operation.Requested(obj); {
	case f == rivalSpec:
		return h.apply(changed)
	case f == rivalMigrate:
		return h.request(operation.Migrate)
	case f == rivalDelete:
		return h.delete()
	case pending != operation.None:
		return h.request(pending) // Gardener renews a request, and never puts a lesser one over it.
	}
	return h.request(operation.Reconcile)
}

func (h *Harness[T]) disturb(f fault, w write) error {
	what := fmt.Sprintf("%q", h.describeWrite(w))
	if f == staleRead || f == staleRestart {
		if before, exists, _ := h.read(); exists {
			h.stale.Store(&before)
		}
	}
	switch f {
	case crashBefore:
		h.crash("before " + what)
		return context.Canceled
	case crashAfter, staleRestart:
		_ = w.send() // Nobody is left to hear the reply.
		h.crash("after that write")
		return context.Canceled
	case failOnce:
		h.story.tell("! %s fails", what)
		return errFailed
	case failForPass:
		h.story.tell("! %s is refused, as is every write until the pass ends", what)
		h.refusing.Store(true)
		return errRefused
	case loseReply:
		_ = w.send()
		h.story.tell("! the reply to that write is lost")
		return errLost
	}
	return w.send()
}

// crash ends the process in mid-pass. The harness starts another when the pass has unwound.
func (h *Harness[T]) crash(when string) {
	h.story.tell("! crash %s", when)
	h.process.kill()
}

// loseOutcome keeps a call's success from being stored, so that the same process calls again.
func (h *Harness[T]) loseOutcome() {
	h.story.tell("! the outcome cannot be stored")
	h.refusing.Store(true)
}

// afterSuccess does something once, when the method next returns nil.
func (h *Harness[T]) afterSuccess(wanted Method, do func()) {
	h.hooks.Store(&hooks{call: func(ctx context.Context, method Method, call func(context.Context) error) error {
		err := call(ctx)
		if method == wanted && err == nil {
			h.hooks.Store(&hooks{})
			do()
		}
		return err
	}})
}
