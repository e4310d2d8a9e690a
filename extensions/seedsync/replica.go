package seedsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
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
	remote   client.Client
	source   *v1alpha1.Seed
	state    fleet.State
	hub      string
	takeOver bool
}

func (r replica) claim(others ...string) fleet.Claim {
	return fleet.NewClaim(r.source, r.state, r.source.UID, append([]string{r.hub, r.state.Hub}, others...)...)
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
	if equality.Semantic.DeepEqual(found, wanted) || r.lacksOnlyOwnership(found) {
		return nil
	}
	return describe("updating", r.remote.Patch(ctx, wanted, client.MergeFromWithOptions(found, client.MergeFromWithOptimisticLock{})))
}

func (r replica) mayReplace(found *v1alpha1.Seed) error {
	hub, owner := fleet.MarkOf(found)
	if r.takeOver {
		return r.claim(hub).MayReplace(r.source, hub, owner)
	}
	return r.claim().MayReplace(r.source, hub, owner)
}

// lacksOnlyOwnership reports whether the first release has made the copy for this very Seed, and it is still correct.
// It is then left as it is, so that upgrading the extension writes nothing.
func (r replica) lacksOnlyOwnership(found *v1alpha1.Seed) bool {
	if r.state.Epoch.Number > 0 {
		return false
	}
	wanted := found.DeepCopy()
	fleet.Mirror(wanted, r.source, r.hub, fleet.SeedSync)
	wanted.Spec = r.source.Spec
	return equality.Semantic.DeepEqual(found, wanted)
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
	r.claim().Mirror(target, r.source, fleet.SeedSync)
	target.Spec = *r.source.Spec.DeepCopy()
	return target
}

// remove leaves alone whatever is not our copy: the source itself, a stranger, and a copy that another hub has taken.
func (r replica) remove(ctx context.Context) error {
	for deleted := false; ; deleted = true {
		found, err := r.read(ctx)
		if found == nil || found.UID == r.source.UID || !r.claim().Covers(fleet.MarkOf(found)) {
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

// orphan takes the marks off the Seed's copy, and off the Secrets that secretsync has sent with the same kubeconfig.
// secretsync has no finalizer on the Seed, and would miss the deletion if it were down. A kubeconfig that may not list
// Secrets cannot have been used to send any.
func (r replica) orphan(ctx context.Context) error {
	found, err := r.read(ctx)
	if found != nil {
		err = describe("updating", fleet.Orphan(ctx, r.remote, found, r.claim()))
	}
	if err != nil {
		return err
	}
	home := &corev1.Namespace{}
	if err := actuator.Client(ctx).Get(ctx, client.ObjectKey{Name: r.source.Namespace}, home); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the hub's namespace: %w", err)
	}
	err = fleet.OrphanSecrets(ctx, r.remote, r.source.Namespace, fleet.NewClaim(r.source, r.state, home.UID, r.hub, r.state.Hub, r.state.FormerHub))
	if errors.Is(err, fleet.ErrUnlisted) && apierrors.IsForbidden(err) {
		return nil
	}
	return err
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
