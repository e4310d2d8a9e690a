package validate

import (
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Network checks a Network's IP families and CIDRs. With one family, by default IPv4, both CIDRs must be of it.
// They may overlap only if that is IPv6, where a cloud hands out the real ones later.
func Network(network *extensionsv1alpha1.Network) (errs field.ErrorList) {
	path, families := field.NewPath("spec"), network.Spec.IPFamilies
	known := []extensionsv1alpha1.IPFamily{extensionsv1alpha1.IPFamilyIPv4, extensionsv1alpha1.IPFamilyIPv6}
	for i, family := range families {
		if !slices.Contains(known, family) {
			errs = append(errs, field.NotSupported(path.Child("ipFamilies").Index(i), family, known))
		} else if slices.Contains(families[:i], family) {
			errs = append(errs, field.Duplicate(path.Child("ipFamilies").Index(i), family))
		}
	}
	if len(errs) > 0 {
		return errs
	}
	onlyIPv6 := slices.Equal(families, known[1:])
	pods, services := CIDR{path.Child("podCIDR"), network.Spec.PodCIDR}, CIDR{path.Child("serviceCIDR"), network.Spec.ServiceCIDR}
	for _, c := range []CIDR{pods, services} {
		// Unlike CIDR.Validate this passes bits beyond the prefix, as Gardener does for Networks that exist.
		if prefix := c.prefix(); !prefix.IsValid() {
			errs = append(errs, c.Validate()...)
		} else if len(families) < 2 && prefix.Addr().Is6() != onlyIPv6 {
			errs = append(errs, field.Invalid(c.Path, c.Value, "must be of the IP family in spec.ipFamilies, by default IPv4"))
		}
	}
	if !onlyIPv6 {
		errs = append(errs, pods.Excludes(services)...)
	}
	return errs
}
