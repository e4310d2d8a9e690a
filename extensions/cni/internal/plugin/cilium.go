package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
)

var cilium = Plugin{
	Type: "cilium", Chart: "cilium", Namespace: "kube-system", Repository: "https://helm.cilium.io",
	oldest: minor{1, 14}, newest: minor{1, 20},
	compute: computeCilium, observe: observeCilium, shape: ciliumShape, chartDefaults: ciliumDefaults, shootObjects: hubblePolicies,
	ConfigReaders: map[string]string{"cilium": ciliumConfig, "cilium-operator": ciliumConfig},
	// The method cronJob renews Hubble's certificates, and keeps them out of the release.
	Defaults: `operator:
  replicas: 1
envoy:
  enabled: false
hubble:
  relay:
    enabled: true
  ui:
    enabled: true
  tls:
    auto:
      method: cronJob
`,
}

const (
	ciliumPool          = "ipam.operator.clusterPool"
	ciliumConfig        = "cilium-config"
	nodeLocalDNSAddress = "169.254.20.10/32"
)

var ciliumImages = map[string]string{
	"image":                       "cilium",
	"preflight.image":             "cilium",
	"operator.image":              "operator", // The chart appends -generic.
	"envoy.image":                 "cilium-envoy",
	"certgen.image":               "certgen",
	"nodeinit.image":              "startup-script",
	"hubble.relay.image":          "hubble-relay",
	"hubble.ui.frontend.image":    "hubble-ui",
	"hubble.ui.backend.image":     "hubble-ui-backend",
	"clustermesh.apiserver.image": "clustermesh-apiserver",
}

func computeCilium(l *layers) error {
	l.modernizeCilium()
	if l.Origin != Adopted {
		l.force("cni.exclusive", false) // Leaves room for Multus.
	}
	ciliumFamily(l, "IPv4", l.IPv4)
	ciliumFamily(l, "IPv6", l.IPv6)
	ciliumIPv6Mask(l)
	ciliumProxy(l)
	ciliumRouting(l)
	ciliumSeccomp(l)
	ciliumRegistry(l)
	ciliumCompatibility(l)
	ciliumInShoot(l)
	ciliumNetworkConfig(l)
	return ciliumNodeLocalDNS(l)
}

func ciliumFamily(l *layers, name string, family settings.Family) {
	l.force(strings.ToLower(name)+".enabled", family.Enabled())
	if !family.Enabled() {
		return
	}
	var cidrs []any
	for _, cidr := range family.CIDRs {
		cidrs = append(cidrs, cidr.String())
	}
	l.force(ciliumPool+name+"PodCIDRList", cidrs)
	if family.NodeMask > 0 {
		l.force(ciliumPool+name+"MaskSize", family.NodeMask)
	}
}

// ciliumIPv6Mask replaces the chart's /120 for a large pool, which Cilium will not cut into more than 2^16 parts.
func ciliumIPv6Mask(l *layers) {
	if !l.IPv6.Enabled() {
		return
	}
	switch bits := l.IPv6.CIDRs[0].Bits(); {
	case bits < 64:
		l.suggest(ciliumPool+"IPv6MaskSize", min(bits+16, 64))
	case bits < 104:
		l.suggest(ciliumPool+"IPv6MaskSize", bits+16)
	}
}

func ciliumProxy(l *layers) {
	if l.ProxyStated || l.Frozen {
		l.force("kubeProxyReplacement", strconv.FormatBool(l.ProxyMode == settings.EBPF))
	} else if l.Origin != Adopted {
		l.suggest("kubeProxyReplacement", "false")
	}
	if l.ProxyMode != settings.EBPF {
		ciliumBesideKubeProxy(l)
		return
	}
	l.drop("k8sServiceHostRef") // The chart refuses it beside a host.
	l.force("k8sServiceHost", l.APIServer.Host)
	l.force("k8sServicePort", l.APIServer.Port)
	if l.NodePorts != settings.DefaultNodePorts {
		l.force("nodePort.range", fmt.Sprintf("%d,%d", l.NodePorts.Low, l.NodePorts.High))
	}
}

