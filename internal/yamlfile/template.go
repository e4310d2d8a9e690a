package yamlfile

import (
	"encoding/json"
	"errors"
	"text/template"

	"sigs.k8s.io/yaml"
)

// inTemplates has room for whatever a ConfigMap can hold.
var inTemplates = Limits{Text: 4 << 20, Values: 250_000}

// HelmFunctions replace those with which a chart parses YAML, often a tenant's value or an object that it has looked up.
// Text past a limit fails the rendering. Any other fault comes back as the result, which is what charts expect.
func HelmFunctions() template.FuncMap {
	return template.FuncMap{
		"fromYaml": func(text string) (map[string]any, error) {
			return parseInto(map[string]any{}, text, func(fault string) map[string]any { return map[string]any{"Error": fault} })
		},
		"fromYamlArray": func(text string) ([]any, error) {
			return parseInto([]any{}, text, func(fault string) []any { return []any{fault} })
		},
	}
}

func parseInto[T any](result T, text string, faulty func(string) T) (T, error) {
	fault := Check([]byte(text), inTemplates)
	if past, ok := errors.AsType[LimitError](fault); ok {
		return result, past
	} else if fault != nil && mayExpand([]byte(text)) { // What lies behind a fault has not been weighed.
		return faulty(fault.Error()), nil
	}
	if err := yaml.Unmarshal([]byte(text), &result); err != nil {
		return faulty(err.Error()), nil
	}
	decoded, _ := json.Marshal(result) // It was JSON a moment ago.
	if err := inTemplates.admitDepth(decoded); err != nil {
		return *new(T), err
	}
	return result, nil
}
