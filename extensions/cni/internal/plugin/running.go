package plugin

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// Objects are those of a cluster, or of a rendered chart. What does not exist is nil.
type Objects interface {
	Get(apiVersion, kind, namespace, name string) values.Values
	List(apiVersion, kind string) []values.Values
}

// Observe reads a CNI's settings from its objects, and returns the values that would give them. There are none if
// the objects are not there.
func (p Plugin) Observe(objects Objects) values.Values { return p.observe(objects) }

// Keep returns what was observed and would otherwise be lost: neither the computed values nor the chart have it.
// What the owner's values speak of is left to them, so that removing it there switches it off.
func (p Plugin) Keep(observed, computed, owner values.Values) values.Values {
	differing := values.Without(observed, values.Merge(mustParse(p.chartDefaults), computed))
	return values.Filter(differing, owner, func(_, written any) bool { return written == nil })
}

// ReadFromAgent returns those of the observed values that come from a DaemonSet.
func (Plugin) ReadFromAgent(observed values.Values) values.Values {
	read := mustParse("{k8sServiceHost: true, k8sServicePort: true, flannel: {args: true}}")
	return values.Filter(observed, read, func(_, isRead any) bool { return isRead != nil })
}

// Correct returns those of a release's values that its objects contradict, as the objects have them.
func Correct(recorded, observed values.Values) values.Values {
	return values.Filter(observed, recorded, func(value, written any) bool {
		return written != nil && written != "auto" && !values.Alike(value, written) && (!values.IsBlank(written) || !values.IsBlank(value))
	})
}

// Shape is what cannot change under running pods without interrupting their traffic.
type Shape struct {
	PodCIDRs []netip.Prefix
	// Unpooled says that addresses come from elsewhere, such as the nodes' own ranges, and not from PodCIDRs.
	Unpooled bool
	Families []extensionsv1alpha1.IPFamily
	// Modes are the IPAM, encapsulation, proxy mode and node masks, by their names in a message.
	Modes map[string]string
}

const (
	modeIPAM          = "IPAM"
	modeEncapsulation = "encapsulation"
	modeProxy         = "proxy mode"
)

// Shape reads values, of which the later layers win.
func (p Plugin) Shape(layers ...values.Values) Shape { return p.shape(values.Merge(layers...)) }

// Disruptions describes the modes that differ in another shape.
func (s Shape) Disruptions(next Shape) (changes []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Modes)) {
		if mode, known := next.Modes[name]; known && mode != s.Modes[name] {
			changes = append(changes, fmt.Sprintf("the %s changes from %s to %s", name, s.Modes[name], mode))
		}
	}
	return changes
}

// addCIDR passes over what is none.
func (s *Shape) addCIDR(value any) (netip.Prefix, bool) {
	cidr, err := netip.ParsePrefix(fmt.Sprint(value))
	if err != nil {
		return cidr, false
	}
	s.PodCIDRs = append(s.PodCIDRs, cidr)
	s.addFamily(settings.FamilyOf(cidr))
	return cidr, true
}

func (s *Shape) addFamily(family extensionsv1alpha1.IPFamily) {
	if !slices.Contains(s.Families, family) {
		s.Families = append(s.Families, family)
	}
}

// textOr returns the value at a path as text, or the chart's default if it is blank.
func textOr(tree values.Values, path, chartDefault string) string {
	if value := valueOr[any](tree, path, nil); !values.IsBlank(value) {
		return fmt.Sprint(value)
	}
	return chartDefault
}

// mapsAt returns the items of a list of maps.
func mapsAt(tree values.Values, path string) (items []values.Values) {
	for _, item := range valueOr[[]any](tree, path, nil) {
		if entry, isMap := item.(values.Values); isMap {
			items = append(items, entry)
		}
	}
	return items
}

// named returns the item of that name, or nil.
func named(tree values.Values, path, name string) values.Values {
	for _, item := range mapsAt(tree, path) {
		if item["name"] == name {
			return item
		}
	}
	return nil
}

const containers = "spec.template.spec.containers"
