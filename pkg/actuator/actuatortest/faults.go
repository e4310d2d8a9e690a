package actuatortest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trellis-kit/trellis/pkg/operation"
)

// fault is a way to disturb one write, one call, or one request to the outside world.
type fault string

const (
	crashAfterCall  fault = "crash-after-call"
	giveUpOnCall    fault = "give-up-on-call"
	hangInCall      fault = "hang-in-call"
	leaderAfterCall fault = "new-leader-after-call"
	leaderAtWrite   fault = "new-leader-before-write"
	crashBefore     fault = "crash-before-write"
	crashAfter      fault = "crash-after-write"
	failOnce        fault = "fail-write"
	failForPass     fault = "refuse-from-write"
	loseReply       fault = "lose-reply-to-write"
	staleRead       fault = "stale-read-after-write"
	staleRestart    fault = "stale-restart-after-write"
	rivalRequest    fault = "request-before-write"
	rivalSpec       fault = "spec-change-before-write"
	rivalMigrate    fault = "migrate-before-write"
	rivalDelete     fault = "delete-before-write"
)

var (
	callFaults = []fault{crashAfterCall, giveUpOnCall}
	// frameworkFaults are tried on the framework only. To an actuator they are no different from callFaults.
	frameworkFaults = []fault{hangInCall, leaderAfterCall, leaderAtWrite}
)

func (f fault) isAtCall() bool {
	return slices.Contains(callFaults, f) || f == hangInCall || f == leaderAfterCall
}

func (f fault) deletes() bool { return f == rivalDelete || f == deleteAfterLoss }

// cure returns the advice that most often helps an actuator which does not survive the fault.
func (f fault) cure(scenario string) string {
	if scenario == "delete" && f.isAtRequest() {
		return `Only "not found" means that a thing is gone. Return every other failure as a plain error, so that it is retried.`
	}
	switch f {
	case throttle, serverError, unauthorized:
		return "Return such a failure as a plain error, so that it is retried. It does not mean that the work is done, or that nothing exists."
	case loseResponse, gatewayTimeout, crashAfterRequest, deleteAfterLoss:
		return "A request that fails may have had its effect. Store a name or token with actuator.SaveStatus first, or find the thing by a tag, in Delete too."
	}
	return "Any call can be cut short and made again. Look for what exists, and store an ID with actuator.SaveStatus before making the thing."
}

var (
	errDeposed = errors.New("another process leads")
	errFailed  = apierrors.NewInternalError(errors.New("injected failure"))
	errLost    = apierrors.NewTimeoutError("injected loss of the reply", 0)
	errRefused = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("injected outage"))
)

// injection is one fault, at the nth write, call or request from when it is armed.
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

// arm installs the hook that injects the fault at its nth write, call or request. changed is the object that a
// competing spec change applies.
func (h *Harness[T]) arm(i injection, changed T) *outcome {
	var seen atomic.Int64
	result := &outcome{}
	due := func() bool { return seen.Add(1) == int64(i.nth) && result.struck.CompareAndSwap(false, true) }
	if i.fault.isAtRequest() {
		h.hooks.Store(&hooks{request: func(r request) (*http.Response, error) {
			if !due() {
				return r.send()
			}
			return h.disturbRequest(i.fault, r, result)
		}})
		return result
	}
	if i.fault.isAtCall() {
		h.hooks.Store(&hooks{checks: true, call: func(ctx context.Context, _ Method, call func(context.Context) error) error {
			err := call(ctx)
			if due() {
				return h.disturbCall(i.fault, err)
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

// compete makes another client's change to the object just before a write, if the fault is of that sort.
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

// disturbCall injects the fault after the actuator's method has returned err, and before the reconciler sees that.
func (h *Harness[T]) disturbCall(f fault, err error) error {
	switch f {
	case crashAfterCall:
		h.crash("just after the call")
	case leaderAfterCall:
		h.replaceLeader()
	case hangInCall:
		h.story.tell("! the call hangs")
		h.witness.lostChanges()
		hung := &hang{over: make(chan struct{})}
		h.hung.Store(hung)
		<-hung.over
	case giveUpOnCall:
		h.story.tell("! the call is given up on, and its changes to the object are lost")
		if h.losing.Store(true); h.witness != nil {
			h.witness.lostChanges()
		}
		return context.DeadlineExceeded
	}
	return err
}

// hangingPasses is for how many passes a call goes on hanging once the reconciler has given it up.
const hangingPasses = 3

type hang struct {
	over   chan struct{}
	passes int
}

func (h *Harness[T]) endHang() {
	if hung := h.hung.Swap(nil); hung != nil {
		close(hung.over)
		time.Sleep(time.Millisecond) // Calls hang only on synctest's clock, where this waits for the call to return.
	}
}

// replaceLeader freezes the process for a minute, in which another takes over and does what is due.
func (h *Harness[T]) replaceLeader() {
	h.story.tell("! the process is frozen, and another leads")
	h.hooks.Store(&hooks{})
	h.process.deposed.Store(true)
	h.process = nil
	h.clock.SetTime(h.clock.Now().Add(time.Minute))
	_ = h.run() // The next pass meets the same error.
	h.story.tell("! the old process thaws")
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
	case leaderAtWrite: // The write is on its way, and lands late.
		h.writing.Unlock()
		defer h.writing.Lock()
		h.replaceLeader()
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
	h.losing.Store(true)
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
