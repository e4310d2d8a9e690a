package controller

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/intent"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller/internal/inputs"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// Reconciler drives one actuator. Providers use [Add]; test harnesses make one with [NewReconciler].
type Reconciler[T actuator.Object] struct {
	env      Environment
	live     client.Client
	opts     Options
	actuator actuator.Funcs[T]
	declarer intent.Declarer[T]
	kind     schema.GroupVersionKind
	traits   contract.Traits

	memory   memory
	clusters clusters
	bulkhead *bulkhead
	inputs   *inputs.Tracker
	secrets  *inputs.Holder
	census   *inputs.Census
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
	r := &Reconciler[T]{env: env, live: liveClient{env.Client, env.Live}, actuator: actuator.FuncsOf(act), traits: contract.TraitsOf(sample)}
	r.declarer, _ = act.(intent.Declarer[T])
	if r.kind, err = env.Client.GroupVersionKindFor(sample); err != nil {
		return nil, fmt.Errorf("%T is not in the scheme; add it with its package's AddToScheme", sample)
	}
	r.opts = opts.withDefaults(r.kind, r.traits)
	for _, err := range []error{validateActuator(r.actuator), r.opts.validate(r.traits)} {
		if err != nil {
			return nil, fmt.Errorf("controller %s: %w", r.opts.Name, err)
		}
	}
	r.bulkhead = newBulkhead(r.opts.Workers)
	r.inputs = inputs.NewTracker(env.Inputs, env.Live)
	r.secrets = inputs.NewHolder(env.Inputs, r.live, r.claimed)
	r.census = inputs.NewCensus(r.countClaims)
	return r, nil
}

// Reconcile makes one pass over an object. Failures of the actuator go to status and are not returned.
func (r *Reconciler[T]) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	// The object is shared with the cache. Every write and every call works on a copy.
	obj := objects.New[T]()
	err := r.env.Cache.Get(ctx, req.NamespacedName, obj, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) || err == nil && !r.serves(obj) {
		return reconcile.Result{}, r.forget(ctx, req.NamespacedName)
	} else if err != nil {
		return reconcile.Result{}, err
	}

	memo := r.recall(obj)
	if r.cacheIsBehind(ctx, obj, memo) {
		return reconcile.Result{RequeueAfter: cachePatience}, nil // The write's own event comes much sooner.
	}
	place, err := r.locate(ctx, obj.GetNamespace())
	if err != nil {
		return reconcile.Result{}, err
	}
	p := &pass[T]{Reconciler: r, key: req.NamespacedName, obj: obj, place: place, memo: memo}
	return p.run(ctx), nil
}

func (r *Reconciler[T]) serves(obj T) bool {
	class := ptr.Deref(obj.GetExtensionSpec().GetExtensionClass(), extensionsv1alpha1.ExtensionClassShoot)
	return r.servesType(obj) &&
		slices.Contains(r.opts.Classes, class) &&
		obj.GetLabels()[operation.LabelWorkerName] == r.opts.WorkerName &&
		(r.opts.Namespace == "" || obj.GetNamespace() == r.opts.Namespace) &&
		(r.opts.Filter == nil || r.opts.Filter(obj))
}

func (r *Reconciler[T]) servesType(obj T) bool {
	return len(r.opts.Types) == 0 || slices.Contains(r.opts.Types, obj.GetExtensionSpec().GetExtensionType())
}

func (r *Reconciler[T]) forget(ctx context.Context, key client.ObjectKey) error {
	r.drop(key)
	r.inputs.Track(key, nil)
	return r.secrets.Set(ctx, key, nil)
}