func ciliumBesideKubeProxy(l *layers) {
	if l.Origin != Adopted {
		l.relaxed("sessionAffinity", true)
	}
	// Nothing installs that plugin, so only a network that has it already keeps it.
	if l.Frozen || l.Origin == FirstRelease && valueOr(l.running, "cni.chainingMode", "") == "portmap" {
		l.relaxed("cni.chainingMode", "portmap")
	}
	if !l.Frozen && l.APIServer.Host != "" && replacesKubeProxy(l.chosen("kubeProxyReplacement")) && l.chosen("k8sServiceHostRef.name") == nil {
		l.suggest("k8sServiceHost", l.APIServer.Host)
		l.suggest("k8sServicePort", l.APIServer.Port)
	}
}

// ciliumCompatibility keeps the chart from changing its defaults under a network that began with an older one.
func ciliumCompatibility(l *layers) {
	if l.FirstVersion != nil && minorOf(l.FirstVersion).before(l.version) {
		l.advise("upgradeCompatibility", minorOf(l.FirstVersion).String())
	}
}

func ciliumRouting(l *layers) {
	tunnelsOverIPv6 := !l.version.before(minor{1, 18})
	switch {
	case l.overlayOff():
		ciliumNativeRouting(l, l.force)
		return
	case l.overlayOn():
		l.force("routingMode", "tunnel")
	case !l.IPv4.Enabled() && !tunnelsOverIPv6:
		ciliumNativeRouting(l, l.suggest)
	}
	if !l.IPv4.Enabled() && tunnelsOverIPv6 {
		l.suggest("underlayProtocol", "ipv6")
	}
}

func ciliumNativeRouting(l *layers, set func(path string, value any)) {
	set("routingMode", "native")
	if l.InShoot { // The cloud routes to each node the range in its spec.podCIDRs.
		set("ipam.mode", "kubernetes")
	} else if l.Origin != Adopted || l.chosen("routingMode") != "native" {
		l.suggest("autoDirectNodeRoutes", true)
	}
	if l.IPv4.Enabled() {
		l.suggest("ipv4NativeRoutingCIDR", enclosing(l.IPv4.CIDRs).String())
	}
	if l.IPv6.Enabled() {
		l.suggest("ipv6NativeRoutingCIDR", enclosing(l.IPv6.CIDRs).String())
	}
}

// enclosing returns the smallest range that holds all the given ones.
func enclosing(cidrs []netip.Prefix) netip.Prefix {
	whole := cidrs[0]
	for _, cidr := range cidrs {
		for whole.Bits() > cidr.Bits() || !whole.Contains(cidr.Addr()) {
			whole = netip.PrefixFrom(whole.Addr(), whole.Bits()-1).Masked()
		}
	}
	return whole
}

// ciliumSeccomp is for the networks that began with it. The chart runs the agent unconfined, as it needs.
func ciliumSeccomp(l *layers) {
	if l.Origin != FirstRelease {
		return
	}
	for _, context := range []string{
		"podSecurityContext", "operator.podSecurityContext", "envoy.podSecurityContext", "certgen.podSecurityContext",
		"hubble.relay.podSecurityContext", "operator.securityContext", "hubble.ui.securityContext",
	} {
		l.relaxed(context+".seccompProfile.type", "RuntimeDefault")
	}
	l.relaxed("hubble.ui.securityContext.enabled", true)
}

func ciliumRegistry(l *layers) {
	if l.registry == "" {
		return
	}
	for path, name := range ciliumImages {
		l.force(path+".repository", l.registry+"/cilium/"+name)
		l.force(path+".useDigest", false)
	}
}

func ciliumNodeLocalDNS(l *layers) error {
	const path = "extraConfig.exclude-local-address"
	if !l.NodeLocalDNS || l.Origin == Adopted && !l.NodeLocalDNSStated {
		return nil
	}
	text, isText := cmp.Or[any](l.chosen(path), "").(string)
	if !isText {
		return errors.New("in the owner's values, " + path + " must be a string of CIDRs with spaces between them")
	}
	excluded := strings.Fields(text)
	if !slices.Contains(excluded, nodeLocalDNSAddress) {
		excluded = append(excluded, nodeLocalDNSAddress)
	}
	l.force(path, strings.Join(excluded, " "))
	return nil
}
