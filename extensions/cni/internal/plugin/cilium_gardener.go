package plugin

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

func ciliumInShoot(l *layers) {
	if !l.InShoot {
		return
	}
	// Gardener's policies in kube-system name nodes by their addresses, which Cilium would not match.
	l.advise("policyCIDRMatchMode", "nodes")
	if l.KubeProxyOff { // The clouds' load balancers probe what kube-proxy would have served.
		l.advise("kubeProxyReplacementHealthzBindAddr", "0.0.0.0:10256")
		l.advise("nodePort.enableHealthCheckLoadBalancerIP", true)
		l.advise("loadBalancer.serviceTopology", true)
	}
	if l.Origin == Installed && l.overlayOff() && l.IPv6.Enabled() { // The cloud routes the pods' own addresses.
		l.suggest("enableIPv6Masquerade", false)
	}
}

// hubblePolicies open Gardener's deny-all policy in kube-system. They are of Kubernetes' own kind, because Cilium's
// exist only once its operator has run.
func hubblePolicies(given values.Values) []values.Values {
	if !valueOr(given, "hubble.enabled", true) || !valueOr(given, "hubble.relay.enabled", false) {
		return nil
	}
	policy := func(app, rules string, port ...any) values.Values {
		return mustParse(fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: trellis-allow-%[1]s}
spec:
  podSelector: {matchLabels: {k8s-app: %[1]s}}`, app) + fmt.Sprintf(rules, port...))
	}
	number := func(path string, chartDefault int) int {
		_, _ = fmt.Sscan(textOr(given, path, ""), &chartDefault)
		return chartDefault
	}
	relayPort := number("hubble.relay.listenPort", 4245)
	policies := []values.Values{policy("hubble-relay", `
  policyTypes: [Ingress, Egress]
  ingress: [{from: [{podSelector: {matchLabels: {k8s-app: hubble-ui}}}], ports: [{protocol: TCP, port: %d}]}]
  egress: [{ports: [{protocol: TCP, port: %d}]}]`, relayPort, number("hubble.peerService.targetPort", 4244))}
	if valueOr(given, "hubble.ui.enabled", false) {
		policies = append(policies, policy("hubble-ui", `
  policyTypes: [Egress]
  egress: [{to: [{podSelector: {matchLabels: {k8s-app: hubble-relay}}}], ports: [{protocol: TCP, port: %d}]}]`, relayPort))
	}
	return policies
}

// ciliumNetworkConfig maps the fields of Gardener's NetworkConfig that the settings have not taken up.
func ciliumNetworkConfig(l *layers) {
	c := l.Cilium
	forceIfSet(l, "debug.enabled", c.Debug)
	forceIfSet(l, "MTU", c.MTU)
	forceIfSet(l, "nodePort.directRoutingDevice", c.DirectRoutingDevice)
	forceIfSet(l, "policyAuditMode", c.PolicyAuditMode)
	for _, path := range []string{"hubble.enabled", "hubble.relay.enabled", "hubble.ui.enabled"} {
		l.forceToggle(path, c.Hubble)
	}
	l.forceToggle("socketLB.hostNamespaceOnly", c.SocketLBHostnsOnly)
	l.forceToggle("bgpControlPlane.enabled", c.BGPControlPlane)
	l.forceToggle("egressGateway.enabled", c.EgressGateway)
	if c.CNI != nil {
		l.force("cni.exclusive", c.CNI.Exclusive)
	}
	if len(c.Devices) > 0 {
		l.force("devices", listOf(c.Devices))
	}
	if c.LoadBalancingMode != "" {
		l.force("loadBalancer.mode", c.LoadBalancingMode)
	}
	if l2 := c.L2Announcements; l2 != nil {
		l.force("l2announcements.enabled", l2.Enabled)
		for key, duration := range map[string]*metav1.Duration{
			"leaseDuration": l2.LeaseDuration, "leaseRenewDeadline": l2.LeaseRenewDeadline, "leaseRetryPeriod": l2.LeaseRetryPeriod,
		} {
			if duration != nil {
				l.force("l2announcements."+key, duration.Duration.String())
			}
		}
	}
	ciliumConfigRouting(l)
	ciliumConfigMasquerade(l)
	ciliumConfigEncryption(l)
	l.unsupportedIf(l.Cloud.Backend != "", "backend", "it is Calico's")
	l.unsupportedIf(c.KubeProxy.Host == "" && c.KubeProxy.Port != 0, "kubeproxy.k8sServicePort", "it needs k8sServiceHost")
	l.unsupportedIf(c.IPv4 != nil && c.IPv4.Enabled != l.IPv4.Enabled(), "ipv4.enabled", "the pod CIDRs decide")
	l.unsupportedIf(c.IPv6 != nil && c.IPv6.Enabled != l.IPv6.Enabled(), "ipv6.enabled", "the pod CIDRs decide")
}

func ciliumConfigRouting(l *layers) {
	c := l.Cilium
	if c.Tunnel != "" && c.Tunnel != "disabled" && l.overlayOn() {
		l.force("tunnelProtocol", c.Tunnel)
	}
	l.unsupportedIf(c.Tunnel != "" && l.overlayOff() != (c.Tunnel == "disabled"), "tunnel", "overlay.enabled says otherwise")
	if l.overlayOff() {
		forceIfSet(l, "autoDirectNodeRoutes", l.Cloud.Overlay.CreatePodRoutes)
	}
	l.reportPodRoutes()
	nativeCIDR := func(asked bool, name string, family settings.Family) {
		if asked && family.Enabled() {
			l.force(name+"NativeRoutingCIDR", enclosing(family.CIDRs).String())
		}
		l.unsupportedIf(asked && !family.Enabled(), name+"NativeRoutingCIDREnabled", "no pod CIDR is of that family")
	}
	nativeCIDR(c.IPv4NativeRoutingCIDR, "ipv4", l.IPv4)
	nativeCIDR(c.IPv6NativeRoutingCIDR, "ipv6", l.IPv6)
}

func (l *layers) reportPodRoutes() {
	routes := l.Cloud.Overlay.CreatePodRoutes
	l.unsupportedIf(routes != nil && *routes && !l.overlayOff(), "overlay.createPodRoutes", "it needs the overlay off")
}

// ciliumConfigMasquerade needs no rules of its own: Cilium masquerades all that leaves the pods' range.
func ciliumConfigMasquerade(l *layers) {
	c := l.Cilium
	forceIfSet(l, "enableIPv4Masquerade", c.IPv4Masquerade)
	forceIfSet(l, "enableIPv6Masquerade", c.IPv6Masquerade)
	forceIfSet(l, "bpf.masquerade", c.BPFMasquerade)
	if c.EgressGateway.On() {
		l.suggest("bpf.masquerade", true)
	}
	masquerades := c.IPv4Masquerade == nil || *c.IPv4Masquerade
	for field, snat := range map[string]*settings.Toggle{"snatToUpstreamDNS": l.Cloud.SNATToUpstreamDNS, "snatOutOfCluster": c.SNATOutOfCluster} {
		l.unsupportedIf(snat.On() && !masquerades, field, "it needs enableIpv4Masquerade")
		if snat.On() && masquerades {
			l.force("enableIPv4Masquerade", true)
		}
	}
}

func ciliumConfigEncryption(l *layers) {
	encryption := l.Cilium.Encryption
	if encryption == nil {
		return
	}
	if l.force("encryption.enabled", encryption.Enabled); !encryption.Enabled {
		return
	}
	l.force("encryption.type", "wireguard")
	l.force("encryption.nodeEncryption", encryption.NodeToNode)
	l.unsupportedIf(encryption.StrictMode && !l.IPv4.Enabled(), "encryption.strictMode", "it needs IPv4")
	if !encryption.StrictMode || !l.IPv4.Enabled() {
		return
	}
	strict := "encryption.strictMode."
	if !l.version.before(minor{1, 19}) {
		strict += "egress."
	}
	l.force(strict+"enabled", true)
	l.force(strict+"cidr", enclosing(l.IPv4.CIDRs).String())
	l.suggest(strict+"allowRemoteNodeIdentities", !l.overlayOff())
}
