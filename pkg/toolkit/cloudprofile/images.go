package cloudprofile

import (
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Image is one flavor of a machine image for which a provider's CloudProfileConfig has an ID.
type Image struct {
	Name, Version string
	// Capabilities are the flavor's. In a profile that defines none only architecture counts, and defaults to amd64.
	Capabilities gardencorev1beta1.Capabilities
}

// ValidateImages refuses each flavor of an image that the profile offers and that mapped lacks, so that no Shoot can choose
// an image that the provider cannot boot. In a profile without capabilities, each architecture is a flavor.
// The path is that of the spec.
func ValidateImages(spec *gardencorev1beta1.CloudProfileSpec, mapped []Image, path *field.Path) (errs field.ErrorList) {
	type key struct{ name, version string }
	known := map[key][]gardencorev1beta1.Capabilities{}
	for _, image := range mapped {
		known[key{image.Name, image.Version}] = append(known[key{image.Name, image.Version}], image.Capabilities)
	}
	definitions := Definitions(spec.MachineCapabilities)
	if len(definitions) == 0 {
		definitions = Definitions{{Name: constants.ArchitectureName, Values: []string{constants.ArchitectureAMD64}}}
	}
	for i, image := range spec.MachineImages {
		for j, version := range image.Versions {
			for _, flavor := range flavorsOf(spec, version) {
				same := func(other gardencorev1beta1.Capabilities) bool { return definitions.Equal(flavor, other) }
				if !slices.ContainsFunc(known[key{image.Name, version.Version}], same) {
					errs = append(errs, field.Required(path.Child("machineImages").Index(i).Child("versions").Index(j),
						fmt.Sprintf("providerConfig has no image %q of version %q with the capabilities %q; add it there",
							image.Name, version.Version, plain(gardencorev1beta1.GetCapabilitiesWithAppliedDefaults(flavor, definitions)))))
				}
			}
		}
	}
	return errs
}

func flavorsOf(spec *gardencorev1beta1.CloudProfileSpec, version gardencorev1beta1.MachineImageVersion) (flavors []gardencorev1beta1.Capabilities) {
	if len(spec.MachineCapabilities) > 0 {
		for _, flavor := range version.CapabilityFlavors {
			flavors = append(flavors, flavor.Capabilities)
		}
	} else {
		for _, architecture := range version.Architectures {
			flavors = append(flavors, gardencorev1beta1.Capabilities{constants.ArchitectureName: {architecture}})
		}
	}
	if len(flavors) == 0 {
		return []gardencorev1beta1.Capabilities{nil} // One, with every default.
	}
	return flavors
}
