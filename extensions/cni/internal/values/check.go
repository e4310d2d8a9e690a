package values

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	// MaxSize limits an owner's values, without comments and with their aliases expanded.
	MaxSize = 128 << 10
	// MaxText limits them as text. Cilium's own values.yaml takes 188 KB, most of it in comments.
	MaxText = 512 << 10
	// maxPath limits a key together with those above it, which a plan repeats for every value.
	maxPath = 512

	howToShrink = "keep only what differs from the chart's defaults"
)

// Check holds values that a tenant can write to the limits. Templates are refused, because charts run them inside
// this process. It looks at decoded keys and strings, so that no escape hides one.
func Check(tree Values) error {
	size := 0
	return walk(tree, "", func(path, key string, node any) error {
		text, _ := node.(string)
		if size += 1 + len(key) + len(text); size > MaxSize {
			return fmt.Errorf("they are larger than the limit of %d KiB; %s", MaxSize>>10, howToShrink)
		}
		if strings.Contains(key, "{{") || strings.Contains(text, "{{") {
			return fmt.Errorf(`%s contains "{{"; templates are not allowed, so write out the result`, path[1:])
		}
		return nil
	})
}

// CheckNesting is the part of Check that makes a tree cheap to write out.
func CheckNesting(tree Values) error {
	return walk(tree, "", func(string, string, any) error { return nil })
}

// walk visits all that is below a node. The items of a list have no key.
func walk(node any, path string, visit func(path, key string, node any) error) (err error) {
	descend := func(path, key string, child any) error {
		if len(path) > maxPath {
			return fmt.Errorf("the path %.60q... is longer than the limit of %d bytes; nest less deeply, or shorten its keys", path[1:], maxPath)
		}
		if err := visit(path, key, child); err != nil {
			return err
		}
		return walk(child, path, visit)
	}
	switch node := node.(type) {
	case []any:
		for i := 0; err == nil && i < len(node); i++ {
			err = descend(fmt.Sprintf("%s[%d]", path, i), "", node[i])
		}
	case Values:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			if err = descend(path+"."+key, key, node[key]); err != nil {
				break
			}
		}
	}
	return err
}
