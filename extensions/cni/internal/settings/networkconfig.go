package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

// Toggle is how Gardener's NetworkConfig spells a switch.
type Toggle struct {
	Enabled bool `json:"enabled"`
}

// On reports whether the switch is there, and on.
func (t *Toggle) On() bool { return t != nil && t.Enabled }

// Cloud has the fields that Gardener's cloud providers add unasked, so that every type must take them.
type Cloud struct {
	Overlay struct {
		Enabled         *bool `json:"enabled"`
		CreatePodRoutes *bool `json:"createPodRoutes"`
	} `json:"overlay"`
	SNATToUpstreamDNS *Toggle `json:"snatToUpstreamDNS"`
	Backend           string  `json:"backend"`
}

// Cilium has the other fields of the NetworkConfig of Gardener's Cilium extension.
type Cilium struct {
	Debug     *bool `json:"debug"`
	KubeProxy struct {
		Host string `json:"k8sServiceHost"`
		Port int    `json:"k8sServicePort"`
	} `json:"kubeproxy"`
	Hubble             *Toggle `json:"hubble"`
	Tunnel             string  `json:"tunnel"`
	Store              string  `json:"store"`
	IPv4               *Toggle `json:"ipv4"`
	IPv6               *Toggle `json:"ipv6"`
	SocketLBHostnsOnly *Toggle `json:"bpfSocketLBHostnsOnly"`
	CNI                *struct {
		Exclusive bool `json:"exclusive"`
	} `json:"cni"`
	EgressGateway       *Toggle  `json:"egressGateway"`
	MTU                 *uint16  `json:"mtu"`
	Devices             []string `json:"devices"`
	DirectRoutingDevice *string  `json:"directRoutingDevice"`
	LoadBalancingMode   string   `json:"loadBalancingMode"`
	L2Announcements     *struct {
		Toggle
		LeaseDuration      *metav1.Duration `json:"leaseDuration"`
		LeaseRenewDeadline *metav1.Duration `json:"leaseRenewDeadline"`
		LeaseRetryPeriod   *metav1.Duration `json:"leaseRetryPeriod"`
	} `json:"l2Announcements"`
	IPv4NativeRoutingCIDR bool    `json:"ipv4NativeRoutingCIDREnabled"`
	IPv6NativeRoutingCIDR bool    `json:"ipv6NativeRoutingCIDREnabled"`
	SNATOutOfCluster      *Toggle `json:"snatOutOfCluster"`
	IPv4Masquerade        *bool   `json:"enableIpv4Masquerade"`
	IPv6Masquerade        *bool   `json:"enableIpv6Masquerade"`
	BPFMasquerade         *bool   `json:"enableBPFMasquerade"`
	BGPControlPlane       *Toggle `json:"bgpControlPlane"`
	PolicyAuditMode       *bool   `json:"policyAuditMode"`
	Encryption            *struct {
		Toggle
		Mode       string `json:"mode"`
		NodeToNode bool   `json:"nodeToNodeEnabled"`
		StrictMode bool   `json:"strictMode"`
	} `json:"encryption"`
}

// Calico has the other fields of the NetworkConfig of Gardener's Calico extension.
type Calico struct {
	IPAM struct {
		Type string `json:"type"`
		CIDR string `json:"cidr"`
	} `json:"ipam"`
	IPv4 CalicoFamily `json:"ipv4"`
	IPv6 struct {
		CalicoFamily
		SourceNAT *bool `json:"sourceNATEnabled"`
	} `json:"ipv6"`
	Typha         *Toggle `json:"typha"`
	VethMTU       string  `json:"vethMTU"`
	EBPFDataplane *Toggle `json:"ebpfDataplane"`
	AutoScaling   *struct {
		Mode string `json:"mode"`
		// Resources stay unparsed, since a quantity with a huge exponent takes without end to read.
		Resources struct {
			Node  map[string]any `json:"node"`
			Typha map[string]any `json:"typha"`
		} `json:"resources"`
	} `json:"autoScaling"`
	VXLAN *Toggle `json:"vxlan"`
	// IPIP and IPAutodetectionMethod are older spellings of fields of IPv4.
	IPIP                  string  `json:"ipip"`
	IPAutodetectionMethod string  `json:"ipAutodetectionMethod"`
	WireGuard             *bool   `json:"wireguardEncryption"`
	BirdExporter          *Toggle `json:"birdExporter"`
	Multus                struct {
		Toggle
		InstallCNIPlugins bool `json:"installCNIPlugins"`
	} `json:"multus"`
	ServiceLoopPrevention string `json:"serviceLoopPrevention"`
}

