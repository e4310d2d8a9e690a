package validate_test

import (
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/pkg/toolkit/validate"
)

var _ = DescribeTable("Network", func(families, pods, services, refused string) {
	network := &extensionsv1alpha1.Network{Spec: extensionsv1alpha1.NetworkSpec{PodCIDR: pods, ServiceCIDR: services}}
	for family := range strings.FieldsSeq(families) {
		network.Spec.IPFamilies = append(network.Spec.IPFamilies, extensionsv1alpha1.IPFamily(family))
	}
	Expect(strings.Join(fieldsOf(validate.Network(network)), " ")).To(Equal(refused))
},
	Entry("passes IPv4, with bits beyond the prefix too", "", "10.0.0.1/16", "10.1.0.0/16", ""),
	Entry("passes either family in a dual stack", "IPv6 IPv4", "10.0.0.0/16", "fd00::/64", ""),
	Entry("passes an overlap of IPv6 alone", "IPv6", "fd00::/64", "fd00::/64", ""),
	Entry("refuses another overlap", "IPv4", "10.0.0.0/8", "10.1.0.0/16", "spec.serviceCIDR"),
	Entry("refuses the wrong family", "IPv6", "10.0.0.0/16", "fd00::/64", "spec.podCIDR"),
	Entry("refuses what is absent or malformed", "", "", "10.1.0.0", "spec.podCIDR spec.serviceCIDR"),
	Entry("refuses unknown and repeated families", "IPv4 IPv5 IPv4", "", "", "spec.ipFamilies[1] spec.ipFamilies[2]"),
)
