package plugin_test

import (
	"reflect"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/extensions/cni/internal/plugin"
	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

// configured takes the settings of a dual-stack shoot from a providerConfig.
func configured(name, providerConfig string) change {
	return func(r *plugin.Request) {
		network, resource := &extensionsv1alpha1.Network{}, &extensionsv1alpha1.Cluster{}
		Expect(yaml.Unmarshal([]byte("{podCIDR: 10.0.0.0/16, serviceCIDR: 10.96.0.0/12, type: "+name+", providerConfig: "+providerConfig+"}"), &network.Spec)).To(Succeed())
		resource.Spec.Shoot.Raw = []byte(`{"status": {"networking": {"pods": ["fd01::/48"]}, "advertisedAddresses": [{"name": "external", "url": "https://api"}]}}`)
		var err error
		r.Settings, err = settings.Resolve(network, cluster.New(resource))
		Expect(err).NotTo(HaveOccurred())
	}
}

// networkConfig has a row for each field of Gardener's two types, with values that it gives or the field that is reported.
var networkConfig = map[string][]struct{ given, values, unsupported string }{
	"cilium": {
		{"{debug: true, mtu: 1400, policyAuditMode: true, store: kubernetes}", "{debug.enabled: true, MTU: 1400, policyAuditMode: true}", ""},
		{"{hubble: {enabled: false}}", "hubble: {enabled: false, relay: {enabled: false}, ui: {enabled: false}}", ""},
		{"{proxyMode: ebpf, kubeproxy: {k8sServiceHost: mine, k8sServicePort: 6443}}", "{k8sServiceHost: mine, k8sServicePort: 6443}", ""},
		{"{tunnel: geneve}", "{routingMode: tunnel, tunnelProtocol: geneve}", ""},
		{"{tunnel: disabled}", "{routingMode: native, ipam.mode: kubernetes, enableIPv6Masquerade: false}", ""},
		{"{tunnel: vxlan, overlay: {enabled: false}}", "routingMode: native", "tunnel"},
		{"{overlay: {enabled: false, createPodRoutes: true}, snatToUpstreamDNS: {enabled: false}}", "autoDirectNodeRoutes: true", ""},
		{"{overlay: {enabled: true, createPodRoutes: true}}", "autoDirectNodeRoutes: null", "overlay.createPodRoutes"},
		{"{ipv4: {enabled: true}, ipv6: {enabled: false}}", "ipv6.enabled: true", "ipv6.enabled"},
		{"{bpfSocketLBHostnsOnly: {enabled: true}, cni: {exclusive: true}}", "{socketLB.hostNamespaceOnly: true, cni.exclusive: true}", ""},
		{"{egressGateway: {enabled: true}, bgpControlPlane: {enabled: true}}", "{egressGateway.enabled: true, bpf.masquerade: true, bgpControlPlane.enabled: true}", ""},
		{"{devices: [eth0, eth1], directRoutingDevice: eth1, loadBalancingMode: dsr}", "{devices: [eth0, eth1], nodePort.directRoutingDevice: eth1, loadBalancer.mode: dsr}", ""},
		{"{l2Announcements: {enabled: true, leaseDuration: 60s, leaseRenewDeadline: 5s, leaseRetryPeriod: 2s}}",
			"l2announcements: {enabled: true, leaseDuration: 1m0s, leaseRenewDeadline: 5s, leaseRetryPeriod: 2s}", ""},
		{"{ipv4NativeRoutingCIDREnabled: true, ipv6NativeRoutingCIDREnabled: true}", "{ipv4NativeRoutingCIDR: 10.0.0.0/16, ipv6NativeRoutingCIDR: 'fd01::/48'}", ""},
		{"{snatToUpstreamDNS: {enabled: true}, enableIpv6Masquerade: true, enableBPFMasquerade: false}", "{enableIPv4Masquerade: true, enableIPv6Masquerade: true, bpf.masquerade: false}", ""},
		{"{snatOutOfCluster: {enabled: true}, enableIpv4Masquerade: false}", "enableIPv4Masquerade: false", "snatOutOfCluster"},
		{"{encryption: {enabled: true, mode: wireguard, nodeToNodeEnabled: true, strictMode: true}}",
			"encryption: {enabled: true, type: wireguard, nodeEncryption: true, strictMode: {egress: {enabled: true, cidr: 10.0.0.0/16, allowRemoteNodeIdentities: true}}}", ""},
		{"{backend: none}", "routingMode: null", "backend"},
	},
	"calico": {
		{"{backend: none, snatToUpstreamDNS: {enabled: true}}", `{installation.cni.ipam.type: HostLocal, installation.calicoNetwork.bgp: Disabled, installation.calicoNetwork.ipPools:
			[{cidr: 10.0.0.0/16, encapsulation: None, natOutgoing: Enabled}, {cidr: "fd01::/48", encapsulation: None, natOutgoing: Disabled}]}`, ""},
		{"{overlay: {enabled: false, createPodRoutes: true}}", "installation.calicoNetwork.bgp: Enabled", ""},
		{"{ipam: {type: host-local, cidr: usePodCIDR}, typha: {enabled: true}, ipv6: {sourceNATEnabled: false}}", `{installation.calicoNetwork.bgp: Enabled, installation.calicoNetwork.ipPools:
			[{cidr: 10.0.0.0/16, encapsulation: IPIP, natOutgoing: Enabled}, {cidr: "fd01::/48", encapsulation: None, natOutgoing: Disabled}]}`, ""},
		{"{ipv4: {pool: ipip, mode: CrossSubnet}, ipv6: {pool: vxlan, mode: CrossSubnet}}", `installation.calicoNetwork.ipPools:
			[{cidr: 10.0.0.0/16, encapsulation: IPIPCrossSubnet, natOutgoing: Enabled}, {cidr: "fd01::/48", encapsulation: VXLANCrossSubnet, natOutgoing: Enabled}]`, ""},
		{"{vxlan: {enabled: true}, ipam: {type: host-local}}", "installation.cni.ipam.type: Calico", "ipam.type"},
		{"{ipam: {type: calico-ipam}, backend: none}", "installation.calicoNetwork.bgp: Enabled", "backend"},
		{"{ipam: {cidr: 10.9.0.0/16}}", "{}", "ipam.cidr"},
		{"{ipip: Never, ipAutodetectionMethod: 'interface=eth.*'}", "{installation.cni.ipam.type: HostLocal, installation.calicoNetwork.nodeAddressAutodetectionV4: {firstFound: false, interface: eth.*}}", ""},
		{"{ipv4: {autoDetectionMethod: first-found}, ipv6: {autoDetectionMethod: 'cidr=fd02::/64,fd03::/64'}}", `{installation.calicoNetwork.nodeAddressAutodetectionV4: {firstFound: true},
			installation.calicoNetwork.nodeAddressAutodetectionV6: {firstFound: false, cidrs: ["fd02::/64", "fd03::/64"]}}`, ""},
		{"{vethMTU: '1440', ebpfDataplane: {enabled: true}}", `{installation.calicoNetwork.mtu: 1440, installation.calicoNetwork.linuxDataplane: BPF,
			kubernetesServiceEndpoint.host: api, defaultFelixConfiguration.bpfKubeProxyIptablesCleanupEnabled: false}`, ""},
		{"{wireguardEncryption: true, serviceLoopPrevention: Reject}",
			"defaultFelixConfiguration: {enabled: true, natPortRange: '32768:65535', wireguardEnabled: true, wireguardEnabledV6: true, serviceLoopPrevention: Reject}", ""},
		{"{autoScaling: {mode: static, resources: {node: {cpu: 250m}, typha: {memory: 1Gi}}}}",
			"installation.typhaDeployment.spec.template.spec.containers: [{name: calico-typha, resources: {requests: {memory: 1Gi}}}]", ""},
		{"{autoScaling: {mode: static, resources: {typha: {cpu: 0.5, memory: '1e-2147483647x'}}}}",
			"installation.typhaDeployment.spec.template.spec.containers: [{name: calico-typha, resources: {requests: {cpu: '0.5', memory: '1e-2147483647x'}}}]", ""},
		{"{autoScaling: {mode: vpa}}", "{}", "autoScaling.mode"},
		{"{typha: {enabled: false}}", "{}", "typha.enabled"},
		{"{birdExporter: {enabled: true}}", "{}", "birdExporter"},
		{"{multus: {enabled: true, installCNIPlugins: true}}", "{}", "multus"},
	},
	"flannel": {
		{"{overlay: {enabled: false, createPodRoutes: true}, snatToUpstreamDNS: {enabled: false}, backend: none}", "flannel.backend: host-gw", "backend"},
	},
}

var _ = Describe("Gardener's NetworkConfig", func() {
	for name, rows := range networkConfig {
		for _, row := range rows {
			It("for "+name+" maps or reports "+row.given, func() {
				valuesOf(name)(strings.ReplaceAll(row.values, "\t", " "), configured(name, row.given))
				reported := BeEmpty()
				if row.unsupported != "" {
					reported = ConsistOf(HavePrefix(row.unsupported + " ("))
				}
				Expect(named(name).Values(request([]change{configured(name, row.given)}))).To(HaveField("Unsupported", reported))
			})
		}
	}

	DescribeTable("has a row for every field", func(name string, fields reflect.Type) {
		var given strings.Builder
		for _, row := range networkConfig[name] {
			given.WriteString(row.given)
		}
		for field := range fields.Fields() {
			Expect(given.String()).To(ContainSubstring(field.Tag.Get("json") + ":"))
		}
	}, Entry(nil, "cilium", reflect.TypeFor[settings.Cilium]()), Entry(nil, "calico", reflect.TypeFor[settings.Calico]()))

	DescribeTable("is refused", func(name, providerConfig, complaint string) {
		Expect(named(name).Values(request([]change{configured(name, providerConfig)}))).Error().To(MatchError(ContainSubstring(complaint)))
	},
		Entry("with a template", "cilium", "{devices: ['{{ now }}']}", `devices[0] contains "{{"`),
		Entry("with an unknown method", "calico", "{ipv4: {autoDetectionMethod: guess}}", `ipv4.autoDetectionMethod is "guess"`),
	)
})
