package parity_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	theirs "github.com/gardener/gardener/extensions/pkg/bastion"
	"github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/pkg/toolkit/bastion"
)

func drawBastionProfile(r trial) *gardencorev1beta1.CloudProfile {
	profile, capable := &gardencorev1beta1.CloudProfile{}, r.IntN(2) == 0
	spec, architectures := &profile.Spec, []string{"amd64", "arm64"}
	capabilities := func(architecture string) gardencorev1beta1.Capabilities {
		return gardencorev1beta1.Capabilities{"architecture": {architecture}, "boot": []string{"bios", "uefi"}[r.IntN(2):]}
	}
	if capable {
		spec.MachineCapabilities = []gardencorev1beta1.CapabilityDefinition{{Name: "architecture", Values: architectures}, {Name: "boot", Values: []string{"bios", "uefi"}}}
	}
	for i := range 1 + r.IntN(4) {
		t := gardencorev1beta1.MachineType{
			Name: fmt.Sprint("type-", i), CPU: *resource.NewQuantity(1+r.Int64N(4), resource.DecimalSI),
			Usable: drawOptional(r, true, true, false), Architecture: new(drawOne(r.Rand, architectures...)),
		}
		if capable {
			t.Capabilities = capabilities(*t.Architecture)
		}
		spec.MachineTypes = append(spec.MachineTypes, t)
	}
	for i := range 1 + r.IntN(3) {
		image := gardencorev1beta1.MachineImage{Name: fmt.Sprint("image-", i)}
		for _, minor := range r.Perm(12)[:1+r.IntN(4)] {
			v := gardencorev1beta1.MachineImageVersion{ExpirableVersion: drawVersion(r, minor), Architectures: drawOne(r.Rand, architectures, architectures[:1], architectures[1:])}
			for _, architecture := range v.Architectures {
				if capable {
					v.CapabilityFlavors = append(v.CapabilityFlavors, gardencorev1beta1.MachineImageFlavor{Capabilities: capabilities(architecture)})
				}
			}
			image.Versions = append(image.Versions, v)
		}
		spec.MachineImages = append(spec.MachineImages, image)
	}
	image := drawOne(r.Rand, spec.MachineImages...)
	spec.Bastion = drawOptional(r, gardencorev1beta1.Bastion{
		MachineType:  drawOptional(r, gardencorev1beta1.BastionMachineType{Name: fmt.Sprint("type-", r.IntN(2))}),
		MachineImage: drawOptional(r, gardencorev1beta1.BastionMachineImage{Name: image.Name, Version: drawOptional(r, image.Versions[0].Version)}),
	})
	return profile
}

func drawVersion(r trial, minor int) gardencorev1beta1.ExpirableVersion {
	v := gardencorev1beta1.ExpirableVersion{Version: fmt.Sprintf("1.%d.0", minor)}
	moment := drawOptional(r, metav1.NewTime(time.Now().Add(-time.Hour)), metav1.NewTime(time.Now().Add(time.Hour)))
	if r.IntN(5) == 0 {
		v.Lifecycle = []gardencorev1beta1.LifecycleStage{{Classification: "preview"}, {Classification: "supported", StartTime: moment}}
	} else {
		v.Classification, v.ExpirationDate = drawOptional[gardencorev1beta1.VersionClassification](r, "supported", "supported", "supported", "deprecated"), moment //nolint:staticcheck // CloudProfiles still use them.
	}
	return v
}

// Gardener can fail, or pair a type with an image that does not run on it, where another type would do. It also passes
// over types whose images are supported only by default. So its type is a must only if the profile names it, or if ours
// is no smaller.
func TestBastionMachine(t *testing.T) {
	var same int
	trials(t, func(r trial) {
		profile := drawBastionProfile(r)
		ours, err := bastion.Choose(profile)
		wanted, theirErr := theirs.GetMachineSpecFromCloudProfile(profile)
		if err == nil && (theirErr != nil || wanted.MachineTypeName != ours.Type) {
			if theirErr == nil && boots(profile, wanted) && !smaller(profile, ours.Type, wanted.MachineTypeName) {
				r.agree("the type", ours.Type, wanted.MachineTypeName)
			}
			if profile.Spec.Bastion == nil {
				profile.Spec.Bastion = &gardencorev1beta1.Bastion{}
			}
			profile.Spec.Bastion.MachineType = &gardencorev1beta1.BastionMachineType{Name: ours.Type}
			wanted, theirErr = theirs.GetMachineSpecFromCloudProfile(profile)
		} else if err == nil {
			same++
		}
		if r.agree("success", err == nil, theirErr == nil && boots(profile, wanted)); err == nil {
			r.agree("the machine", ours, bastion.Machine{
				Type: wanted.MachineTypeName, Architecture: wanted.Architecture, Capabilities: wanted.MachineTypeCapabilities, Image: wanted.ImageBaseName, ImageVersion: wanted.ImageVersion,
			})
		}
	})
	if same < 1000 {
		t.Errorf("only %d profiles gave both the same machine", same)
	}
}

func boots(profile *gardencorev1beta1.CloudProfile, machine theirs.MachineSpec) bool {
	version, _ := helper.FindMachineImageVersion(profile.Spec.MachineImages, machine.ImageBaseName, machine.ImageVersion)
	return slices.Contains(version.Architectures, machine.Architecture) &&
		helper.AreCapabilitiesSupportedByImageFlavors(machine.MachineTypeCapabilities, version.CapabilityFlavors, profile.Spec.MachineCapabilities)
}

func smaller(profile *gardencorev1beta1.CloudProfile, a, b string) bool {
	types := profile.Spec.MachineTypes
	return helper.FindMachineTypeByName(types, a).CPU.Cmp(helper.FindMachineTypeByName(types, b).CPU) <= 0
}
