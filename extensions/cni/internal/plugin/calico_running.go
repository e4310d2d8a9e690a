package plugin

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

const (
	operatorAPI = "operator.tigera.io/v1"
	calicoAPI   = "crd.projectcalico.org/v1"
)

func calicoInstallation(objects Objects) values.Values {
	return objects.Get(operatorAPI, "Installation", "", "default")
}

func observeCalico(objects Objects) values.Values {
	observed := values.Values{}
	if installation := calicoInstallation(objects); installation != nil {
		observed["installation"] = values.Merge(valueOr[values.Values](installation, "spec", nil))
	} else if objects.Get("apps/v1", "DaemonSet", metav1.NamespaceSystem, "calico-node") != nil {
		observeCalicoManifest(objects, observed)
	} else {
		return observed // Pools outlast an uninstall.
	}
	for key, kind := range map[string]string{"apiServer": "APIServer", "goldmane": "Goldmane", "whisker": "Whisker"} {
		component := objects.Get(operatorAPI, kind, "", "default")
		observed[key] = values.Merge(valueOr[values.Values](component, "spec", nil), values.Values{"enabled": component != nil})
	}
	if len(mapsAt(observed, calicoPools)) == 0 {
		observeCalicoPools(objects, observed)
	}
	endpoint := objects.Get("v1", "ConfigMap", "tigera-operator", "kubernetes-services-endpoint")
	if host := valueOr(endpoint, "data.KUBERNETES_SERVICE_HOST", ""); host != "" {
		observed["kubernetesServiceEndpoint"] = values.Values{"host": host, "port": valueOr(endpoint, "data.KUBERNETES_SERVICE_PORT", "443")}
	}
	return observed
}

// observeCalicoManifest reads a Calico that has no operator.
func observeCalicoManifest(objects Objects, observed values.Values) {
	config := objects.Get("v1", "ConfigMap", metav1.NamespaceSystem, "calico-config")
	if strings.Contains(valueOr(config, "data.cni_network_config", ""), `"host-local"`) {
		values.Set(observed, "installation.cni", values.Values{"type": "Calico", "ipam": values.Values{"type": hostLocal}})
	}
	if backend := valueOr(config, "data.calico_backend", ""); backend != "" {
		values.Set(observed, calicoNetwork+"bgp", map[bool]string{true: "Enabled", false: "Disabled"}[backend == "bird"])
	}
	if valueOr(objects.Get(calicoAPI, "FelixConfiguration", "", "default"), "spec.bpfEnabled", false) {
		values.Set(observed, calicoNetwork+"linuxDataplane", "BPF")
	}
}

func observeCalicoPools(objects Objects, observed values.Values) {
	var pools []any
	for _, found := range objects.List(calicoAPI, "IPPool") {
		spec := valueOr[values.Values](found, "spec", nil)
		if spec["disabled"] == true || !isForPods(spec) {
			continue
		}
		pool := values.Values{"name": valueOr(found, "metadata.name", ""), "cidr": spec["cidr"], "encapsulation": "None", "natOutgoing": "Disabled"}
		for key, tunnel := range map[string]string{"ipipMode": "IPIP", "vxlanMode": "VXLAN"} {
			if mode := textOr(spec, key, "Never"); mode != "Never" {
				pool["encapsulation"] = tunnel + strings.TrimPrefix(mode, "Always")
			}
		}
		if spec["natOutgoing"] == true {
			pool["natOutgoing"] = "Enabled"
		}
		for _, key := range []string{"blockSize", "nodeSelector"} {
			if spec[key] != nil {
				pool[key] = spec[key]
			}
		}
		pools = append(pools, pool)
	}
	if pools != nil {
		values.Set(observed, calicoPools, pools)
	}
}

func isForPods(pool values.Values) bool {
	uses := valueOr[[]any](pool, "allowedUses", nil)
	return len(uses) == 0 || slices.Contains(uses, any("Workload"))
}

func calicoShape(applied values.Values) Shape {
	dataplane := strings.ToLower(textOr(applied, calicoNetwork+"linuxDataplane", "Iptables"))
	shape := Shape{
		Unpooled: textOr(applied, "installation.cni.type", "Calico") != "Calico",
		Modes:    map[string]string{modeIPAM: textOr(applied, calicoIPAMType, "Calico"), modeProxy: strings.Replace(dataplane, "bpf", "ebpf", 1)},
	}
	for _, pool := range mapsAt(applied, calicoPools) {
		if !isForPods(pool) {
			continue
		}
		if cidr, valid := shape.addCIDR(pool["cidr"]); valid {
			tunnel, block := "IPIP", "26"
			if cidr.Addr().Is6() {
				tunnel, block = "None", "122"
			}
			shape.Modes[modeEncapsulation+" of "+cidr.String()] = textOr(pool, "encapsulation", tunnel)
			shape.Modes["block size of "+cidr.String()] = "/" + textOr(pool, "blockSize", block)
		}
	}
	return shape
}

// poolDefaults are what Calico's operator writes into a pool. It also writes a name and a blockSize, which never change.
var poolDefaults = values.Values{
	"allowedUses": []any{"Workload", "Tunnel"}, "nodeSelector": "all()", "assignmentMode": "Automatic", "disableNewAllocations": false, "disableBGPExport": false,
}

func adjustCalico(wanted, live, given values.Values) {
	// Before 3.32 the chart has no such value.
	if policy := textOr(given, "dnsPolicy", ""); policy != "" && valueOr(wanted, "spec.template.spec.hostNetwork", false) {
		values.Set(wanted, "spec.template.spec.dnsPolicy", policy)
	}
	// Before 3.31 it passes on none of these values.
	if kind := valueOr(wanted, "kind", ""); (kind == "Whisker" || kind == "Goldmane") && wanted["spec"] == nil {
		spec := values.Merge(valueOr[values.Values](given, strings.ToLower(kind), nil))
		if delete(spec, "enabled"); len(spec) > 0 {
			wanted["spec"] = spec
		}
	}
	if wanted["kind"] != "Installation" || live == nil {
		return
	}
	// The operator fills in what is blank. A list is applied whole, so the pools must repeat what it has added.
	liveSpec := valueOr[values.Values](live, "spec", nil)
	maps.DeleteFunc(valueOr[values.Values](wanted, "spec", nil), func(key string, value any) bool {
		return values.IsBlank(value) && !values.Equal(value, liveSpec[key])
	})
	for _, pool := range mapsAt(wanted, "spec.calicoNetwork.ipPools") {
		for _, filled := range mapsAt(liveSpec, "calicoNetwork.ipPools") {
			for key, value := range filled {
				if filled["cidr"] == pool["cidr"] && pool[key] == nil && (key == "name" || key == "blockSize" || values.Equal(value, poolDefaults[key])) {
					pool[key] = value
				}
			}
		}
	}
}
