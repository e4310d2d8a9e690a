// Package plugin knows the charts of Cilium, Calico and Flannel: where they live, and which values they need.
package plugin

import (
	"fmt"
	"net/netip"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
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
	// Agents are DaemonSets that the chart's operator makes, and the release therefore lacks.
	Agents []types.NamespacedName

	oldest, newest minor
	// crdChart holds the CRDs from version crdChartSince on.
	crdChart      string
	crdChartSince minor
	compute       func(*layers) error
	podCIDRs      func(values.Values) []any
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

// PodCIDRs reads the pod CIDRs back from the values of a release.
func (p Plugin) PodCIDRs(applied values.Values) []netip.Prefix {
	var cidrs []netip.Prefix
	for _, value := range p.podCIDRs(applied) {
		if cidr, err := netip.ParsePrefix(fmt.Sprint(value)); err == nil {
			cidrs = append(cidrs, cidr)
		}
	}
	return cidrs
}

// Request is all that a chart's values depend on.
type Request struct {
	Settings settings.Settings
	Version  *semver.Version
	// Registry, if set, replaces the registry of every image.
	Registry string
	Owner    values.Values
}

// Values returns what the chart is to be given. It leaves the owner's values as they are.
func (p Plugin) Values(request Request) (values.Values, error) {
	l := &layers{
		Settings: request.Settings, version: minorOf(request.Version), registry: request.Registry,
		fallbacks: values.Values{}, owner: values.Merge(request.Owner), overrides: values.Values{},
	}
	if err := p.compute(l); err != nil {
		return nil, err
	}
	if err := values.CheckShape(l.owner, values.Merge(l.fallbacks, l.overrides)); err != nil {
		return nil, fmt.Errorf("in the owner's values, %w", err)
	}
	return values.Merge(l.fallbacks, l.owner, l.overrides), nil
}

// layers are a chart's values in the making.
type layers struct {
	settings.Settings
	version  minor
	registry string
	// From the lowest to the highest. owner is a copy.
	fallbacks, owner, overrides values.Values
}

func (l *layers) force(path string, value any)   { values.Set(l.overrides, path, value) }
func (l *layers) suggest(path string, value any) { values.Set(l.fallbacks, path, value) }

func (l *layers) overlayOn() bool  { return l.Overlay != nil && *l.Overlay }
func (l *layers) overlayOff() bool { return l.Overlay != nil && !*l.Overlay }

// valueOr returns the value at a path, or the chart's default.
func valueOr[T any](tree values.Values, path string, chartDefault T) T {
	if value, found := values.Get[T](tree, path); found {
		return value
	}
	return chartDefault
}
