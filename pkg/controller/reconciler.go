// Package controller is the one reconciler behind every extension kind. [Add] puts it, around an actuator, into a
// controller-runtime manager; package app does that and the rest of a provider's main.
//
// A pass (reconciler.go) reads an object, decides what it needs, asks whether that is due, runs it and notes the
// result. What it runs is a try at an operation (task.go, operation.go) or a health check (health.go); both check the
// owner (owner.go) and call the actuator (invoke.go). A pass looks only at the present state and at what is
// remembered of the object (subject.go), never at the event that caused it. So a needless pass is harmless, and the
// watches (add.go) can wake an object for any change. A plan (plan.go) decides and calls in the same way, and writes
// nothing; a deletion that leaves things standing has two more steps (orphan.go), and one that the API server has
// carried out in spite of the finalizer is made up for (vanished.go).
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller/internal/inputs"
	"github.com/trellis-kit/trellis/pkg/controller/internal/schedule"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

const (
	// upkeepDelay is when upkeep that has failed is tried again.
	upkeepDelay = 10 * time.Second
	// soonest stands for "at once", since a delay of zero means "never" to the queue.
	soonest = time.Millisecond
)

// duty is what a pass may run. Each has a queue and workers of its own, so that long operations stop no health check.
type duty uint8

const (
	operations duty = 1 << iota
	checks
)

// Reconciler drives one actuator. Providers use [Add]; test harnesses make one with [NewReconciler].
type Reconciler[T actuator.Object] struct {
	env      Environment
	opts     Options
	actuator actuator.Funcs[T]
	kind     schema.GroupVersionKind
	traits   contract.Traits
	live     client.Client

	turns      turns[T]
	vanished   vanished[T]
	namespaces *inputs.Namespaces
	inputs     *inputs.Follower[T]
	dependents recentDependents
	report     reporter
	policy     schedule.Policy
	// The bulkheads are apart, since a backend that answers a health check may still hang on an operation.
	operations, checks *schedule.Bulkhead
	// wake puts an object into the queues of the given duties.
	wake func(client.ObjectKey, duty)
}

// Reconcile makes one pass over an object, with an operation or a health check if one is due. Failures of the
// actuator go to status and are not returned.
func (r *Reconciler[T]) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	return r.pass(ctx, req.NamespacedName, operations|checks)
}

func (r *Reconciler[T]) pass(ctx context.Context, key client.ObjectKey, duties duty) (reconcile.Result, error) {
	turn := r.turns.take(key, duties)
	if turn == nil {
		return reconcile.Result{}, nil // Whoever has the turn wakes us.
	}
	defer func() { r.wake(key, r.turns.end(key)) }()
	s, retry, err := r.read(ctx, key, turn)
	if s == nil {
		return reconcile.Result{RequeueAfter: retry}, err
	} else if s.vanished {
		return r.deleteVanished(ctx, s, duties), nil
	}

	decision := r.decide(s, s.obj)
	r.report.holds(s.obj, decision, &s.history.reported, s.history.remains.StillRunning())

	var postponed time.Duration
	if duties&operations != 0 && r.reached(r.dueAt(s, decision)) {
		t := r.newTask(s, decision)
		result := r.operateTraced(ctx, s, t)
		postponed = r.note(s, t, result)
	} else if duties&checks != 0 && r.reached(r.checkAt(s, decision)) {
		postponed = r.checkHealth(ctx, s)
	}

	upkept := r.upkeep(ctx, s)
	return r.next(s, duties, postponed, upkept), nil
}

// read returns no subject for an object that is gone or not ours, or that the cache does not yet show as we left it.
func (r *Reconciler[T]) read(ctx context.Context, key client.ObjectKey, turn *turn[T]) (s *subject[T], retry time.Duration, err error) {
	if err := r.opts.Leading(); err != nil {
		return nil, 0, err
	}
	// This is read first, since the event's handler ends the risk only after it has noted a vanished object.
	atRisk := turn.history != nil && r.vanished.atRisk(turn.history.uid, r.now())
	if s, err := r.readVanished(ctx, key, turn); s != nil || err != nil {
		return s, 0, err
	}
	obj := objects.New[T]()
	if err = r.env.Cache.Get(ctx, key, obj, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) && atRisk {
		return nil, cachePatience, nil // It may need its Secrets for Delete. The event comes much sooner.
	} else if apierrors.IsNotFound(err) || err == nil && !r.serves(obj) {
		r.forget(turn)
		return nil, 0, r.inputs.Forget(ctx, key)
	} else if err != nil {
		return nil, 0, err
	}
	r.remember(obj, turn)
	if turn.history.lastWrite.isAheadOf(ctx, obj, r.live, r.now()) {
		return nil, cachePatience, nil // The write's own event comes much sooner.
	}
	s, err = r.newSubject(ctx, obj, turn)
	return s, 0, err
}

