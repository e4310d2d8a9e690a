// Package cloudprofile finds a Shoot's CloudProfile, looks up its machine types and images, and checks a provider's
// own list of images against it.
package cloudprofile

import (
	"context"
	"errors"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/toolkit/internal/scope"
)

// Get reads from the garden the profile that a Shoot names. A NamespacedCloudProfile is returned as merged with its
// parent. In a seed, the Cluster has the profile.
func Get(ctx context.Context, shoot *gardencorev1beta1.Shoot) (*gardencorev1beta1.CloudProfile, error) {
	c, err := scope.Client(ctx)
	if err != nil {
		return nil, err
	}
	//nolint:staticcheck // Older Shoots have only the deprecated field.
	ref := ptr.Deref(shoot.Spec.CloudProfile, gardencorev1beta1.CloudProfileReference{Name: ptr.Deref(shoot.Spec.CloudProfileName, "")})
	if ref.Name == "" {
		return nil, errors.New("the Shoot names no cloud profile; set spec.cloudProfile.name")
	}
	profile := &gardencorev1beta1.CloudProfile{}
	switch ref.Kind {
	case "", constants.CloudProfileReferenceKindCloudProfile:
		err = c.Get(ctx, client.ObjectKey{Name: ref.Name}, profile)
	case constants.CloudProfileReferenceKindNamespacedCloudProfile:
		namespaced := &gardencorev1beta1.NamespacedCloudProfile{}
		err = c.Get(ctx, client.ObjectKey{Namespace: shoot.Namespace, Name: ref.Name}, namespaced)
		profile.ObjectMeta, profile.Spec = metav1.ObjectMeta{Namespace: shoot.Namespace, Name: ref.Name}, namespaced.Status.CloudProfileSpec
	default:
		return nil, fmt.Errorf("spec.cloudProfile.kind is %q; set it to CloudProfile or NamespacedCloudProfile", ref.Kind)
	}
	if err != nil {
		return nil, fmt.Errorf("spec.cloudProfile: %w", err)
	}
	return profile, nil
}

// MachineType returns the machine type of a name, or nil.
func MachineType(spec *gardencorev1beta1.CloudProfileSpec, name string) *gardencorev1beta1.MachineType {
	for i := range spec.MachineTypes {
		if spec.MachineTypes[i].Name == name {
			return &spec.MachineTypes[i]
		}
	}
	return nil
}

// ImageVersion returns a version of a machine image, or nil.
func ImageVersion(spec *gardencorev1beta1.CloudProfileSpec, name, version string) *gardencorev1beta1.MachineImageVersion {
	for _, image := range spec.MachineImages {
		for i := range image.Versions {
			if image.Name == name && image.Versions[i].Version == version {
				return &image.Versions[i]
			}
		}
	}
	return nil
}
