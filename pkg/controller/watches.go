package controller

import (
	"context"
	"sync/atomic"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller/internal/inputs"
)

// orphanDelay lets the passes after a restart claim their Secrets before anyone asks the API server who uses them.
const orphanDelay = 2 * time.Second

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// watches wakes an object whenever something that its decision depends on changes.
type watches[T actuator.Object] struct {
	*Reconciler[T]
	cache   cache.Cache
	watcher *inputs.Watcher
	// queue is set when the controller starts, and so before any object has inputs.
	queue atomic.Pointer[queue]
}

func (w *watches[T]) sources(mapper meta.RESTMapper) ([]source.Source, error) {
	namespaced, err := requireCRD(mapper, w.kind)
	if err != nil {
		return nil, err
	}
	sources := []source.Source{
		source.Kind(w.cache, objects.New[T](), &handler.TypedEnqueueRequestForObject[T]{}, predicate.TypedFuncs[T]{
			CreateFunc: func(e event.TypedCreateEvent[T]) bool { return w.serves(e.Object) },
			UpdateFunc: func(e event.TypedUpdateEvent[T]) bool { return w.serves(e.ObjectNew) || w.serves(e.ObjectOld) },
		}),
		source.Func(func(_ context.Context, q queue) error {
			w.queue.Store(&q)
			return nil
		}),
	}
	if !namespaced {
		return sources, nil
	}
	_, err = requireCRD(mapper, clusterKind)
	return append(sources, w.namespaceSource(), w.clusterSource()), err
}

func (w *watches[T]) namespaceSource() source.Source {
	return source.Kind(w.cache, &corev1.Namespace{}, wakeNamespace[T, *corev1.Namespace](w), predicate.TypedFuncs[*corev1.Namespace]{
		CreateFunc: func(event.TypedCreateEvent[*corev1.Namespace]) bool { return false },
		UpdateFunc: func(e event.TypedUpdateEvent[*corev1.Namespace]) bool {
			return placeOf(e.ObjectOld) != placeOf(e.ObjectNew)
		},
	})
}

func (w *watches[T]) clusterSource() source.Source {
	type resource = *extensionsv1alpha1.Cluster
	return source.Kind(w.cache, &extensionsv1alpha1.Cluster{}, wakeNamespace[T, resource](w), predicate.TypedFuncs[resource]{
		CreateFunc: func(e event.TypedCreateEvent[resource]) bool { return !e.IsInInitialList },
		DeleteFunc: func(e event.TypedDeleteEvent[resource]) bool {
			w.clusters.forget(e.Object.Name)
			return true
		},
	})
}

// wakeNamespace wakes the objects in the namespace that a Namespace or Cluster is named after.
func wakeNamespace[T actuator.Object, Named client.Object](w *watches[T]) handler.TypedEventHandler[Named, reconcile.Request] {
	return handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, named Named) []reconcile.Request {
		residents, err := w.list(ctx, w.cache, client.InNamespace(named.GetName()), client.UnsafeDisableDeepCopy)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not wake the objects of a namespace", "namespace", named.GetName())
		}
		var requests []reconcile.Request
		for _, obj := range residents {
			if w.serves(obj) {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
			}
		}
		return requests
	})
}

func (w *watches[T]) mayHoldSecrets() bool {
	_, backup := contract.BackupSecret(objects.New[T]())
	return backup || w.actuator.InputsFunc != nil
}

// watchSecrets starts the watch even if no object names a Secret, to find those that a crash left held.
func (w *watches[T]) watchSecrets(ctx context.Context, q queue) error {
	ours := sets.New(w.secretFinalizers()...)
	return w.watcher.Subscribe(ctx, inputs.SecretKind, func(_ schema.GroupVersionKind, secret metav1.Object) {
		if ours.HasAny(secret.GetFinalizers()...) {
			q.AddAfter(reconcile.Request{NamespacedName: keyOf(secret)}, orphanDelay)
		}
	})
}

// inputChanged gives low priority, because one Secret can have thousands of users.
func (w *watches[T]) inputChanged(kind schema.GroupVersionKind, input metav1.Object) {
	for _, user := range w.inputs.Users(kind, keyOf(input)) {
		q, request := *w.queue.Load(), reconcile.Request{NamespacedName: user}
		if ranked, ok := q.(priorityqueue.PriorityQueue[reconcile.Request]); ok {
			ranked.AddWithOpts(priorityqueue.AddOpts{Priority: new(handler.LowPriority)}, request)
		} else {
			q.Add(request)
		}
	}
}

func keyOf(obj metav1.Object) client.ObjectKey {
	return client.ObjectKey{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}
