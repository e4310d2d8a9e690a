package plugin

import (
	"errors"

	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

var flannel = Plugin{
	Type: "flannel", Chart: "flannel", Namespace: "kube-flannel", Repository: "https://flannel-io.github.io/flannel",
	Defaults: "{}\n",
	compute:  computeFlannel,
	podCIDRs: func(applied values.Values) []any {
		return []any{valueOr(applied, "podCidr", "10.244.0.0/16"), valueOr(applied, "podCidrv6", "")}
	},
}

func computeFlannel(l *layers) error {
	if l.ProxyMode == settings.EBPF {
		return errors.New("flannel cannot replace kube-proxy; enable kube-proxy and use another proxyMode than ebpf, or choose cilium or calico")
	}
	for key, family := range map[string]settings.Family{"podCidr": l.IPv4, "podCidrv6": l.IPv6} {
		switch len(family.CIDRs) {
		case 0:
			l.force(key, "")
		case 1:
			l.force(key, family.CIDRs[0].String())
		default:
			return errors.New("flannel takes one pod CIDR of each family; remove the others from providerConfig.additionalPodCIDRs")
		}
	}
	switch {
	case l.overlayOff():
		l.force("flannel.backend", "host-gw")
	case l.overlayOn() && valueOr(l.owner, "flannel.backend", "") == "host-gw":
		l.force("flannel.backend", "vxlan")
	}
	if l.ProxyMode == settings.NFTables {
		l.suggest("flannel.enableNFTables", true)
	}
	if l.registry != "" {
		l.force("flannel.image.repository", l.registry+"/flannel-io/flannel")
		l.force("flannel.flannel_cni.image.repository", l.registry+"/flannel-io/flannel-cni-plugin")
		l.force("netpol.image.repository", l.registry+"/networking/kube-network-policies")
	}
	return nil
}
