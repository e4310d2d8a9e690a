package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

var flannel = Plugin{
	Type: "flannel", Chart: "flannel", Namespace: "kube-flannel", Repository: "https://flannel-io.github.io/flannel",
	Defaults: "{}\n",
	compute:  computeFlannel, observe: observeFlannel, shape: flannelShape,
	chartDefaults: `{podCidr: 10.244.0.0/16, podCidrv6: "", flannel: {backend: vxlan, enableNFTables: false, args: [--ip-masq, --kube-subnet-mgr]}}`,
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
	case l.overlayOn() && l.chosen("flannel.backend") == "host-gw":
		l.force("flannel.backend", "vxlan")
	}
	if l.ProxyMode == settings.NFTables {
		l.suggest("flannel.enableNFTables", true)
	}
	l.reportPodRoutes() // Without an overlay, Flannel always makes the routes, and masquerades what leaves the pods' range.
	l.unsupportedIf(l.Cloud.Backend != "", "backend", "it is Calico's; set flannel.backend in the values")
	if l.registry != "" {
		l.force("flannel.image.repository", l.registry+"/flannel-io/flannel")
		l.force("flannel.flannel_cni.image.repository", l.registry+"/flannel-io/flannel-cni-plugin")
		l.force("netpol.image.repository", l.registry+"/networking/kube-network-policies")
	}
	return nil
}

// flannelKeys lead from those of net-conf.json to the values that set them.
var flannelKeys = map[string]string{
	"Network": "podCidr", "IPv6Network": "podCidrv6", "EnableNFTables": "flannel.enableNFTables",
	"Backend.Type": "flannel.backend", "Backend.Port": "flannel.backendPort", "Backend.ListenPort": "flannel.backendPort",
	"Backend.ListenPortV6": "flannel.backendPortv6", "Backend.VNI": "flannel.vni", "Backend.GBP": "flannel.GBP",
	"Backend.DirectRouting": "flannel.directRouting", "Backend.MTU": "flannel.mtu", "Backend.MacPrefix": "flannel.macPrefix",
	"Backend.PSK": "flannel.psk", "Backend.Mode": "flannel.tunnelMode", "Backend.PersistentKeepaliveInterval": "flannel.keepaliveInterval",
}

func observeFlannel(objects Objects) values.Values {
	files := valueOr[values.Values](objects.Get("v1", "ConfigMap", "kube-flannel", "kube-flannel-cfg"), "data", nil)
	text, _ := files["net-conf.json"].(string)
	var config values.Values
	if len(text) > corev1.MaxSecretSize || json.Unmarshal([]byte(text), &config) != nil { // No real ConfigMap holds more.
		return values.Values{}
	}
	observed := values.Values{"podCidr": "", "podCidrv6": ""}
	for key, path := range flannelKeys {
		if value, found := values.Get[any](config, key); found {
			values.Set(observed, path, value)
		}
	}
	if cniConf, found := files["cni-conf.json"]; found {
		values.Set(observed, "flannel.cniConf", cniConf)
	}
	agent := named(objects.Get("apps/v1", "DaemonSet", "kube-flannel", "kube-flannel-ds"), containers, "kube-flannel")
	if command := slices.Concat(valueOr[[]any](agent, "command", nil), valueOr[[]any](agent, "args", nil)); len(command) > 1 {
		values.Set(observed, "flannel.args", slices.DeleteFunc(command, func(word any) bool { // The chart adds the port by itself.
			return strings.HasSuffix(fmt.Sprint(word), "flanneld") || strings.HasPrefix(fmt.Sprint(word), "--healthz-port=")
		}))
	}
	return observed
}

func flannelShape(applied values.Values) Shape {
	shape := Shape{Modes: map[string]string{modeEncapsulation: textOr(applied, "flannel.backend", "vxlan")}}
	shape.addCIDR(valueOr(applied, "podCidr", "10.244.0.0/16"))
	shape.addCIDR(applied["podCidrv6"])
	return shape
}
