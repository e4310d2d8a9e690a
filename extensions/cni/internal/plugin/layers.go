package plugin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// Origin says how a release came to be ours, and so which of our defaults it gets.
type Origin string

const (
	// Installed is a release that we began. It gets them all.
	Installed Origin = "installed"
	// Adopted ran before us, and gets only what the spec or a shoot needs.
	Adopted Origin = "adopted"
	// FirstRelease was made by the first release of trellis-cni, and keeps the defaults of that time.
	FirstRelease Origin = "v1"
)

// Lineage is the part of a release's history that its values depend on. It is stored with each revision.
type Lineage struct {
	Origin Origin `json:"origin"`
	// Frozen asks for exactly the values that the first release of trellis-cni computed.
	Frozen bool `json:"frozen,omitempty"`
	// FirstVersion is the earliest version of the chart that is known to have run.
	FirstVersion *semver.Version `json:"firstVersion,omitempty"`
	// Kept was read from the objects that ran at an adoption. It also has the adopted release's credentials.
	Kept values.Values `json:"kept,omitempty"`
}

// Request is all that a chart's values depend on.
type Request struct {
	Settings settings.Settings
	Version  *semver.Version
	// Registry, if set, replaces the registry of every image.
	Registry string
	// Owner are the values of the cluster's ConfigMap, and Running those of the revision that runs.
	Owner, Running values.Values
	Lineage        Lineage
}

// Result is what a chart is to be given.
type Result struct {
	Values values.Values
	// Overridden are the paths of the owner's values that Values does not honour.
	Overridden []string
	// Unsupported are the fields of providerConfig that have no effect, each with the reason.
	Unsupported []string
}

// Values computes the chart's values from our defaults, what was kept at an adoption, the owner's values and our
// overrides, of which the later win. It leaves the request as it is.
func (p Plugin) Values(request Request) (Result, error) {
	l := &layers{
		Settings: request.Settings, Lineage: request.Lineage, version: minorOf(request.Version), registry: request.Registry, running: request.Running,
		fallbacks: values.Values{}, owner: values.Merge(request.Owner, request.Settings.Values), overrides: values.Values{},
	}
	l.Kept = values.Merge(l.Kept)
	if err := p.compute(l); err != nil {
		return Result{}, err
	}
	if err := values.CheckShape(l.owner, values.Merge(l.fallbacks, l.overrides)); err != nil {
		return Result{}, fmt.Errorf("in the owner's values, %w", err)
	}
	if err := values.Check(l.overrides); err != nil {
		return Result{}, fmt.Errorf("providerConfig cannot be turned into values: %w", err)
	}
	if l.Origin == Adopted { // Its values get nothing that would only repeat them, or the chart's.
		l.overrides = values.Without(l.overrides, values.Merge(mustParse(p.chartDefaults), l.fallbacks, l.Kept, l.owner))
	}
	merged := values.Merge(l.fallbacks, l.Kept, l.owner, l.overrides)
	written := values.Without(l.owner, mustParse(p.Defaults))
	lost := values.Filter(written, merged, func(value, used any) bool { return !honours(used, value) })
	slices.Sort(l.dropped)
	slices.Sort(l.unsupported)
	return Result{Values: merged, Overridden: append(values.Paths(lost), l.dropped...), Unsupported: l.unsupported}, nil
}

// maxComparisons keeps two long lists that differ from being matched item by item.
const maxComparisons = 10_000

// honours reports whether a value says all that was written, and perhaps more.
func honours(used, written any) bool {
	if values.IsBlank(written) || values.Alike(used, written) {
		return true
	}
	switch written := written.(type) {
	case values.Values:
		tree, _ := used.(values.Values)
		return len(values.Filter(written, tree, func(value, used any) bool { return !honours(used, value) })) == 0
	case []any:
		items, _ := used.([]any)
		return len(written)*len(items) <= maxComparisons && !slices.ContainsFunc(written, func(item any) bool {
			return !slices.ContainsFunc(items, func(used any) bool { return honours(used, item) })
		})
	}
	return strings.HasPrefix(fmt.Sprint(used), fmt.Sprint(written)+" ")
}

// layers are a chart's values in the making. From the lowest to the highest: fallbacks, Kept, owner, overrides.
type layers struct {
	settings.Settings
	Lineage
	version  minor
	registry string
	running  values.Values

	fallbacks, owner, overrides values.Values
	dropped, unsupported        []string
}

// force sets a value that wins over the owner's.
func (l *layers) force(path string, value any) { values.Set(l.overrides, path, value) }

// suggest sets a default, which the owner's values can change.
func (l *layers) suggest(path string, value any) { values.Set(l.fallbacks, path, value) }

// advise suggests a value that the first trellis-cni did not set, unless the release is frozen at that one's values.
func (l *layers) advise(path string, value any) {
	if !l.Frozen {
		l.suggest(path, value)
	}
}

// relaxed suggests a value that the first trellis-cni forced. For a release that is frozen at that one's values, it
// still forces it.
func (l *layers) relaxed(path string, value any) {
	if l.Frozen {
		l.force(path, value)
	} else {
		l.suggest(path, value)
	}
}

// chosen returns what the owner or the adopted network has at a path, or nil.
func (l *layers) chosen(path string) any {
	return valueOr(l.owner, path, valueOr[any](l.Kept, path, nil))
}

// drop takes a value away that must not reach the chart.
func (l *layers) drop(path string) {
	values.Take(l.Kept, path)
	if value, _ := values.Take(l.owner, path); len(values.Flatten(values.Values{path: value})) > 0 && value != "" {
		l.dropped = append(l.dropped, path)
	}
}

// forceIfSet forces a field of providerConfig, if it is set.
func forceIfSet[T any](l *layers, path string, field *T) {
	if field != nil {
		l.force(path, *field)
	}
}

func (l *layers) forceToggle(path string, field *settings.Toggle) {
	if field != nil {
		l.force(path, field.Enabled)
	}
}

// unsupportedIf reports a field of providerConfig.
func (l *layers) unsupportedIf(asked bool, field, reason string) {
	if asked {
		l.unsupported = append(l.unsupported, field+" ("+reason+")")
	}
}

func (l *layers) overlayOn() bool  { return l.Overlay != nil && *l.Overlay }
func (l *layers) overlayOff() bool { return l.Overlay != nil && !*l.Overlay }

// valueOr returns the value at a path, or the chart's default.
func valueOr[T any](tree values.Values, path string, chartDefault T) T {
	if value, found := values.Get[T](tree, path); found {
		return value
	}
	return chartDefault
}

// mustParse is for this package's own YAML.
func mustParse(text string) values.Values {
	tree, err := values.Parse(text)
	if err != nil {
		panic(err)
	}
	return tree
}
