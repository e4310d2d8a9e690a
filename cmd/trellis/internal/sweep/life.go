package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/inventory"
)

const (
	poll = 20 * time.Millisecond
	// An operation has ended once no write has followed its success for this long. A rehearsal looks longer for a hot loop.
	quiet, rehearsalQuiet = 250 * time.Millisecond, time.Second
	// maxTrailingWrites may follow a success. A library that works from a stale cache repeats an operation once or twice.
	maxTrailingWrites = 40
	// idleness is how long an extension may do nothing about a request of which the object bears no trace.
	idleness = 5 * time.Second
	// maxExits is how often an extension may end by itself after a fault.
	maxExits = 3
)

// life is the state of one story while it runs: the extension's process, the object, and what has happened so far.
type life struct {
	*sweep
	story Story
	// empty is the world before the create, and made the one after the last success. ending is what the story's own
	// create or reconcile has added to it.
	empty, made, ending world

	// mu is held for the whole of a write, ours too, so that each change of the object has one author.
	mu      sync.Mutex
	lines   []string
	object  *inventory.Object
	process *process
	// operation is the one under way, and served says that its success has been recorded.
	operation Operation
	served    bool
	// writes counts those of the story's operation, and trailing those since the last request was carried out.
	writes, trailing, exits int
	struck                  bool
	// trouble is the first finding or error of a write.
	trouble   error
	lastWrite time.Time
}

func (l *life) tell(format string, args ...any) {
	l.lines = append(l.lines, fmt.Sprintf(format, args...))
}

// watcher gets the requests of one process from the proxy. It counts the writes, and injects the story's fault.
type watcher struct {
	*life
	from *process
}

func (w watcher) read(r request) {
	if !r.incidental() {
		w.from.lastRead.mark()
	}
	if r.resource.GroupResource() == w.seed.resource && !w.from.readyAt.isSet() {
		w.from.readyAt.mark()
	}
}

func (w watcher) write(ctx context.Context, r request, send func() (reply, error)) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.from.killed {
		return errDropped
	}
	if r.incidental() {
		answer, err := send()
		if r.resource.GroupResource() == leases {
			w.noteCreated(r, answer)
		}
		return err
	}
	defer func() { w.lastWrite = time.Now() }()
	due := w.count()
	if due == killBefore {
		w.tell("! killed before it can %s", w.describe(r))
		w.from.kill()
		return errDropped
	}
	answer, err := send()
	w.record(ctx, r, answer)
	switch due {
	case killAfter:
		w.tell("! killed before it gets the reply")
		w.from.kill()
	case loseReply:
		w.tell("! the reply is lost")
	default:
		return err
	}
	return errDropped
}

// count returns the fault that is due at this write, if any.
func (l *life) count() fault {
	if l.operation != "" && l.isDone() {
		l.trailing++
	}
	if l.operation != l.story.operation {
		return ""
	}
	if l.writes++; l.writes != l.story.nth {
		return ""
	}
	l.struck = true
	return l.story.fault
}

// record tells of a write that has been sent, and audits it.
func (l *life) record(ctx context.Context, r request, answer reply) {
	r.name = cmp.Or(r.name, l.noteCreated(r, answer))
	outcome := strings.ToLower(cmp.Or(http.StatusText(answer.code), "no answer"))
	if before := l.object; before != nil && r.resource.GroupResource() == l.seed.resource {
		after, err := l.seed.subject(ctx)
		if err == nil {
			l.object, l.served, err = after, l.served || serves(l.operation, before, after), auditWrite(before, after)
		}
		if l.trouble = cmp.Or(l.trouble, err); l.isSubject(r) && answer.code == http.StatusOK {
			outcome = summary(after)
		}
	}
	l.tell("  %s: %s", l.describe(r), outcome)
}

// noteCreated returns the name of the object that a write has created.
func (l *life) noteCreated(r request, answer reply) string {
	obj := &unstructured.Unstructured{}
	if answer.code != http.StatusCreated || r.subresource != "" || obj.UnmarshalJSON(answer.body) != nil {
		return ""
	}
	l.seed.register(obj)
	return obj.GetName()
}

func (l *life) isSubject(r request) bool {
	return r.resource.GroupResource() == l.seed.resource && r.namespace == l.seed.sample.GetNamespace() && r.name == l.seed.sample.GetName()
}

func (l *life) describe(r request) string {
	verb := cmp.Or(map[string]string{http.MethodPost: "create", http.MethodPut: "update"}[r.method], strings.ToLower(r.method))
	if r.subresource != "" {
		verb += " the " + r.subresource + " of"
	}
	if l.isSubject(r) {
		return verb + " the object"
	}
	return verb + " " + strings.TrimSuffix(r.resource.Resource+"/"+r.name, "/")
}

// act makes a change of our own, which begins the given operation, if any.
func (l *life) act(ctx context.Context, begins Operation, line string, change func() error) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if line != "" {
		l.tell("%s", line)
	}
	if err := change(); err != nil {
		return err
	}
	l.operation, l.served, l.trailing, l.lastWrite = begins, false, 0, time.Now()
	l.object, err = l.seed.subject(ctx)
	return err
}

