package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/dependents"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller/internal/eventsink"
	"github.com/trellis-kit/trellis/pkg/controller/internal/inputs"
	"github.com/trellis-kit/trellis/pkg/controller/internal/lazylog"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	// orphanDelay lets the passes after a restart claim their Secrets before anyone asks the API server who uses them.
	orphanDelay = 2 * time.Second
	// orphanWorkers is high because those who ask at the same time share one list.
	orphanWorkers = 32
)

var clusterKind = extensionsv1alpha1.SchemeGroupVersion.WithKind(extensionsv1alpha1.ClusterResource)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Add runs an actuator in a manager, whose scheme must hold T, the core kinds and Gardener's extension kinds.
// It fails at once for bad options, or for a CRD that is missing or lacks the status subresource.
func Add[T actuator.Object](mgr manager.Manager, act actuator.Actuator[T], opts Options) error {
	watcher, err := inputs.WatcherOf(mgr, opts.Namespace)
	if err != nil {
		return err
	}
	api, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	r, err := NewReconciler(Environment{
		Kinds:  discovered{api},
		Client: mgr.GetClient(), Cache: mgr.GetCache(), Inputs: watcher, Live: mgr.GetAPIReader(), clusters: watcher.Clusters(),
	}, act, opts)
	if err != nil {
		return err
	}
	w := &wiring[T]{reconciler: r, mgr: mgr, watcher: watcher}
	if err := w.checkCRDs(api); err != nil {
		return err
	}
	r.vanished.claimed = lru.New(recentClaims)
	r.wake = func(key client.ObjectKey, duties duty) { w.enqueue(key, duties, 0) }
	watcher.Notify(w.inputChanged)
	return cmp.Or(w.addControllers(), w.recordEvents())
}

// discovered has the kinds that an API server serves at the time.
type discovered struct{ api discovery.DiscoveryInterface }

func (d discovered) Kinds() ([]schema.GroupVersionKind, error) { return dependents.Kinds(d.api) }

// wiring wakes an object whenever something that its decision depends on changes.
type wiring[T actuator.Object] struct {
	reconciler *Reconciler[T]
	mgr        manager.Manager
	watcher    *inputs.Watcher
	namespaced bool
	// queues has each duty's queue, from when its controller starts. It then looks at every object anyway.
	queues sync.Map
}

func (w *wiring[T]) addControllers() error {
	r, opts := w.reconciler, w.reconciler.opts
	err := w.addDuty(operations, opts.Name, opts.Workers)
	if err == nil && r.actuator.CheckHealthFunc != nil {
		err = w.addDuty(checks, opts.Name+"-healthcheck", opts.HealthWorkers)
	} else if err == nil { // Else only an operation's worker would put a lost finalizer back, and all may be in long calls.
		err = w.addController(opts.Name+"-finalizers", w.pass(checks), 1, w.lostFinalizerSource())
	}
	if err == nil && len(r.inputs.SecretFinalizers()) > 0 {
		err = w.addController(opts.Name+"-secrets", r.ReconcileSecret, orphanWorkers, source.Func(w.watchHeldSecrets))
	}
	return err
}

func (w *wiring[T]) addDuty(d duty, name string, workers int) error {
	r := w.reconciler
	sources := []source.Source{
		source.Kind(w.mgr.GetCache(), objects.New[T](), &unfinishedFirst[T]{}, predicate.TypedFuncs[T]{
			CreateFunc: func(e event.TypedCreateEvent[T]) bool { return r.serves(e.Object) },
			UpdateFunc: func(e event.TypedUpdateEvent[T]) bool { return r.serves(e.ObjectNew) || r.serves(e.ObjectOld) },
			DeleteFunc: func(e event.TypedDeleteEvent[T]) bool { return d != operations || r.noteVanished(e) },
		}),
		source.Func(func(_ context.Context, q queue) error {
			w.queues.Store(d, q)
			return nil
		}),
	}
	if w.namespaced {
		sources = append(sources, w.namespaceSource(), w.clusterSource())
	}
	return w.addController(name, w.pass(d), workers, sources...)
}

