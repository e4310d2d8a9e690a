package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// The values of a copy's label app.kubernetes.io/managed-by.
const (
	SeedSync   = "trellis-seedsync"
	SecretSync = "trellis-secretsync"
)

const concurrentWrites = 16

// Unmark takes off an object all that says it is a copy.
func Unmark(obj metav1.Object) {
	labels, annotations := maps.Clone(obj.GetLabels()), maps.Clone(obj.GetAnnotations())
	if manager := labels[labelManagedBy]; manager == SeedSync || manager == SecretSync {
		delete(labels, labelManagedBy)
	}
	for _, key := range []string{v1alpha1.AnnotationCopiedFrom, annotationCopiedKeys} {
		delete(annotations, key)
	}
	if _, isSeed := obj.(*v1alpha1.Seed); !isSeed { // The copy of a Secret recalls its source's policy.
		delete(annotations, operation.AnnotationDeletionPolicy)
	}
	obj.SetLabels(labels)
	obj.SetAnnotations(annotations)
}

// Orphan leaves a copy standing without its marks, if the claim still covers it.
func Orphan[T client.Object](ctx context.Context, c client.Client, obj T, claim Claim) error {
	_, err := patch.Metadata(ctx, c, obj, func(obj T) error {
		if claim.Covers(MarkOf(obj)) {
			Unmark(obj)
		}
		return nil
	})
	if errors.Is(err, patch.ErrGone) {
		return nil
	}
	return err
}

// OrphanSecrets is [Orphan] for the Secrets of a namespace.
func OrphanSecrets(ctx context.Context, c client.Client, namespace string, claim Claim) error {
	secrets := SecretMetadata()
	if err := c.List(ctx, secrets, client.InNamespace(namespace), client.MatchingLabels{labelManagedBy: SecretSync}); err != nil {
		return fmt.Errorf("%w: %w", ErrUnlisted, err)
	}
	var group errgroup.Group
	group.SetLimit(concurrentWrites)
	for _, secret := range secrets.Items {
		secret.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
		group.Go(func() error { return Orphan(ctx, c, &secret, claim) })
	}
	return group.Wait()
}

// ErrUnlisted is in the chain of a failure to list a seed's Secrets.
var ErrUnlisted = errors.New("listing its Secrets")

// MarksRemain explains a failure to let go of copies: it names the marks that they may still have. It returns nil for
// nil.
func MarksRemain(err error, copies string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s on the seed may keep the annotations %s and %s, and the label %s, which you can remove there: %w",
		copies, v1alpha1.AnnotationCopiedFrom, annotationCopiedKeys, labelManagedBy, err)
}
