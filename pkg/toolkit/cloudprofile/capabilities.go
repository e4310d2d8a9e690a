package cloudprofile

import (
	"fmt"
	"maps"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Definitions is a profile's spec.machineCapabilities: the capabilities that exist and their values, both in the order of
// preference. A machine type or image flavor that leaves out a capability has all its values.
type Definitions []gardencorev1beta1.CapabilityDefinition

// Validate checks the capabilities of an image flavor: all are defined, and it has one architecture if there is a choice.
func (d Definitions) Validate(flavor gardencorev1beta1.Capabilities, path *field.Path) (errs field.ErrorList) {
	defined := gardencorev1beta1.GetCapabilitiesWithAppliedDefaults(nil, d)
	for _, name := range slices.Sorted(maps.Keys(flavor)) {
		values, ok := defined[name]
		if !ok {
			errs = append(errs, field.NotSupported(path, name, slices.Sorted(maps.Keys(defined))))
			continue
		}
		for i, value := range flavor[name] {
			if !slices.Contains(values, value) {
				errs = append(errs, field.NotSupported(path.Child(name).Index(i), value, values))
			}
		}
	}
	const architecture = constants.ArchitectureName
	if len(defined[architecture]) > 1 && len(flavor[architecture]) != 1 {
		errs = append(errs, field.Invalid(path.Child(architecture), flavor[architecture], fmt.Sprintf("must be exactly one of %q", []string(defined[architecture]))))
	}
	return errs
}

// Equal reports whether a and b have the same values, in any order, for each capability that is defined.
func (d Definitions) Equal(a, b gardencorev1beta1.Capabilities) bool {
	return d.all(a, b, sets.Set[string].Equal)
}

// Compatible reports whether a and b share a value of each capability that is defined, as an image and a machine must.
func (d Definitions) Compatible(a, b gardencorev1beta1.Capabilities) bool {
	return d.all(a, b, func(x, y sets.Set[string]) bool { return x.Intersection(y).Len() > 0 })
}

func (d Definitions) all(a, b gardencorev1beta1.Capabilities, holds func(x, y sets.Set[string]) bool) bool {
	return !slices.ContainsFunc(d, func(definition gardencorev1beta1.CapabilityDefinition) bool {
		return !holds(sets.New(valuesOf(a, definition)...), sets.New(valuesOf(b, definition)...))
	})
}

func valuesOf(capabilities gardencorev1beta1.Capabilities, definition gardencorev1beta1.CapabilityDefinition) []string {
	if values, ok := capabilities[definition.Name]; ok {
		return values
	}
	return definition.Values
}

// BestFlavor picks, of the flavors of an image version that run on a machine, the one that the definitions prefer.
func BestFlavor[F interface {
	GetCapabilities() gardencorev1beta1.Capabilities
}](d Definitions, flavors []F, machine gardencorev1beta1.Capabilities) (best F, err error) {
	left := slices.DeleteFunc(slices.Clone(flavors), func(f F) bool { return !d.Compatible(f.GetCapabilities(), machine) })
	for _, definition := range d {
		for _, value := range definition.Values {
			lacks := func(f F) bool { return !slices.Contains(valuesOf(f.GetCapabilities(), definition), value) }
			if preferred := slices.DeleteFunc(slices.Clone(left), lacks); len(preferred) > 0 {
				left = preferred
			}
		}
	}
	switch len(left) {
	case 0:
		return best, fmt.Errorf("no flavor of the image runs on a machine with the capabilities %q; choose another image or machine type", plain(machine))
	case 1:
		return left[0], nil
	}
	return best, fmt.Errorf("%d flavors of the image have the capabilities %q; let the cloud profile tell them apart", len(left), plain(left[0].GetCapabilities()))
}

// plain prints in the order of its keys, which the String method of Capabilities does not.
func plain(capabilities gardencorev1beta1.Capabilities) map[string][]string {
	values := make(map[string][]string, len(capabilities))
	for name := range capabilities {
		values[name] = capabilities[name]
	}
	return values
}