// unfinishedFirst keeps the usual priority for work that a start finds waiting. With the low one of all else that a
// start finds, it would wait behind the resyncs, and for as long as other objects' polls keep the workers busy.
type unfinishedFirst[T actuator.Object] struct {
	handler.TypedEnqueueRequestForObject[T]
}

func (h *unfinishedFirst[T]) Create(ctx context.Context, e event.TypedCreateEvent[T], q queue) {
	if contract.Request(e.Object) != "" || e.Object.GetDeletionTimestamp() != nil ||
		contract.LastOperation(e.Object).State != gardencorev1beta1.LastOperationStateSucceeded {
		e.IsInInitialList = false
	}
	h.TypedEnqueueRequestForObject.Create(ctx, e, q)
}

func (w *wiring[T]) pass(d duty) reconcile.Func {
	return func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		return w.reconciler.pass(ctx, req.NamespacedName, d)
	}
}

func (w *wiring[T]) lostFinalizerSource() source.Source {
	r := w.reconciler
	return source.Kind(w.mgr.GetCache(), objects.New[T](), &handler.TypedEnqueueRequestForObject[T]{}, predicate.NewTypedPredicateFuncs(func(obj T) bool {
		return !controllerutil.ContainsFinalizer(obj, r.opts.Finalizer) && contract.LastOperation(obj).Type != "" && !contract.Leaving(obj) && r.serves(obj)
	}))
}

func (w *wiring[T]) addController(name string, pass reconcile.Func, workers int, sources ...source.Source) error {
	opts := w.reconciler.opts
	c, err := runtimecontroller.New(name, w.mgr, runtimecontroller.Options{
		Reconciler:              pass,
		Logger:                  lazylog.New(w.mgr.GetControllerOptions().Logger),
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](opts.MinBackoff, opts.MaxBackoff),
	})
	if err != nil {
		return fmt.Errorf("controller %s: %w; give each controller of a kind its own Options.Name", name, err)
	}
	for _, src := range sources {
		if err := c.Watch(src); err != nil {
			return err
		}
	}
	return nil
}

func (w *wiring[T]) namespaceSource() source.Source {
	type resource = *corev1.Namespace
	return source.Kind(w.mgr.GetCache(), &corev1.Namespace{}, wakeResidents[resource](w), predicate.TypedFuncs[resource]{
		CreateFunc: func(event.TypedCreateEvent[resource]) bool { return false },
		UpdateFunc: func(e event.TypedUpdateEvent[resource]) bool {
			return operation.NamespaceOf(e.ObjectOld, nil) != operation.NamespaceOf(e.ObjectNew, nil)
		},
	})
}

func (w *wiring[T]) clusterSource() source.Source {
	type resource = *extensionsv1alpha1.Cluster
	return source.Kind(w.mgr.GetCache(), &extensionsv1alpha1.Cluster{}, wakeResidents[resource](w), predicate.TypedFuncs[resource]{
		CreateFunc: func(e event.TypedCreateEvent[resource]) bool { return !e.IsInInitialList },
		DeleteFunc: func(e event.TypedDeleteEvent[resource]) bool {
			w.watcher.Clusters().Forget(e.Object.Name)
			return true
		},
	})
}

// wakeResidents wakes the objects in the namespace that a Namespace or Cluster is named after.
func wakeResidents[Named client.Object, T actuator.Object](w *wiring[T]) handler.TypedEventHandler[Named, reconcile.Request] {
	return handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, named Named) (requests []reconcile.Request) {
		residents, err := objects.List[T](ctx, w.mgr.GetCache(), w.mgr.GetScheme(), client.InNamespace(named.GetName()), client.UnsafeDisableDeepCopy)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not wake the objects of a namespace", "namespace", named.GetName())
		}
		for _, obj := range residents {
			if w.reconciler.serves(obj) {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
			}
		}
		return requests
	})
}

