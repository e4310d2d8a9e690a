// Package settings works out what a Network asks for, from its spec, its providerConfig and the Cluster.
package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

// config is spec.providerConfig.
type config struct {
	Access
	Version              string    `json:"version"`
	ProxyMode            ProxyMode `json:"proxyMode"`
	AdditionalPodCIDRs   []string  `json:"additionalPodCIDRs"`
	NodeCIDRMaskSizeIPv4 *int32    `json:"nodeCIDRMaskSizeIPv4"`
	NodeCIDRMaskSizeIPv6 *int32    `json:"nodeCIDRMaskSizeIPv6"`
	NodePortRange        string    `json:"nodePortRange"`
	APIServer            *Address  `json:"apiServer"`
	NodeLocalDNS         *bool     `json:"nodeLocalDNS"`
	// Values are a map, or YAML in a string.
	Values json.RawMessage `json:"values"`
	Cloud
}

// Access is the part of providerConfig that a deletion and a health check need.
type Access struct {
	KubeconfigSecretName string `json:"kubeconfigSecretName"`
	UninstallOnDelete    bool   `json:"uninstallOnDelete"`
}

// AccessOf overlooks faults in the rest of providerConfig, which must not hold up a deletion.
func AccessOf(network *extensionsv1alpha1.Network) Access {
	var access Access
	if raw, err := json.Marshal(network.Spec.ProviderConfig); err == nil {
		_ = strictjson.UnmarshalCaseSensitivePreserveInts(raw, &access) // A field of the wrong type stays unset.
	}
	return access
}

// Check refuses a Secret of the tenant's choice in a shoot's namespace, where the others are Gardener's.
func (a Access) Check(c *cluster.Cluster) error {
	switch {
	case a.KubeconfigSecretName == "":
		return nil
	case c != nil:
		return errors.New("providerConfig.kubeconfigSecretName is not allowed in a shoot's namespace; remove it")
	case len(validation.IsDNS1123Subdomain(a.KubeconfigSecretName)) > 0:
		return fmt.Errorf("providerConfig.kubeconfigSecretName is %q; name a Secret of the Network's own namespace", a.KubeconfigSecretName)
	}
	return nil
}

// ParseVersion reads one exact version, with or without a leading v. Ranges, paths and URLs are refused.
func ParseVersion(text string) (*semver.Version, error) {
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v")); err != nil {
		return nil, fmt.Errorf("%q is not a chart version; write all three numbers, as in 1.18.2", text)
	}
	return semver.NewVersion(text)
}

// Fingerprint changes whenever a part of the Cluster does that bears on the network.
func Fingerprint(c *cluster.Cluster) string {
	shoot, err := c.Shoot()
	if shoot == nil {
		return fmt.Sprint(err)
	}
	kubernetes := shoot.Spec.Kubernetes
	read, _ := json.Marshal([]any{
		shoot.Spec.Networking, kubernetes.KubeProxy, kubernetes.KubeControllerManager, shoot.Spec.SystemComponents,
		shoot.Status.Networking, shoot.Status.AdvertisedAddresses, nodesLackFamily(shoot),
	})
	return string(read)
}
