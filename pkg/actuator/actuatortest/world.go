package actuatortest

import (
	"fmt"
	"maps"
	"slices"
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

// losses lists what an earlier world had and this one has not, or not as it was.
func (w World) losses(before World) []string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if content, exists := w[name]; !exists {
			found = append(found, name+" is missing")
		} else if content != before[name] {
			found = append(found, fmt.Sprintf("%s is %q, and should be %q", name, content, before[name]))
		}
	}
	return found
}

// departures is changes for a world from another run. Names and contents in which two undisturbed runs differ, such
// as IDs that a cloud hands out, are only counted.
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
func (w World) contentsBeside(other World) (contents []string) {
	for name, content := range w {
		if _, shared := other[name]; !shared {
			contents = append(contents, content)
		}
	}
	slices.Sort(contents)
	return contents
}
