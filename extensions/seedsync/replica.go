package seedsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

// terminatingPoll is how often to look at a copy that others' finalizers hold.
const terminatingPoll = 3 * time.Second

// replica is a Seed's place in the cluster that it describes.
type replica struct {
	remote       client.Client
	source       *v1alpha1.Seed
	hub, lastHub string
	takeOver     bool
}

// read returns nil if the place is empty, or the seed does not know the kind.
func (r replica) read(ctx context.Context) (*v1alpha1.Seed, error) {
	found := &v1alpha1.Seed{}
	if err := r.remote.Get(ctx, client.ObjectKeyFromObject(r.source), found); err != nil {
		return nil, describe("reading", client.IgnoreNotFound(err))
	}
	return found, nil
}

func (r replica) write(ctx context.Context) error {
	found, err := r.read(ctx)
	switch {
	case err != nil:
		return err
	case found == nil:
		return r.create(ctx)
	case found.UID == r.source.UID: // Hub and seed are one cluster.
		return nil
	}
	wanted := r.mirror(found.DeepCopy())
	if err := cmp.Or(r.mayReplace(found), fleet.CheckEqual(found, wanted)); err != nil {
		return actuator.WithCodes(fmt.Errorf("the seed cannot take a copy: %w", err), gardencorev1beta1.ErrorConfigurationProblem)
	}
	if found.DeletionTimestamp != nil {
		return awaitEnd(found)
	}
	if equality.Semantic.DeepEqual(found, wanted) {
		return nil
	}
	return describe("updating", r.remote.Patch(ctx, wanted, client.MergeFromWithOptions(found, client.MergeFromWithOptimisticLock{})))
}

func (r replica) mayReplace(found *v1alpha1.Seed) error {
	hubs := []string{r.hub, r.lastHub}
	if r.takeOver {
		hubs = append(hubs, fleet.CopiedFrom(found))
	}
	return fleet.MayReplace(r.source, fleet.CopiedFrom(found), hubs...)
}

func (r replica) create(ctx context.Context) error {
	blank := &v1alpha1.Seed{ObjectMeta: metav1.ObjectMeta{Namespace: r.source.Namespace, Name: r.source.Name}}
	err := fleet.Create(ctx, r.remote, r.mirror(blank))
	if apierrors.IsNotFound(err) {
		err = errors.New("the seed has no CRD for Seeds; run there: trellis crds | kubectl apply --server-side -f -")
		return actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
	}
	return describe("creating", err)
}

func (r replica) mirror(target *v1alpha1.Seed) *v1alpha1.Seed {
	fleet.Mirror(target, r.source, r.hub, fleet.SeedSync)
	target.Spec = *r.source.Spec.DeepCopy()
	return target
}

// remove leaves alone whatever is not our copy: the source itself, a stranger, and a copy that another hub has taken.
func (r replica) remove(ctx context.Context) error {
	for deleted := false; ; deleted = true {
		found, err := r.read(ctx)
		if found == nil || found.UID == r.source.UID || !r.isOurs(found) {
			return err
		}
		if deleted || found.DeletionTimestamp != nil {
			return awaitEnd(found)
		}
		if err := fleet.Delete(ctx, r.remote, found); err != nil {
			return describe("deleting", err)
		}
	}
}

// orphan also lets go of the Secrets that secretsync has sent with the same kubeconfig, since that keeps no finalizer
// to make the Seed wait. A kubeconfig that may not list them has sent none.
func (r replica) orphan(ctx context.Context, formerHub string) error {
	found, err := r.read(ctx)
	if found != nil {
		err = describe("updating", fleet.Orphan(ctx, r.remote, found, r.hub, r.lastHub))
	}
	if err != nil {
		return err
	}
	err = fleet.OrphanSecrets(ctx, r.remote, r.source.Namespace, r.hub, r.lastHub, formerHub)
	if errors.Is(err, fleet.ErrUnlisted) && apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

func (r replica) isOurs(found *v1alpha1.Seed) bool {
	hub := fleet.CopiedFrom(found)
	return hub != "" && (hub == r.hub || hub == r.lastHub)
}

func awaitEnd(terminating *v1alpha1.Seed) error {
	return actuator.InProgress(50, fmt.Sprintf("Waiting for the copy on the seed to go; it has the finalizers %q", terminating.Finalizers), terminatingPoll)
}

func describe(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s the copy on the seed: %w", doing, err)
}
