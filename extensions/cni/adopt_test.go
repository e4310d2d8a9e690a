package cni_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/testenv"
)

const (
	samePool      = "--set=ipam.operator.clusterPoolIPv4PodCIDRList={100.96.0.0/11}"
	withoutProxy  = "--set=kubeProxyReplacement=true,k8sServiceHost=api.example.com,k8sServicePort=6443"
	withWireGuard = "--set=encryption.enabled=true,encryption.type=wireguard"
)

func adopting(obj *network) *network { return annotated(obj, adopt, "true") }

func daemonSet(name, container, image string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: %s}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: %s, image: %q}]}}}}`, name, container, image)
}

// calicoQuickstart leaves what Calico's own instructions do, with a pool of the given CIDR.
func calicoQuickstart(cidr string) {
	createAll("tigera-operator", helm("template", "calico", calicoChart, "--include-crds", `--set-json=installation={"kubernetesProvider": "",
		"calicoNetwork": {"mtu": 1400, "ipPools": [{"name": "default-ipv4-ippool", "cidr": "`+cidr+`", "encapsulation": "VXLANCrossSubnet"}]}}`))
}

// asCalicoOperator patches the Installation under the operator's field manager.
func asCalicoOperator(change string) {
	patch := client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte(change))))
	Expect(shoot.Client.Patch(context.Background(), calicoInstallation.blank(), patch, client.FieldOwner("operator"))).To(Succeed())
}

func expectNoRealWrite() {
	GinkgoHelper()
	Expect(door.Requests(func(r testenv.Request) bool { return testenv.Writes(r) && !r.DryRun })).To(BeEmpty())
}

var _ = Describe("Adopting", func() {
	BeforeEach(needShoot)

	DescribeTable("keeps the proxy mode, IPAM and encapsulation of a Cilium, also through an upgrade", func(described string, install func(...string)) {
		install(withoutProxy, "--set=ipam.mode=kubernetes,tunnelProtocol=geneve")
		h := setup{shoot: described}.install(adopting(cilium("")))
		for _, version := range []string{"1.18.0", "1.17.0"} {
			Expect(config.field("data")).To(And(HaveKeyWithValue("version", version),
				HaveKeyWithValue("kube-proxy-replacement", "true"), HaveKeyWithValue("ipam", "kubernetes"), HaveKeyWithValue("tunnel-protocol", "geneve"),
				HaveKeyWithValue("cni-exclusive", "true"), Not(HaveKey("cni-chaining-mode")), Not(HaveKey("exclude-local-address"))))
			Expect(fmt.Sprint(podTemplate(agent))).To(ContainSubstring("value:api.example.com"))
			Expect(h.Apply(cilium("version: 1.17.0"))).To(beReady())
		}
	},
		Entry("from Helm", "", func(args ...string) { helm(append(args, "install", "cilium", testChart)...) }),
		Entry("from Helm, in a shoot", "{}", func(args ...string) { helm(append(args, "install", "cilium", testChart)...) }),
		Entry("from a manifest", "", func(args ...string) { createAll("kube-system", helm(append(args, "template", "cilium", testChart)...)) }),
	)

	It("believes the objects over Helm's record", func() {
		helm("install", "cilium", testChart, "--set=kubeProxyReplacement=false,ipam.operator.clusterPoolIPv4PodCIDRList={100.96.0.0/11}")
		config.patch("data: {kube-proxy-replacement: 'true', routing-mode: native, cluster-pool-ipv4-cidr: 10.1.0.0/16}")
		obj := adopting(cilium(""))
		Expect(plain.apply(obj)).To(haveError("without the running [10.1.0.0/16]", misconfigured))

		obj.Spec.PodCIDR = "10.1.0.0/16"
		plain.install(obj)
		Expect(config.field("data")).To(And(HaveKeyWithValue("kube-proxy-replacement", "true"), HaveKeyWithValue("routing-mode", "native")))
	})

	It("keeps the release's values beneath those of the annotation", func() {
		helm("install", "cilium", testChart, samePool, "--set=theirs=kept,both=release")
		plain.install(adopting(annotated(cilium(""), initialValues, "both: annotation")))
		Expect([]any{applied("theirs"), applied("both")}).To(Equal([]any{"kept", "annotation"}))
	})

	It("keeps the release's credentials in effect, and out of the owner's ConfigMap", func() {
		helm("install", "cilium", testChart, samePool, `--set-json={"tls": {"cert": "public", "key": "sesame-1"}, "mesh": [{"tls": {"key": "sesame-2"}}],
			"tolerations": [{"key": "dedicated"}], "empty": {}}`)
		h := plain.install(annotated(cilium(""), adopt, "if-equal"))
		ownerLayer.delete()
		Expect(h.Apply(cilium("version: 1.17.0"))).To(beReady())
		Expect(ownerValues()).To(And(Not(ContainSubstring("sesame")), ContainSubstring("cert: public"), ContainSubstring("dedicated"), ContainSubstring("empty: {}")))
		Expect(helm("get", "values", "cilium")).To(And(ContainSubstring("sesame-1"), ContainSubstring("sesame-2")))

		setOwnerValues("tls: {key: null}")
		Expect(h.Advance(period)).To(beReady())
		Expect(helm("get", "values", "cilium")).NotTo(ContainSubstring("sesame-1"))
	})

	It("keeps the values of a release that goes by another name", func() {
		helm("install", "net", flannelChart, "--namespace=kube-flannel", "--create-namespace", "--set=podCidr=100.96.0.0/11,selector.tier=node")
		plain.install(adopting(newNetwork("flannel", "")))
		Expect(helm("get", "values", "flannel", "--namespace=kube-flannel")).To(ContainSubstring("tier: node"))
	})

	It("keeps a cloud's IPAM and the features that are on, where there is no record", func() {
		createAll("kube-system", helm("template", "cilium", testChart, "--set=ipam.mode=eni", "--set-string=extraConfig.enable-gateway-api=true"))
		plain.install(adopting(cilium("")))
		Expect([]any{applied("eni.enabled"), applied("gatewayAPI.enabled")}).To(HaveEach(BeTrue()))
	})

	It("can be planned before the Network is annotated", func() {
		helm("install", "cilium", testChart, samePool)
		obj := cilium("values: {operator: {replicas: 2}}")
		plan, err := plain.apply(obj).Plan(obj)
		Expect(err).To(MatchError(ContainSubstring("was not made by Trellis")))
		Expect(plan.Changes).To(ContainElement(beChange("update Deployment kube-system/cilium-operator", HaveField("After", HavePrefix("spec.replicas: 2")))))
		expectNoRealWrite()
	})

	It("takes the version from the image where there is no record", func() {
		createAll("kube-system", helm("template", "cilium", testChart, samePool))
		agent.patch("spec: {template: {spec: {containers: [{name: cilium-agent, image: 'example.com:5000/agent:v1.16.0@sha256:00'}]}}}")
		h := plain.apply(adopting(cilium("version: 1.18.0")))
		Expect(h).To(haveError("from version 1.16.0 to 1.18.0"))
		Expect(h.Apply(cilium(""))).To(haveProviderStatus("{version: 1.16.0, revision: 1}"))
	})

	DescribeTable("changes what the spec says only when allowed to", func(set, providerConfig, complaint string) {
		helm("install", "cilium", testChart, samePool, set)
		h := plain.apply(adopting(cilium(providerConfig)))
		Expect(h).To(haveError(complaint, misconfigured))
		expectNoRealWrite()
		Expect(h.Edit(annotate(allowUnsafe, "true"))).To(beReady())
	},
		Entry(nil, withoutProxy, "proxyMode: iptables", "the proxy mode changes from ebpf to kube-proxy"),
		Entry(nil, "--set=routingMode=native", "overlay: {enabled: true}", "the encapsulation changes from none to vxlan"),
		Entry(nil, "--set=ipam.mode=kubernetes,ipv6.enabled=true", "", "no more IPv6 addresses"),
		Entry(nil, "--set=a=b", "values: {extraConfig: {ipam: eni}}", "the IPAM changes from cluster-pool to eni"),
	)

	DescribeTable("takes over the earlier field managers, so that WireGuard can be switched off", func(install func(), switchOff string) {
		install()
		config.patch("data: {theirs: kept}")
		h := plain.install(adopting(cilium("")))
		Expect(config.field("data")).To(HaveKey("enable-wireguard"))
		setOwnerValues(switchOff)
		Expect(h.Advance(period)).To(beReady())
		Expect(config.field("data")).To(And(Not(HaveKey("enable-wireguard")), HaveKey("theirs")))
	},
		Entry("Helm's apply", func() { helm("install", "cilium", testChart, samePool, withWireGuard) }, "{}"),
		Entry("Helm's update", func() { helm("install", "cilium", testChart, samePool, withWireGuard, "--server-side=false") }, "{}"),
		Entry("kubectl's", func() { createAll("kube-system", helm("template", "cilium", testChart, samePool, withWireGuard)) }, "encryption: {enabled: false}"),
		Entry("an edit's", func() {
			helm("install", "cilium", testChart, samePool)
			Expect(shoot.Client.Patch(context.Background(), config.blank(),
				client.RawPatch(types.MergePatchType, []byte(`{"data": {"enable-wireguard": "true"}}`)), client.FieldOwner("kubectl-edit"))).To(Succeed())
		}, "encryption: {enabled: false}"),
	)

	It("shows and removes in the same step what only the earlier manager has set", func() {
		helm("install", "cilium", testChart, samePool, withWireGuard, withoutProxy, "--server-side=false")
		obj := adopting(cilium("values: {encryption: {enabled: false}, k8sServiceHost: ''}"))
		h := plain.apply(cilium(""))
		Expect(planOf(h, obj)).To(ContainElements(
			beChange("update ConfigMap kube-system/cilium-config", HaveField("Before", ContainSubstring("data.enable-wireguard: true"))),
			beChange("update DaemonSet kube-system/cilium", HaveField("Before", HaveSuffix("env[KUBERNETES_SERVICE_PORT].value: 6443\n")))))
		Expect(h.Apply(obj)).To(beReady())
		Expect(config.field("data")).NotTo(HaveKey("enable-wireguard"))
		Expect(fmt.Sprint(podTemplate(agent))).NotTo(ContainSubstring("KUBERNETES_SERVICE_HOST"))
	})

	It("if equal changes nothing but marks, and else says what differs", func() {
		helm("install", "cilium", testChart, samePool, withoutProxy, withWireGuard)
		before := []any{config.field("data"), podTemplate(agent), podTemplate(operator)}
		h := plain.apply(annotated(cilium("values: {operator: {replicas: 2}}"), adopt, "if-equal"))
		Expect(h).To(haveError("update Deployment kube-system/cilium-operator (spec.replicas)", misconfigured))
		expectNoRealWrite()

		Expect(planOf(h, cilium(""))).To(HaveEach(HaveField("Action", BeEquivalentTo("adopt"))))
		Expect(h.Apply(cilium(""))).To(beReady())
		Expect([]any{config.field("data"), podTemplate(agent), podTemplate(operator)}).To(Equal(before))
		Expect(h.Apply(cilium("values: {operator: {replicas: 2}}"))).To(beReady(), "it is ours now")
	})

	It("if equal takes a single object that is, and no other", func() {
		role.create()
		account.create()
		h := plain.apply(annotated(cilium(""), adopt, "if-equal"))
		Expect(h).To(And(haveError("would update ClusterRole cilium (rules"), Not(haveError("ServiceAccount"))))
		role.delete()
		Expect(h.Settle()).To(beReady())
	})

	It("refuses Calico's quickstart with another pod CIDR, and keeps its settings with the same", func() {
		calicoQuickstart("192.168.0.0/16")
		obj := adopting(newNetwork("calico", "version: 3.29.0"))
		Expect(plain.apply(obj)).To(haveError("without the running [192.168.0.0/16]", misconfigured))
		expectNoRealWrite()

		asCalicoOperator("spec: {kubernetesProvider: EKS, variant: Calico}")
		before := calicoInstallation.field("spec")
		obj.Spec.PodCIDR = "192.168.0.0/16"
		plain.install(annotated(obj, adopt, "if-equal"))
		Expect(calicoInstallation.field("spec")).To(Equal(before))
	})

	It("keeps the pools of a Calico that has no operator", func() {
		createAll("kube-system", string(must(os.ReadFile(calicoChart+"/crds/crds.yaml")))+"\n---\n"+daemonSet("calico-node", "calico-node", "calico/node:v3.29.0")+`
