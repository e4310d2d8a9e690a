package secretsync

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// hub is the cluster with the sources. What it returns is shared with the cache, and must not be changed.
type hub struct {
	opts     controller.Options
	cache    client.Reader
	events   events.EventRecorder
	home     *hubNamespace
	policies policies
	// seeds is the supervisor's queue.
	seeds workqueue.TypedInterface[reconcile.Request]
}

func (h *hub) name() string { return h.opts.SeedName }

// claim returns the hub's claim to the copies on a seed. Its holder is the hub's Namespace and not the Seed, so that
// two Seeds that name the same cluster do not take the copies from each other.
func (h *hub) claim(seed *v1alpha1.Seed, state fleet.State, home types.UID) fleet.Claim {
	return fleet.NewClaim(seed, state, home, h.name(), state.Hub, state.FormerHub)
}

func (h *hub) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: h.opts.Namespace, Name: name}
}

// served returns a Seed that may be written to now. Any other gives an error with errNotServed in its chain.
// maxAge is how old the last read of the namespace may be.
func (h *hub) served(ctx context.Context, name string, maxAge time.Duration) (*v1alpha1.Seed, error) {
	seed := &v1alpha1.Seed{}
	err := h.cache.Get(ctx, h.key(name), seed, client.UnsafeDisableDeepCopy)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if err != nil || !h.isOurs(seed) || !active(seed, operation.Namespace{}) {
		return nil, errNotServed
	}
	return seed, h.home.admit(ctx, seed, maxAge)
}

func (h *hub) isOurs(seed *v1alpha1.Seed) bool {
	return fleet.CopiedFrom(seed) == "" && seed.Labels[operation.LabelWorkerName] == h.opts.WorkerName
}

// whileOwner returns a context that ends as soon as the owner check, if there is one, gives the namespace to another hub.
func (h *hub) whileOwner(ctx context.Context) (context.Context, context.CancelFunc) {
	if h.opts.Owner == nil {
		return ctx, func() {}
	}
	return h.opts.Owner.Guard(ctx, h.opts.Namespace, nil)
}

// recheck has the supervisor look at a Seed again.
func (h *hub) recheck(name string) { h.seeds.Add(reconcile.Request{NamespacedName: h.key(name)}) }

// secret returns nil if there is none of that name.
func (h *hub) secret(ctx context.Context, name string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	err := h.cache.Get(ctx, h.key(name), secret, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return secret, err
}

func (h *hub) secrets(ctx context.Context) ([]corev1.Secret, error) {
	var list corev1.SecretList
	err := h.cache.List(ctx, &list, client.InNamespace(h.opts.Namespace), client.UnsafeDisableDeepCopy)
	return list.Items, err
}