func (r *Reconciler[T]) newSubject(ctx context.Context, obj T, turn *turn[T]) (s *subject[T], err error) {
	s = &subject[T]{obj: obj, history: turn.history, leading: r.opts.Leading}
	s.updater = statusupdater.Updater[T]{Client: r.live, Clock: r.env.Clock, Mask: s.mask.Apply}
	if s.namespace, err = r.namespaces.Read(ctx, obj.GetNamespace()); err != nil {
		return nil, err
	}
	// A new history has no fingerprint, so inputs count as changed: they may have, while nobody was watching.
	if s.inputs, s.inputErr = r.inputs.Observe(ctx, obj, s.namespace.Cluster); s.inputErr == nil && s.inputs.Fingerprint != s.history.fingerprint {
		s.history.fingerprint = s.inputs.Fingerprint
		s.history.timetable.InputsChanged(r.now())
	}
	if s.inputErr == nil && s.inputs.Progress != s.history.progress {
		s.history.progress = s.inputs.Progress
		s.history.timetable.Progressed(r.now())
	}
	return s, nil
}

func (r *Reconciler[T]) decide(s *subject[T], obj T) operation.Decision {
	return s.namespace.Decide(obj, operation.Facts{
		Finalizer: r.opts.Finalizer, FollowSpec: r.opts.FollowSpec, DeletionPolicy: r.opts.DeletionPolicy,
		Resync: r.reached(s.history.timetable.ResyncAt()),
	})
}

// dueAt is when the decided operation may run. As everywhere, the zero time stands for never.
func (r *Reconciler[T]) dueAt(s *subject[T], decision operation.Decision) time.Time {
	if decision.Action == operation.ActionWait {
		s.history.timetable.Rest()
		return time.Time{}
	}
	return s.history.timetable.DueAt(workOf(s.obj, decision), r.now())
}

// upkeep does what the object needs whether or not anything is due, and reports whether that has worked.
func (r *Reconciler[T]) upkeep(ctx context.Context, s *subject[T]) bool {
	var err error
	switch gone := s.history.lastWrite.gone; {
	case gone && s.obj.GetDeletionTimestamp() == nil: // It may have vanished, and need its Secrets for Delete. The next pass knows.
	case gone:
		err = r.inputs.Forget(ctx, client.ObjectKeyFromObject(s.obj))
	default:
		err = errors.Join(s.inputErr, r.protect(ctx, s), r.inputs.Hold(ctx, s.obj, s.namespace))
		if r.decide(s, s.obj).Active() {
			err = errors.Join(err, s.saveUnsaved(ctx))
		}
	}
	r.report.writeFailure(ctx, s.obj, &s.mask, err)
	r.report.count(s.obj, r.decide(s, s.obj), &s.history.reported)
	return err == nil
}

// next says when to look at the object again. Periodic work has low priority, so that requests overtake it.
func (r *Reconciler[T]) next(s *subject[T], duties duty, notBefore time.Duration, upkept bool) reconcile.Result {
	decision, wake, priority := r.decide(s, s.obj), time.Time{}, handler.LowPriority
	if duties&operations != 0 {
		if wake = r.dueAt(s, decision); decision.Reason == operation.UpToDate {
			wake = s.history.timetable.ResyncAt()
		} else if !decision.Resync && !wake.IsZero() {
			priority = 0
		}
	}
	if duties&checks != 0 {
		wake = schedule.Earlier(wake, r.checkAt(s, decision))
	}
	if !upkept {
		wake = schedule.Earlier(wake, r.now().Add(upkeepDelay))
	}
	if wake.IsZero() || s.history.lastWrite.gone && upkept {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: max(wake.Sub(r.now()), notBefore, soonest), Priority: &priority}
}

