package contract

import (
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// IsPersisted reports whether an extension's secrets manager wants a Secret, usually a CA, to move with its
// namespace. It leaves out a cluster's own CAs and keys, which no extension object needs and no backup should gain.
func IsPersisted(secret metav1.Object) bool {
	labels := secret.GetLabels()
	gardeners := []string{constants.SecretManagerIdentityGardenlet, constants.SecretManagerIdentitySelfHostedShoot, "gardener-operator"}
	return labels["managed-by"] == "secrets-manager" && labels["persist"] == "true" && !slices.Contains(gardeners, labels["manager-identity"])
}

// MovesAlong reports whether gardenlet takes an object that an extension has made to the new seed when a shoot moves.
// resources are those in the status of the extension object.
func MovesAlong(obj *unstructured.Unstructured, resources []gardencorev1beta1.NamedResourceReference) bool {
	return IsPersisted(obj) || slices.ContainsFunc(resources, func(r gardencorev1beta1.NamedResourceReference) bool {
		return r.ResourceRef.Kind == obj.GetKind() && r.ResourceRef.Name == obj.GetName()
	})
}
