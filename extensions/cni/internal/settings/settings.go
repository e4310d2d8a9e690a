package settings

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

// ProxyMode says what implements Services.
type ProxyMode string

// All modes but EBPF are kube-proxy's. With EBPF the CNI replaces it.
const (
	IPTables ProxyMode = "iptables"
	IPVS     ProxyMode = "ipvs"
	NFTables ProxyMode = "nftables"
	EBPF     ProxyMode = "ebpf"
)

// DefaultNodePorts is Kubernetes' own range.
var DefaultNodePorts = PortRange{Low: 30000, High: 32767}

// PortRange includes both ends.
type PortRange struct{ Low, High uint64 }

// Address is where nodes reach the API server.
type Address struct {
	Host string `json:"host"`
	Port int    `json:"port"`
}

// Settings are complete and valid.
type Settings struct {
	// Version is nil if the Network names none.
	Version   *semver.Version
	ProxyMode ProxyMode
	// ProxyStated is false if nothing says whether the CNI replaces kube-proxy, so that values and what runs may.
	ProxyStated bool
	// KubeProxyOff says that the Shoot disables kube-proxy.
	KubeProxyOff bool
	IPv4, IPv6   Family
	// Families are those with pod CIDRs, the primary one first.
	Families []extensionsv1alpha1.IPFamily
	// Pending is the second of the Families while the Shoot's nodes still lack ranges of it.
	Pending extensionsv1alpha1.IPFamily
	// Dropped is the family that a Shoot's Network leaves out of spec.ipFamilies.
	Dropped   extensionsv1alpha1.IPFamily
	NodePorts PortRange
	// APIServer is empty while the Shoot advertises no address.
	APIServer    Address
	NodeLocalDNS bool
	// NodeLocalDNSStated is false if nothing tells whether there is a cache.
	NodeLocalDNSStated bool
	// Overlay is nil if the choice is left to the values.
	Overlay *bool
	// InShoot says that Gardener manages the cluster.
	InShoot bool
	// Values are providerConfig.values.
	Values values.Values
	// These are the fields of Gardener's NetworkConfig.
	Cloud  Cloud
	Cilium Cilium
	Calico Calico
}

// Resolve takes from the Cluster, which may be nil, whatever providerConfig leaves open.
func Resolve(network *extensionsv1alpha1.Network, c *cluster.Cluster) (Settings, error) {
	shoot, err := c.Shoot()
	if err != nil {
		return Settings{}, err
	}
	r := resolver{spec: network.Spec, shoot: ptr.Deref(shoot, gardencorev1beta1.Shoot{})}
	if err := r.decode(network); err != nil {
		return Settings{}, err
	}
	proxy := r.shoot.Spec.Kubernetes.KubeProxy
	r.InShoot, r.KubeProxyOff = c != nil, proxy != nil && !ptr.Deref(proxy.Enabled, true)
	r.resolveNodeLocalDNS()
	err = cmp.Or(r.given.Check(c), r.checkNetworkConfig(), r.translate(),
		r.resolveVersion(), r.resolveProxyMode(), r.resolvePods(), r.resolveNodePorts(), r.resolveAPIServer(), r.resolveValues())
	if err != nil {
		return Settings{}, err
	}
	return r.Settings, nil
}

type resolver struct {
	Settings
	spec  extensionsv1alpha1.NetworkSpec
	given config
	shoot gardencorev1beta1.Shoot
	// podsByAddress has the pod ranges of both families, sorted.
	podsByAddress []netip.Prefix
}

func (r *resolver) resolveVersion() (err error) {
	if r.given.Version == "" {
		return nil
	}
	if r.Version, err = ParseVersion(r.given.Version); err != nil {
		return fmt.Errorf("providerConfig.version: %w", err)
	}
	return nil
}

