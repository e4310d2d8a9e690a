// Package plugin knows the charts of Cilium, Calico and Flannel: where they live, which values they need, and
// how those are read back from the objects that run.
package plugin

import (
	"fmt"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// Plugin is one CNI.
type Plugin struct {
	// Type is the Network's spec.type, and the name of the release.
	Type      string
	Chart     string
	Namespace string
	// Repository is upstream's.
	Repository string
	// Defaults seed the owner's values.
	Defaults string
	// HasCRDs says that the charts bring CRDs. Only Calico's do, so a CRD's labels need not tell whose it is.
	HasCRDs bool
	// Agents are DaemonSets that the chart's operator makes, and the release therefore lacks.
	Agents []types.NamespacedName
	// Predecessors are DaemonSets that the chart's operator takes over from.
	Predecessors []types.NamespacedName
	// ConfigReaders name, for a workload, a ConfigMap that it reads even if its pods do not refer to it.
	ConfigReaders map[string]string

	oldest, newest minor
	// crdChart holds the CRDs from version crdChartSince on.
	crdChart      string
	crdChartSince minor
	// chartDefaults are the chart's own for what observe reads, as YAML.
	chartDefaults string
	compute       func(*layers) error
	observe       func(Objects) values.Values
	shape         func(values.Values) Shape
	adjust        func(wanted, live, given values.Values)
	shootObjects  func(given values.Values) []values.Values
}

// All returns every plugin.
func All() []Plugin { return []Plugin{cilium, calico, flannel} }

// minor is a line of releases, such as 1.18. The zero value is no bound.
type minor struct{ major, minor uint64 }

func (m minor) String() string { return fmt.Sprintf("%d.%d", m.major, m.minor) }

func minorOf(v *semver.Version) minor { return minor{v.Major(), v.Minor()} }

func (m minor) before(other minor) bool {
	return m.major < other.major || m.major == other.major && m.minor < other.minor
}

// CheckVersion refuses a chart whose values may not mean what we take them to.
func (p Plugin) CheckVersion(version *semver.Version) error {
	switch line := minorOf(version); {
	case p.newest != minor{} && (line.before(p.oldest) || p.newest.before(line)):
		return fmt.Errorf("version %s of %s is not supported; choose one from %s to %s", version, p.Type, p.oldest, p.newest)
	case line.before(p.oldest):
		return fmt.Errorf("version %s of %s is not supported; choose %s or later", version, p.Type, p.oldest)
	}
	return nil
}

// CRDChart names the chart that holds the CRDs of a version, if they have one of their own.
func (p Plugin) CRDChart(version *semver.Version) string {
	if minorOf(version).before(p.crdChartSince) {
		return ""
	}
	return p.crdChart
}

// Adjust changes an object that the chart has rendered, where the chart has no value for that. live may be nil.
func (p Plugin) Adjust(wanted, live, given values.Values) {
	if p.adjust != nil {
		p.adjust(wanted, live, given)
	}
}

// ShootObjects returns those that the chart lacks, and that the CNI needs in a shoot.
func (p Plugin) ShootObjects(given values.Values) []values.Values {
	if p.shootObjects == nil {
		return nil
	}
	return p.shootObjects(given)
}
