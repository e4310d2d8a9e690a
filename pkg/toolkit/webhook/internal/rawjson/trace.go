package rawjson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
)

// fresh is the origin of an item that was added.
const fresh = -1

// maxRivals bounds how many items of one identity an item is compared with, which keeps a long list linear.
const maxRivals = 32

// identities are the fields by which Kubernetes' and Gardener's lists tell their items apart. The first that an item has counts.
var identities = []string{"name", "path", "key", "type", "topologyKey", "containerPort", "port", "ip"}

// trace returns for each item of after the index that it had in before, or fresh.
func trace(before, after []json.RawMessage) []int {
	t := tracer{origins: slices.Repeat([]int{fresh}, len(after)), taken: make([]bool, len(before))}
	t.unchanged(before, after)
	was, is := make([]Object, len(before)), make([]Object, len(after))
	for i := range before {
		if !t.taken[i] {
			was[i] = Members(before[i])
		}
	}
	for i := range after {
		if t.origins[i] == fresh {
			is[i] = Members(after[i])
		}
	}
	t.edited(was, is)
	for i := range min(len(before), len(after)) {
		if inPlace(was[i], is[i], len(before) == len(after)) {
			t.pair(i, i)
		}
	}
	return t.origins
}

type tracer struct {
	origins []int
	taken   []bool
}

func (t tracer) pair(from, to int) {
	if !t.taken[from] && t.origins[to] == fresh {
		t.taken[from], t.origins[to] = true, from
	}
}

// unchanged pairs equal items. Those that kept their index come first, since equal ones may differ in unknown fields.
func (t tracer) unchanged(before, after []json.RawMessage) {
	places := map[string][]int{}
	for i, item := range before {
		if len(before) == len(after) && bytes.Equal(item, after[i]) {
			t.pair(i, i)
		} else {
			places[string(item)] = append(places[string(item)], i)
		}
	}
	for i, item := range after {
		if free := places[string(item)]; len(free) > 0 && t.origins[i] == fresh {
			t.pair(free[0], i)
			places[string(item)] = free[1:]
		}
	}
}

// edited pairs objects of the same identity, or of none, beginning with those that have most in common.
func (t tracer) edited(was, is []Object) {
	type match struct{ from, to, likeness int }
	var matches []match
	rivals := map[string][]int{}
	for from, item := range was {
		if item != nil {
			rivals[identity(item)] = append(rivals[identity(item)], from)
		}
	}
	for to, item := range is {
		all := rivals[identity(item)]
		nearest, _ := slices.BinarySearch(all, to)
		for _, from := range all[max(0, nearest-maxRivals/2):min(len(all), nearest+maxRivals/2)] {
			if n := likeness(was[from], item); n > 0 {
				matches = append(matches, match{from, to, n})
			}
		}
	}
	distance := func(m match) int { return max(m.from-m.to, m.to-m.from) }
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Or(b.likeness-a.likeness, distance(a)-distance(b)) })
	for _, m := range matches {
		t.pair(m.from, m.to)
	}
}

// inPlace reports whether an item that matched no other is an edit of the one that had its index: it was only renamed,
// or the list kept its length and no two identities tell them apart.
func inPlace(was, is Object, sameLength bool) bool {
	switch a, b := identity(was), identity(is); {
	case a == "" && b == "":
		return sameLength
	case a == "" || b == "":
		return sameLength && common(was, is) > 0
	}
	return len(was) > 1 && len(was) == len(is) && common(was, is) == len(was)-1
}

func identity(item Object) string {
	for _, key := range identities {
		if value := item[key]; value != nil {
			return key + string(value)
		}
	}
	return ""
}

// likeness is the length of the text that two objects share, at any depth.
func likeness(a, b Object) (n int) {
	for key, value := range a {
		if bytes.Equal(value, b[key]) {
			n += len(key) + len(value)
		} else if b[key] != nil && value[0] == '{' {
			n += likeness(Members(value), Members(b[key]))
		}
	}
	return n
}

// common counts the members that are equal.
func common(a, b Object) (n int) {
	for key, value := range a {
		if bytes.Equal(value, b[key]) {
			n++
		}
	}
	return n
}
