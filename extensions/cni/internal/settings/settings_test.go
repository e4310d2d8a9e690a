package settings_test

import (
	"fmt"
	"strings"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

func TestSettings(t *testing.T) { specs.Run(t, "CNI settings") }

const fullShoot = `
spec:
  kubernetes: {kubeProxy: {mode: IPVS}, kubeControllerManager: {nodeCIDRMaskSize: 25, nodeCIDRMaskSizeIPv6: 64}}
  systemComponents: {nodeLocalDNS: {enabled: true}}
status:
  networking: {pods: [10.0.0.0/16, 10.1.0.0/16, "fd00::/56"]}
  advertisedAddresses: [{name: internal, url: "https://in.example.com"}, {name: external, url: "https://out.example.com:8443"}]`

func clusterOf(shoot string) *cluster.Cluster {
	if shoot == "" {
		return nil
	}
	raw, err := yaml.YAMLToJSON([]byte(shoot))
	Expect(err).NotTo(HaveOccurred())
	resource := &extensionsv1alpha1.Cluster{}
	resource.Spec.Shoot.Raw = raw
	return cluster.New(resource)
}

// resolve takes YAML for what differs from a plain spec, and for the Shoot if there is one.
func resolve(spec, shoot string) (settings.Settings, error) {
	network := &extensionsv1alpha1.Network{Spec: extensionsv1alpha1.NetworkSpec{PodCIDR: "10.0.0.0/16", ServiceCIDR: "10.96.0.0/12"}}
	Expect(yaml.UnmarshalStrict([]byte(spec), &network.Spec)).To(Succeed())
	return settings.Resolve(network, clusterOf(shoot))
}

var _ = DescribeTable("Resolve", func(spec, shoot, wanted string) {
	s, err := resolve(spec, shoot)
	Expect(err).NotTo(HaveOccurred())
	Expect(fmt.Sprintf("%v %v %v %v %v %v dns=%t", s.ProxyMode, s.Families, s.IPv4, s.IPv6, s.NodePorts, s.APIServer, s.NodeLocalDNS)).To(Equal(wanted))
},
	Entry("needs nothing but the spec", "{}", "", "iptables [IPv4] {[10.0.0.0/16] 0} {[] 0} {30000 32767} { 0} dns=true"),
	Entry("takes what the Shoot says", "{}", fullShoot,
		"ipvs [IPv4 IPv6] {[10.0.0.0/16 10.1.0.0/16] 25} {[fd00::/56] 64} {30000 32767} { 0} dns=true"),
	Entry("prefers providerConfig", `providerConfig: {proxyMode: ebpf, additionalPodCIDRs: [10.2.0.0/16], nodeCIDRMaskSizeIPv4: 22,
		nodeCIDRMaskSizeIPv6: 60, nodePortRange: 1-2, apiServer: {host: "fd00::1"}, nodeLocalDNS: false}`, fullShoot,
		"ebpf [IPv4 IPv6] {[10.0.0.0/16 10.2.0.0/16 10.1.0.0/16] 22} {[fd00::/56] 60} {1 2} {fd00::1 443} dns=false"),
	Entry("leaves out a family that is not switched on, and prefers the external address", "{ipFamilies: [IPv4], providerConfig: {proxyMode: ebpf}}", fullShoot,
		"ebpf [IPv4] {[10.0.0.0/16 10.1.0.0/16] 25} {[] 0} {30000 32767} {out.example.com 8443} dns=true"),
	Entry("lets no stale list hide a changed range", "podCIDR: 10.5.0.0/16", fullShoot,
		"ipvs [IPv4 IPv6] {[10.5.0.0/16] 25} {[fd00::/56] 64} {30000 32767} { 0} dns=true"),
	Entry("starts a dual-stack shoot with the range that it has", "ipFamilies: [IPv4, IPv6]", "spec: {kubernetes: {kubeProxy: {enabled: false}}}",
		"ebpf [IPv4] {[10.0.0.0/16] 0} {[] 0} {30000 32767} { 0} dns=false"),
	Entry("reads an IPv6-only Shoot's one mask", "{podCIDR: 'fd00::/56', serviceCIDR: 'fd00::/108'}", "spec: {kubernetes: {kubeControllerManager: {nodeCIDRMaskSize: 64}}}",
		"iptables [IPv6] {[] 0} {[fd00::/56] 64} {30000 32767} { 0} dns=false"),
)

var _ = It("accepts what cloud providers inject", func() {
	Expect(resolve("providerConfig: {apiVersion: cilium.networking.extensions.gardener.cloud/v1alpha1, kind: NetworkConfig, overlay: {enabled: false}}", "{}")).
		To(HaveField("Overlay", HaveValue(BeFalse())))
})

var _ = DescribeTable("Resolve refuses", func(spec, shoot, complaint string) {
	Expect(resolve(spec, shoot)).Error().To(MatchError(ContainSubstring(complaint)))
},
	EntryDescription("%[1]s"),
	Entry(nil, "providerConfig: {overlay: {createPodRoute: true}}", "", `"overlay.createPodRoute"`),
	Entry(nil, "{type: cilium, providerConfig: {huble: {enabled: true}}}", "", `"huble"`),
	Entry(nil, "{type: cilium, providerConfig: {typha: {enabled: true}}}", "", `"typha"`),
	Entry(nil, "{type: calico, providerConfig: {ipv6: {sourceNatEnabled: true}}}", "", `"ipv6.sourceNatEnabled"`),
	Entry(nil, "{type: cilium, providerConfig: {tunnel: gre}}", "", `tunnel is "gre"`),
	Entry(nil, "{type: cilium, providerConfig: {kubeproxy: {k8sServiceHost: 'https://a'}}}", "", "providerConfig.kubeproxy has the host"),
	Entry(nil, "{type: calico, providerConfig: {vethMTU: auto}}", "", "write a number"),
	Entry(nil, "{type: calico, providerConfig: {proxyMode: ipvs, ebpfDataplane: {enabled: true}}}", "", "remove one"),
	Entry(nil, "{type: calico, providerConfig: {ebpfDataplane: {enabled: false}}}", "spec: {kubernetes: {kubeProxy: {enabled: false}}}", "enable one of them"),
	Entry(nil, "providerConfig: {values: [a]}", "", "providerConfig.values cannot be used: they must be a map"),
	Entry(nil, `providerConfig: {values: "a: '{{ now }}'"}`, "", `a contains "{{"`),
	Entry("too many values", "providerConfig: {values: {a: "+strings.Repeat("x", 129<<10)+"}}", "", "limit of 128 KiB"),
	Entry("too many ranges", "providerConfig: {additionalPodCIDRs: ["+strings.Repeat("a,", 1001)+"]}", "", "more than the limit of 1000"),
	Entry(nil, "providerConfig: {version: '1.18'}", "", "all three numbers"),
	Entry(nil, "providerConfig: {version: 'oci://example.com/chart'}", "", "not a chart version"),
	Entry(nil, "providerConfig: {proxyMode: strict}", "", "choose iptables"),
	Entry(nil, "providerConfig: {proxyMode: ipvs}", "spec: {kubernetes: {kubeProxy: {enabled: false}}}", "the Shoot disables kube-proxy"),
	Entry(nil, "providerConfig: {proxyMode: ebpf}", "", "apiServer is missing"),
	Entry(nil, "providerConfig: {apiServer: {host: '{{ now }}'}}", "", "give a DNS name"),
	Entry(nil, "providerConfig: {apiServer: {host: 'fd00::1%{{'}}", "", "give a DNS name"),
	Entry(nil, "providerConfig: {apiServer: {host: a, port: 70000}}", "", "port 70000"),
	Entry(nil, "providerConfig: {nodePortRange: '2-1'}", "", "two rising ports"),
	Entry(nil, "providerConfig: {nodeCIDRMaskSizeIPv4: 8}", "", "between 16 and 30"),
	Entry(nil, "providerConfig: {kubeconfigSecretName: other/secret}", "", "own namespace"),
	Entry(nil, "podCIDR: 10.0.0.0", "", "spec.podCIDR is"),
	Entry(nil, "podCIDR: 10.0.0.1/16", "", "did you mean 10.0.0.0/16"),
	Entry(nil, "serviceCIDR: 10.0.0.0/8", "", "overlaps spec.serviceCIDR"),
	Entry(nil, "providerConfig: {additionalPodCIDRs: [10.0.1.0/24]}", "", "overlaps the pod CIDR 10.0.0.0/16"),
	Entry(nil, "ipFamilies: [IPv6]", "", "spec.ipFamilies lacks IPv4"),
	Entry(nil, "ipFamilies: [IPv4, IPv6]", "", "no pod CIDR is of that family"),
)

var _ = It("has a fingerprint that follows the Shoot's network, and nothing else", func() {
	empty := settings.Fingerprint(clusterOf("{}"))
	Expect(settings.Fingerprint(clusterOf("status: {lastOperation: {progress: 50}}"))).To(Equal(empty))
	for _, shoot := range []string{
		"spec: {kubernetes: {kubeProxy: {enabled: false}}}", "spec: {kubernetes: {kubeControllerManager: {nodeCIDRMaskSize: 25}}}",
		"spec: {systemComponents: {nodeLocalDNS: {enabled: true}}}", "status: {networking: {pods: [a]}}", "status: {advertisedAddresses: [{url: a}]}",
		"status: {constraints: [{type: DualStackNodesMigrationReady, status: Progressing}]}",
	} {
		Expect(settings.Fingerprint(clusterOf(shoot))).NotTo(Equal(empty), shoot)
	}
})
