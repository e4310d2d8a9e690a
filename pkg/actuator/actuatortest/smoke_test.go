package actuatortest

import (
	. "github.com/onsi/ginkgo/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = Describe("A sound actuator", func() {
	It("conforms", func() {
		c := newCloud()
		Conformance(GinkgoT(), c.suite(c.sound))
	})
	It("survives the sweep", func() {
		c := newCloud()
		Sweep(GinkgoT(), c.suite(c.sound))
	})
	It("passes with a Secret and polls", func() {
		c := newCloud()
		suite := c.suite(c.demanding)
		suite.Options.Objects = []client.Object{credentials()}
		Conformance(GinkgoT(), suite)
		Sweep(GinkgoT(), suite)
	})
})
