package chart

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/trellis-kit/trellis/internal/manifests"
	"github.com/trellis-kit/trellis/internal/yamlfile"
)

// A tenant's value could be run as a template if the chart passes it to tpl, or could add fields and objects if the chart
// writes it without quote. Helm's engine does not say what a chart does with a value. So if one holds "{{", a quote or a
// line break, the chart is rendered a second time with those replaced, and the result shows whether they had an effect.

// tripwire is put before each "{{" of a value. There is no function of that name, so a tpl that gets the value fails to
// parse it, before any of it has run.
const tripwire = "aValueIsNoTemplate"

var (
	withTripwire = strings.NewReplacer("{{", "{{"+tripwire+" }}{{")
	// withoutBreaks replaces what can end a YAML scalar, or keep it from ending.
	withoutBreaks = strings.NewReplacer("\n", "xn", "\r", "xr", "\u0085", "xN", "\u2028", "xL", "\u2029", "xP", `"`, "xq", `'`, "xa", `\`, "xb")
)

// checkNotRun refuses values that a template would pass to tpl.
func (c *Chart) checkNotRun(release Release, values map[string]any) error {
	if !c.usesTpl {
		return nil
	}
	standIn, suspects := replace(values, withTripwire)
	if suspects == "" {
		return nil
	}
	_, err := c.execute(release, standIn, skipSchema)
	if err != nil && strings.Contains(err.Error(), tripwire) {
		return fmt.Errorf(`a template would run a value with tpl, and values are never templates; remove the "{{" from %s, or the tpl from the chart`, suspects)
	}
	return err
}

// checkNotYAML refuses values that have changed which objects and fields there are.
func (c *Chart) checkNotYAML(release Release, values map[string]any, files map[string]string) error {
	standIn, suspects := replace(values, withoutBreaks)
	if suspects == "" {
		return nil
	}
	// A template that fails on the stand-in inspects the text itself, and leaves nothing to compare.
	harmless, _ := c.execute(release, standIn, skipSchema)
	for _, name := range slices.Sorted(maps.Keys(harmless)) {
		if files[name] != harmless[name] && !slices.Equal(outline(files[name]), outline(harmless[name])) {
			return fmt.Errorf("%s would read a value as YAML, for the line breaks or quotes in %s; "+
				"write text with quote, and pass a structure as a map, for toYaml", name, suspects)
		}
	}
	return nil
}

// checkAliases refuses YAML aliases that would expand beyond the limit. It runs before Helm parses the files, which expands them.
func checkAliases(files map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := yamlfile.CheckAliasesForHelm([]byte(files[name]), manifests.Expanded); err != nil {
			return fmt.Errorf("%s: %w", name, manifests.WithCure(err))
		}
	}
	return nil
}

// replace returns a copy of the values with every key and text replaced, and names a few of those that changed.
func replace(values map[string]any, replacer *strings.Replacer) (map[string]any, string) {
	var changed []string
	var walk func(node any, path string) any
	walk = func(node any, path string) any {
		switch node := node.(type) {
		case string:
			replaced := replacer.Replace(node)
			if replaced != node {
				changed = append(changed, fmt.Sprintf("%.80q", path[1:]))
			}
			return replaced
		case []any:
			items := make([]any, len(node))
			for i, item := range node {
				items[i] = walk(item, fmt.Sprintf("%s[%d]", path, i))
			}
			return items
		case map[string]any:
			fields := make(map[string]any, len(node))
			for key, value := range node {
				fields[walk(key, path+"."+key).(string)] = walk(value, path+"."+key)
			}
			return fields
		}
		return node
	}
	replaced := walk(values, "").(map[string]any)
	slices.Sort(changed)
	if changed = slices.Compact(changed); len(changed) > 5 {
		changed = append(changed[:5], "others")
	}
	return replaced, strings.Join(changed, " or ")
}

// outline returns the sorted paths of all that the documents hold. A key that is given twice counts twice.
func outline(text string) (paths []string) {
	var walk func(node *yaml.Node, path string)
	walk = func(node *yaml.Node, path string) {
		paths = append(paths, path)
		for i, child := range node.Content {
			if node.Kind != yaml.MappingNode {
				walk(child, path+"[]")
			} else if i%2 == 1 {
				walk(child, path+"."+withoutBreaks.Replace(node.Content[i-1].Value))
			}
		}
	}
	// Helm and the API's readers split at these lines before they parse.
	for _, document := range releaseutil.SplitManifests(text) {
		for decoder := yaml.NewDecoder(strings.NewReader(document)); ; {
			var node yaml.Node
			if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				paths = append(paths, "unreadable")
				break
			}
			walk(&node, "")
		}
	}
	slices.Sort(paths)
	return paths
}
