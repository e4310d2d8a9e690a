package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/internal/backends"
	"github.com/trellis-kit/trellis/internal/calls"
	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/presence"
	"github.com/trellis-kit/trellis/internal/version"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	// The Lease of an extension that elects no leader is renewed just often enough for its death to show within a minute.
	presenceSeconds = 45
	presencePeriod  = 15 * time.Second
	farewellTimeout = time.Second
)

// announce says what the App serves: with each renewal of the leader's Lease, or else on a Lease of its own.
func (a *App) announce(mgr manager.Manager) error {
	said, err := a.announcement()
	if err != nil {
		return err
	}
	if lock, ok := a.leadership.Interface.(*resourcelock.LeaseLock); ok {
		lock.Client = announcer{lock.Client.Leases(lock.LeaseMeta.Namespace), said}
		return nil
	}
	c, err := coordinationclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	// Copies that serve different things must not overwrite each other's.
	served := slices.Clone(said.Serves)
	for i := range served {
		served[i].Rules = presence.Rules{}
	}
	sum := sha256.Sum256(fmt.Append(nil, served))
	name := fmt.Sprintf("%s-presence-%x", a.name, sum[:4])
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		if err := (announcer{c.Leases(a.settings.leaseNamespace), said}).hold(ctx, name); err != nil {
			mgr.GetLogger().V(1).Info("Not announcing this extension", "lease", name, "reason", err.Error())
		}
		return nil
	}))
}

func (a *App) announcement() (presence.Announcement, error) {
	said := presence.Announcement{Name: a.name, Release: version.String(), SeedName: a.settings.seedName}
	for _, s := range a.served {
		kind, err := apiutil.GVKForObject(s.sample, a.scheme)
		if err != nil {
			return said, err
		}
		opts := s.running
		if len(opts.Classes) == 0 {
			opts.Classes = []extensionsv1alpha1.ExtensionClass{extensionsv1alpha1.ExtensionClassShoot}
		}
		traits := contract.TraitsOf(s.sample.(actuator.Object))
		said.OwnerCheck = said.OwnerCheck || opts.Owner != nil
		said.Serves = append(said.Serves, presence.Service{
			Group: kind.Group, Kind: kind.Kind, Types: opts.Types, Classes: opts.Classes, Shard: opts.WorkerName, Namespace: opts.Namespace,
			Rules: presence.Rules{
				Finalizer: cmp.Or(opts.Finalizer, contract.Finalizer(kind, traits, opts.Types)), FollowSpec: opts.FollowSpec, DeletionPolicy: string(opts.DeletionPolicy),
				Timeout: metav1.Duration{Duration: cmp.Or(opts.Timeout, traits.Timeout())}, Resync: metav1.Duration{Duration: opts.ResyncPeriod},
			},
		})
	}
	return said, nil
}

// announcer adds the announcement to the writes of a Lease that are made anyway, so it needs no further permission.
type announcer struct {
	coordinationclient.LeaseInterface
	said presence.Announcement
}

func (a announcer) Leases(string) coordinationclient.LeaseInterface { return a }

func (a announcer) Create(ctx context.Context, lease *coordinationv1.Lease, opts metav1.CreateOptions) (*coordinationv1.Lease, error) {
	a.said.WriteTo(lease)
	return a.LeaseInterface.Create(ctx, lease, opts)
}

func (a announcer) Update(ctx context.Context, lease *coordinationv1.Lease, opts metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	a.said.Down, a.said.Slow = backends.Down(), calls.Slow()
	a.said.WriteTo(lease)
	return a.LeaseInterface.Update(ctx, lease, opts)
}

// hold renews a Lease until the context ends, and then deletes it. It gives up at the first refusal.
func (a announcer) hold(ctx context.Context, name string) error {
	for {
		if err := a.renew(ctx, name); apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
			return err
		}
		select {
		case <-time.After(presencePeriod):
		case <-ctx.Done():
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
			defer cancel()
			return a.Delete(ctx, name, metav1.DeleteOptions{})
		}
	}
}

func (a announcer) renew(ctx context.Context, name string) error {
	spec := coordinationv1.LeaseSpec{HolderIdentity: &a.said.Name, LeaseDurationSeconds: new(int32(presenceSeconds)), RenewTime: new(metav1.NowMicro())}
	lease, err := a.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = a.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
	} else if err == nil {
		lease.Spec = spec
		_, err = a.Update(ctx, lease, metav1.UpdateOptions{})
	}
	return err
}