// CalicoFamily is what Calico's NetworkConfig says about one IP family.
type CalicoFamily struct {
	Pool                string `json:"pool"`
	Mode                string `json:"mode"`
	AutoDetectionMethod string `json:"autoDetectionMethod"`
}

// decode reads providerConfig with the fields of the Network's type.
func (r *resolver) decode(network *extensionsv1alpha1.Network) (err error) {
	switch network.Spec.Type {
	case "cilium":
		both, err := actuator.ProviderConfig[struct {
			config
			Cilium
		}](network)
		r.given, r.Cilium = both.config, both.Cilium
		return err
	case "calico":
		both, err := actuator.ProviderConfig[struct {
			config
			Calico
		}](network)
		r.given, r.Calico = both.config, both.Calico
		return err
	}
	r.given, err = actuator.ProviderConfig[config](network)
	return err
}

func (r *resolver) checkNetworkConfig() error {
	cilium, calico, modes := r.Cilium, r.Calico, []string{"Always", "CrossSubnet", "Never", "Off"}
	if _, err := strconv.ParseUint(cmp.Or(calico.VethMTU, "0"), 10, 16); err != nil {
		return fmt.Errorf(`providerConfig.vethMTU is %q; write a number in quotes, as in "1440"`, calico.VethMTU)
	}
	if cilium.Encryption != nil {
		if err := oneOf("encryption.mode", cilium.Encryption.Mode, "wireguard"); err != nil {
			return err
		}
	}
	return cmp.Or(
		oneOf("backend", r.given.Backend, "bird", "vxlan", "none"),
		oneOf("tunnel", cilium.Tunnel, "vxlan", "geneve", "disabled"),
		oneOf("store", cilium.Store, "kubernetes"),
		oneOf("loadBalancingMode", cilium.LoadBalancingMode, "snat", "dsr", "hybrid"),
		oneOf("ipam.type", calico.IPAM.Type, "host-local", "calico-ipam"),
		oneOf("ipv4.pool", calico.IPv4.Pool, "ipip", "vxlan"), oneOf("ipv4.mode", calico.IPv4.Mode, modes...), oneOf("ipip", calico.IPIP, modes...),
		oneOf("ipv6.pool", calico.IPv6.Pool, "vxlan"), oneOf("ipv6.mode", calico.IPv6.Mode, modes...),
		oneOf("serviceLoopPrevention", calico.ServiceLoopPrevention, "Drop", "Reject", "Disabled"),
	)
}

func oneOf(field, value string, choices ...string) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("providerConfig.%s is %q; choose one of %q", field, value, choices)
}

// translate turns the fields that mean the same as one of ours into that. Ours wins where Gardener's would.
func (r *resolver) translate() error {
	given, calico := &r.given, &r.Calico
	calico.IPv4.Mode = cmp.Or(calico.IPv4.Mode, calico.IPIP)
	calico.IPv4.AutoDetectionMethod = cmp.Or(calico.IPv4.AutoDetectionMethod, calico.IPAutodetectionMethod)
	switch r.Cloud, r.Overlay = given.Cloud, given.Overlay.Enabled; {
	case r.Overlay != nil:
	case r.Cilium.Tunnel != "":
		r.Overlay = new(r.Cilium.Tunnel != "disabled")
	case r.spec.Type == "calico" && (given.Backend == "none" || calico.IPv4.Mode == "Never" || calico.IPv4.Mode == "Off"):
		r.Overlay = new(false)
	}
	if proxy := r.Cilium.KubeProxy; proxy.Host != "" {
		address := Address{Host: proxy.Host, Port: cmp.Or(proxy.Port, 443)}
		if given.APIServer != nil {
			return errors.New("providerConfig has both apiServer and kubeproxy, which mean the same; remove one")
		}
		if err := address.check("providerConfig.kubeproxy"); err != nil {
			return err
		}
		given.APIServer = &address
	}
	if ebpf := calico.EBPFDataplane; ebpf != nil {
		if given.ProxyMode != "" && ebpf.Enabled != (given.ProxyMode == EBPF) {
			return fmt.Errorf("providerConfig.proxyMode is %s, but ebpfDataplane.enabled is %t; remove one", given.ProxyMode, ebpf.Enabled)
		}
		if !ebpf.Enabled && r.KubeProxyOff {
			return errors.New("providerConfig.ebpfDataplane is off, but the Shoot disables kube-proxy; enable one of them")
		}
		if r.ProxyStated = true; ebpf.Enabled {
			given.ProxyMode = EBPF
		}
	}
	return nil
}
