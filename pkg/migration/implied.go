package migration

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/operation"
)

var (
	networkKind = extensionsv1alpha1.SchemeGroupVersion.WithKind(extensionsv1alpha1.NetworkResource).GroupKind()
	seedKind    = v1alpha1.SchemeGroupVersion.WithKind("Seed").GroupKind()
)

// implied returns what an object uses though no field of it says so.
func implied(obj *object) (found []mention) {
	declared := strings.ReplaceAll(strings.ToLower(obj.GetAnnotations()[operation.AnnotationCompanions]), ",", " ")
	for item := range strings.FieldsSeq(declared) {
		resource, name, qualified := strings.Cut(item, "/")
		if !qualified {
			resource, name = "secret", item
		}
		kind, known := map[string]schema.GroupVersionKind{"secret": secretKind, "configmap": configMapKind, "cm": configMapKind}[strings.TrimSuffix(resource, "s")]
		if !known {
			kind.Kind = resource
		}
		found = append(found, mention{ref: ref{kind, name}})
	}
	// Gardener's convention, which the Networks of the first release follow without saying so.
	chosen, _, _ := unstructured.NestedString(obj.Object, "spec", "providerConfig", "kubeconfigSecretName")
	if obj.GroupVersionKind().GroupKind() == networkKind && chosen == "" {
		for _, name := range []string{constants.SecretNameGardenerInternal, constants.SecretNameGardener} {
			found = append(found, mention{ref: ref{secretKind, name}, fallback: true})
		}
	}
	return found
}

// marked names the Secrets that move because of their own marks: those that a hub copies to its Seeds, and those that
// a secrets manager persists. Only a namespace with Seeds must let them be listed.
func (s *site) marked(ctx context.Context, objects []*object) (names []ref, notes []string, err error) {
	c, err := metadata.NewForConfig(s.Config)
	if err != nil {
		return nil, nil, s.blame(err)
	}
	list, err := c.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(s.namespace).List(ctx, metav1.ListOptions{})
	switch {
	case err != nil && (!apierrors.IsForbidden(err) || slices.ContainsFunc(objects, isHubSeed)):
		return nil, nil, s.errorf("listing Secrets, to find those that a hub syncs or an extension persists: %w; use credentials that may", err)
	case err != nil && slices.ContainsFunc(objects, mayKeepCA):
		return nil, []string{fmt.Sprintf("You may not list Secrets in %s, so a CA that an extension persists there is left behind, and would be "+
			"replaced. Use credentials that may.", s.Name)}, nil
	case err != nil:
		return nil, nil, nil //nolint:nilerr // Nothing in this namespace could have marked a Secret.
	}
	for _, secret := range list.Items {
		if (isSynced(&secret) || contract.IsPersisted(&secret)) && secret.DeletionTimestamp == nil {
			names = append(names, ref{secretKind, secret.Name})
		}
	}
	return names, nil, nil
}

func mayKeepCA(obj *object) bool {
	return obj.GetKind() == extensionsv1alpha1.ExtensionResource || obj.GetKind() == extensionsv1alpha1.ControlPlaneResource
}

func isSynced(secret metav1.Object) bool {
	_, marked := secret.GetAnnotations()[v1alpha1.AnnotationSecretType]
	return marked && secret.GetAnnotations()[v1alpha1.AnnotationCopiedFrom] == ""
}

// unsyncedNotes names the synced Secrets whose place on the target is taken by one that is no source, as on a hub's own seed.
func (m *move) unsyncedNotes(companions []*pair) []string {
	var names []ref
	for _, p := range companions {
		if p.kind == secretKind && p.target != nil && isSynced(p.source) && !isSynced(p.target) && !m.replaces(p) {
			names = append(names, p.ref)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s has these Secrets already, but as copies or without the annotation %s, and would not sync them: %s. "+
		"Give them that annotation there, and remove %s.", m.to.Name, v1alpha1.AnnotationSecretType, some(names), v1alpha1.AnnotationCopiedFrom)}
}

func isHubSeed(obj *object) bool {
	return obj.GroupVersionKind().GroupKind() == seedKind && obj.GetAnnotations()[v1alpha1.AnnotationCopiedFrom] == ""
}
