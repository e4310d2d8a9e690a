package cluster_test

import (
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

func resourceWith(shoot string) *extensionsv1alpha1.Cluster {
	resource := &extensionsv1alpha1.Cluster{}
	resource.Name = "shoot--dev--a"
	resource.Spec.Shoot.Raw = []byte(shoot)
	resource.Spec.CloudProfile.Raw = []byte(`{"spec":{"type":"local"}}`)
	return resource
}

func statesOf(c *cluster.Cluster) []string {
	var states []string
	for name, holds := range map[string]bool{
		"sleepy": c.HibernationEnabled(), "hibernated": c.Hibernated(), "failed": c.Failed(), "deleting": c.Deleting(), "forced": c.Forced(),
	} {
		if holds {
			states = append(states, name)
		}
	}
	return states
}

var _ = Describe("A Cluster", func() {
	DescribeTable("tells the Shoot's state", func(shoot string, want ...string) {
		Expect(statesOf(cluster.New(resourceWith(shoot)))).To(ConsistOf(want))
	},
		Entry("ordinary, with a field from the future", `{"spec":{"novel":1}}`),
		Entry("absent", ``),
		Entry("malformed", `{"spec":3}`),
		Entry("going to sleep", `{"spec":{"hibernation":{"enabled":true}}}`, "sleepy"),
		Entry("asleep", `{"spec":{"hibernation":{"enabled":true}},"status":{"hibernated":true}}`, "sleepy", "hibernated"),
		Entry("waking up", `{"spec":{"hibernation":{"enabled":false}},"status":{"hibernated":true}}`),
		Entry("still retrying", `{"status":{"lastOperation":{"state":"Error"}}}`),
		Entry("failed", `{"status":{"lastOperation":{"state":"Failed"}}}`, "failed"),
		Entry("deleted", `{"metadata":{"deletionTimestamp":"2026-01-01T00:00:00Z"}}`, "deleting"),
		Entry("forced", `{"metadata":{"annotations":{"confirmation.gardener.cloud/force-deletion":"1"}}}`, "forced"),
	)

	It("is safe when nil", func() {
		var none *cluster.Cluster
		Expect(statesOf(none)).To(BeEmpty())
		Expect(none.Shoot()).To(BeNil())
		Expect(none.Seed()).To(BeNil())
		Expect(none.CloudProfile()).To(BeNil())
		Expect(none.ObjectMeta()).To(BeZero())
	})

	It("names a malformed part, and still gives the others", func() {
		c := cluster.New(resourceWith(`{"spec":3}`))
		Expect(c.Shoot()).Error().To(MatchError(ContainSubstring(`spec.shoot of Cluster "shoot--dev--a" is malformed`)))
		Expect(c.CloudProfile()).To(HaveField("Spec.Type", "local"))
		Expect(c.Seed()).To(BeNil())
	})

	It("decodes a part when it is first asked for, and never again", func() {
		resource := resourceWith(`{"spec":{"region":"a"}}`)
		c := cluster.New(resource)
		copy(resource.Spec.Shoot.Raw, `{"spec":{"region":"b"}}`)
		Expect(c.Shoot()).To(HaveField("Spec.Region", "b"))
		copy(resource.Spec.Shoot.Raw, `{"spec":{"region":"c"}}`)
		Expect(c.Shoot()).To(HaveField("Spec.Region", "b"))
	})

	It("gives each caller a copy", func() {
		c := cluster.New(resourceWith(`{"spec":{"region":"a"}}`))
		shoot, err := c.Shoot()
		Expect(err).NotTo(HaveOccurred())
		shoot.Spec.Region = "changed"
		Expect(c.Shoot()).To(HaveField("Spec.Region", "a"))
	})
})
