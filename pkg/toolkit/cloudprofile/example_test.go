package cloudprofile_test

import (
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trellis-kit/trellis/pkg/toolkit/cloudprofile"
)

// The profile offers an image for two architectures, and the provider has an ID for only one of them.
func ExampleValidateImages() {
	spec := &gardencorev1beta1.CloudProfileSpec{MachineImages: []gardencorev1beta1.MachineImage{{
		Name: "linux",
		Versions: []gardencorev1beta1.MachineImageVersion{
			{ExpirableVersion: gardencorev1beta1.ExpirableVersion{Version: "1.0.0"}, Architectures: []string{"amd64", "arm64"}},
		},
	}}}
	mapped := []cloudprofile.Image{{Name: "linux", Version: "1.0.0", Capabilities: gardencorev1beta1.Capabilities{"architecture": {"amd64"}}}}

	for _, err := range cloudprofile.ValidateImages(spec, mapped, field.NewPath("spec")) {
		fmt.Println(err.Field)
		fmt.Println(err.Detail)
	}
	// Output:
	// spec.machineImages[0].versions[0]
	// providerConfig has no image "linux" of version "1.0.0" with the capabilities map["architecture":["arm64"]]; add it there
}
