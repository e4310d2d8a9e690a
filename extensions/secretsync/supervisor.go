package secretsync

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/clientmap"
)

const kubeconfigIndex = "spec.secretRef.name"

// supervisor keeps a target running for each Seed. It never talks to a seed itself.
type supervisor struct {
	*hub
	live    client.Reader
	clients *clientmap.Map

	mu      sync.Mutex
	targets map[string]*target
	// leaving has the last version of each Seed that is being let go or has gone, until its turn comes.
	leaving map[string]*v1alpha1.Seed
	// lastKubeconfigs keeps the kubeconfig of each stopped target for a minute, by the Seed's UID. A Seed and its
	// kubeconfig are often deleted together. If the Secret's deletion is seen first, the marks must still come off.
	lastKubeconfigs *cache.Expiring
}

func addSupervisor(ctx context.Context, mgr manager.Manager, h *hub, clients *clientmap.Map) error {
	s := &supervisor{hub: h, live: mgr.GetAPIReader(), clients: clients, targets: map[string]*target{}, leaving: map[string]*v1alpha1.Seed{}, lastKubeconfigs: cache.NewExpiring()}
	err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.Seed{}, kubeconfigIndex, func(seed client.Object) []string {
		return []string{seed.(*v1alpha1.Seed).Spec.SecretRef.Name}
	})
	if err != nil {
		return err
	}
	rechecks := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		h.seeds = queue
		return nil
	})
	return builder.ControllerManagedBy(mgr).Named("secretsync").For(&v1alpha1.Seed{}, builder.WithPredicates(s.noteLeaving())).WatchesRawSource(rechecks).
		Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(s.secretChanged)).Complete(s)
}

// secretChanged tells every target, and returns the Seeds whose kubeconfig the Secret is.
func (s *supervisor) secretChanged(ctx context.Context, secret client.Object) []reconcile.Request {
	s.mu.Lock()
	for _, t := range s.targets {
		t.queue.Add(secret.GetName())
	}
	s.mu.Unlock()

	var users v1alpha1.SeedList // This fails only at shutdown, or before the first list, which queues every Seed.
	_ = s.cache.List(ctx, &users, client.MatchingFields{kubeconfigIndex: secret.GetName()}, client.UnsafeDisableDeepCopy)
	var requests []reconcile.Request
	for i := range users.Items {
		requests = append(requests, reconcile.Request{NamespacedName: s.key(users.Items[i].Name)})
	}
	return requests
}

// Reconcile starts, replaces or stops the target of one Seed.
func (s *supervisor) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	s.releaseIfLeaving(ctx, req.Name)
	seed, err := s.served(ctx, req.Name, 0)
	if errors.Is(err, errNotServed) {
		s.dismiss(req.Name)
		forgetSeed(req.Name)
		if errors.Is(err, errHeld) {
			return reconcile.Result{RequeueAfter: holdPoll}, nil
		}
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	report := reporter{events: s.events, seed: seed}
	var remote *clientmap.Remote
	kubeconfig, err := s.kubeconfigOf(ctx, seed)
	if err == nil {
		remote, err = s.clients.GetKey(s.key(seed.Name), kubeconfig, seed.Spec.SecretRef.Key)
	}
	if err != nil && len(actuator.Codes(err)) == 0 { // The hub's fault, so a running target carries on.
		return reconcile.Result{}, err
	} else if err != nil {
		s.dismiss(seed.Name)
		report.seedFailed(ctx, reasonKubeconfig, err)
		return reconcile.Result{RequeueAfter: maxBackoff}, nil
	}
	state, _ := fleet.StateOf(seed) // seedsync reports a bad one.
	wanted := identity{uid: seed.UID, home: *s.home.uid.Load(), remote: remote, state: state}
	s.mu.Lock()
	running := s.targets[seed.Name]
	s.mu.Unlock()
	if running == nil || running.identity != wanted {
		s.stop(seed.Name)
		t := newTarget(s.hub, wanted, report)
		t.kubeconfig = kubeconfig
		s.start(ctx, t)
	}
	return reconcile.Result{}, nil
}

func (s *supervisor) kubeconfigOf(ctx context.Context, seed *v1alpha1.Seed) (*corev1.Secret, error) {
	ctx, cancel := context.WithTimeout(ctx, maxBackoff)
	defer cancel()
	secret := &corev1.Secret{}
	if err := s.live.Get(ctx, s.key(seed.Spec.SecretRef.Name), secret); apierrors.IsNotFound(err) {
		err = fmt.Errorf("secretRef: %w; create the Secret, or correct secretRef.name", err)
		return nil, actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
	} else if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return secret, nil
}

// start lets the target live as long as the controller, whose context this is.
func (s *supervisor) start(ctx context.Context, t *target) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.targets[t.report.seed.Name] = t
	t.start(ctx)
}

func (s *supervisor) stop(name string) {
	s.mu.Lock()
	t := s.targets[name]
	delete(s.targets, name)
	s.mu.Unlock()
	if t != nil {
		t.stop()
		s.lastKubeconfigs.Set(t.uid, t.kubeconfig, time.Minute)
	}
}

func (s *supervisor) dismiss(name string) {
	s.stop(name)
	s.clients.Release(s.key(name))
}
