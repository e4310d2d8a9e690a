package cni_test

import (
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv"
)

var _ = Describe("In a shoot", func() {
	BeforeEach(needShoot)

	It("Cilium chains no plugin, is not confined, and Hubble gets through the deny-all policy", func() {
		h := gardener.install(cilium(""))
		Expect([]any{applied("cni.chainingMode"), applied("podSecurityContext")}).To(HaveEach(BeNil()))
		Expect(applied("policyCIDRMatchMode")).To(Equal("nodes"))
		relay := thing{"networking.k8s.io/v1", "NetworkPolicy", "kube-system", "trellis-allow-hubble-relay"}
		Expect(fmt.Sprint(relay.field("spec"))).To(And(ContainSubstring("port:4244"), ContainSubstring("port:4245"), ContainSubstring("k8s-app:hubble-ui")))
		Expect(relay.get().GetLabels()).To(HaveKey(noCleanup))

		Expect(h.Apply(cilium("hubble: {enabled: false}"))).To(beReady())
		Expect(h.Object().Status.Conditions).NotTo(ContainElement(HaveField("Type", BeEquivalentTo(settingsApplied))))
		Expect(relay.exists()).To(BeFalse())
	})

	It("Calico's operator needs no CoreDNS, and fields without effect are reported", func() {
		h := gardener.install(newNetwork("calico", `{apiVersion: calico.networking.extensions.gardener.cloud/v1alpha1, kind: NetworkConfig, version: 3.29.0,
  backend: none, overlay: {enabled: false}, snatToUpstreamDNS: {enabled: false}, ipam: {type: host-local, cidr: usePodCIDR}, typha: {enabled: false}}`))
		Expect(calicoOperator.field("spec.template.spec.dnsPolicy")).To(Equal("Default"))
		Expect(h).To(haveUnapplied("not supported, and ignored: typha.enabled (Calico's operator always runs Typha)."))
	})

	It("what Calico's operator fills in is left alone by repairs and upgrades", func() {
		h := gardener.install(newNetwork("calico", "version: 3.29.0"))
		asCalicoOperator(`spec: {kubernetesProvider: EKS, calicoNetwork: {ipPools: [{cidr: 100.96.0.0/11, encapsulation: VXLAN, natOutgoing: Enabled,
  name: default-ipv4-ippool, blockSize: 26, nodeSelector: all(), allowedUses: [Workload, Tunnel], disableNewAllocations: false}]}}`)
		filled := calicoInstallation.field("spec")
		door.Forget()
		Expect(h.Advance(2 * period)).To(beReady())
		Expect(door.Requests(testenv.Writes)).To(BeEmpty())

		calicoInstallation.patch("spec: {typhaDeployment: null}")
		Expect(h.Advance(period)).To(beReady())
		Expect(calicoInstallation.field("spec")).To(Equal(filled))
		Expect(h.Apply(newNetwork("calico", "values: {unused: true}"))).To(beReady())
		Expect(calicoInstallation.field("spec")).To(Equal(filled))
	})

	It("IPv6 waits for the nodes, stays once it runs, and may go again", func() {
		const ranges = "networking: {pods: [100.96.0.0/11, 'fd00:10::/56']}"
		migration := func(status string) string {
			return "status: {" + ranges + ", constraints: [{type: DualStackNodesMigrationReady, status: '" + status + "'}]}"
		}
		families := func(families ...extensionsv1alpha1.IPFamily) *network {
			obj := cilium("")
			obj.Spec.IPFamilies = families
			return obj
		}
		expectIPv6 := func(h *harness, on bool) {
			GinkgoHelper()
			Expect(h).To(beReady())
			Expect(applied("ipv6.enabled")).To(Equal(on))
			Expect(h.Object().Status.IPFamilies).To(HaveLen(map[bool]int{false: 1, true: 2}[on]))
		}
		h := describeShoot(gardener.install(families("IPv4")), migration("Progressing")).Apply(families("IPv4", "IPv6"))
		expectIPv6(h, false)
		Expect(h).To(haveUnapplied("IPv6 waits for the Shoot's constraint DualStackNodesMigrationReady"))
		expectIPv6(describeShoot(h, migration("True")), true)
		expectIPv6(describeShoot(h, migration("Progressing")), true)
		expectIPv6(h.Apply(families("IPv4")), false)
	})
})
