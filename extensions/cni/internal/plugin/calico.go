package plugin

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

var calico = Plugin{
	Type: "calico", Chart: "tigera-operator", Namespace: "tigera-operator", Repository: "https://docs.tigera.io/calico/charts",
	Defaults: "{}\n",
	Agents:   []types.NamespacedName{{Namespace: "calico-system", Name: "calico-node"}},
	oldest:   minor{3, 26},
	HasCRDs:  true,
	crdChart: "crd.projectcalico.org.v1", crdChartSince: minor{3, 32},
	Predecessors: []types.NamespacedName{{Namespace: "kube-system", Name: "calico-node"}},
	compute:      computeCalico, observe: observeCalico, shape: calicoShape, adjust: adjustCalico,
	chartDefaults: "{apiServer: {enabled: true}, goldmane: {enabled: true}, whisker: {enabled: true}}",
}

const (
	calicoNetwork  = "installation.calicoNetwork."
	calicoPools    = calicoNetwork + "ipPools"
	calicoIPAMType = "installation.cni.ipam.type"
	hostLocal      = "HostLocal"
)

func computeCalico(l *layers) error {
	calicoIPAM(l)
	var pools []any
	for _, family := range []settings.Family{l.IPv4, l.IPv6} {
		for _, cidr := range family.CIDRs {
			pools = append(pools, calicoPool(l, cidr, family.NodeMask))
		}
	}
	for _, pool := range l.chosenPools() {
		if !l.Frozen && !isForPods(pool) {
			pools = append(pools, pool)
		}
	}
	l.force(calicoPools, pools)
	calicoBGP(l, pools)
	calicoDataplane(l)
	if path := l.chosen("installation.kubeletVolumePluginPath"); path != nil && l.Origin == Adopted && l.version.before(minor{3, 31}) {
		l.suggest("kubeletVolumePluginPath", path) // Those charts write this one over it, which would remove the CSI driver.
	}
	if l.registry != "" {
		l.force("tigeraOperator.registry", l.registry)
		l.force("installation.registry", l.registry+"/")
		l.force("calicoctl.image", l.registry+"/calico/ctl")
	}
	if l.InShoot {
		calicoInShoot(l)
	}
	return calicoNetworkConfig(l)
}

func (l *layers) chosenPools() []values.Values {
	return mapsAt(values.Values{"pools": l.chosen(calicoPools)}, "pools")
}

func calicoIPAM(l *layers) {
	ipam := map[string]string{"host-local": hostLocal, "calico-ipam": "Calico"}[l.Calico.IPAM.Type]
	switch {
	case ipam == hostLocal && l.asksForVXLAN():
		l.unsupportedIf(true, "ipam.type", "Calico's operator has no host-local with VXLAN")
		ipam = "Calico"
	case ipam == "" && l.overlayOff() && l.InShoot: // The cloud routes to each node the range in its spec.podCIDRs.
		ipam = hostLocal
	}
	if ipam != "" {
		l.force("installation.cni.type", "Calico")
		l.force(calicoIPAMType, ipam)
	}
}

func (l *layers) hostLocal() bool {
	return valueOr(l.overrides, calicoIPAMType, l.chosen(calicoIPAMType)) == hostLocal
}

// calicoBGP turns BGP on where the operator insists on it: nothing else would spread the routes.
func calicoBGP(l *layers, pools []any) {
	const path = calicoNetwork + "bgp"
	needed := slices.ContainsFunc(pools, func(item any) bool {
		encapsulation := textOr(item.(values.Values), "encapsulation", "")
		return strings.HasPrefix(encapsulation, "IPIP") || encapsulation == "None" && !l.hostLocal() && isForPods(item.(values.Values))
	})
	routes, backend := l.Cloud.Overlay.CreatePodRoutes, l.Cloud.Backend
	switch {
	case l.overlayOff() && routes != nil && *routes, backend == "bird":
		l.force(path, "Enabled")
	case needed:
		l.unsupportedIf(backend != "", "backend", "these pools need BGP")
		if l.Origin != Adopted {
			l.advise(path, "Enabled")
		}
	case backend != "":
		l.force(path, "Disabled")
	case l.overlayOff() && l.InShoot:
		l.suggest(path, "Disabled")
	}
}

// calicoPool keeps what the owner says about the same CIDR, which replacing the list would lose.
func calicoPool(l *layers, cidr netip.Prefix, mask int) values.Values {
	tunnel := "VXLAN"
	if l.hostLocal() && !l.Frozen { // The operator has no VXLAN with that IPAM, and no IPIP over IPv6.
		tunnel = map[bool]string{true: "IPIP", false: "None"}[cidr.Addr().Is4()]
	}
	pool := values.Values{"cidr": cidr.String(), "encapsulation": tunnel, "natOutgoing": "Enabled"}
	if cidr.Addr().Is6() && l.Origin == Installed && l.InShoot && l.overlayOff() { // The cloud routes the pods' own addresses.
		pool["natOutgoing"] = "Disabled"
	}
	for _, chosen := range l.chosenPools() {
		if chosen["cidr"] != cidr.String() {
			continue
		}
		if l.Origin == Adopted { // What it leaves out has the operator's default, not ours.
			clear(pool)
		}
		pool = values.Merge(pool, chosen)
	}
	if mask >= cidr.Addr().BitLen()-12 { // Calico has no larger blocks.
		pool["blockSize"] = mask
	}
	if l.overlayOff() {
		pool["encapsulation"] = "None"
	} else if asked := l.askedEncapsulation(cidr, tunnel); asked != "" {
		pool["encapsulation"] = asked
	} else if l.overlayOn() && pool["encapsulation"] == "None" {
		pool["encapsulation"] = tunnel
	}
	if nat := l.Calico.IPv6.SourceNAT; nat != nil && cidr.Addr().Is6() {
		pool["natOutgoing"] = map[bool]string{true: "Enabled", false: "Disabled"}[*nat]
	}
	return pool
}

func calicoDataplane(l *layers) {
	const path = calicoNetwork + "linuxDataplane"
	switch {
	case l.ProxyMode == settings.EBPF:
		l.force(path, "BPF")
		l.force("kubernetesServiceEndpoint.host", l.APIServer.Host)
		l.force("kubernetesServiceEndpoint.port", strconv.Itoa(l.APIServer.Port))
	case l.ProxyStated && !l.Frozen && l.chosen(path) == "BPF":
		l.force(path, map[bool]string{true: "Nftables", false: "Iptables"}[l.ProxyMode == settings.NFTables])
	case l.ProxyMode == settings.NFTables:
		l.suggest(path, "Nftables")
	}
	// The API server's name must resolve before CoreDNS runs, which needs Calico.
	if _, err := netip.ParseAddr(l.APIServer.Host); l.InShoot || l.ProxyMode == settings.EBPF && err != nil && l.Origin != Adopted {
		l.advise("dnsPolicy", "Default")
	}
}
