package controller

import (
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller/internal/inputs"
)

// Add runs an actuator in a manager, whose scheme must hold T, the core kinds and Gardener's extension kinds.
// It fails at once for bad options or a missing CRD.
func Add[T actuator.Object](mgr manager.Manager, act actuator.Actuator[T], opts Options) error {
	w := &watches[T]{cache: mgr.GetCache()}
	var err error
	if w.watcher, err = inputs.NewWatcher(mgr, opts.Namespace, w.inputChanged); err != nil {
		return err
	}
	env := Environment{Client: mgr.GetClient(), Cache: mgr.GetCache(), Inputs: w.watcher, Live: mgr.GetAPIReader()}
	if w.Reconciler, err = NewReconciler(env, act, opts); err != nil {
		return err
	}
	w.env.Events = mgr.GetEventRecorder(w.opts.Name)

	sources, err := w.sources(mgr.GetRESTMapper())
	if err != nil {
		return err
	}
	if err := w.addController(mgr, w.opts.Name, w.Reconciler, w.opts.Workers, sources...); err != nil || !w.mayHoldSecrets() {
		return err
	}
	return w.addController(mgr, w.opts.Name+"-secrets", reconcile.Func(w.ReconcileSecret), 1, source.Func(w.watchSecrets))
}

func (w *watches[T]) addController(mgr manager.Manager, name string, r reconcile.Reconciler, workers int, sources ...source.Source) error {
	c, err := runtimecontroller.New(name, mgr, runtimecontroller.Options{
		Reconciler:              r,
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](w.opts.MinBackoff, w.opts.MaxBackoff),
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

var clusterKind = extensionsv1alpha1.SchemeGroupVersion.WithKind(extensionsv1alpha1.ClusterResource)

// requireCRD returns whether a kind is namespaced, or what to do if the API server does not know it.
func requireCRD(mapper meta.RESTMapper, kind schema.GroupVersionKind) (namespaced bool, err error) {
	mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
	switch {
	case err == nil:
		return mapping.Scope.Name() == meta.RESTScopeNameNamespace, nil
	case !meta.IsNoMatchError(err):
		return false, fmt.Errorf("looking up the kind %s: %w", kind.GroupKind(), err)
	case kind.Group == clusterKind.Group || kind.Group == "trellis.dev":
		return false, fmt.Errorf("the CRD for %s is not installed; run: trellis crds | kubectl apply --server-side -f -", kind.GroupKind())
	}
	return false, fmt.Errorf("the CRD for %s, version %s, is not installed; apply it first", kind.GroupKind(), kind.Version)
}