// isDone reports whether the object shows the end of the operation under way.
func (l *life) isDone() bool {
	switch l.operation {
	case "":
		return true
	case remove:
		return !isHeld(l.object)
	}
	return l.served && l.object != nil && hasSucceeded(l.object) && contract.Request(l.object) == ""
}

// isForgotten reports whether the object looks finished though its request has not been carried out.
func (l *life) isForgotten() bool {
	return !l.isDone() && l.operation != remove && l.object != nil && hasSucceeded(l.object) && contract.Request(l.object) == ""
}

// settle keeps the extension running, as a kubelet would, until the operation has ended and all is quiet.
func (l *life) settle(ctx context.Context) error {
	for deadline := time.Now().Add(l.Patience); ; {
		if done, err := l.look(ctx, time.Now().After(deadline)); done || err != nil {
			return err
		}
		if err := pause(ctx, poll); err != nil {
			return err
		}
	}
}

// look checks once whether the operation has ended, has broken a guarantee or is overdue. It starts the extension again
// if that is not running.
func (l *life) look(ctx context.Context, overdue bool) (done bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	calm := quiet
	if l.story.fault == "" && l.operation == l.story.operation {
		calm = rehearsalQuiet
	}
	switch p := l.process; {
	case l.trouble != nil:
		return false, l.trouble
	case p == nil || p.hasExited():
		return false, l.restart(ctx)
	case !p.readyAt.isSet() && overdue:
		return false, withLog(fmt.Errorf("%s has not asked for %s within --patience=%s; it must serve that kind, in the cluster of $KUBECONFIG",
			l.Command[0], l.seed.resource.Resource, l.Patience))
	case !p.readyAt.isSet():
		return false, nil
	case l.trailing > maxTrailingWrites:
		return false, broken(noHotLoop, "It goes on writing after the operation has succeeded.", "Do not let the extension's own writes start work.")
	case l.isDone() && (min(time.Since(l.lastWrite), p.readyAt.since()) > calm || overdue):
		l.operation = ""
		return true, nil
	case l.isForgotten() && (min(time.Since(l.lastWrite), p.lastRead.since()) > idleness || overdue):
		return false, broken(noLostRequest, "The request is gone, and was never carried out. The object still shows an earlier success.",
			"Record in status that the operation has begun before removing its request.")
	case overdue:
		return false, l.unfinished()
	}
	return false, nil
}

// unfinished returns the error for an operation that has not ended in time. That is a finding only after a fault.
// Without one, it is more likely that the sweep was set up wrongly.
func (l *life) unfinished() error {
	state := summary(l.object)
	if l.object != nil && l.object.GetExtensionStatus().GetLastError() != nil {
		state += ": " + l.object.GetExtensionStatus().GetLastError().Description
	}
	if l.struck {
		return broken(noLostRequest, fmt.Sprintf("The %s has not ended within %s (%s).", l.operation, l.Patience, state),
			"Take an unfinished operation up again after a restart or a failed write. If it is only slow, raise --patience.")
	}
	return withLog(fmt.Errorf("even without a fault, the %s has not ended within --patience=%s (%s); "+
		"check that the extension serves the object's spec.type and has all that it needs, or raise that flag", l.operation, l.Patience, state))
}

func (l *life) restart(ctx context.Context) error {
	if p := l.process; p != nil {
		if !p.killed {
			if l.exits++; !l.struck || l.exits > maxExits {
				return withLog(fmt.Errorf("%s ended by itself (%s)", l.Command[0], p.state))
			}
			l.tell("it ends by itself (%s)", p.state)
		}
		p.kill()
		if err := l.expectHeld(ctx); err != nil {
			return err
		}
		l.tell("restart")
	}
	// Else each start would wait for the Lease of the last to run out.
	err := l.seed.purge(ctx, func(obj *unstructured.Unstructured) bool { return obj.GroupVersionKind().Group == leases.Group })
	if err != nil {
		return err
	}
	p := &process{}
	if err := p.start(l.Command, l.proxy, watcher{l, p}, l.log); err != nil {
		return fmt.Errorf("starting %s: %w", l.Command[0], err)
	}
	l.process = p
	return nil
}

// expectHeld checks, after a crash during a create, that nothing exists outside unless the object has a finalizer. If
// the object were deleted while the extension is down, those things would be left behind.
func (l *life) expectHeld(ctx context.Context) error {
	if l.operation != create || isHeld(l.object) {
		return nil
	}
	return l.expectNothingNew(ctx, "It has made something, and the object has no finalizer yet. A deletion now would leave it behind.",
		"Store a finalizer before anything is made.")
}

func (l *life) expectNothingNew(ctx context.Context, cause, cure string) error {
	return l.expect(ctx, func(now world) error {
		if made := now.without(l.empty); len(made) > 0 {
			return broken(noLeak, cause, cure, made...)
		}
		return nil
	})
}

// stop ends the extension, and then removes the chosen objects from the seed.
func (l *life) stop(ctx context.Context, chosen func(*unstructured.Unstructured) bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.process != nil {
		l.process.kill()
	}
	l.process = nil
	return errors.Join(context.Cause(ctx), l.seed.purge(ctx, chosen))
}

var errSeeLog = errors.New("the end of its log is above")

func withLog(err error) error { return fmt.Errorf("%w; %w", err, errSeeLog) }
