package settings

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/utils/ptr"
)

// maxAdditionalCIDRs limits the ranges in providerConfig, and those in the Shoot's status.
const maxAdditionalCIDRs = 1000

// Family is the pod network of one IP family.
type Family struct {
	CIDRs []netip.Prefix
	// NodeMask is the size of each node's share, or 0 if it is left to the values.
	NodeMask int
}

// Enabled reports whether pods get addresses of the family.
func (f Family) Enabled() bool { return len(f.CIDRs) > 0 }

// PodCIDRs returns those of both families.
func (s Settings) PodCIDRs() []netip.Prefix { return slices.Concat(s.IPv4.CIDRs, s.IPv6.CIDRs) }

func (r *resolver) resolvePods() error {
	if count := len(r.given.AdditionalPodCIDRs); count > maxAdditionalCIDRs {
		return fmt.Errorf("providerConfig.additionalPodCIDRs has %d entries, more than the limit of %d; use fewer and larger ranges", count, maxAdditionalCIDRs)
	}
	if err := r.addPods("spec.podCIDR", r.spec.PodCIDR); err != nil {
		return err
	}
	for i, text := range r.given.AdditionalPodCIDRs {
		if err := r.addPods(fmt.Sprintf("providerConfig.additionalPodCIDRs[%d]", i), text); err != nil {
			return err
		}
	}
	if err := r.addShootPods(); err != nil {
		return err
	}
	r.noteMigration()
	return cmp.Or(r.checkFamilies(), r.checkServices(), r.resolveMasks())
}

func (r *resolver) addPods(source, text string) error {
	cidr, err := parseCIDR(source, text)
	if err != nil {
		return err
	}
	name, family := FamilyOf(cidr), &r.IPv4
	if cidr.Addr().Is6() {
		family = &r.IPv6
	}
	if len(r.spec.IPFamilies) > 0 && !slices.Contains(r.spec.IPFamilies, name) {
		return fmt.Errorf("%s is %s, but spec.ipFamilies lacks %s; correct one of them", source, cidr, name)
	}
	// The ranges so far do not overlap one another, so if any overlaps this one, a neighbour does.
	at, _ := slices.BinarySearchFunc(r.podsByAddress, cidr, func(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) })
	for _, neighbour := range r.podsByAddress[max(at-1, 0):min(at+1, len(r.podsByAddress))] {
		if cidr.Overlaps(neighbour) {
			return fmt.Errorf("%s is %s, which overlaps the pod CIDR %s; choose another range", source, cidr, neighbour)
		}
	}
	r.podsByAddress = slices.Insert(r.podsByAddress, at, cidr)
	if !family.Enabled() {
		r.Families = append(r.Families, name)
	}
	family.CIDRs = append(family.CIDRs, cidr)
	return nil
}

// addShootPods adds the ranges that the infrastructure has handed out, such as a dual-stack shoot's IPv6 range.
// A list without the Network's own range describes another network, and must not hide that change from the guard.
func (r *resolver) addShootPods() error {
	listed := ptr.Deref(r.shoot.Status.Networking, gardencorev1beta1.NetworkingStatus{}).Pods
	if len(listed) > maxAdditionalCIDRs {
		return fmt.Errorf("the Shoot's status.networking.pods has %d entries, more than the limit of %d; use fewer and larger ranges", len(listed), maxAdditionalCIDRs)
	}
	current, primaryIs4 := slices.Contains(listed, r.spec.PodCIDR), r.Families[0] == extensionsv1alpha1.IPFamilyIPv4
	for _, text := range listed {
		if cidr, err := netip.ParsePrefix(text); err == nil && (current || cidr.Addr().Is4() != primaryIs4) {
			_ = r.addPods("", text) // Refused are only those that we have, or whose family is not switched on yet.
		}
	}
	return nil
}

// noteMigration follows a Shoot that goes dual-stack, or back.
func (r *resolver) noteMigration() {
	if len(r.Families) > 1 && nodesLackFamily(&r.shoot) {
		r.Pending = r.Families[1]
	}
	if r.InShoot && slices.Equal(r.spec.IPFamilies, []extensionsv1alpha1.IPFamily{extensionsv1alpha1.IPFamilyIPv4}) {
		r.Dropped = extensionsv1alpha1.IPFamilyIPv6
	}
}

