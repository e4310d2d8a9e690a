package plugin

import (
	"net/netip"
	"strconv"

	"k8s.io/apimachinery/pkg/types"

	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/extensions/cni/internal/shootlabels"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

var calico = Plugin{
	Type: "calico", Chart: "tigera-operator", Namespace: "tigera-operator", Repository: "https://docs.tigera.io/calico/charts",
	Defaults: "{}\n",
	Agents:   []types.NamespacedName{{Namespace: "calico-system", Name: "calico-node"}},
	oldest:   minor{3, 26},
	crdChart: "crd.projectcalico.org.v1", crdChartSince: minor{3, 32},
	compute: computeCalico, podCIDRs: calicoPodCIDRs,
}

const (
	calicoNetwork = "installation.calicoNetwork."
	calicoPools   = calicoNetwork + "ipPools"
)

func computeCalico(l *layers) error {
	var pools []any
	for _, family := range []settings.Family{l.IPv4, l.IPv6} {
		for _, cidr := range family.CIDRs {
			pools = append(pools, calicoPool(l, cidr, family.NodeMask))
		}
	}
	l.force(calicoPools, pools)
	calicoDataplane(l)
	if l.overlayOff() && l.InShoot { // The cloud routes to each node the range in its spec.podCIDRs.
		l.force("installation.cni.type", "Calico")
		l.force("installation.cni.ipam.type", "HostLocal")
		l.suggest(calicoNetwork+"bgp", "Disabled")
	}
	if l.registry != "" {
		l.force("tigeraOperator.registry", l.registry)
		l.force("installation.registry", l.registry+"/")
		l.force("calicoctl.image", l.registry+"/calico/ctl")
	}
	if l.InShoot {
		calicoShootLabels(l)
	}
	return nil
}

// calicoPool keeps what the owner says about the same CIDR, which replacing the list would lose.
func calicoPool(l *layers, cidr netip.Prefix, mask int) values.Values {
	pool := values.Values{"cidr": cidr.String(), "encapsulation": "VXLAN", "natOutgoing": "Enabled"}
	for _, item := range valueOr[[]any](l.owner, calicoPools, nil) {
		if owners, _ := item.(values.Values); owners["cidr"] == cidr.String() {
			pool = values.Merge(pool, owners)
		}
	}
	if mask >= cidr.Addr().BitLen()-12 { // Calico has no larger blocks.
		pool["blockSize"] = mask
	}
	switch {
	case l.overlayOff():
		pool["encapsulation"] = "None"
	case l.overlayOn() && pool["encapsulation"] == "None":
		pool["encapsulation"] = "VXLAN"
	}
	return pool
}

func calicoDataplane(l *layers) {
	switch l.ProxyMode {
	case settings.EBPF:
		l.force(calicoNetwork+"linuxDataplane", "BPF")
		l.force("kubernetesServiceEndpoint.host", l.APIServer.Host)
		l.force("kubernetesServiceEndpoint.port", strconv.Itoa(l.APIServer.Port))
	case settings.NFTables:
		l.suggest(calicoNetwork+"linuxDataplane", "Nftables")
	}
}

// calicoShootLabels reaches the workloads that the operator makes, which are not in the release.
func calicoShootLabels(l *layers) {
	for path, kind := range map[string]string{
		"installation.calicoNodeDaemonSet":             "DaemonSet",
		"installation.typhaDeployment":                 "Deployment",
		"installation.calicoKubeControllersDeployment": "Deployment",
		"apiServer.apiServerDeployment":                "Deployment",
	} {
		l.force(path+".metadata.labels", values.FromStrings(shootlabels.ForObject(kind)))
		l.force(path+".spec.template.metadata.labels", values.FromStrings(shootlabels.ForPod(kind)))
	}
}

func calicoPodCIDRs(applied values.Values) []any {
	var cidrs []any
	for _, item := range valueOr[[]any](applied, calicoPools, nil) {
		pool, _ := item.(values.Values)
		cidrs = append(cidrs, pool["cidr"])
	}
	return cidrs
}