func (r *Reconciler[T]) serves(obj T) bool {
	spec := obj.GetExtensionSpec()
	return (len(r.opts.Types) == 0 || slices.Contains(r.opts.Types, spec.GetExtensionType())) &&
		slices.Contains(r.opts.Classes, ptr.Deref(spec.GetExtensionClass(), extensionsv1alpha1.ExtensionClassShoot)) &&
		obj.GetLabels()[operation.LabelWorkerName] == r.opts.WorkerName &&
		(r.opts.Namespace == "" || obj.GetNamespace() == r.opts.Namespace) &&
		(r.opts.Filter == nil || r.opts.Filter(obj))
}

func (r *Reconciler[T]) remember(obj T, turn *turn[T]) {
	if turn.history == nil || turn.history.uid != obj.GetUID() { // One that replaces another of its name starts afresh.
		r.forget(turn)
		turn.history = &history[T]{uid: obj.GetUID(), timetable: schedule.NewTimetable[work](&r.policy, r.now())}
	}
}

func (r *Reconciler[T]) forget(turn *turn[T]) {
	if h := turn.history; h != nil {
		turn.history = nil
		r.operations.Forget(&h.operations)
		r.checks.Forget(&h.checks)
		r.report.forget(&h.reported)
		h.remains.CleanUp()
	}
}

func (r *Reconciler[T]) now() time.Time { return r.env.Clock.Now() }

func (r *Reconciler[T]) reached(moment time.Time) bool { return schedule.Reached(moment, r.now()) }

// ReconcileSecret takes our finalizer off a Secret that no object needs. A pass does that too, but cannot once
// a crash has come between the end of the last object and the release of its Secret.
func (r *Reconciler[T]) ReconcileSecret(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if err := r.opts.Leading(); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, r.inputs.ReleaseOrphan(ctx, req.NamespacedName)
}

// NewReconciler returns a Reconciler that watches nothing. Its caller must call Reconcile after every change
// to an object or to what it depends on, and when the last result asks for it.
func NewReconciler[T actuator.Object](env Environment, act actuator.Actuator[T], opts Options) (*Reconciler[T], error) {
	env, err := env.withDefaults()
	if err != nil {
		return nil, err
	}
	if goType := reflect.TypeFor[T](); goType.Kind() != reflect.Pointer {
		return nil, fmt.Errorf("an actuator must be for one kind, such as *v1alpha1.DNSRecord, not for %s", goType)
	}
	sample := objects.New[T]()
	kind, err := env.Client.GroupVersionKindFor(sample)
	if err != nil {
		return nil, fmt.Errorf("%T is not in the scheme; add it with its package's AddToScheme", sample)
	}
	funcs, traits := actuator.FuncsOf(act), contract.TraitsOf(sample)
	opts = opts.withDefaults(kind, traits)
	if err := cmp.Or(validateActuator(act, funcs), opts.validate(traits)); err != nil {
		return nil, fmt.Errorf("controller %s: %w", opts.Name, err)
	}
	live, namespaces := liveClient{env.Client, env.Live}, inputs.NewNamespaces(env.Cache, env.Live, env.clusters)
	return &Reconciler[T]{
		env: env, opts: opts, actuator: funcs, kind: kind, traits: traits, live: live, namespaces: namespaces,
		dependents: recentDependents{byNamespace: map[string]dependentsSearch{}},
		turns:      turns[T]{byKey: map[client.ObjectKey]*turn[T]{}},
		inputs: inputs.NewFollower(inputs.Config[T]{
			Kind: kind, Name: funcs.InputsFunc, Metadata: env.Inputs, Live: live, Namespaces: namespaces, Types: opts.Types,
			Finalizer: opts.Finalizer, UnderGardener: opts.UnderGardener, AllowCrossNamespaceSecrets: opts.AllowCrossNamespaceSecrets,
		}),
		report: newReporter(env.Events, kind.Kind, opts, funcs.HealthTypes),
		policy: schedule.Policy{
			Resync: opts.ResyncPeriod, Health: opts.HealthPeriod, MinBackoff: opts.MinBackoff, MaxBackoff: opts.MaxBackoff, Random: rand.Float64,
		},
		operations: schedule.NewBulkhead(opts.Workers),
		checks:     schedule.NewBulkhead(opts.HealthWorkers),
		wake:       func(client.ObjectKey, duty) {},
	}, nil
}