// watchHeldSecrets starts the watch even if no object names a Secret, to find those that a crash left held.
func (w *wiring[T]) watchHeldSecrets(ctx context.Context, q queue) error {
	ours := sets.New(w.reconciler.inputs.SecretFinalizers()...)
	return w.watcher.Subscribe(ctx, inputs.SecretKind, func(_ schema.GroupVersionKind, secret client.Object) {
		if ours.HasAny(secret.GetFinalizers()...) {
			q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(secret)}, orphanDelay)
		}
	})
}

// inputChanged gives low priority, because one Secret can have thousands of users.
func (w *wiring[T]) inputChanged(kind schema.GroupVersionKind, input client.Object) {
	for _, user := range w.reconciler.inputs.Users(kind, input) {
		w.enqueue(user, operations|checks, handler.LowPriority)
	}
}

func (w *wiring[T]) enqueue(key client.ObjectKey, duties duty, priority int) {
	for _, d := range [...]duty{operations, checks} {
		switch q, _ := w.queues.Load(d & duties); q := q.(type) {
		case priorityqueue.PriorityQueue[reconcile.Request]:
			q.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, reconcile.Request{NamespacedName: key})
		case queue:
			q.Add(reconcile.Request{NamespacedName: key})
		}
	}
}

// recordEvents does not use the manager's recorder, which knows only one of the two APIs for events.
func (w *wiring[T]) recordEvents() error {
	sink, err := eventsink.New(w.mgr.GetConfig(), w.mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	broadcaster := events.NewBroadcaster(sink)
	w.reconciler.report.events = broadcaster.NewRecorder(w.mgr.GetScheme(), w.reconciler.opts.Name)
	ctx, stop := context.WithCancel(log.IntoContext(context.Background(), w.mgr.GetLogger()))
	return cmp.Or(broadcaster.StartRecordingToSinkWithContext(ctx), w.mgr.Add(atEnd(func() {
		broadcaster.Shutdown()
		stop()
	})))
}

// atEnd runs when the manager stops, on a standby too.
type atEnd func()

func (f atEnd) NeedLeaderElection() bool { return false }

func (f atEnd) Start(ctx context.Context) error {
	<-ctx.Done()
	f()
	return nil
}

// checkCRDs refuses at the start what would else fail for each object, with an error that does not name the cause.
func (w *wiring[T]) checkCRDs(api discovery.DiscoveryInterface) error {
	kind := w.reconciler.kind
	mapping, err := requireCRD(w.mgr.GetRESTMapper(), kind)
	if err != nil {
		return err
	}
	served, err := api.ServerResourcesForGroupVersion(kind.GroupVersion().String())
	if err != nil {
		return fmt.Errorf("looking up the kind %s: %w", kind.GroupKind(), err)
	}
	if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == mapping.Resource.Resource+"/status" }) {
		return fmt.Errorf("the CRD for %s has no status subresource; add \"subresources: {status: {}}\" to its version %s, "+
			"which the marker +kubebuilder:subresource:status generates", kind.GroupKind(), kind.Version)
	}
	if w.namespaced = mapping.Scope.Name() == meta.RESTScopeNameNamespace; w.namespaced {
		_, err = requireCRD(w.mgr.GetRESTMapper(), clusterKind)
	}
	return err
}

func requireCRD(mapper meta.RESTMapper, kind schema.GroupVersionKind) (*meta.RESTMapping, error) {
	mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
	switch {
	case err == nil:
		return mapping, nil
	case !meta.IsNoMatchError(err):
		return nil, fmt.Errorf("looking up the kind %s: %w", kind.GroupKind(), err)
	case kind.Group == clusterKind.Group || kind.Group == "trellis.dev":
		return nil, fmt.Errorf("the CRD for %s is not installed; run: trellis crds | kubectl apply --server-side -f -", kind.GroupKind())
	}
	return nil, fmt.Errorf("the CRD for %s, version %s, is not installed; apply it first", kind.GroupKind(), kind.Version)
}
