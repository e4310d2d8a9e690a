package values

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Equal compares as JSON, since Helm stores values so, and gives every number back as a float.
func Equal(a, b any) bool {
	left, leftErr := json.Marshal(a)
	right, rightErr := json.Marshal(b)
	return leftErr == nil && rightErr == nil && string(left) == string(right)
}

// Alike also takes a number or a switch for the same as its text, as charts do.
func Alike(a, b any) bool { return Equal(a, b) || fmt.Sprint(a) == fmt.Sprint(b) }

// IsBlank reports whether a value says nothing: null, or an empty string, list or map.
func IsBlank(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case Values:
		return len(value) == 0
	}
	return value == nil || value == ""
}

// Filter returns the leaves of a tree for which keep holds. It is also given what another tree has in the same place,
// or nil. A list is one leaf.
func Filter(tree, other Values, keep func(value, others any) bool) Values {
	kept := Values{}
	for key, value := range tree {
		if branch, isMap := value.(Values); isMap {
			otherBranch, _ := other[key].(Values)
			if branch = Filter(branch, otherBranch, keep); len(branch) > 0 {
				kept[key] = branch
			}
		} else if keep(value, other[key]) {
			kept[key] = value
		}
	}
	return kept
}

// Without returns the leaves of a tree that another does not have alike.
func Without(tree, other Values) Values {
	return Filter(tree, other, func(value, others any) bool { return !Alike(value, others) })
}

// Paths returns those of a tree's leaves, sorted. A list is one leaf.
func Paths(tree Values) (paths []string) {
	for _, key := range slices.Sorted(maps.Keys(tree)) {
		branch, isMap := tree[key].(Values)
		if !isMap {
			paths = append(paths, key)
		}
		for _, path := range Paths(branch) {
			paths = append(paths, key+"."+path)
		}
	}
	return paths
}

// Flatten returns each scalar of a tree by its path. An item of a list goes by its name, else by its index.
func Flatten(tree Values) map[string]string {
	flat := map[string]string{}
	for key, value := range tree {
		flatten(flat, key, value)
	}
	return flat
}

func flatten(flat map[string]string, path string, node any) {
	if len(path) > 2*maxPath { // Everything below would repeat it.
		text, _ := json.Marshal(node)
		flat[path] = fmt.Sprintf("(checksum %.8x)", sha256.Sum256(text))
		return
	}
	switch node := node.(type) {
	case nil:
	case Values:
		for key, value := range node {
			flatten(flat, path+"."+key, value)
		}
	case []any:
		taken := map[string]bool{"": true}
		for i, item := range node {
			entry, _ := item.(Values)
			name, _ := entry["name"].(string)
			if taken[name] {
				name = fmt.Sprint(i)
			}
			taken[name] = true
			flatten(flat, path+"["+name+"]", item)
		}
	case string:
		flat[path] = node
	default:
		text, _ := json.Marshal(node)
		flat[path] = string(text)
	}
}
