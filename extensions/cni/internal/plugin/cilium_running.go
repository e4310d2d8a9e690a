package plugin

import (
	"strconv"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

const ciliumDefaults = `
ipv4: {enabled: true}
ipv6: {enabled: false}
ipam:
  mode: cluster-pool
  operator:
    clusterPoolIPv4PodCIDRList: [10.0.0.0/8]
    clusterPoolIPv4MaskSize: 24
    clusterPoolIPv6PodCIDRList: ["fd00::/104"]
    clusterPoolIPv6MaskSize: 120
routingMode: tunnel
tunnelProtocol: vxlan
autoDirectNodeRoutes: false
kubeProxyReplacement: "false"
cni: {exclusive: true}
cluster: {name: default, id: 0}
enableIPv4Masquerade: true
enableIPv6Masquerade: true
hubble: {enabled: true}
bpf: {datapathMode: veth}
policyEnforcementMode: default
`

// ciliumKeys lead from the keys of cilium-config to the values that set them, by the type of the value.
var ciliumKeys = []struct {
	parse func(string) (any, error)
	paths map[string]string
}{
	{func(text string) (any, error) { return text, nil }, map[string]string{
		"ipam": "ipam.mode", "routing-mode": "routingMode", "tunnel-protocol": "tunnelProtocol", "tunnel": "tunnel", "underlay-protocol": "underlayProtocol",
		"ipv4-native-routing-cidr": "ipv4NativeRoutingCIDR", "ipv6-native-routing-cidr": "ipv6NativeRoutingCIDR",
		"kube-proxy-replacement": "kubeProxyReplacement", "kube-proxy-replacement-healthz-bind-address": "kubeProxyReplacementHealthzBindAddr",
		"node-port-range": "nodePort.range", "bpf-lb-mode": "loadBalancer.mode", "cni-chaining-mode": "cni.chainingMode",
		"cluster-name": "cluster.name", "devices": "devices", "enable-policy": "policyEnforcementMode", "datapath-mode": "bpf.datapathMode",
	}},
	{func(text string) (any, error) { return strconv.ParseBool(text) }, map[string]string{
		"enable-ipv4": "ipv4.enabled", "enable-ipv6": "ipv6.enabled", "auto-direct-node-routes": "autoDirectNodeRoutes", "cni-exclusive": "cni.exclusive",
		"enable-ipv4-masquerade": "enableIPv4Masquerade", "enable-ipv6-masquerade": "enableIPv6Masquerade", "enable-bpf-masquerade": "bpf.masquerade",
		"enable-hubble": "hubble.enabled", "external-envoy-proxy": "envoy.enabled", "enable-endpoint-routes": "endpointRoutes.enabled",
		"enable-bgp-control-plane": "bgpControlPlane.enabled", "enable-l2-announcements": "l2announcements.enabled", "encrypt-node": "encryption.nodeEncryption",
		"bpf-lb-sock-hostns-only": "socketLB.hostNamespaceOnly", "policy-audit-mode": "policyAuditMode",
	}},
	{func(text string) (any, error) { return strconv.Atoi(text) }, map[string]string{
		"cluster-pool-ipv4-mask-size": ciliumPool + "IPv4MaskSize", "cluster-pool-ipv6-mask-size": ciliumPool + "IPv6MaskSize",
		"cluster-id": "cluster.id", "mtu": "MTU", "tunnel-port": "tunnelPort",
	}},
	{func(text string) (any, error) { return listOf(strings.Fields(strings.ReplaceAll(text, ",", " "))), nil }, map[string]string{
		"cluster-pool-ipv4-cidr": ciliumPool + "IPv4PodCIDRList", "cluster-pool-ipv6-cidr": ciliumPool + "IPv6PodCIDRList",
	}},
}

// ciliumFeatures lead from the keys of cilium-config to the values of what is off unless it is asked for.
var ciliumFeatures = map[string]string{
	"enable-gateway-api": "gatewayAPI.enabled", "enable-ingress-controller": "ingressController.enabled", "enable-host-firewall": "hostFirewall.enabled",
	"enable-bandwidth-manager": "bandwidthManager.enabled", "enable-egress-gateway": "egressGateway.enabled", "enable-ipv4-egress-gateway": "egressGateway.enabled",
	"custom-cni-conf": "cni.customConf",
}

func observeCilium(objects Objects) values.Values {
	observed := values.Values{}
	config := valueOr[values.Values](objects.Get("v1", "ConfigMap", metav1.NamespaceSystem, ciliumConfig), "data", nil)
	for _, group := range ciliumKeys {
		for key, path := range group.paths {
			text := strings.TrimSpace(valueOr(config, key, ""))
			if value, err := group.parse(text); text != "" && err == nil {
				values.Set(observed, path, value)
			}
		}
	}
	observeCiliumFeatures(config, observed)
	agent := named(objects.Get("apps/v1", "DaemonSet", metav1.NamespaceSystem, "cilium"), containers, "cilium-agent")
	for variable, path := range map[string]string{"KUBERNETES_SERVICE_HOST": "k8sServiceHost", "KUBERNETES_SERVICE_PORT": "k8sServicePort"} {
		if value := valueOr(named(agent, "env", variable), "value", ""); value != "" {
			observed[path] = value
		}
	}
	respellCilium(observed)
	return observed
}

func observeCiliumFeatures(config, observed values.Values) {
	for key, path := range ciliumFeatures {
		if config[key] == "true" {
			values.Set(observed, path, true)
		}
	}
	for _, kind := range []string{"wireguard", "ipsec"} {
		if config["enable-"+kind] == "true" {
			values.Set(observed, "encryption.enabled", true)
			values.Set(observed, "encryption.type", kind)
		}
	}
	for _, cloud := range []string{"eni", "azure", "alibabacloud"} { // Each has an operator of its own.
		if config["ipam"] == cloud {
			values.Set(observed, cloud+".enabled", true)
		}
	}
}

func ciliumShape(applied values.Values) Shape {
	respellCilium(applied)
	ipam := textOr(applied, "ipam.mode", "cluster-pool")
	shape := Shape{Unpooled: !strings.HasPrefix(ipam, "cluster-pool"), Modes: map[string]string{
		modeIPAM: ipam, modeEncapsulation: textOr(applied, "tunnelProtocol", "vxlan"), modeProxy: "kube-proxy",
	}}
	if applied["routingMode"] == "native" {
		shape.Modes[modeEncapsulation] = "none"
	}
	if replacesKubeProxy(applied["kubeProxyReplacement"]) {
		shape.Modes[modeProxy] = "ebpf"
	}
	if valueOr(applied, "ipv4.enabled", true) {
		shape.addCiliumPool(applied, extensionsv1alpha1.IPFamilyIPv4, "10.0.0.0/8", "24")
	}
	if valueOr(applied, "ipv6.enabled", false) {
		shape.addCiliumPool(applied, extensionsv1alpha1.IPFamilyIPv6, "fd00::/104", "120")
	}
	return shape
}

// addCiliumPool also reads a release that was made by hand, where one CIDR may stand in place of the list.
func (s *Shape) addCiliumPool(applied values.Values, family extensionsv1alpha1.IPFamily, defaultCIDR, defaultMask string) {
	s.addFamily(family)
	pool := ciliumPool + string(family)
	for _, cidr := range valueOr(applied, pool+"PodCIDRList", []any{valueOr(applied, pool+"PodCIDRList", valueOr(applied, pool+"PodCIDR", defaultCIDR))}) {
		s.addCIDR(cidr)
	}
	if !s.Unpooled {
		s.Modes[string(family)+" node mask"] = "/" + textOr(applied, pool+"MaskSize", defaultMask)
	}
}

func replacesKubeProxy(mode any) bool { return mode == true || mode == "true" || mode == "strict" }

func listOf(texts []string) (list []any) {
	for _, text := range texts {
		list = append(list, text)
	}
	return list
}
