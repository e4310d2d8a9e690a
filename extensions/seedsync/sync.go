package seedsync

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/clientmap"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
)

var strategies = []v1alpha1.ExposeStrategy{v1alpha1.ExposeNodePort, v1alpha1.ExposeLoadBalancer, v1alpha1.ExposeTunneling}

type syncer struct {
	clients *clientmap.Map
}

func validate(_ context.Context, _ logr.Logger, seed *v1alpha1.Seed, _ *cluster.Cluster) error {
	if strategy := seed.Spec.ExposeStrategy; strategy != "" && !slices.Contains(strategies, strategy) {
		return actuator.Terminal(field.NotSupported(field.NewPath("spec", "exposeStrategy"), strategy, strategies))
	}
	return nil
}

func (s syncer) reconcile(ctx context.Context, _ logr.Logger, seed *v1alpha1.Seed, _ *cluster.Cluster) error {
	return s.sync(ctx, seed, false)
}

func (s syncer) restore(ctx context.Context, _ logr.Logger, seed *v1alpha1.Seed, _ *cluster.Cluster) error {
	return s.sync(ctx, seed, true)
}

func (s syncer) migrate(_ context.Context, _ logr.Logger, seed *v1alpha1.Seed, _ *cluster.Cluster) error {
	s.clients.Release(client.ObjectKeyFromObject(seed))
	return nil
}

// sync makes the copy. A restore takes over that of any earlier hub, but never an object that is no copy.
func (s syncer) sync(ctx context.Context, seed *v1alpha1.Seed, restoring bool) error {
	remote, err := fleet.Connect(ctx, s.clients, seed, seed.Spec.SecretRef)
	if err != nil {
		return err
	}
	state, err := fleet.StateOf(seed)
	if err != nil {
		return err
	}
	hub, isNew := actuator.SeedName(ctx), seed.Status.State == nil
	if isNew || restoring || state.Epoch.Number > 0 {
		state.Epoch = actuator.EpochOf(seed, state.Epoch)
		seed.Status.State = state.Raw()
	}
	if isNew {
		seed.Status.State = state.MovedTo(hub).Raw()
		if err := actuator.SaveStatus(ctx); err != nil {
			return err
		}
	}
	r := replica{remote: remote.Client(), source: seed, state: state, hub: hub, takeOver: restoring}
	if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return r.write(ctx) }); err != nil {
		return fleet.WithCodes(err)
	}
	if state.Hub != hub { // Only now, since the copy had the old name.
		seed.Status.State = state.MovedTo(hub).Raw()
	}
	return nil
}

func (s syncer) delete(ctx context.Context, log logr.Logger, seed *v1alpha1.Seed, c *cluster.Cluster) error {
	remote, err := fleet.Connect(ctx, s.clients, seed, seed.Spec.SecretRef)
	unusable := errors.Is(err, actuator.ErrTerminal) || validate(ctx, log, seed, c) != nil
	if unusable && seed.Status.State == nil {
		return nil // Nothing was ever sent to the seed.
	}
	if err == nil {
		state, _ := fleet.StateOf(seed) // Without it, only the present name counts.
		r := replica{remote: remote.Client(), source: seed, state: state, hub: actuator.SeedName(ctx)}
		err = retry.RetryOnConflict(retry.DefaultRetry, func() error { return r.remove(ctx) })
	}
	if !actuator.ResultOf(err).Failed() {
		return err
	}
	return fmt.Errorf("%w; to leave the copy behind, annotate this Seed with %s=orphan; %s=true tries once more to delete it, and then gives up",
		fleet.WithCodes(err), operation.AnnotationDeletionPolicy, operation.AnnotationForceDelete)
}

func (s syncer) orphan(ctx context.Context, _ logr.Logger, seed *v1alpha1.Seed, _ *cluster.Cluster) error {
	remote, err := fleet.Connect(ctx, s.clients, seed, seed.Spec.SecretRef)
	if errors.Is(err, actuator.ErrTerminal) && seed.Status.State == nil {
		return nil // Nothing was ever sent to the seed.
	}
	if err == nil {
		state, _ := fleet.StateOf(seed) // Without it, only the present name counts.
		err = replica{remote: remote.Client(), source: seed, state: state, hub: actuator.SeedName(ctx)}.orphan(ctx)
	}
	return fleet.MarksRemain(fleet.WithCodes(err), "the Seed's copy and the synced Secrets")
}
