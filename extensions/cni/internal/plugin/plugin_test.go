package plugin_test

import (
	"encoding/json"
	"net/netip"
	"slices"
	"testing"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/cni/internal/plugin"
	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestPlugin(t *testing.T) { specs.Run(t, "CNI plugins") }

type change = func(*plugin.Request)

func named(name string) plugin.Plugin {
	return plugin.All()[slices.IndexFunc(plugin.All(), func(p plugin.Plugin) bool { return p.Type == name })]
}

func family(mask int, cidrs ...string) settings.Family {
	f := settings.Family{NodeMask: mask}
	for _, cidr := range cidrs {
		f.CIDRs = append(f.CIDRs, netip.MustParsePrefix(cidr))
	}
	return f
}

func parse(text string) values.Values {
	tree, err := values.Parse(text)
	Expect(err).NotTo(HaveOccurred())
	return tree
}

func owner(text string) change { return func(r *plugin.Request) { r.Owner = parse(text) } }
func version(v string) change  { return func(r *plugin.Request) { r.Version = semver.MustParse(v) } }
func overlay(on bool) change   { return func(r *plugin.Request) { r.Settings.Overlay = &on } }

func inShoot(r *plugin.Request)      { r.Settings.InShoot = true }
func mirror(r *plugin.Request)       { r.Registry = "mirror.example.com" }
func nodeLocalDNS(r *plugin.Request) { r.Settings.NodeLocalDNS = true }
func nodePorts(r *plugin.Request)    { r.Settings.NodePorts = settings.PortRange{Low: 1000, High: 2000} }
func twoRanges(r *plugin.Request)    { r.Settings.IPv4 = family(0, "10.0.0.0/16", "10.3.0.0/16") }

func ipv6Only(r *plugin.Request) {
	r.Settings.IPv4, r.Settings.IPv6 = family(0), family(0, "fd01::/48")
}

func dualStack(r *plugin.Request) {
	r.Settings.IPv4, r.Settings.IPv6 = family(25, "10.0.0.0/16"), family(62, "fd01::/48")
}

func firstRelease(r *plugin.Request) {
	r.Lineage = plugin.Lineage{Origin: plugin.FirstRelease, Frozen: true}
}

func adopted(kept string) change {
	return func(r *plugin.Request) { r.Lineage = plugin.Lineage{Origin: plugin.Adopted, Kept: parse(kept)} }
}

func began(v string) change {
	return func(r *plugin.Request) { r.Lineage.FirstVersion = semver.MustParse(v) }
}

func nftables(r *plugin.Request) { r.Settings.ProxyMode = settings.NFTables }

func ebpf(r *plugin.Request) {
	r.Settings.ProxyStated = true
	r.Settings.ProxyMode, r.Settings.APIServer = settings.EBPF, settings.Address{Host: "api", Port: 443}
}

func request(changes []change) plugin.Request {
	r := plugin.Request{Version: semver.MustParse("1.20.0"), Lineage: plugin.Lineage{Origin: plugin.Installed}, Settings: settings.Settings{
		ProxyMode: settings.IPTables, IPv4: family(0, "10.0.0.0/16"), NodePorts: settings.DefaultNodePorts,
	}}
	for _, apply := range changes {
		apply(&r)
	}
	return r
}

// valuesOf checks the value at each path of a YAML map, where null stands for none.
func valuesOf(name string) func(wanted string, changes ...change) {
	return func(wanted string, changes ...change) {
		r := request(changes)
		result, err := named(name).Values(r)
		Expect(err).NotTo(HaveOccurred())
		Expect(r).To(Equal(request(changes)), "the request must not be changed")
		encoded, err := json.Marshal(result.Values)
		Expect(err).NotTo(HaveOccurred())
		stored := parse(string(encoded))
		for path, value := range parse(wanted) {
			found, _ := values.Get[any](stored, path)
			Expect([]any{found}).To(Equal([]any{value}), path)
		}
		Expect(named(name).Shape(stored).PodCIDRs).To(Equal(r.Settings.PodCIDRs()))
	}
}

var _ = DescribeTable("Cilium's values", valuesOf("cilium"),
	Entry("beside kube-proxy", `{kubeProxyReplacement: "false", sessionAffinity: true, cni: {exclusive: false}, podSecurityContext: null, upgradeCompatibility: null}`),
	Entry("with the owner's proxy mode, in its old spelling", `kubeProxyReplacement: "true"`, owner("kubeProxyReplacement: strict")),
	Entry("after an upgrade", `upgradeCompatibility: "1.18"`, began("1.18.3")),
	Entry("after a downgrade", `upgradeCompatibility: null`, began("1.18.3"), version("1.17.0")),
	Entry("once adopted", `{kubeProxyReplacement: "true", sessionAffinity: null, cni: null, extraConfig: null, tunnelProtocol: geneve}`,
		adopted(`{kubeProxyReplacement: "true", tunnelProtocol: vxlan}`), owner("tunnelProtocol: geneve"), nodeLocalDNS),
	Entry("from the first release", `{kubeProxyReplacement: "false", sessionAffinity: true, cni: {exclusive: false, chainingMode: portmap}, nodePort: null,
		ipam.operator: {clusterPoolIPv4PodCIDRList: [10.0.0.0/16]}, ipv6.enabled: false, routingMode: null, image: null, extraConfig: null,
		operator.podSecurityContext.seccompProfile.type: RuntimeDefault, hubble.ui.securityContext.enabled: true}`, nodePorts, firstRelease),
	Entry("in place of kube-proxy", `{kubeProxyReplacement: "true", k8sServiceHost: api, k8sServicePort: 443, k8sServiceHostRef: null, nodePort: null,
		cni.chainingMode: null}`, ebpf, owner("k8sServiceHostRef: {name: a, key: b}")),
	Entry("with other NodePorts", `nodePort.range: "1000,2000"`, ebpf, nodePorts),
	Entry("for both families", `{ipv4.enabled: true, ipv6.enabled: true, ipam.operator: {clusterPoolIPv4PodCIDRList: [10.0.0.0/16],
		clusterPoolIPv4MaskSize: 25, clusterPoolIPv6PodCIDRList: ["fd01::/48"], clusterPoolIPv6MaskSize: 62}}`, dualStack),
	Entry("for IPv6 only", `{ipv4.enabled: false, underlayProtocol: ipv6,
		ipam.operator: {clusterPoolIPv6PodCIDRList: ["fd01::/48"], clusterPoolIPv6MaskSize: 64}}`, ipv6Only),
	Entry("for IPv6 only, before tunnels could do that", `{routingMode: native, ipv6NativeRoutingCIDR: "fd01::/48", underlayProtocol: null}`, ipv6Only, version("1.17.0")),
	Entry("with the owner's mask", "ipam.operator.clusterPoolIPv6MaskSize: 60", ipv6Only, owner(`ipam: {operator: {clusterPoolIPv6MaskSize: "60"}}`)),
	Entry("without an overlay in a shoot", "{routingMode: native, ipam.mode: kubernetes, ipv4NativeRoutingCIDR: 10.0.0.0/14, autoDirectNodeRoutes: null}",
		overlay(false), inShoot, twoRanges),
	Entry("without an overlay elsewhere", "{ipam.mode: null, ipv4NativeRoutingCIDR: 10.0.0.0/8, autoDirectNodeRoutes: true}",
		overlay(false), owner("ipv4NativeRoutingCIDR: 10.0.0.0/8")),
	Entry("with an overlay", "routingMode: tunnel", overlay(true), owner("tunnel: disabled")),
	Entry("with a mirror", `{operator.image: {repository: mirror.example.com/cilium/operator, useDigest: false, tag: mine},
		hubble.ui.backend.image.repository: mirror.example.com/cilium/hubble-ui-backend}`, mirror, owner("operator: {image: {tag: mine, useDigest: true}}")),
	Entry("with node-local DNS", "extraConfig.exclude-local-address: 10.1.1.1/32 169.254.20.10/32", nodeLocalDNS, owner("extraConfig: {exclude-local-address: 10.1.1.1/32}")),
	Entry("with node-local DNS twice", "extraConfig.exclude-local-address: 169.254.20.10/32", nodeLocalDNS, owner("extraConfig: {exclude-local-address: 169.254.20.10/32}")),
	Entry("with retired keys", `{tunnel: null, routingMode: tunnel, tunnelProtocol: geneve, kubeProxyReplacement: "true", remoteNodeIdentity: null,
		ipam.operator.clusterPoolIPv4PodCIDR: null, encryption: {ipsec: {secretName: keys, keyFile: new}}}`,
		owner(`{tunnel: geneve, kubeProxyReplacement: strict, remoteNodeIdentity: true, ipam: {operator: {clusterPoolIPv4PodCIDR: 10.9.0.0/16}},
		encryption: {secretName: keys, keyFile: old, ipsec: {keyFile: new}}}`)),
	Entry("with keys that are retired only later", "remoteNodeIdentity: false", version("1.15.0"), owner("remoteNodeIdentity: false")),
)

var _ = DescribeTable("Calico's values", valuesOf("calico"),
	Entry("beside kube-proxy on nftables", "installation.calicoNetwork.linuxDataplane: Nftables", nftables),
	Entry("for both families", `installation: {calicoNetwork: {ipPools: [{cidr: 10.0.0.0/16, blockSize: 25, encapsulation: VXLAN, natOutgoing: Enabled},
		{cidr: "fd01::/48", encapsulation: VXLAN, natOutgoing: Enabled}]}}`, dualStack),
	Entry("with the owner's pools", "installation.calicoNetwork.ipPools: [{cidr: 10.0.0.0/16, encapsulation: IPIP, natOutgoing: Disabled}]", overlay(true),
		owner("installation: {calicoNetwork: {ipPools: [{cidr: 10.0.0.0/16, encapsulation: IPIP, natOutgoing: Disabled}, {cidr: 10.9.0.0/16}]}}")),
	Entry("without an overlay in a shoot", `{installation.cni.ipam.type: HostLocal, installation.typhaDeployment.metadata.labels: {shoot.gardener.cloud/no-cleanup: "true"},
		installation.calicoNetwork.ipPools: [{cidr: 10.0.0.0/16, encapsulation: None, natOutgoing: Enabled}]}`, overlay(false), inShoot),
	Entry("in a shoot", `{dnsPolicy: Default, whisker.whiskerDeployment.metadata.labels: {shoot.gardener.cloud/no-cleanup: "true"},
		goldmane.goldmaneDeployment.metadata.labels: {shoot.gardener.cloud/no-cleanup: "true"},
		installation.calicoNetwork.nodeAddressAutodetectionV4: {kubernetes: NodeInternalIP}}`, inShoot),
	Entry("in a shoot, with the owner's way to a node's address", "installation.calicoNetwork.nodeAddressAutodetectionV4: {interface: eth1}", inShoot,
		owner("installation: {calicoNetwork: {nodeAddressAutodetectionV4: {interface: eth1}}}")),
	Entry("with an adopted CSI driver, for an older chart", "kubeletVolumePluginPath: /var/lib/kubelet", version("3.30.0"),
		adopted("installation: {kubeletVolumePluginPath: /var/lib/kubelet}")),
	Entry("with a pool for load balancers", `installation.calicoNetwork.ipPools: [{cidr: 10.0.0.0/16}, {cidr: 10.9.0.0/24, allowedUses: [LoadBalancer]}]`,
		adopted("installation: {calicoNetwork: {ipPools: [{cidr: 10.0.0.0/16}, {cidr: 10.9.0.0/24, allowedUses: [LoadBalancer]}]}}")),
	Entry("in place of kube-proxy, with a mirror", `{installation.calicoNetwork.linuxDataplane: BPF, kubernetesServiceEndpoint: {host: api, port: "443"},
		tigeraOperator.registry: mirror.example.com, installation.registry: mirror.example.com/}`, ebpf, mirror),
)

var _ = It("gives Whisker its values where Calico's chart drops them", func() {
	rendered := parse("kind: Whisker")
	named("calico").Adjust(rendered, nil, parse("whisker: {enabled: true, notifications: Disabled}"))
	Expect(rendered).To(Equal(parse("{kind: Whisker, spec: {notifications: Disabled}}")))
})

var _ = DescribeTable("Flannel's values", valuesOf("flannel"),
	Entry("beside kube-proxy on nftables", "flannel.enableNFTables: true", nftables),
	Entry("for both families", `{podCidr: 10.0.0.0/16, podCidrv6: "fd01::/48", flannel.backend: wireguard}`, dualStack, overlay(true), owner("flannel: {backend: wireguard}")),
	Entry("for IPv6 only, without an overlay", `{podCidr: "", flannel.backend: host-gw}`, ipv6Only, overlay(false)),
	Entry("with a mirror", "flannel.flannel_cni.image.repository: mirror.example.com/flannel-io/flannel-cni-plugin", mirror),
)

var _ = DescribeTable("Values refuses", func(name, complaint string, changes ...change) {
	Expect(named(name).Values(request(changes))).Error().To(MatchError(ContainSubstring(complaint)))
},
	EntryDescription("for %[1]s: %[2]s"),
	Entry(nil, "cilium", "ipam.operator must be a map", owner("ipam: {operator: [a]}")),
	Entry(nil, "cilium", "exclude-local-address must be a string", nodeLocalDNS, owner("extraConfig: {exclude-local-address: [a]}")),
	Entry(nil, "flannel", "cannot replace kube-proxy", ebpf),
	Entry(nil, "flannel", "one pod CIDR of each family", twoRanges),
)

var _ = DescribeTable("Versions", func(name, text string, supported bool) {
	Expect(named(name).CheckVersion(semver.MustParse(text)) == nil).To(Equal(supported))
},
	Entry(nil, "cilium", "1.13.99", false), Entry(nil, "cilium", "1.14.0", true),
	Entry(nil, "cilium", "1.20.99", true), Entry(nil, "cilium", "1.21.0-pre.0", false),
	Entry(nil, "calico", "v3.25.0", false), Entry(nil, "calico", "v3.32.1", true),
)

var _ = DescribeTable("Values reports as overridden", func(name string, paths []string, changes ...change) {
	Expect(named(name).Values(request(changes))).To(HaveField("Overridden", ConsistOf(paths)))
},
	Entry("what is forced or retired", "cilium", []string{"ipv6.enabled", "k8sServiceHost", "remoteNodeIdentity"}, ebpf,
		owner("{ipv6: {enabled: true}, k8sServiceHost: mine, remoteNodeIdentity: true}")),
	Entry("nothing that is blank, spelled otherwise or added to", "cilium", []string{}, ebpf, nodeLocalDNS,
		owner(`{kubeProxyReplacement: true, k8sServicePort: "443", k8sServiceHost: "", k8sServiceHostRef: {name: null}, extraConfig: {exclude-local-address: 10.1.1.1/32}}`)),
	Entry("a pool that is dropped", "calico", []string{"installation.calicoNetwork.ipPools"}, owner("installation: {calicoNetwork: {ipPools: [{cidr: 10.9.0.0/16}]}}")),
	Entry("no pool that is filled in", "calico", []string{}, owner("installation: {calicoNetwork: {ipPools: [{cidr: 10.0.0.0/16}]}}")),
	Entry("a pod CIDR", "flannel", []string{"podCidr"}, owner("podCidr: 10.9.0.0/16")),
)
