package actuatortest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/trellis-kit/trellis/internal/redact"
)

// World is what exists outside the cluster: for each thing, a name that is unique and a description of its content.
type World map[string]string

// changes lists, in words, how a world has come to differ from an earlier one.
func (w World) changes(before World) []string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(w)) {
		if _, existed := before[name]; !existed {
			found = append(found, fmt.Sprintf("%s is there (%q), and should not be", name, w[name]))
		}
	}
	return append(found, w.losses(before)...)
}

// without returns the things that the other world has no name for.
func (w World) without(other World) World {
	rest := maps.Clone(w)
	maps.DeleteFunc(rest, func(name, _ string) bool {
		_, shared := other[name]
		return shared
	})
	return rest
}

// losses lists what an earlier world had and this one has not, or not as it was.
func (w World) losses(before World) []string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if content, exists := w[name]; !exists {
			found = append(found, name+" is missing")
		} else if content != before[name] {
			now, earlier := fromDifference(content, before[name])
			found = append(found, fmt.Sprintf("%s is %q, and should be %q", name, now, earlier))
		}
	}
	return found
}

// fromDifference cuts two long texts down to where they begin to differ.
func fromDifference(a, b string) (string, string) {
	const lead, length = 30, 80
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same > lead && max(len(a), len(b)) > length {
		a, b = "..."+a[same-lead:], "..."+b[same-lead:]
	}
	return redact.Truncate(a, length), redact.Truncate(b, length)
}

// departures lists how a world differs from those of two undisturbed runs. Where those two differ from each other, as
// in IDs that a cloud hands out, only the number of things is compared.
func (w World) departures(first, second World) []string {
	if len(w) != len(first) && len(w) != len(second) {
		return append([]string{fmt.Sprintf("there are %d things, and should be %d", len(w), len(first))}, w.changes(first)...)
	}
	stable := World{}
	for name, content := range first {
		other, sameName := second[name]
		if ours, exists := w[name]; sameName && exists && other != content {
			stable[name] = ours
		} else if sameName {
			stable[name] = content
		}
	}
	if found := w.losses(stable); len(found) > 0 {
		return found
	}
	if want, got := first.contentsBeside(stable), w.contentsBeside(stable); slices.Equal(want, second.contentsBeside(stable)) && !slices.Equal(want, got) {
		return []string{fmt.Sprintf("the things with generated names are %q, and should be %q", got, want)}
	}
	return nil
}

// contentsBeside returns, sorted, the contents under the names that the other world lacks.
func (w World) contentsBeside(other World) []string {
	return slices.Sorted(maps.Values(w.without(other)))
}
