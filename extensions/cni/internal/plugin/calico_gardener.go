package plugin

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/extensions/cni/internal/shootlabels"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

const calicoFelix = "defaultFelixConfiguration."

func calicoInShoot(l *layers) {
	// These labels reach the workloads that the operator makes, which are not in the release.
	workloads := map[string]string{
		"installation.calicoNodeDaemonSet":             "DaemonSet",
		"installation.typhaDeployment":                 "Deployment",
		"installation.calicoKubeControllersDeployment": "Deployment",
		"apiServer.apiServerDeployment":                "Deployment",
	}
	if !l.Frozen {
		workloads["whisker.whiskerDeployment"], workloads["goldmane.goldmaneDeployment"] = "Deployment", "Deployment"
	}
	for path, kind := range workloads {
		l.force(path+".metadata.labels", values.FromStrings(shootlabels.ForObject(kind)))
		l.force(path+".spec.template.metadata.labels", values.FromStrings(shootlabels.ForPod(kind)))
	}
	if l.Origin != Installed {
		return
	}
	// Once the operator has made this object, it would be in the way of the fields that need it.
	l.suggest(calicoFelix+"enabled", true)
	l.suggest(calicoFelix+"natPortRange", "32768:65535") // Clear of the NodePorts.
	if l.ProxyMode == settings.EBPF && !l.KubeProxyOff {
		l.suggest(calicoFelix+"bpfKubeProxyIptablesCleanupEnabled", false)
	}
	for version, family := range map[string]settings.Family{"V4": l.IPv4, "V6": l.IPv6} {
		if path := calicoNetwork + "nodeAddressAutodetection" + version; family.Enabled() && l.chosen(path) == nil {
			l.suggest(path, values.Values{"kubernetes": "NodeInternalIP"})
		}
	}
}

func (l *layers) asksForVXLAN() bool {
	return !l.overlayOff() && (l.Calico.IPv4.Pool == "vxlan" || l.Calico.IPv4.Pool == "" && (l.Calico.VXLAN.On() || l.Cloud.Backend == "vxlan"))
}

// askedEncapsulation returns what Gardener's NetworkConfig says about a pool, or nothing.
func (l *layers) askedEncapsulation(cidr netip.Prefix, tunnel string) string {
	family := l.Calico.IPv4
	switch {
	case cidr.Addr().Is6():
		if family = l.Calico.IPv6.CalicoFamily; l.hostLocal() {
			return ""
		}
	case l.asksForVXLAN():
		tunnel, family.Pool = "VXLAN", "vxlan"
	case family.Pool == "ipip", family.Mode != "", l.Cloud.Backend == "bird":
		tunnel, family.Pool = "IPIP", "ipip"
	}
	switch {
	case family.Pool == "" && family.Mode == "":
		return ""
	case family.Mode == "CrossSubnet":
		return tunnel + family.Mode
	case isNever(family.Mode) && !l.overlayOn():
		return "None"
	}
	return tunnel
}

func isNever(mode string) bool { return mode == "Never" || mode == "Off" }

// calicoNetworkConfig maps the fields of Gardener's NetworkConfig that are not about pools.
func calicoNetworkConfig(l *layers) error {
	c := l.Calico
	if mtu, _ := strconv.Atoi(c.VethMTU); mtu > 0 {
		l.force(calicoNetwork+"mtu", mtu)
	}
	felix := func(key string, value any) {
		l.force(calicoFelix+"enabled", true)
		l.force(calicoFelix+key, value)
	}
	if c.WireGuard != nil && (*c.WireGuard || valueOr(l.fallbacks, calicoFelix+"enabled", l.chosen(calicoFelix+"enabled")) == true) {
		felix("wireguardEnabled", *c.WireGuard && l.IPv4.Enabled())
		felix("wireguardEnabledV6", *c.WireGuard && l.IPv6.Enabled())
	}
	if c.ServiceLoopPrevention != "" {
		felix("serviceLoopPrevention", c.ServiceLoopPrevention)
	}
	if scaling := c.AutoScaling; scaling != nil {
		l.unsupportedIf(scaling.Mode != "static", "autoScaling.mode", "requests are not scaled; the operator scales Typha's replicas")
		calicoRequests(l, "calicoNodeDaemonSet", "calico-node", scaling.Resources.Node)
		calicoRequests(l, "typhaDeployment", "calico-typha", scaling.Resources.Typha)
	}
	reportCalico(l)
	return cmp.Or(calicoAutodetection(l, "4", l.IPv4, c.IPv4.AutoDetectionMethod), calicoAutodetection(l, "6", l.IPv6, c.IPv6.AutoDetectionMethod))
}

func reportCalico(l *layers) {
	c, overlay := l.Calico, "overlay.enabled says otherwise"
	l.reportPodRoutes()
	l.unsupportedIf(c.Typha != nil && !c.Typha.Enabled, "typha.enabled", "Calico's operator always runs Typha")
	l.unsupportedIf(c.BirdExporter.On(), "birdExporter", "no exporter is installed")
	l.unsupportedIf(c.Multus.Enabled || c.Multus.InstallCNIPlugins, "multus", "install Multus and the plugins yourself")
	l.unsupportedIf(c.IPAM.CIDR != "" && !strings.HasPrefix(strings.ToLower(c.IPAM.CIDR), "usepodcidr"), "ipam.cidr", "the pod CIDRs decide")
	l.unsupportedIf(l.overlayOff() && c.VXLAN.On(), "vxlan", overlay)
	l.unsupportedIf(l.Overlay != nil && c.IPv4.Mode != "" && isNever(c.IPv4.Mode) != l.overlayOff(), "ipv4.mode", overlay)
	l.unsupportedIf(l.overlayOn() && isNever(c.IPv6.Mode) && !l.hostLocal(), "ipv6.mode", overlay)
	l.unsupportedIf(c.IPv6.Mode != "" && !isNever(c.IPv6.Mode) && (l.overlayOff() || l.hostLocal()), "ipv6.mode", "a tunnel needs the overlay and calico-ipam")
}

func calicoRequests(l *layers, workload, container string, requests values.Values) {
	if len(requests) == 0 {
		return
	}
	amounts := values.Values{}
	for name, amount := range requests {
		amounts[name] = fmt.Sprint(amount)
	}
	l.force("installation."+workload+"."+containers, []any{values.Values{"name": container, "resources": values.Values{"requests": amounts}}})
}

func calicoAutodetection(l *layers, version string, family settings.Family, method string) error {
	field, path := "ipv"+version+".autoDetectionMethod", calicoNetwork+"nodeAddressAutodetectionV"+version
	if l.unsupportedIf(method != "" && !family.Enabled(), field, "no pod CIDR is of that family"); method == "" || !family.Enabled() {
		return nil
	}
	name, argument, _ := strings.Cut(method, "=")
	chosen, known := map[string]values.Values{
		"first-found":            {"firstFound": true},
		"kubernetes-internal-ip": {"kubernetes": "NodeInternalIP"},
		"interface":              {"interface": argument},
		"skip-interface":         {"skipInterface": argument},
		"can-reach":              {"canReach": argument},
		"cidr":                   {"cidrs": listOf(strings.Split(argument, ","))},
	}[name]
	if !known {
		return fmt.Errorf("providerConfig.%s is %q; write first-found, kubernetes-internal-ip, interface=, skip-interface=, can-reach= or cidr=", field, method)
	}
	// The operator allows one method, and has written firstFound where there was none.
	values.Take(l.fallbacks, path)
	l.drop(path)
	l.force(path, values.Merge(values.Values{"firstFound": false}, chosen))
	return nil
}
