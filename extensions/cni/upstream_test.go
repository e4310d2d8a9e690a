package cni_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/cni/internal/cnitest"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
	"github.com/trellis-kit/trellis/internal/testenv"
)

const (
	mirror = "mirror.example.com"
	// fullShoot is dual-stack, and has no kube-proxy.
	fullShoot = `
spec:
  kubernetes: {kubeProxy: {enabled: false}, kubeControllerManager: {nodeCIDRMaskSize: 25, nodeCIDRMaskSizeIPv6: 64}}
  systemComponents: {nodeLocalDNS: {enabled: true}}
status:
  networking: {pods: [100.96.0.0/11, "fd00:10::/56"]}
  advertisedAddresses: [{name: external, url: "https://api.example.com"}]`
	gardenersCilium = `
mtu: 1400
debug: true
devices: [eth0]
directRoutingDevice: eth0
loadBalancingMode: dsr
bpfSocketLBHostnsOnly: {enabled: true}
encryption: {enabled: true, mode: wireguard, nodeToNodeEnabled: true, strictMode: true}
policyAuditMode: true
cni: {exclusive: true}
hubble: {enabled: false}
l2Announcements: {enabled: true, leaseDuration: 1m}
bgpControlPlane: {enabled: true}
snatToUpstreamDNS: {enabled: true}`
	gardenersCalico = `
backend: none
vethMTU: "1440"
wireguardEncryption: true
serviceLoopPrevention: Reject
ipv4: {autoDetectionMethod: cidr=10.250.0.0/16}
autoScaling: {mode: static, resources: {node: {cpu: 250m}, typha: {memory: 100Mi}}}`
	// oldValues would make a newer Cilium chart fail, or be ignored by it.
	oldValues = `
tunnel: geneve
kubeProxyReplacement: disabled
enableCnpStatusUpdates: true
remoteNodeIdentity: true
ipam: {operator: {clusterPoolIPv4PodCIDR: 10.9.0.0/16, clusterPoolIPv4MaskSize: "26"}}`
)

var archiveName = regexp.MustCompile(`^(.+?)-(v?\d+\.\d+\.\d+.*)\.tgz$`)

// upstreamVersions returns those of a chart that are in the folder $CNI_CHARTS.
func upstreamVersions(chart string) (versions []string) {
	if os.Getenv("CNI_CHARTS") == "" {
		return nil
	}
	entries, _ := os.ReadDir(os.Getenv("CNI_CHARTS")) // A spec fails if there is none.
	for _, entry := range entries {
		if match := archiveName.FindStringSubmatch(entry.Name()); match != nil && match[1] == chart {
			versions = append(versions, match[2])
		}
	}
	return versions
}

func upstreamArchive(chart, version string) string {
	return filepath.Join(os.Getenv("CNI_CHARTS"), chart+"-"+version+".tgz")
}

func serveUpstream() *cnitest.Repository {
	served := cnitest.StartRepository()
	for _, chart := range []string{"cilium", "tigera-operator", "crd.projectcalico.org.v1", "flannel"} {
		for _, version := range upstreamVersions(chart) {
			served.Add(chart, version, must(os.ReadFile(upstreamArchive(chart, version))))
		}
	}
	return served
}

// finishNamespace stands in for the controller that would let a deleted namespace go.
func finishNamespace(ctx context.Context, name string) {
	namespace := &corev1.Namespace{}
	if shoot.Client.Get(ctx, client.ObjectKey{Name: name}, namespace) == nil && namespace.DeletionTimestamp != nil {
		namespace.Spec.Finalizers = nil
		Expect(shoot.Client.SubResource("finalize").Update(ctx, namespace)).To(Succeed())
	}
}

func podTemplates(ctx context.Context, namespace string) (templates []corev1.PodTemplateSpec) {
	var daemonSets appsv1.DaemonSetList
	var deployments appsv1.DeploymentList
	Expect(shoot.Client.List(ctx, &daemonSets, client.InNamespace(namespace))).To(Succeed())
	Expect(shoot.Client.List(ctx, &deployments, client.InNamespace(namespace))).To(Succeed())
	for _, item := range daemonSets.Items {
		templates = append(templates, item.Spec.Template)
	}
	for _, item := range deployments.Items {
		templates = append(templates, item.Spec.Template)
	}
	return templates
}

