// Package values holds Helm values, and lays one layer of them over another.
package values

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Values is a tree as JSON decodes it. A path names a node by its keys, joined with dots.
type Values = map[string]any

// FromStrings returns labels or annotations as a tree.
func FromStrings(entries map[string]string) Values {
	tree := Values{}
	for key, value := range entries {
		tree[key] = value
	}
	return tree
}

// Get returns the value at a path, if there is one of type T.
func Get[T any](tree Values, path string) (T, bool) {
	parent, key := locate(tree, path)
	value, found := parent[key].(T)
	return value, found
}

// Take removes the value at a path and returns it.
func Take(tree Values, path string) (any, bool) {
	parent, key := locate(tree, path)
	value, found := parent[key]
	delete(parent, key)
	return value, found
}

// locate returns the map that holds the path's last key, or nil.
func locate(tree Values, path string) (Values, string) {
	keys := strings.Split(path, ".")
	for _, key := range keys[:len(keys)-1] {
		tree, _ = tree[key].(Values)
	}
	return tree, keys[len(keys)-1]
}

// Set puts a value at a path, and makes the maps that lead there.
func Set(tree Values, path string, value any) {
	keys := strings.Split(path, ".")
	for _, key := range keys[:len(keys)-1] {
		next, isMap := tree[key].(Values)
		if !isMap {
			next = Values{}
			tree[key] = next
		}
		tree = next
	}
	tree[keys[len(keys)-1]] = value
}

// Merge returns the layers as one tree that shares no map with them. A later layer wins: maps merge, and
// everything else replaces, lists, false and null included.
func Merge(layers ...Values) Values {
	merged := Values{}
	for _, layer := range layers {
		mergeInto(merged, layer)
	}
	return merged
}

func mergeInto(merged, layer Values) {
	for key, value := range layer {
		if upper, isMap := value.(Values); isMap {
			lower, _ := merged[key].(Values)
			if lower == nil {
				lower = Values{}
			}
			mergeInto(lower, upper)
			value = lower
		}
		merged[key] = value
	}
}

// CheckShape names a place where the model has a map and the tree has something else, which a merge would
// silently discard.
func CheckShape(tree, model Values) error {
	return checkShape(tree, model, "")
}

func checkShape(tree, model Values, prefix string) error {
	for _, key := range slices.Sorted(maps.Keys(model)) {
		wanted, needsMap := model[key].(Values)
		if !needsMap || tree[key] == nil {
			continue
		}
		found, isMap := tree[key].(Values)
		if !isMap {
			return fmt.Errorf("%s%s must be a map", prefix, key)
		}
		if err := checkShape(found, wanted, prefix+key+"."); err != nil {
			return err
		}
	}
	return nil
}
