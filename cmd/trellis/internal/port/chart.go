package port

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// chart is what a Helm chart's templates say with every branch taken. Rendering it would show only one set of values.
type chart struct {
	dir string
	// args are the flags of the extension's containers, each with all its values.
	args map[string][]string
	// documents are those of its templates, by file.
	documents map[string][]string
}

// computed stands for what a template works out.
const computed = "COMPUTED"

var (
	action       = regexp.MustCompile(`(?s)\{\{-?\s*/\*.*?\*/\s*-?\}\}|\{\{.*?\}\}`)
	idleLine     = regexp.MustCompile(`(?m)^[ \t]*(?:(?:` + computed + `[ \t]*)*|#.*)\n`)
	documentMark = regexp.MustCompile(`(?m)^---.*$`)
	// argList matches a container's command or args, in either style.
	argList = regexp.MustCompile(`(?m)^[ \t-]*(?:args|command):[ \t]*(?:\[[^\]]*\]|.*(?:\n[ \t]*- +(?:["'-].*|[^\s:]+[ \t]*$))*)`)
	// argument matches a flag with its value, which may be the list's next item.
	argument = regexp.MustCompile(`[\s"'\[,]--([\w.-]+)(?:=(\S*)|["']?\n[ \t]*- +([^\s-]\S*))?`)
	// controllerFlag and webhookFlag match flags that tell an extension's container from the others in a chart.
	controllerFlag = regexp.MustCompile(`^(ignore-operation-annotation|heartbeat-namespace|disable-controllers|healthcheck-max-concurrent-reconciles)$`)
	webhookFlag    = regexp.MustCompile(`^webhook-config-`)
)

// charts returns the charts that run a binary of the extension.
func (m *module) charts() (found []*chart, _ error) {
	byDir := map[string]*chart{}
	for _, name := range m.templates {
		dir := m.chartOf(name)
		if dir == "" {
			continue
		}
		text, err := m.read(name)
		if err != nil {
			return nil, fmt.Errorf("a chart cannot be read: %w", err)
		}
		if byDir[dir] == nil {
			byDir[dir] = &chart{dir: dir, args: map[string][]string{}, documents: map[string][]string{}}
		}
		byDir[dir].add(name, string(text))
	}
	for _, dir := range slices.Sorted(maps.Keys(byDir)) {
		if len(byDir[dir].args) > 0 {
			found = append(found, byDir[dir])
		}
	}
	return found, nil
}

// chartOf returns the folder of a template's chart, or "". Those in a folder internal are what the extension deploys.
// Subcharts count as one, since an admission component has its Deployment in one and most of its permissions in another.
func (m *module) chartOf(template string) string {
	dir, _, _ := strings.Cut("./"+template, "/templates/")
	if dir = path.Clean(dir); !m.has(path.Join(dir, "Chart.yaml")) || slices.Contains(strings.Split(dir, "/"), "internal") {
		return ""
	}
	if parent := path.Dir(dir); path.Base(parent) == "charts" && strings.Contains(path.Dir(parent), "/") {
		return path.Dir(parent)
	}
	return dir
}

func (c *chart) add(name, text string) {
	text = strings.NewReplacer("\r", "", "\ufeff", "").Replace(text) + "\n"
	text = idleLine.ReplaceAllString(action.ReplaceAllString(text, computed), "")
	c.documents[name] = documentMark.Split(text, -1)
	for _, list := range argList.FindAllString(text, -1) {
		args := map[string][]string{}
		for _, match := range argument.FindAllStringSubmatch(list, -1) {
			args[match[1]] = append(args[match[1]], match[2]+match[3])
		}
		if hasFlag(args, controllerFlag) || hasFlag(args, webhookFlag) {
			for flag, values := range args {
				c.args[flag] = append(c.args[flag], values...)
			}
		}
	}
}

func hasFlag(args map[string][]string, pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(args)), pattern.MatchString)
}
