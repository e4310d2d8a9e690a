package cni_test

import (
	"context"
	"fmt"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

var rolling = HaveField("Disruption", "its pods roll")

var _ = Describe("A plan", func() {
	BeforeEach(needShoot)

	It("shows an install, with its CRDs and the owner's values, and writes nothing", func() {
		h := plain.apply(newNetwork("calico", "nonsense: true"))
		Expect(planOf(h, newNetwork("calico", "version: 3.29.0"))).To(ContainElements(
			beChange("create Helm release tigera-operator/calico", HaveField("After", ContainSubstring("ipPools[0].cidr: 100.96.0.0/11"))),
			beChange("create CustomResourceDefinition installations.operator.tigera.io"), beChange("create Installation default"),
			beChange("create ConfigMap kube-system/trellis-calico-values")))
		expectNoRealWrite()
	})

	It("shows the settings and objects that change, and which pods roll, but no credential", func() {
		h := gardener.install(cilium("{version: 1.17.0, values: {tls: {key: the-old-secret}}}"))
		door.Forget()
		plan := planOf(h, cilium("{version: 1.18.0, hubble: {enabled: false}, values: {tls: {key: the-new-secret}, operator: {replicas: 2}}}"))
		Expect(plan).To(ConsistOf(
			beChange("update Helm release kube-system/cilium",
				HaveField("Before", And(HavePrefix("version: 1.17.0\nrevision: 1\n"), ContainSubstring("operator.replicas: 1\n"), Not(ContainSubstring("ipam")))),
				HaveField("After", And(HavePrefix("version: 1.18.0\nrevision: 2\n"), ContainSubstring("tls.key: (hidden, new)")))),
			beChange("update ConfigMap kube-system/cilium-config", HaveField("Disruption", "")),
			beChange("update DaemonSet kube-system/cilium", rolling, HaveField("After", ContainSubstring("image: example.com/agent:1.18.0"))),
			beChange("update Deployment kube-system/cilium-operator", rolling),
			beChange("delete NetworkPolicy kube-system/trellis-allow-hubble-relay"), beChange("delete NetworkPolicy kube-system/trellis-allow-hubble-ui")))
		Expect(fmt.Sprint(plan)).NotTo(ContainSubstring("-secret"))
		expectNoRealWrite()
	})

	It("shows a repair, and a change that is refused beside the reason", func() {
		h := plain.install(cilium(""))
		account.delete()
		operator.patch("spec: {replicas: 5}")
		Expect(planOf(h, cilium(""))).To(ConsistOf(beChange("create ServiceAccount kube-system/cilium"),
			beChange("update Deployment kube-system/cilium-operator", HaveField("Before", "spec.replicas: 5\n"), HaveField("Disruption", ""))))

		plan, err := h.Plan(cilium("version: 1.16.0"))
		Expect(err).To(MatchError(ContainSubstring("more than one minor version")))
		Expect(plan.Changes).To(ContainElement(beChange("update DaemonSet kube-system/cilium", rolling)))
		Expect(account.exists()).To(BeFalse())
	})

	It("calls a repair disruptive that undoes a change of the proxy mode", func() {
		h := plain.install(cilium(""))
		config.patch("data: {kube-proxy-replacement: 'true'}")
		Expect(planOf(h, cilium(""))).To(ConsistOf(beChange("update ConfigMap kube-system/cilium-config"),
			beChange("update the pod network", HaveField("Disruption", HavePrefix("the proxy mode changes from ebpf to kube-proxy")))))
	})

	It("fails at once for a cluster that is down", func() {
		h := plain.install(cilium(""))
		refuseAll(http.StatusServiceUnavailable)
		Expect(h.Plan(cilium(""))).Error().To(MatchError(ContainSubstring("not ready")))
	})
})

var _ = Describe("A change", func() {
	BeforeEach(needShoot)

	It("to the ConfigMap alone rolls its readers, even if the first try broke off before them", func() {
		h := plain.install(cilium(""))
		agentBefore, operatorBefore := podTemplate(agent), podTemplate(operator)
		setOwnerValues("extraConfig: {debug: 'true'}")
		Expect(h.Advance(period)).To(beReady())
		Expect(podTemplate(agent)).NotTo(Equal(agentBefore))
		Expect(podTemplate(operator)).NotTo(Equal(operatorBefore))
		Expect(h.Delete()).To(beGone())
		emptyShoot(context.Background())

		createAll("kube-flannel", helm("template", "flannel", flannelChart, "--set=podCidr=100.96.0.0/11"))
		h = plain.install(annotated(newNetwork("flannel", ""), adopt, "if-equal"))
		before := podTemplate(flannelAgent)
		door.Disturb(testenv.Always, patchesOf("daemonsets"), testenv.Refuse(http.StatusForbidden))
		Expect(h.Apply(newNetwork("flannel", "overlay: {enabled: false}"))).To(haveError("Forbidden"))
		Expect(flannelConfig.field("data")).To(HaveKeyWithValue("net-conf.json", ContainSubstring("host-gw")))
		door.Mend()
		Expect(h.Settle()).To(beReady())
		Expect(podTemplate(flannelAgent)).NotTo(Equal(before))
	})

	DescribeTable("of the network's shape is called disruptive, and guarded if the operator says so", func(ctx SpecContext, providerConfig, disruption string) {
		h := setup{flags: []string{"--guard-disruptive-changes"}}.install(cilium(""))
		Expect(h.Apply(cilium(providerConfig))).To(haveError(disruption, misconfigured))
		Expect(revisions()).To(HaveLen(1))
		Expect(planOf(h, annotated(cilium(providerConfig), allowUnsafe, "true"))).To(ContainElement(
			beChange("update the pod network", HaveField("Disruption", ContainSubstring(disruption)))))

		warnings, _ := eventsOf(ctx, cilium(providerConfig))
		Expect(warnings).To(ConsistOf(ContainSubstring("DisruptiveChange: This change is disruptive: " + disruption)))
		Expect(revisions()).To(HaveLen(2))
	},
		Entry(nil, "values: {ipam: {mode: kubernetes}}", "the IPAM changes from cluster-pool to kubernetes"),
		Entry(nil, "overlay: {enabled: false}", "the encapsulation changes from vxlan to none"),
		Entry(nil, "{proxyMode: ebpf, apiServer: {host: api}}", "the proxy mode changes from kube-proxy to ebpf"),
		Entry(nil, "nodeCIDRMaskSizeIPv4: 25", "the IPv4 node mask changes from /24 to /25"),
	)

	It("uses up its leave, even if the first try broke off after the ConfigMap", func() {
		h := plain.install(cilium(""))
		moved := annotated(cilium(""), allowUnsafe, "true")
		moved.Spec.PodCIDR = "10.1.0.0/16"
		door.Disturb(testenv.Always, patchesOf("daemonsets"), testenv.Refuse(http.StatusForbidden))
		Expect(h.Apply(moved)).To(haveError("Forbidden"))
		door.Mend()
		Expect(h.Settle()).To(beReady())
		Expect(h.Object().Annotations).NotTo(HaveKey(allowUnsafe))
	})

	It("of version is reported with both, and shows in the status", func(ctx SpecContext) {
		h := plain.install(cilium("version: 1.17.0"))
		Expect(h).To(haveProviderStatus("{version: 1.17.0, revision: 1}"))
		warnings, changes := eventsOf(ctx, cilium("version: 1.18.0"))
		Expect(warnings).To(BeEmpty())
		Expect(changes[0]).To(beChange("update Helm release kube-system/cilium",
			HaveField("Before", HavePrefix("version: 1.17.0")), HaveField("After", HavePrefix("version: 1.18.0"))))
		Expect(h.Apply(cilium(""))).To(haveProviderStatus("{version: 1.18.0, revision: 2}"))
		_, changes = eventsOf(ctx, cilium(""))
		Expect(changes).To(BeEmpty())
	})
})

// eventsOf makes one call, and returns what the framework would make events of.
func eventsOf(ctx context.Context, obj *network) (warnings []string, changes []actuator.Change) {
	GinkgoHelper()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	Expect(plain.actuator(ctx).Reconcile(actuator.WithScope(ctx, actuator.Scope{
		Secret: func(context.Context, client.ObjectKey) (*corev1.Secret, error) {
			return kubeconfigSecret("gardener", door.Kubeconfig()), nil
		},
		Warn:   func(reason, message string) { warnings = append(warnings, reason+": "+message) },
		Report: func(more ...actuator.Change) { changes = append(changes, more...) },
	}), GinkgoLogr, obj, nil)).To(Succeed())
	return warnings, changes
}

var _ = Describe("Going back", func() {
	BeforeEach(needShoot)
	withImage := func(try int) *network {
		return cilium(fmt.Sprintf("{version: 1.18.0, values: {agentImage: example.com/absent-%d}}", try))
	}

	It("reaches the last healthy revision after many bad ones, without the repository, and stays there", func() {
		h := plain.install(cilium("version: 1.17.0"))
		markReady()
		good := podTemplate(agent)
		for try := range 6 {
			Expect(h.Apply(withImage(try))).To(beReady())
		}
		Expect(h).To(haveProviderStatus("{version: 1.18.0, revision: 7, lastHealthyRevision: 1}"))
		Expect(revisions()).To(And(HaveLen(5), ContainElement("1 superseded")))

		repository.Down.Store(true)
		DeferCleanup(func() { repository.Down.Store(false) })
		h = plain.install(annotated(cilium("nonsense: true"), holdAt, " Last-Healthy")) // A new Network has no status to go by.
		Expect(podTemplate(agent)).To(Equal(good))
		Expect(h).To(And(haveUnapplied("held at revision 1"), haveProviderStatus("{version: 1.17.0, revision: 8, lastHealthyRevision: 1}")))

		account.delete()
		markReady()
		Expect(h.Apply(withImage(9)).Advance(2 * period)).To(And(beReady(), haveProviderStatus("{version: 1.17.0, revision: 8, lastHealthyRevision: 8}")))
		Expect(account.exists()).To(BeTrue())
		Expect(podTemplate(agent)).To(Equal(good))

		repository.Down.Store(false)
		h.Apply(cilium("version: 1.18.0")).Edit(func(obj *network) { delete(obj.Annotations, holdAt) })
		Expect(h).To(And(beReady(), haveProviderStatus("{version: 1.18.0, revision: 9, lastHealthyRevision: 8}")))
		Expect(actuator.Condition(h.Object(), settingsApplied)).To(BeNil())
	})

	It("keeps the oldest revision where none was seen healthy", func() {
		h := plain.install(cilium(""))
		for try := range 5 {
			h.Apply(withImage(try))
		}
		Expect(revisions()).To(Equal([]string{"1 superseded", "3 superseded", "4 superseded", "5 superseded", "6 deployed"}))
	})

	It("remembers a revision that was healthy, though it no longer was when it was replaced", func() {
		h := plain.install(cilium(""))
		markReady()
		h.Advance(period)
		agent.patch("status: {numberReady: 1}")
		Expect(h.Apply(withImage(0))).To(haveProviderStatus("{version: 1.18.0, revision: 2, lastHealthyRevision: 1}"))
	})

	It("reaches the release as it was before its adoption", func() {
		helm("install", "cilium", testChart, samePool, withWireGuard)
		markReady()
		before := config.field("data")
		h := plain.install(adopting(cilium("values: {encryption: {enabled: false}}")))
		Expect(h.Edit(annotate(holdAt, "last-healthy"))).To(beReady())
		Expect(config.field("data")).To(Equal(before))
	})

	It("takes a number, and names what it cannot do", func() {
		h := plain.install(cilium("version: 1.17.0")).Apply(cilium("version: 1.18.0"))
		for value, complaint := range map[string]string{"last-healthy": "was seen healthy", "7": "has no revision 7", "true": "write last-healthy or the number"} {
			Expect(h.Edit(annotate(holdAt, value))).To(haveError(complaint, misconfigured))
		}
		Expect(revisions()).To(HaveLen(2))
		Expect(h.Edit(annotate(holdAt, "1"))).To(haveProviderStatus("{version: 1.17.0, revision: 3}"))
		Expect(helm("history", "cilium")).To(MatchRegexp(`deployed\s+cilium-1.17.0`))
	})
})