var _ = Describe("The upstream charts", Label("upstream"), func() {
	var flags []string
	BeforeEach(func() {
		if os.Getenv("CNI_CHARTS") == "" {
			Skip("set CNI_CHARTS to a folder of chart archives")
		}
		needShoot()
		served := serveUpstream()
		DeferCleanup(served.Close)
		flags = append(chartFlags(served.HTTP()), "--registry-overwrite="+mirror)
	})
	// install also checks what holds for every chart, and that the release can be uninstalled.
	install := func(ctx context.Context, described string, obj *network, namespace string) *harness {
		h := setup{shoot: described, flags: flags}.apply(obj)
		DeferCleanup(func(ctx context.Context) {
			Expect(h.Delete()).To(beGone())
			Expect(podTemplates(ctx, namespace)).To(BeEmpty())
			finishNamespace(ctx, "cilium-secrets")
		})
		Expect(h).To(beReady())
		fromMirror := HaveEach(HaveField("Image", HavePrefix(mirror+"/")))
		Expect(podTemplates(ctx, namespace)).To(HaveEach(HaveField("Spec.Containers", fromMirror)))
		if described != "" {
			Expect(podTemplates(ctx, namespace)).To(HaveEach(HaveField("Labels", HaveKey(noCleanup))))
		}
		door.Forget()
		Expect(h.Advance(period)).To(beReady())
		Expect(door.Requests(testenv.Writes)).To(BeEmpty())
		return h
	}
	asking := func(cniType, version string, fields ...string) *network {
		return newNetwork(cniType, strings.Join(append(fields, "uninstallOnDelete: true", "version: "+version), "\n"))
	}
	expectConfig := func(wanted values.Values) {
		GinkgoHelper()
		found := config.field("data").(values.Values)
		maps.DeleteFunc(found, func(key string, _ any) bool { return wanted[key] == nil })
		Expect(found).To(Equal(wanted))
	}

	It("are in the folder", func() {
		Expect([][]string{upstreamVersions("cilium"), upstreamVersions("tigera-operator"), upstreamVersions("flannel")}).To(HaveEach(Not(BeEmpty())))
	})

	for _, version := range upstreamVersions("cilium") {
		It("configure Cilium "+version+" for a dual-stack shoot without kube-proxy", func(ctx SpecContext) {
			h := install(ctx, fullShoot, asking("cilium", version, "nodePortRange: 20000-22767"), "kube-system")
			expectConfig(values.Values{
				"kube-proxy-replacement": "true", "node-port-range": "20000,22767", "cni-exclusive": "false", "enable-ipv6": "true",
				"cluster-pool-ipv4-cidr": "100.96.0.0/11", "cluster-pool-ipv4-mask-size": "25",
				"cluster-pool-ipv6-cidr": "fd00:10::/56", "cluster-pool-ipv6-mask-size": "64", "exclude-local-address": "169.254.20.10/32",
			})
			Expect(fmt.Sprint(agent.field("spec.template.spec.containers"))).To(ContainSubstring("name:KUBERNETES_SERVICE_HOST value:api.example.com"))
			Expect(agent.field("spec.template.spec.securityContext.seccompProfile.type")).NotTo(Equal("RuntimeDefault"))
			if semver.MustParse(version).Minor() > 14 {
				expectConfig(values.Values{"policy-cidr-match-mode": "nodes", "kube-proxy-replacement-healthz-bind-address": "0.0.0.0:10256"})
			}
			before := []any{podTemplate(agent), podTemplate(operator)}

			Expect(h.Apply(asking("cilium", version, "overlay: {enabled: false, createPodRoutes: true}", gardenersCilium))).To(beReady())
			Expect(before).NotTo(ContainElement(BeElementOf(podTemplate(agent), podTemplate(operator))))
			expectConfig(values.Values{
				"auto-direct-node-routes": "true", "mtu": "1400", "debug": "true", "devices": "eth0", "direct-routing-device": "eth0", "bpf-lb-mode": "dsr",
				"bpf-lb-sock-hostns-only": "true", "enable-wireguard": "true", "encrypt-node": "true", "policy-audit-mode": "true", "cni-exclusive": "true",
				"l2-announcements-lease-duration": "1m0s", "enable-bgp-control-plane": "true", "enable-ipv6-masquerade": "false",
				"routing-mode": "native", "ipam": "kubernetes", "ipv4-native-routing-cidr": "100.96.0.0/11", "ipv6-native-routing-cidr": "fd00:10::/56",
			})
		})

		It("configure Cilium "+version+" beside kube-proxy from old values, and for IPv6 only", func(ctx SpecContext) {
			h := install(ctx, "", annotated(asking("cilium", version, "proxyMode: iptables"), initialValues, oldValues), "kube-system")
			expectConfig(values.Values{
				"kube-proxy-replacement": "false", "routing-mode": "tunnel", "tunnel-protocol": "geneve",
				"cluster-pool-ipv4-cidr": "100.96.0.0/11", "cluster-pool-ipv4-mask-size": "26", "enable-ipv6": "false",
			})
			Expect(config.field("data")).NotTo(HaveKey("cni-chaining-mode"))
			ipv6Only := annotated(asking("cilium", version), allowUnsafe, "true")
			ipv6Only.Spec.PodCIDR = "fd01::/48"
			setOwnerValues("{}")
			Expect(h.Apply(ipv6Only)).To(beReady())
			wanted := values.Values{"enable-ipv4": "false", "cluster-pool-ipv6-cidr": "fd01::/48", "cluster-pool-ipv6-mask-size": "64", "routing-mode": "native"}
			if semver.MustParse(version).Minor() >= 18 {
				wanted["routing-mode"], wanted["underlay-protocol"] = "tunnel", "ipv6"
			}
			expectConfig(wanted)
		})
	}

	for _, version := range upstreamVersions("cilium") {
		It("adopt Cilium "+version+" as it is, switch its WireGuard off, and go back", func(ctx SpecContext) {
			helm("install", "cilium", upstreamArchive("cilium", version), withoutProxy, withWireGuard, "--set=ipam.mode=kubernetes")
			running := func() []any { return []any{config.field("data"), podTemplate(agent), podTemplate(operator)} }
			before := running()
			h := setup{flags: flags[:len(flags)-1]}.apply(annotated(cilium("uninstallOnDelete: true"), adopt, "if-equal"))
			DeferCleanup(func(ctx context.Context) {
				Expect(h.Delete()).To(beGone())
				finishNamespace(ctx, "cilium-secrets")
			})
			Expect(h).To(beReady())
			Expect(running()).To(Equal(before))

			off := cilium("{uninstallOnDelete: true, values: {encryption: {enabled: false}}}")
			Expect(planOf(h, off)).To(ContainElement(beChange("update DaemonSet kube-system/cilium", rolling)))
			Expect(h.Apply(off)).To(beReady())
			Expect(config.field("data")).NotTo(HaveKey("enable-wireguard"))
			Expect(h.Edit(annotate(holdAt, "2"))).To(beReady())
			Expect(config.field("data")).To(Equal(before[0]))
		})
	}

	It("take the newest Cilium's own values.yaml", func(ctx SpecContext) {
		versions := upstreamVersions("cilium")
		version := versions[len(versions)-1]
		h := install(ctx, "", asking("cilium", version), "kube-system")
		setOwnerValues(helm("show", "values", upstreamArchive("cilium", version)))
		Expect(h.Advance(period)).To(And(beReady(), haveUnapplied("cni.exclusive")))
		Expect(revisions()).To(HaveLen(2))
	})

	It("adopt Calico and Flannel as they are", func() {
		for _, c := range []struct{ cniType, chart, namespace, set string }{
			{"flannel", "flannel", "kube-flannel", "--set=podCidr=100.96.0.0/11,flannel.backend=host-gw"},
			{"calico", "tigera-operator", "tigera-operator", "--set=installation.calicoNetwork.ipPools[0].cidr=100.96.0.0/11,whisker.enabled=false"},
		} {
			versions := slices.DeleteFunc(upstreamVersions(c.chart), func(v string) bool { return slices.Contains(upstreamVersions("crd.projectcalico.org.v1"), v) })
			helm("install", c.cniType, upstreamArchive(c.chart, versions[len(versions)-1]), "--namespace="+c.namespace, "--create-namespace", c.set)
			h := setup{flags: flags[:len(flags)-1]}.install(annotated(newNetwork(c.cniType, "uninstallOnDelete: true"), adopt, "if-equal"))
			Expect(h.Delete()).To(beGone())
		}
	})

	It("upgrade Cilium through every version", func(ctx SpecContext) {
		versions := upstreamVersions("cilium")
		h := install(ctx, "{}", asking("cilium", versions[0]), "kube-system")
		uid := agent.get().GetUID()
		for _, version := range versions[1:] {
			Expect(h.Apply(annotated(asking("cilium", version), allowUnsafe, "true"))).To(beReady())
			Expect(fmt.Sprint(agent.field("spec.template.spec.containers"))).To(ContainSubstring("/cilium/cilium:v" + version))
		}
		Expect(agent.get().GetUID()).To(Equal(uid))
	})

	for _, version := range upstreamVersions("tigera-operator") {
		It("configure Calico "+version, func(ctx SpecContext) {
			h := install(ctx, fullShoot, asking("calico", version), "tigera-operator")
			Expect(calicoInstallation.field("spec.calicoNetwork.ipPools")).To(HaveExactElements(
				And(HaveKeyWithValue("cidr", "100.96.0.0/11"), HaveKeyWithValue("blockSize", int64(25)), HaveKeyWithValue("encapsulation", "VXLAN")),
				And(HaveKeyWithValue("cidr", "fd00:10::/56"), Not(HaveKey("blockSize"))),
			))
			Expect(calicoInstallation.field("spec.calicoNetwork.linuxDataplane")).To(Equal("BPF"))
			Expect(calicoInstallation.field("spec.registry")).To(Equal(mirror + "/"))
			Expect(calicoInstallation.field("spec.calicoNodeDaemonSet.spec.template.metadata.labels")).To(HaveKey(noCleanup))
			Expect(thing{"v1", "ConfigMap", "tigera-operator", "kubernetes-services-endpoint"}.field("data")).To(Equal(
				values.Values{"KUBERNETES_SERVICE_HOST": "api.example.com", "KUBERNETES_SERVICE_PORT": "443"}))

			Expect(calicoOperator.field("spec.template.spec.dnsPolicy")).To(Equal("Default"))
			Expect(thing{"operator.tigera.io/v1", "Whisker", "", "default"}.field("spec.whiskerDeployment.metadata.labels")).To(HaveKey(noCleanup))
			asCalicoOperator("spec: {kubernetesProvider: EKS, imagePullSecrets: null}")
			door.Forget()
			Expect(h.Advance(period)).To(beReady())
			Expect(door.Requests(testenv.Writes)).To(BeEmpty())

			Expect(h.Apply(asking("calico", version, "overlay: {enabled: false}", gardenersCalico))).To(beReady())
			Expect(calicoInstallation.field("spec.kubernetesProvider")).To(Equal("EKS"))
			Expect(thing{"crd.projectcalico.org/v1", "FelixConfiguration", "", "default"}.field("spec.wireguardEnabled")).To(BeTrue())
			Expect(calicoInstallation.field("spec.calicoNetwork.ipPools")).To(HaveEach(HaveKeyWithValue("encapsulation", "None")))
			Expect(calicoInstallation.field("spec.cni.ipam.type")).To(Equal("HostLocal"))
		})
	}

	for _, version := range upstreamVersions("flannel") {
		It("configure Flannel "+version, func(ctx SpecContext) {
			install(ctx, "{}", asking("flannel", version, "additionalPodCIDRs: ['fd00:10::/56']", "overlay: {enabled: false}"), "kube-flannel")
			Expect(thing{"v1", "ConfigMap", "kube-flannel", "kube-flannel-cfg"}.field("data")).To(HaveKeyWithValue("net-conf.json",
				MatchJSON(`{"Network": "100.96.0.0/11", "IPv6Network": "fd00:10::/56", "EnableIPv6": true, "Backend": {"Type": "host-gw"}}`)))
		})
	}
})
