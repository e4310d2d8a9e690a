package values

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/yaml"
)

// MaxSize limits an owner's values, as text and with their aliases expanded.
const MaxSize = 128 << 10

var errTooLarge = fmt.Errorf("they are larger than %d KiB; keep only what differs from the chart's defaults", MaxSize>>10)

// Text returns a file as UTF-8 without a byte order mark, whichever way an editor saved it.
func Text(file []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	return string(text), err
}

// Parse reads an owner's values, in YAML or JSON. Templates are refused, because charts run them inside this process.
func Parse(text string) (Values, error) {
	if len(text) > MaxSize {
		return nil, errTooLarge
	}
	if err := checkDocuments(text); err != nil {
		return nil, err
	}
	encoded, err := yaml.YAMLToJSONStrict([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("they are neither YAML nor JSON: %w", err)
	}
	var tree Values
	if json.Unmarshal(encoded, &tree) != nil {
		return nil, errors.New("they must be a map of keys to values")
	}
	if path, found := findTemplate(tree); found {
		return nil, fmt.Errorf(`%s contains "{{"; templates are not allowed, so write out the result`, path[1:])
	}
	return Merge(tree), nil
}

// checkDocuments runs before aliases are copied out, and before all documents but the first are dropped.
func checkDocuments(text string) error {
	decoder := yamlv2.NewDecoder(bytes.NewBufferString(text))
	for count := 0; ; count++ {
		var document any
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("they are neither YAML nor JSON: %w", err)
		case count > 0 && document != nil:
			return errors.New(`they hold several YAML documents; remove the line "---" between them`)
		case sizeOf(document) > MaxSize:
			return errTooLarge
		}
	}
}

func sizeOf(node any) (size int) {
	switch node := node.(type) {
	case string:
		size = len(node)
	case []any:
		for _, item := range node {
			size += sizeOf(item)
		}
	case map[any]any:
		for key, value := range node {
			size += sizeOf(key) + sizeOf(value)
		}
	}
	return size + 1
}

// findTemplate looks at decoded keys and strings, so that no escape hides a template.
func findTemplate(node any) (path string, found bool) {
	switch node := node.(type) {
	case string:
		return "", strings.Contains(node, "{{")
	case []any:
		for i, item := range node {
			if path, found := findTemplate(item); found {
				return fmt.Sprintf("[%d]%s", i, path), true
			}
		}
	case Values:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			if path, found := findTemplate(node[key]); found || strings.Contains(key, "{{") {
				return "." + key + path, true
			}
		}
	}
	return "", false
}