func (r *resolver) resolveProxyMode() error {
	if mode := r.given.ProxyMode; !slices.Contains([]ProxyMode{"", IPTables, IPVS, NFTables, EBPF}, mode) {
		return fmt.Errorf("providerConfig.proxyMode is %q; choose iptables, ipvs, nftables or ebpf", mode)
	}
	proxy := ptr.Deref(r.shoot.Spec.Kubernetes.KubeProxy, gardencorev1beta1.KubeProxyConfig{})
	r.ProxyStated = r.ProxyStated || r.given.ProxyMode != "" || r.KubeProxyOff
	if !r.KubeProxyOff {
		r.ProxyMode = cmp.Or(r.given.ProxyMode, ProxyMode(strings.ToLower(string(ptr.Deref(proxy.Mode, "")))), IPTables)
		return nil
	}
	if r.ProxyMode = cmp.Or(r.given.ProxyMode, EBPF); r.ProxyMode != EBPF {
		return fmt.Errorf("providerConfig.proxyMode is %s, but the Shoot disables kube-proxy; remove the field, or enable kube-proxy", r.ProxyMode)
	}
	return nil
}

// resolveNodeLocalDNS makes room for the cache where nothing tells whether there is one, which does no harm.
func (r *resolver) resolveNodeLocalDNS() {
	components := ptr.Deref(r.shoot.Spec.SystemComponents, gardencorev1beta1.SystemComponents{})
	r.NodeLocalDNS = ptr.Deref(r.given.NodeLocalDNS, !r.InShoot || components.NodeLocalDNS != nil && components.NodeLocalDNS.Enabled)
	r.NodeLocalDNSStated = r.InShoot || r.given.NodeLocalDNS != nil
}

func (r *resolver) resolveValues() (err error) {
	text := string(r.given.Values)
	if strings.HasPrefix(text, `"`) {
		err = json.Unmarshal(r.given.Values, &text)
	}
	if err == nil {
		r.Values, err = values.Parse(text)
	}
	if err != nil {
		return fmt.Errorf("the values in providerConfig.values cannot be used: %w", err)
	}
	return nil
}

func (r *resolver) resolveNodePorts() error {
	if r.NodePorts = DefaultNodePorts; r.given.NodePortRange == "" {
		return nil
	}
	first, last, _ := strings.Cut(r.given.NodePortRange, "-")
	low, lowErr := strconv.ParseUint(strings.TrimSpace(first), 10, 16)
	high, highErr := strconv.ParseUint(strings.TrimSpace(last), 10, 16)
	if lowErr != nil || highErr != nil || low == 0 || low >= high {
		return fmt.Errorf("providerConfig.nodePortRange is %q; write two rising ports, as in 30000-32767", r.given.NodePortRange)
	}
	r.NodePorts = PortRange{Low: low, High: high}
	return nil
}

func (r *resolver) resolveAPIServer() error {
	if given := r.given.APIServer; given != nil {
		r.APIServer = Address{Host: given.Host, Port: cmp.Or(given.Port, 443)}
		return r.APIServer.check("providerConfig.apiServer")
	}
	if r.ProxyMode != EBPF {
		return nil
	}
	if !r.InShoot {
		return errors.New("providerConfig.apiServer is missing; without kube-proxy, the CNI must be told the API server's host and port")
	}
	for _, name := range []string{constants.AdvertisedAddressExternal, constants.AdvertisedAddressInternal, constants.AdvertisedAddressUnmanaged} {
		for _, advertised := range r.shoot.Status.AdvertisedAddresses {
			if advertised.Name == name {
				r.APIServer = addressOf(advertised.URL)
				return r.APIServer.check("the Shoot's " + name + " address")
			}
		}
	}
	return nil
}

func addressOf(text string) Address {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" {
		return Address{Host: text}
	}
	port, _ := strconv.Atoi(cmp.Or(parsed.Port(), "443"))
	return Address{Host: parsed.Hostname(), Port: port}
}

func (a Address) check(source string) error {
	ip, err := netip.ParseAddr(a.Host)
	if (err != nil || ip.Zone() != "") && len(validation.IsDNS1123Subdomain(strings.ToLower(a.Host))) > 0 {
		return fmt.Errorf("%s has the host %q; give a DNS name or an IP address, without scheme or port", source, a.Host)
	}
	if len(validation.IsValidPortNum(a.Port)) > 0 {
		return fmt.Errorf("%s has the port %d; give one from 1 to 65535", source, a.Port)
	}
	return nil
}
