// Package bastion chooses the machine for a Bastion from the CloudProfile.
package bastion

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/utils/ptr"

	"github.com/trellis-kit/trellis/pkg/toolkit/cloudprofile"
)

// Machine is what a Bastion runs on.
type Machine struct {
	Type, Architecture string
	// Capabilities are the type's, for cloudprofile.BestFlavor.
	Capabilities        gardencorev1beta1.Capabilities
	Image, ImageVersion string
}

// Choose takes what the profile's spec.bastion names. For the rest it takes the usable type with the fewest CPUs for
// which there is an image, the first image with a supported version that runs on it, and the newest such version.
func Choose(profile *gardencorev1beta1.CloudProfile) (Machine, error) {
	if profile == nil {
		return Machine{}, errors.New("there is no CloudProfile to choose the Bastion's machine from; it belongs in the Cluster's spec.cloudProfile")
	}
	c := chooser{&profile.Spec, ptr.Deref(profile.Spec.Bastion, gardencorev1beta1.Bastion{})}
	types, err := c.types()
	if err := cmp.Or(err, c.checkImage()); err != nil {
		return Machine{}, err
	}
	for _, t := range types {
		machine := Machine{Type: t.Name, Architecture: t.GetArchitecture(c.spec.MachineCapabilities), Capabilities: t.Capabilities}
		if machine.Image, machine.ImageVersion = c.imageFor(machine); machine.ImageVersion != "" {
			return machine, nil
		}
	}
	return Machine{}, fmt.Errorf("the CloudProfile %s has no usable machine type with a supported image version that runs on it; add one, or change its spec.bastion", profile.Name)
}

type chooser struct {
	spec  *gardencorev1beta1.CloudProfileSpec
	named gardencorev1beta1.Bastion
}

// types returns the candidates, best first.
func (c chooser) types() ([]gardencorev1beta1.MachineType, error) {
	if named := c.named.MachineType; named != nil {
		if t := cloudprofile.MachineType(c.spec, named.Name); t != nil {
			return []gardencorev1beta1.MachineType{*t}, nil
		}
		return nil, fmt.Errorf("the CloudProfile's spec.bastion.machineType is %q, which is not among its machineTypes; name one that is", named.Name)
	}
	types := slices.DeleteFunc(slices.Clone(c.spec.MachineTypes), func(t gardencorev1beta1.MachineType) bool { return !ptr.Deref(t.Usable, true) })
	slices.SortStableFunc(types, func(a, b gardencorev1beta1.MachineType) int { return cmp.Compare(a.CPU.Value(), b.CPU.Value()) })
	return types, nil
}

func (c chooser) checkImage() error {
	named := c.named.MachineImage
	switch {
	case named == nil:
	case !slices.ContainsFunc(c.spec.MachineImages, func(image gardencorev1beta1.MachineImage) bool { return image.Name == named.Name }):
		return fmt.Errorf("the CloudProfile's spec.bastion.machineImage is %q, which is not among its machineImages; name one that is", named.Name)
	case named.Version != nil:
		// Gardener's validation lets a version without a classification pass, even an expired one.
		if v := cloudprofile.ImageVersion(c.spec, named.Name, *named.Version); v == nil || v.Classification != nil && !supported(v.ExpirableVersion) { //nolint:staticcheck // CloudProfiles still use the field.
			return fmt.Errorf("the CloudProfile's spec.bastion.machineImage.version is %q, which is not a supported version of %s; name one that is, or none", *named.Version, named.Name)
		}
	}
	return nil
}

func (c chooser) imageFor(machine Machine) (name, version string) {
	named := ptr.Deref(c.named.MachineImage, gardencorev1beta1.BastionMachineImage{})
	for _, image := range c.spec.MachineImages {
		if named.Name != "" && image.Name != named.Name {
			continue
		}
		var newest *semver.Version
		for _, v := range image.Versions {
			wanted := named.Version == nil && supported(v.ExpirableVersion) || named.Version != nil && *named.Version == v.Version
			if parsed, err := semver.NewVersion(v.Version); err == nil && wanted && c.runsOn(v, machine) && (newest == nil || parsed.GreaterThan(newest)) {
				newest = parsed
			}
		}
		if newest != nil {
			return image.Name, newest.Original()
		}
	}
	return "", ""
}

func (c chooser) runsOn(version gardencorev1beta1.MachineImageVersion, machine Machine) bool {
	definitions := cloudprofile.Definitions(c.spec.MachineCapabilities)
	if machine.Architecture == "" || len(definitions) == 0 {
		return slices.Contains(version.Architectures, machine.Architecture)
	}
	needs := machine.Capabilities.DeepCopy()
	if needs == nil {
		needs = gardencorev1beta1.Capabilities{}
	}
	needs[constants.ArchitectureName] = []string{machine.Architecture}
	return len(version.CapabilityFlavors) == 0 || slices.ContainsFunc(version.CapabilityFlavors, func(flavor gardencorev1beta1.MachineImageFlavor) bool {
		return definitions.Compatible(flavor.Capabilities, needs)
	})
}

// supported reads a version's life cycle if it has one, and else its classification and expiry.
//
//nolint:staticcheck // CloudProfiles still use the deprecated fields.
func supported(version gardencorev1beta1.ExpirableVersion) bool {
	now := time.Now()
	if len(version.Lifecycle) == 0 {
		expired := version.ExpirationDate != nil && version.ExpirationDate.Time.Before(now)
		return !expired && ptr.Deref(version.Classification, gardencorev1beta1.ClassificationSupported) == gardencorev1beta1.ClassificationSupported
	}
	for _, stage := range slices.Backward(version.Lifecycle) {
		if stage.StartTime == nil || stage.StartTime.Time.Before(now) {
			return stage.Classification == gardencorev1beta1.ClassificationSupported
		}
	}
	return false
}
