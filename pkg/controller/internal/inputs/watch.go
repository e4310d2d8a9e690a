package inputs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/internal/informer"
)

const firstListTimeout = 30 * time.Second

// Listener is told of an object that was added, changed or deleted.
type Listener func(schema.GroupVersionKind, client.Object)

// Watcher reads the metadata of inputs from watches, which it starts when a kind is first read. Annotations
// are not kept: kubectl puts a Secret's whole content into one. Of an owner reference only the UID is.
type Watcher struct {
	cache    cache.Cache
	clusters Clusters

	mu        sync.Mutex
	kinds     map[schema.GroupVersionKind]watchedKind
	listeners []Listener
}

type watchedKind struct {
	informer cache.Informer
	// patience is when reads stop waiting for a first list that may never come.
	patience time.Time
}

// watchers has the Watchers of the managers that have not stopped. A manager has no place for one itself.
var watchers sync.Map

type watcherKey struct {
	// manager is a channel that only this manager has, and that can be compared whatever type wraps it.
	manager   <-chan struct{}
	namespace string
}

// WatcherOf returns the one Watcher that a manager's controllers share, for a namespace or else for all.
func WatcherOf(mgr manager.Manager, namespace string) (*Watcher, error) {
	key := watcherKey{mgr.Elected(), namespace}
	if known, ok := watchers.Load(key); ok {
		return known.(*Watcher), nil
	}
	opts := cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), DefaultTransform: strip, NewInformer: informer.New,
	}
	if namespace != "" {
		opts.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	metadata, err := cache.New(mgr.GetConfig(), opts)
	if err != nil {
		return nil, err
	}
	w := &Watcher{cache: metadata, kinds: map[schema.GroupVersionKind]watchedKind{}}
	watchers.Store(key, w)
	return w, mgr.Add(cacheRunnable{metadata, key})
}

// cacheRunnable makes the manager start the cache with its own, before any controller.
type cacheRunnable struct {
	cache cache.Cache
	key   watcherKey
}

func (r cacheRunnable) GetCache() cache.Cache { return r.cache }

func (r cacheRunnable) Start(ctx context.Context) error {
	defer watchers.Delete(r.key)
	return r.cache.Start(ctx)
}

// Clusters returns the decoded Clusters, which the same controllers share.
func (w *Watcher) Clusters() *Clusters { return &w.clusters }

// Notify adds a listener for every event of every kind that is watched.
func (w *Watcher) Notify(listener Listener) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listeners = append(w.listeners, listener)
}

func (w *Watcher) changed(kind schema.GroupVersionKind, obj client.Object) {
	w.mu.Lock()
	listeners := w.listeners
	w.mu.Unlock()
	for _, listener := range listeners {
		listener(kind, obj)
	}
}

func strip(obj any) (any, error) {
	if meta, ok := obj.(*metav1.PartialObjectMetadata); ok {
		meta.Annotations, meta.ManagedFields = nil, nil
		for i, owner := range meta.OwnerReferences {
			meta.OwnerReferences[i] = metav1.OwnerReference{UID: owner.UID}
		}
	}
	return obj, nil
}

// Get reads a PartialObjectMetadata.
func (w *Watcher) Get(ctx context.Context, key types.NamespacedName, obj client.Object, opts ...client.GetOption) error {
	if err := w.await(ctx, obj.GetObjectKind().GroupVersionKind()); err != nil {
		return err
	}
	return w.cache.Get(ctx, key, obj, opts...)
}

// List reads a PartialObjectMetadataList.
func (w *Watcher) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	kind := list.GetObjectKind().GroupVersionKind()
	kind.Kind = kind.Kind[:len(kind.Kind)-len("List")]
	if err := w.await(ctx, kind); err != nil {
		return err
	}
	return w.cache.List(ctx, list, opts...)
}

// Subscribe calls onChange for each object of a kind and then for each event. It does not wait for the first list.
func (w *Watcher) Subscribe(ctx context.Context, kind schema.GroupVersionKind, onChange Listener) error {
	watched, err := w.watch(ctx, kind)
	if err == nil {
		_, err = watched.informer.AddEventHandler(handlerFor(kind, onChange))
	}
	return err
}

func (w *Watcher) await(ctx context.Context, kind schema.GroupVersionKind) error {
	watched, err := w.watch(ctx, kind)
	if err != nil || watched.informer.HasSynced() {
		return err
	}
	ctx, cancel := context.WithDeadline(ctx, watched.patience)
	defer cancel()
	if !toolscache.WaitForCacheSync(ctx.Done(), watched.informer.HasSynced) {
		return fmt.Errorf("the input kind %s cannot be watched; allow the extension to list and watch it", kind.Kind)
	}
	return nil
}

func (w *Watcher) watch(ctx context.Context, kind schema.GroupVersionKind) (watchedKind, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if watched, ok := w.kinds[kind]; ok {
		return watched, nil
	}
	meta := &metav1.PartialObjectMetadata{}
	meta.SetGroupVersionKind(kind)
	started, err := w.cache.GetInformer(ctx, meta, cache.BlockUntilSynced(false))
	if err == nil {
		_, err = started.AddEventHandler(handlerFor(kind, w.changed))
	}
	if err != nil {
		return watchedKind{}, fmt.Errorf("watching the input kind %s: %w", kind.Kind, err)
	}
	w.kinds[kind] = watchedKind{informer: started, patience: time.Now().Add(firstListTimeout)}
	return w.kinds[kind], nil
}

func handlerFor(kind schema.GroupVersionKind, onChange Listener) toolscache.ResourceEventHandler {
	notify := func(obj any) {
		if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
			obj = tombstone.Obj
		}
		if meta, ok := obj.(client.Object); ok {
			onChange(kind, meta)
		}
	}
	return toolscache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(old, obj any) {
		if changedHands(old, obj) { // Its former parent has lost a child.
			notify(old)
		}
		notify(obj)
	}}
}

func changedHands(old, current any) bool {
	a, b := old.(client.Object), current.(client.Object)
	return !maps.Equal(a.GetLabels(), b.GetLabels()) || !slices.Equal(a.GetOwnerReferences(), b.GetOwnerReferences())
}
