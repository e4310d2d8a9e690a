package secretsync

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// marksPatience is as long as the framework tries to take marks off.
const marksPatience = 10 * time.Second

// policies remembers the deletion policy that each of the hub's Secrets last had, since it is needed when the Secret
// has gone. The copy carries the policy too, for the time after a restart. But a source that is annotated and deleted
// at once would be gone before its copy had the annotation.
type policies struct{ byName sync.Map }

func (p *policies) note(secret *corev1.Secret) {
	if value, found := secret.Annotations[operation.AnnotationDeletionPolicy]; found && fleet.CopiedFrom(secret) == "" {
		p.byName.Store(secret.Name, value)
	} else if isSource(secret) {
		p.byName.Delete(secret.Name)
	}
}

// policyOf returns the policy for a copy whose source has gone.
func (h *hub) policyOf(name string, found remoteSecret) (operation.DeletionPolicy, error) {
	annotations := found.policy
	if value, known := h.policies.byName.Load(name); known {
		annotations = map[string]string{operation.AnnotationDeletionPolicy: value.(string)}
	}
	policy, err := operation.DeletionPolicyOf(&metav1.ObjectMeta{Annotations: annotations}, h.opts.DeletionPolicy)
	if err != nil {
		return policy, fmt.Errorf("the copy stays, because on its source %w; if the source is gone, delete the copy on the seed, "+
			"or keep it by removing its annotation %s", err, v1alpha1.AnnotationCopiedFrom)
	}
	return policy, nil
}

// orphan leaves the copy of a source that has gone.
func (t *target) orphan(ctx context.Context, name string) error {
	found := &corev1.Secret{}
	err := t.remote.Client().Get(ctx, t.hub.key(name), found)
	if err == nil {
		err = fleet.Orphan(ctx, t.remote.Client(), found, t.claim)
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("taking the marks off the copy: %w", err)
	}
	t.report.wrote("update")
	return nil
}

// noteLeaving remembers each Seed that is being let go, since the cache may no longer have it when its turn comes. It
// filters out no event.
func (s *supervisor) noteLeaving() predicate.Predicate {
	note := func(obj client.Object, gone bool) bool {
		seed := obj.(*v1alpha1.Seed).DeepCopy()
		if gone {
			seed.DeletionTimestamp = new(metav1.Now())
		}
		if s.orphans(seed, operation.Namespace{}) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.leaving[seed.Name] = seed
		}
		return true
	}
	return predicate.Funcs{
		CreateFunc: func(e event.CreateEvent) bool { return note(e.Object, false) },
		UpdateFunc: func(e event.UpdateEvent) bool { return note(e.ObjectNew, false) },
		DeleteFunc: func(e event.DeleteEvent) bool { return note(e.Object, true) },
	}
}

// releaseIfLeaving takes the marks off all the copies on a seed whose Seed is let go. secretsync has no finalizer on
// the Seed, so this happens only if it is running at the time; seedsync, which has one, does the same.
//
// The work goes on in the background, so that a seed that does not answer delays no other.
func (s *supervisor) releaseIfLeaving(ctx context.Context, name string) {
	s.mu.Lock()
	seed, running := s.leaving[name], s.targets[name]
	delete(s.leaving, name)
	s.mu.Unlock()
	if seed == nil {
		return
	}
	if running != nil && running.uid == seed.UID {
		s.stop(name)
	}
	last, _ := s.lastKubeconfigs.Get(seed.UID)
	kubeconfig, _ := last.(*corev1.Secret)
	go func() {
		var err error
		_ = wait.PollUntilContextTimeout(ctx, time.Second, marksPatience, true, func(ctx context.Context) (bool, error) {
			err = s.unmarkAll(ctx, seed, kubeconfig)
			return err == nil || len(actuator.Codes(err)) > 0, nil
		})
		// An error with a code means that there is no usable kubeconfig. Then nothing was ever sent to the seed, or an
		// earlier event of this Seed has done the work.
		if err != nil && len(actuator.Codes(err)) == 0 && ctx.Err() == nil {
			reporter{events: s.events, seed: seed}.marksRemain(ctx, fleet.MarksRemain(err, "The synced Secrets"))
		}
	}()
}

func (s *supervisor) unmarkAll(ctx context.Context, seed *v1alpha1.Seed, kubeconfig *corev1.Secret) error {
	nsState, err := s.home.read(ctx)
	if err != nil || !s.orphans(seed, nsState) {
		return err
	}
	// A cache that holds only one worker's Seeds also reports as deleted one that is handed to another.
	var current v1alpha1.SeedList
	err = s.live.List(ctx, &current, client.InNamespace(seed.Namespace), client.MatchingFields{"metadata.name": seed.Name})
	if err != nil || len(current.Items) > 0 && current.Items[0].UID == seed.UID && !s.orphans(&current.Items[0], nsState) {
		return err
	}
	ctx, done := s.whileOwner(ctx)
	defer done()
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if kubeconfig == nil {
		if kubeconfig, err = s.kubeconfigOf(ctx, seed); err != nil {
			return err
		}
	}
	user := s.key(seed.Name + "/" + rand.Text()) // Not the Seed's own key, which is released meanwhile.
	remote, err := s.clients.GetKey(user, kubeconfig, seed.Spec.SecretRef.Key)
	if err != nil {
		return err
	}
	defer s.clients.Release(user)
	state, _ := fleet.StateOf(seed)
	return fleet.OrphanSecrets(ctx, remote.Client(), s.opts.Namespace, s.claim(seed, state, *s.home.uid.Load()))
}

// orphans reports whether an extension with a finalizer on the Seed would now take its marks off.
func (h *hub) orphans(seed *v1alpha1.Seed, nsState operation.Namespace) bool {
	seed = seed.DeepCopy()
	seed.Finalizers = []string{fleet.SecretSync}
	if last := seed.Status.LastOperation; last != nil && last.Type == gardencorev1beta1.LastOperationTypeDelete {
		seed.Status.LastOperation = nil // That is seedsync's progress, not ours.
	}
	decision := nsState.Decide(seed, operation.Facts{Finalizer: fleet.SecretSync, DeletionPolicy: h.opts.DeletionPolicy})
	return h.isOurs(seed) && decision.Action == operation.ActionCall && decision.Orphan
}
