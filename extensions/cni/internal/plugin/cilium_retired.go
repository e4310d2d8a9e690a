package plugin

import (
	"slices"
	"strconv"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// retiredKeys are those that the chart refuses or ignores from some version on. One with no successor is dropped.
var retiredKeys = []struct {
	since          minor
	key, successor string
}{
	{minor{1, 14}, ciliumPool + "IPv4PodCIDR", ""},
	{minor{1, 14}, ciliumPool + "IPv6PodCIDR", ""},
	{minor{1, 15}, "enableK8sEventHandover", ""},
	{minor{1, 15}, "enableCnpStatusUpdates", ""},
	{minor{1, 15}, "clustermesh.apiserver.tls.ca.cert", "tls.ca.cert"},
	{minor{1, 15}, "clustermesh.apiserver.tls.ca.key", "tls.ca.key"},
	{minor{1, 16}, "encryption.keyFile", "encryption.ipsec.keyFile"},
	{minor{1, 16}, "encryption.mountPath", "encryption.ipsec.mountPath"},
	{minor{1, 16}, "encryption.secretName", "encryption.ipsec.secretName"},
	{minor{1, 16}, "encryption.interface", "encryption.ipsec.interface"},
	{minor{1, 16}, "proxy.prometheus.enabled", "envoy.prometheus.enabled"},
	{minor{1, 16}, "proxy.prometheus.port", "envoy.prometheus.port"},
	{minor{1, 16}, "endpointStatus", ""},
	{minor{1, 16}, "remoteNodeIdentity", ""},
	{minor{1, 16}, "containerRuntime.integration", ""},
	{minor{1, 16}, "etcd.managed", ""},
	{minor{1, 18}, "enableCiliumEndpointSlice", "ciliumEndpointSlice.enabled"},
	{minor{1, 18}, "ciliumEndpointSlice.sliceMode", ""},
}

// modernizeCilium rewrites values that were written for an older chart.
func (l *layers) modernizeCilium() {
	for _, retired := range retiredKeys {
		if retired.successor == "" && !l.version.before(retired.since) {
			l.drop(retired.key)
		}
	}
	for _, layer := range []values.Values{l.Kept, l.owner} {
		renameRetired(layer, l.version)
		respellCilium(layer)
	}
}

func renameRetired(layer values.Values, version minor) {
	for _, retired := range retiredKeys {
		if version.before(retired.since) {
			continue
		}
		if value, found := values.Take(layer, retired.key); found {
			setUnlessSet(layer, retired.successor, value)
		}
	}
	if mode, _ := layer["kubeProxyReplacement"].(string); !version.before(minor{1, 16}) && slices.Contains(retiredProxyModes, mode) {
		layer["kubeProxyReplacement"] = strconv.FormatBool(replacesKubeProxy(mode))
	}
}

var retiredProxyModes = []string{"strict", "partial", "probe", "disabled"}

// respellCilium rewrites what every supported chart takes in today's spelling.
func respellCilium(owner values.Values) {
	switch tunnel, _ := values.Take(owner, "tunnel"); tunnel {
	case "disabled":
		setUnlessSet(owner, "routingMode", "native")
	case "vxlan", "geneve":
		setUnlessSet(owner, "routingMode", "tunnel")
		setUnlessSet(owner, "tunnelProtocol", tunnel)
	}
	for _, path := range []string{ciliumPool + "IPv4MaskSize", ciliumPool + "IPv6MaskSize"} {
		if size, err := strconv.Atoi(valueOr(owner, path, "")); err == nil {
			values.Set(owner, path, size)
		}
	}
}

func setUnlessSet(tree values.Values, path string, value any) {
	if valueOr[any](tree, path, "") == "" {
		values.Set(tree, path, value)
	}
}
