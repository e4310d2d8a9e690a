package inputs

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const firstListTimeout = 30 * time.Second

// Listener is told of an object that was added, changed or deleted.
type Listener func(schema.GroupVersionKind, metav1.Object)

// Watcher reads the metadata of inputs from watches, which it starts when a kind is first read. Labels and
// annotations are not kept: kubectl puts a Secret's whole content into one.
type Watcher struct {
	cache    cache.Cache
	onChange Listener

	mu    sync.Mutex
	kinds map[schema.GroupVersionKind]watchedKind
}

type watchedKind struct {
	informer cache.Informer
	// patience is when reads stop waiting for a first list that may never come.
	patience time.Time
}

// NewWatcher adds a Watcher to the manager. It calls onChange for every event in the namespace, or in all if that is empty.
func NewWatcher(mgr manager.Manager, namespace string, onChange Listener) (*Watcher, error) {
	opts := cache.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), DefaultTransform: strip}
	if namespace != "" {
		opts.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	metadata, err := cache.New(mgr.GetConfig(), opts)
	if err != nil {
		return nil, err
	}
	return &Watcher{cache: metadata, onChange: onChange, kinds: map[schema.GroupVersionKind]watchedKind{}}, mgr.Add(cacheRunnable{metadata})
}

// cacheRunnable makes the manager start the cache with its own, before any controller.
type cacheRunnable struct{ cache.Cache }

func (r cacheRunnable) GetCache() cache.Cache { return r.Cache }

func strip(obj any) (any, error) {
	if meta, ok := obj.(*metav1.PartialObjectMetadata); ok {
		meta.Labels, meta.Annotations, meta.ManagedFields, meta.OwnerReferences = nil, nil, nil, nil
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
	informer, err := w.cache.GetInformer(ctx, meta, cache.BlockUntilSynced(false))
	if err == nil {
		_, err = informer.AddEventHandler(handlerFor(kind, w.onChange))
	}
	if err != nil {
		return watchedKind{}, fmt.Errorf("watching the input kind %s: %w", kind.Kind, err)
	}
	w.kinds[kind] = watchedKind{informer: informer, patience: time.Now().Add(firstListTimeout)}
	return w.kinds[kind], nil
}

func handlerFor(kind schema.GroupVersionKind, onChange Listener) toolscache.ResourceEventHandler {
	notify := func(obj any) {
		if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
			obj = tombstone.Obj
		}
		if meta, ok := obj.(metav1.Object); ok {
			onChange(kind, meta)
		}
	}
	return toolscache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, obj any) { notify(obj) }}
}
