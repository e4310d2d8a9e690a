package actuatortest

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// Harness runs the real reconciler around an actuator, for one object. [Harness.Another] adds more.
//
// Each step changes the object as Gardener would, lets the reconciler do what is due at once, and returns the
// harness, to be chained or matched. A failure of the actuator goes to the object's status, as in production; a step
// that cannot be taken fails the test. Use a harness from the test's own goroutine only.
type Harness[T actuator.Object] struct {
	t   TB
	ctx context.Context
	// given are the options before they were fitted to the object.
	given, opts Options
	newActuator func(context.Context, client.Client) actuator.Actuator[T]
	seed        *seed
	// shoot is nil without [Options.ResourceManager].
	shoot *seed
	cloud machineCloud
	clock *clocktesting.FakePassiveClock
	story story

	// first is the harness that this one was added to, if any.
	first *Harness[T]
	// key is empty until the first object is created.
	key       client.ObjectKey
	populated bool
	process   *process[T]
	// requeue is the result of the last pass, which says when the reconciler wants the next.
	requeue reconcile.Result

	// writing puts the writes of a process in one order.
	writing sync.Mutex
	// passDue is set by every write and call. In a real cluster a watch would then queue the object, so another pass is
	// due.
	passDue atomic.Bool
	// refusing fails every write until the pass ends.
	refusing atomic.Bool
	// losing drops the changes of the call that is returning.
	losing atomic.Bool
	// exited says that a call has ended its goroutine, as t.Fatal does.
	exited atomic.Bool
	// hung is the call that does not return, if there is one.
	hung         atomic.Pointer[hang]
	inputChanged atomic.Bool
	stale        atomic.Pointer[T]
	hooks        atomic.Pointer[hooks]
	witness      witness[T]
}

// New returns a harness around a real or mock actuator. It lasts until the test ends.
func New[T actuator.Object](t TB, act actuator.Actuator[T], opts Options) *Harness[T] {
	t.Helper()
	newCluster, err := connect[T](opts)
	if err != nil {
		t.Fatalf("%v", err)
	}
	h := newHarness(t, newCluster(), func(context.Context, client.Client) actuator.Actuator[T] { return act }, opts)
	t.Cleanup(h.close)
	return h
}

func newHarness[T actuator.Object](t TB, c client.WithWatch, newActuator func(context.Context, client.Client) actuator.Actuator[T], opts Options) *Harness[T] {
	opts.Patience = cmp.Or(opts.Patience, defaultPatience)
	h := &Harness[T]{
		t: t, ctx: context.Background(), given: opts, opts: opts, newActuator: newActuator,
		seed: &seed{WithWatch: c}, clock: clocktesting.NewFakePassiveClock(time.Now()),
	}
	h.cloud = machineCloud{vms: map[string]string{}, stepped: h.clock.Now()}
	if opts.ResourceManager {
		h.shoot = newShoot(c.Scheme())
	}
	h.hooks.Store(&hooks{})
	return h
}

// Another returns a harness for one more object, in the same cluster and with the same actuator. Each has its own
// clock and its own steps, and moves alone. In another namespace it gets copies of [Options.Objects], and a shoot of its own.
func (h *Harness[T]) Another() *Harness[T] {
	other := h.another(h.newActuator)
	h.t.Cleanup(other.close)
	return other
}

func (h *Harness[T]) another(newActuator func(context.Context, client.Client) actuator.Actuator[T]) *Harness[T] {
	other := newHarness(h.t, h.seed.WithWatch, newActuator, h.given)
	other.first, other.seed.shared, h.seed.shared = h, true, true
	return other
}

func (h *Harness[T]) close() {
	err := h.stopProcess()
	if h.opts.APIServer != nil {
		err = errors.Join(err, h.seed.purge(h.ctx, func(*unstructured.Unstructured) bool { return true }))
	}
	if err != nil {
		h.t.Logf("Cleaning up: %v", err)
	}
}

// Apply creates the object, or gives it this spec, labels and annotations and requests a reconcile. One of
// Gardener's namespaced kinds goes into the namespace default if it names none.
func (h *Harness[T]) Apply(obj T) *Harness[T] {
	h.t.Helper()
	return h.step(h.apply(obj))
}

// Edit changes the object, but not its status, and makes no request.
func (h *Harness[T]) Edit(change func(obj T)) *Harness[T] {
	h.t.Helper()
	return h.step(h.edit(change))
}

// Request asks for an operation.
func (h *Harness[T]) Request(name operation.Name) *Harness[T] {
	h.t.Helper()
	return h.step(h.request(name))
}

// Migrate asks for a migration.
func (h *Harness[T]) Migrate() *Harness[T] {
	h.t.Helper()
	return h.Request(operation.Migrate)
}

// Restore brings an object to another cluster, with a new seed name and a new process, and asks for a restore. Of
// the status only state and resources come along, and of what the actuator made in the old cluster only what those
// resources name and the Secrets that a secrets manager persists. Give it [Harness.Object] after a migration, or any object as the first step.
func (h *Harness[T]) Restore(saved T) *Harness[T] {
	h.t.Helper()
	return h.step(h.move(saved))
}

// Delete deletes the object. Once it is gone, so is what the actuator made with an owner reference to it.
func (h *Harness[T]) Delete() *Harness[T] {
	h.t.Helper()
	return h.step(h.delete())
}

// Restart replaces the reconciler by one that remembers nothing. The actuator given to [New] stays.
func (h *Harness[T]) Restart() *Harness[T] {
	h.t.Helper()
	h.story.tell("restart")
	return h.step(h.stopProcess())
}

// Object returns the object as it is stored. It fails the test if there is none.
func (h *Harness[T]) Object() T {
	h.t.Helper()
	obj, err := h.get()
	h.must(err)
	return obj
}

// Calls returns every call of the actuator so far, except those of Validate and CheckHealth.
func (h *Harness[T]) Calls() []Call {
	return h.story.callsSoFar()
}

// Client returns a client for the cluster. The reconciler notices its changes at the next step, such as Settle.
func (h *Harness[T]) Client() client.Client {
	return h.seed.WithWatch
}

func (h *Harness[T]) step(err error) *Harness[T] {
	h.t.Helper()
	h.must(err)
	h.must(h.run())
	return h
}

// failer is a test that can be ended without a message.
type failer interface {
	Failed() bool
	FailNow()
}

func (h *Harness[T]) must(err error) {
	h.t.Helper()
	if t, ok := unframed(h.t).(failer); ok && h.exited.Load() && t.Failed() {
		t.FailNow() // The call has said why, and all that we could add follows from that.
	}
	if err != nil {
		h.t.Fatalf("%v\n\n%s", err, h)
	}
}

func (h *Harness[T]) read() (obj T, exists bool, err error) {
	obj = objects.New[T]()
	if h.key.Name == "" {
		return obj, false, nil
	}
	if err = h.seed.Get(h.ctx, h.key, obj); apierrors.IsNotFound(err) {
		return obj, false, nil
	}
	return obj, err == nil, err
}

var errNoObject = errors.New("there is no object; Apply or Restore one first")

func (h *Harness[T]) get() (T, error) {
	obj, exists, err := h.read()
	if err == nil && !exists {
		err = errNoObject
	}
	return obj, err
}
