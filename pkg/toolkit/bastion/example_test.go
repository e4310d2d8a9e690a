package bastion_test

import (
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/trellis-kit/trellis/pkg/toolkit/bastion"
)

func ExampleChoose() {
	// In an actuator, the profile comes from Cluster.CloudProfile.
	profile := &gardencorev1beta1.CloudProfile{Spec: gardencorev1beta1.CloudProfileSpec{
		MachineTypes: []gardencorev1beta1.MachineType{
			{Name: "large", CPU: resource.MustParse("8"), Architecture: new("amd64")},
			{Name: "small", CPU: resource.MustParse("2"), Architecture: new("amd64")},
		},
		MachineImages: []gardencorev1beta1.MachineImage{{Name: "linux", Versions: []gardencorev1beta1.MachineImageVersion{
			{ExpirableVersion: gardencorev1beta1.ExpirableVersion{Version: "1.9.0"}, Architectures: []string{"amd64"}},
			{ExpirableVersion: gardencorev1beta1.ExpirableVersion{Version: "1.10.0"}, Architectures: []string{"amd64"}},
		}}},
	}}
	machine, err := bastion.Choose(profile)
	fmt.Println(machine.Type, machine.Image, machine.ImageVersion, err)
	// Output: small linux 1.10.0 <nil>
}
