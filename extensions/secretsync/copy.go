package secretsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/operation"
)

var (
	errTerminating = errors.New("the copy there is being deleted; it is made anew when its finalizers have gone")
	errToken       = errors.New("a service account's token Secret is not copied, since the seed would delete or refill it; put the token into an Opaque Secret")
)

// sync makes the seed's Secret of one name match the hub's. The hub's is nil if there is none, and may be one that is
// not to be copied.
func (t *target) sync(ctx context.Context, name string, source *corev1.Secret) error {
	present := source != nil && isSource(source)
	held := t.view.noteSource(name, present)
	found, current := t.view.look(name)
	switch {
	case !current: // Every name is queued when the seed is back.
		return nil
	case !present:
		return t.sweep(ctx, name, found, held)
	case source.Type == corev1.SecretTypeServiceAccountToken:
		return errToken
	case found.matches == source.ResourceVersion:
		return nil
	case found.uid == "":
		if err := t.createFirst(ctx, source); !apierrors.IsAlreadyExists(err) { // Else the view lags.
			return err
		}
	default:
		// Judged on the view first, to spare reading a stranger's Secret.
		if err := t.mayReplace(source, found); err != nil {
			return err
		}
	}
	return t.repair(ctx, source)
}

// mayWrite is asked before each change of a copy, since the Seed may have been paused or its namespace moved. recreate
// asks only once, so that it never stops between deleting a copy and creating it.
func (t *target) mayWrite(ctx context.Context) error {
	_, err := t.hub.served(ctx, t.report.seed.Name, readLife)
	return err
}

func (t *target) mayReplace(source *corev1.Secret, found remoteSecret) error {
	err := t.claim.MayReplace(source, found.copiedFrom, found.owner)
	if err == nil && found.terminating {
		return errTerminating
	}
	return err
}

// sweep deletes or lets go of a copy whose source has gone. If this hub has never had the source, as after a rebuild or
// a restore, the copy may be the last one left, and stays.
func (t *target) sweep(ctx context.Context, name string, found remoteSecret, held bool) error {
	if !t.claim.Covers(found.copiedFrom, found.owner) || found.terminating {
		return nil
	}
	if !held && !t.claim.Made(found.owner) {
		if t.view.noteSpared(name) {
			t.report.sourceMissing(ctx, t.hub.key(name))
		}
		return nil
	}
	policy, err := t.hub.policyOf(name, found)
	if err = cmp.Or(err, t.mayWrite(ctx)); err != nil {
		return err
	}
	if policy == operation.PolicyOrphan {
		return t.orphan(ctx, name)
	}
	return t.delete(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: t.hub.opts.Namespace, Name: name, UID: found.uid, ResourceVersion: found.version,
	}})
}

func (t *target) repair(ctx context.Context, source *corev1.Secret) error {
	found := &corev1.Secret{}
	if err := t.remote.Client().Get(ctx, client.ObjectKeyFromObject(source), found); apierrors.IsNotFound(err) {
		return t.createFirst(ctx, source)
	} else if err != nil {
		return fmt.Errorf("reading the copy: %w", err)
	}
	wanted := t.mirror(found.DeepCopy(), source)
	if err := cmp.Or(t.mayReplace(source, remoteSecretOf(found)), fleet.CheckEqual(found, wanted)); err != nil {
		return err
	}
	if equality.Semantic.DeepEqual(found, wanted) {
		t.view.noteMatch(source, found)
		return nil
	}
	if err := t.mayWrite(ctx); err != nil {
		return err
	}
	if needsRecreation(found, wanted) {
		return t.recreate(ctx, source, found)
	}
	if err := t.remote.Client().Patch(ctx, wanted, client.MergeFromWithOptions(found, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("updating the copy: %w", err)
	}
	t.report.wrote("update")
	t.view.noteMatch(source, wanted)
	return nil
}

func needsRecreation(found, wanted *corev1.Secret) bool {
	return found.Type != wanted.Type ||
		ptr.Deref(found.Immutable, false) && (!ptr.Deref(wanted.Immutable, false) || !equality.Semantic.DeepEqual(found.Data, wanted.Data))
}

// recreate keeps what others have put on the copy. It first asks whether the seed would take the new one, since
// an outdated copy is better than none.
func (t *target) recreate(ctx context.Context, source, found *corev1.Secret) error {
	blank := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Labels: found.Labels, Annotations: found.Annotations}}
	if err := t.remote.Client().Create(ctx, t.mirror(blank.DeepCopy(), source), client.DryRunAll); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("replacing the copy: %w", err)
	}
	if err := t.delete(ctx, found); err != nil {
		return err
	}
	if len(found.Finalizers) > 0 {
		return errTerminating
	}
	return t.create(ctx, source, blank)
}

func (t *target) createFirst(ctx context.Context, source *corev1.Secret) error {
	if err := t.mayWrite(ctx); err != nil {
		return err
	}
	return t.create(ctx, source, &corev1.Secret{})
}

func (t *target) create(ctx context.Context, source, blank *corev1.Secret) error {
	if err := fleet.Create(ctx, t.remote.Client(), t.mirror(blank, source)); err != nil {
		return fmt.Errorf("creating the copy: %w", err)
	}
	t.report.wrote("create")
	t.view.noteMatch(source, blank)
	return nil
}

func (t *target) delete(ctx context.Context, found *corev1.Secret) error {
	if err := fleet.Delete(ctx, t.remote.Client(), found); err != nil {
		return fmt.Errorf("deleting the copy: %w", err)
	}
	t.report.wrote("delete")
	return nil
}

// mirror shares nothing with the source, since the client decodes its reply into the result.
func (t *target) mirror(secret, source *corev1.Secret) *corev1.Secret {
	source = source.DeepCopy()
	secret.Namespace, secret.Name = source.Namespace, source.Name
	t.claim.Mirror(secret, source, fleet.SecretSync)
	delete(secret.Annotations, operation.AnnotationDeletionPolicy)
	maps.Copy(secret.Annotations, only(source, operation.AnnotationDeletionPolicy)) // For when the source has gone.
	secret.Type, secret.Immutable, secret.Data = source.Type, source.Immutable, source.Data
	return secret
}