---
{apiVersion: crd.projectcalico.org/v1, kind: IPPool, metadata: {name: old}, spec: {cidr: 100.96.0.0/11, ipipMode: CrossSubnet, blockSize: 24}}`)
		h := plain.apply(newNetwork("calico", ""))
		Expect(h).To(haveError("runs calico (DaemonSet kube-system/calico-node) already; to take it over", misconfigured))
		Expect(h.Edit(annotate(adopt, "true"))).To(beReady())
		Expect(calicoInstallation.field("spec.calicoNetwork.ipPools")).To(HaveExactElements(Equal(map[string]any{
			"name": "old", "cidr": "100.96.0.0/11", "encapsulation": "IPIPCrossSubnet", "natOutgoing": "Disabled", "blockSize": int64(24)})))
	})

	It("refuses Flannel's manifest with another pod CIDR, and names the cure for its selector", func() {
		createAll("kube-flannel", helm("template", "flannel", flannelChart, "--set=selector.k8s-app=flannel,flannel.backend=host-gw,flannel.args={--iface=eth1}"))
		obj := adopting(newNetwork("flannel", ""))
		Expect(plain.apply(obj)).To(haveError("without the running [10.244.0.0/16]", misconfigured))

		obj.Spec.PodCIDR = "10.244.0.0/16"
		h := plain.apply(obj)
		Expect(h).To(haveError("'kubectl delete daemonset kube-flannel-ds --namespace=kube-flannel --cascade=orphan', which leaves its pods running", misconfigured))
		Expect(h).To(haveError("--iface=eth1"), "the arguments would go with the DaemonSet")
		expectNoRealWrite()
		flannelAgent.delete()
		Expect(h.Settle()).To(beReady())
		Expect(flannelConfig.field("data")).To(HaveKeyWithValue("net-conf.json", ContainSubstring("host-gw")))
	})

	It("holds what it reads from the objects to the limits on values", func() {
		helm("install", "cilium", testChart, samePool)
		config.patch("data: {cluster-name: '{{ now }}'}")
		Expect(plain.apply(adopting(cilium("")))).To(haveError(`cluster.name contains "{{"`, misconfigured))

		helm("upgrade", "cilium", testChart, "--force-conflicts", "--set-json=a="+strings.Repeat(`{"a":`, 300)+"1"+strings.Repeat("}", 300))
		Expect(plain.apply(adopting(cilium("")))).To(haveError("limit of 512 bytes"))
	})
})

var _ = Describe("A second CNI", func() {
	BeforeEach(needShoot)

	It("is never installed beside a Cilium in another namespace", func() {
		createAll("cilium", helm("template", "cilium", testChart, samePool))
		h := plain.apply(annotated(adopting(cilium("")), allowUnsafe, "true"))
		Expect(h).To(haveError("runs cilium (DaemonSet cilium/cilium) already", misconfigured))
		Expect(door.Requests(testenv.Writes)).To(BeEmpty())
	})

	It("is never installed beside Calico's operator in another namespace", func() {
		calicoQuickstart("100.96.0.0/11")
		createAll("net", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: tigera-operator},
  roleRef: {kind: ClusterRole, name: tigera-operator}, subjects: [{kind: ServiceAccount, namespace: net, name: tigera-operator}]}`)
		Expect(plain.apply(adopting(newNetwork("calico", "version: 3.29.0")))).To(haveError("runs calico (operator net/tigera-operator) already", misconfigured))
		Expect(door.Requests(testenv.Writes)).To(BeEmpty())
	})

	DescribeTable("of another kind is installed only when allowed to", func(namespace, manifest, named string) {
		createAll(namespace, manifest)
		h := plain.apply(adopting(newNetwork("flannel", "")))
		Expect(h).To(haveError("the cluster runs "+named+" already, and flannel would be a second CNI", misconfigured))
		expectNoRealWrite()
		Expect(h.Edit(annotate(allowUnsafe, "true"))).To(beReady())
		Expect(h.Apply(newNetwork("flannel", "version: 0.28.0"))).To(beReady())
	},
		Entry("by its name", "calico-system", daemonSet("calico-node", "a", "a"), "calico (DaemonSet calico-system/calico-node)"),
		Entry("by its image", "net", daemonSet("agent", "a", "mirror.example.com/weaveworks/weave-kube:2.8.1"), "Weave Net (DaemonSet net/agent)"),
		Entry("by its container", "net", daemonSet("agent", "cilium-agent", "a"), "cilium (DaemonSet net/agent)"),
	)

	It("is not installed beside a Calico whose operator has yet to start", func() {
		calicoQuickstart("192.168.0.0/16")
		Expect(plain.apply(cilium(""))).To(haveError("runs calico (Installation default) already"))
	})

	It("is not seen in Multus or kube-proxy", func() {
		createAll("kube-system", daemonSet("kube-multus-ds", "kube-multus", "multus-cni:v4")+"\n---\n"+daemonSet("kube-proxy", "kube-proxy", "kube-proxy:v1"))
		plain.install(cilium(""))
	})
})