func nodesLackFamily(shoot *gardencorev1beta1.Shoot) bool {
	return slices.ContainsFunc(shoot.Status.Constraints, func(c gardencorev1beta1.Condition) bool {
		return c.Type == gardencorev1beta1.ShootDualStackNodesMigrationReady && c.Status != gardencorev1beta1.ConditionTrue
	})
}

// WithoutPending leaves out the family that is Pending.
func (s Settings) WithoutPending() Settings {
	switch s.Pending {
	case extensionsv1alpha1.IPFamilyIPv4:
		s.IPv4, s.Families = Family{}, s.Families[:1]
	case extensionsv1alpha1.IPFamilyIPv6:
		s.IPv6, s.Families = Family{}, s.Families[:1]
	}
	return s
}

// FamilyOf returns that of a range.
func FamilyOf(cidr netip.Prefix) extensionsv1alpha1.IPFamily {
	if cidr.Addr().Is6() {
		return extensionsv1alpha1.IPFamilyIPv6
	}
	return extensionsv1alpha1.IPFamilyIPv4
}

// checkFamilies lets a shoot start with one family, since the range of the other may come later.
func (r *resolver) checkFamilies() error {
	for _, name := range r.spec.IPFamilies {
		if !r.InShoot && !slices.Contains(r.Families, name) {
			return fmt.Errorf("spec.ipFamilies has %s, but no pod CIDR is of that family; add one to providerConfig.additionalPodCIDRs", name)
		}
	}
	return nil
}

// checkServices follows Gardener, which lets the ranges of an IPv6-only network overlap.
func (r *resolver) checkServices() error {
	services, err := parseCIDR("spec.serviceCIDR", r.spec.ServiceCIDR)
	if at := slices.IndexFunc(r.PodCIDRs(), services.Overlaps); at >= 0 && r.IPv4.Enabled() {
		return fmt.Errorf("the pod CIDR %s overlaps spec.serviceCIDR, %s; choose another range", r.PodCIDRs()[at], services)
	}
	return err
}

func (r *resolver) resolveMasks() error {
	shoot := ptr.Deref(r.shoot.Spec.Kubernetes.KubeControllerManager, gardencorev1beta1.KubeControllerManagerConfig{})
	v4, v6 := shoot.NodeCIDRMaskSize, shoot.NodeCIDRMaskSizeIPv6
	if !r.IPv4.Enabled() { // A single-stack Shoot has one field for either family.
		v4, v6 = nil, cmp.Or(v6, v4)
	}
	return cmp.Or(
		r.IPv4.setMask("nodeCIDRMaskSizeIPv4", cmp.Or(r.given.NodeCIDRMaskSizeIPv4, v4)),
		r.IPv6.setMask("nodeCIDRMaskSizeIPv6", cmp.Or(r.given.NodeCIDRMaskSizeIPv6, v6)),
	)
}

func (f *Family) setMask(field string, size *int32) error {
	if size == nil {
		return nil
	}
	for _, cidr := range f.CIDRs {
		f.NodeMask = int(*size)
		if longest := cidr.Addr().BitLen() - 2; f.NodeMask < cidr.Bits() || f.NodeMask > longest {
			return fmt.Errorf("a node mask of /%d does not fit the pod CIDR %s; set providerConfig.%s to between %d and %d",
				f.NodeMask, cidr, field, cidr.Bits(), longest)
		}
	}
	return nil
}

func parseCIDR(source, text string) (netip.Prefix, error) {
	cidr, err := netip.ParsePrefix(text)
	switch {
	case err != nil || cidr.Addr().Is4In6():
		return netip.Prefix{}, fmt.Errorf("%s is %q, which is not a CIDR; write it as in 10.244.0.0/16 or fd00:10::/56", source, text)
	case cidr != cidr.Masked():
		return netip.Prefix{}, fmt.Errorf("%s is %s, which has host bits set; did you mean %s?", source, cidr, cidr.Masked())
	}
	return cidr, nil
}
