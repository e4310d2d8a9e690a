package plugin

import (
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// knownAgents tell a CNI by the name of a DaemonSet, of its app or of a container, or by the end of an image's name.
// Canal comes first, since it has the containers of two others.
var knownAgents = []struct {
	cni          string
	names, image []string
}{
	{"canal", []string{"canal", "rke2-canal"}, nil},
	{"cilium", []string{"cilium", "cilium-agent", "anetd"}, []string{"cilium/cilium", "cilium-cilium"}},
	{"calico", []string{"calico-node"}, []string{"calico/node", "calico-node"}},
	{"flannel", []string{"flannel", "kube-flannel", "kube-flannel-ds"}, []string{"/flannel"}},
	{"Weave Net", []string{"weave-net"}, []string{"/weave-kube"}},
	{"Antrea", []string{"antrea-agent"}, nil},
	{"kube-router", []string{"kube-router"}, []string{"/kube-router"}},
	{"kindnet", []string{"kindnet", "kindnet-cni"}, []string{"/kindnetd"}},
	{"Amazon VPC CNI", []string{"aws-node"}, []string{"/amazon-k8s-cni"}},
	{"Azure CNI", []string{"azure-cns"}, nil},
	{"OVN-Kubernetes", []string{"ovnkube-node"}, nil},
	{"Kube-OVN", []string{"kube-ovn-cni"}, nil},
	{"Terway", []string{"terway", "terway-eniip"}, nil},
}

var imageParts = regexp.MustCompile(`^([^@]*?)(?::(?:(v?\d+\.\d+\.\d+)[^/@]*|[^/@]*))?(?:@.*)?$`)

// Agent is a CNI that was found in a cluster.
type Agent struct {
	// CNI is a Plugin's Type, or the name of another.
	CNI  string
	Kind string
	types.NamespacedName
	// Version is nil if it does not tell.
	Version *semver.Version
	Object  values.Values
	// Stray marks an operator in another namespace than its chart's.
	Stray bool
}

func (a Agent) String() string {
	return a.CNI + " (" + a.Kind + " " + strings.TrimPrefix(a.NamespacedName.String(), "/") + ")"
}

// FindAgents looks for any CNI, in every namespace.
func FindAgents(objects Objects) (agents []Agent) {
	for _, daemonSet := range objects.List("apps/v1", "DaemonSet") {
		if agent, found := identify(daemonSet); found && valueOr(daemonSet, "metadata.deletionTimestamp", "") == "" {
			agents = append(agents, agent)
		}
	}
	// Calico's operator may not have made its DaemonSet yet.
	if installation := calicoInstallation(objects); installation != nil {
		version, _ := semver.NewVersion(valueOr(installation, "status.calicoVersion", ""))
		agents = append(agents, Agent{CNI: calico.Type, Kind: "Installation", NamespacedName: types.NamespacedName{Name: "default"}, Version: version, Object: installation})
		agents = append(strayCalicoOperators(objects), agents...)
	}
	return agents
}

// strayCalicoOperators goes by their role, which spares a list of all Deployments.
func strayCalicoOperators(objects Objects) (agents []Agent) {
	for _, subject := range mapsAt(objects.Get("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "", "tigera-operator"), "subjects") {
		if namespace := valueOr(subject, "namespace", ""); namespace != "" && namespace != calico.Namespace {
			name := types.NamespacedName{Namespace: namespace, Name: valueOr(subject, "name", "")}
			agents = append(agents, Agent{CNI: calico.Type, Kind: "operator", NamespacedName: name, Stray: true})
		}
	}
	return agents
}

func identify(daemonSet values.Values) (Agent, bool) {
	agent := Agent{Kind: "DaemonSet", Object: daemonSet}
	agent.Namespace, agent.Name = valueOr(daemonSet, "metadata.namespace", ""), valueOr(daemonSet, "metadata.name", "")
	names := []string{agent.Name, valueOr(daemonSet, "metadata.labels.k8s-app", ""), valueOr(daemonSet, "metadata.labels.app", "")}
	for _, known := range knownAgents {
		found := slices.ContainsFunc(names, func(name string) bool { return slices.Contains(known.names, name) })
		for _, container := range mapsAt(daemonSet, containers) {
			image := imageParts.FindStringSubmatch(valueOr(container, "image", ""))
			if image != nil && (slices.Contains(known.names, valueOr(container, "name", "")) ||
				slices.ContainsFunc(known.image, func(end string) bool { return strings.HasSuffix(image[1], end) })) {
				agent.Version, _ = semver.NewVersion(image[2])
				found = true
				break
			}
		}
		if found {
			agent.CNI = known.cni
			return agent, true
		}
	}
	return agent, false
}
