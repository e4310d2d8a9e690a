package values

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

const (
	// MaxSize limits an owner's values, without comments and with their aliases expanded.
	MaxSize = 128 << 10
	// MaxText limits them as text. Cilium's own values.yaml takes 188 KB, most of it in comments.
	MaxText = 512 << 10
)

var errTooLarge = fmt.Errorf("they are larger than %d KiB, or %d KiB with comments; keep only what differs from the chart's defaults", MaxSize>>10, MaxText>>10)

// pastedSpace finds what copying from a web page leaves in an indentation, or after a key or a dash.
var pastedSpace = regexp.MustCompile(`(?m)^[ -]*([\w./-]+:)?\x{a0}`)

// Text returns a file as UTF-8 without a byte order mark, whichever way an editor saved it.
func Text(file []byte) (string, error) {
	var unmarked transform.Transformer = transform.Nop
	switch bytes.IndexByte(file, 0) { // YAML begins with ASCII, which gives UTF-16 away.
	case 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case 1:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unmarked), file)
	return string(text), err
}

// Parse reads an owner's values, in YAML or JSON, and checks them.
func Parse(text string) (Values, error) {
	if len(text) > MaxText {
		return nil, errTooLarge
	}
	documents, err := toJSON(text)
	if err != nil {
		return nil, err
	}
	tree := Values{}
	for _, document := range documents {
		var layer Values
		if json.Unmarshal(document, &layer) != nil {
			return nil, errors.New("they must be a map of keys to values")
		}
		tree = Merge(tree, layer) // As Helm does with several documents.
	}
	if err := Check(tree); err != nil {
		return nil, err
	}
	return tree, nil
}

// Check holds values that a tenant can write to the limits. Templates are refused, because charts run them inside
// this process.
func Check(tree Values) error {
	if sizeOf(tree) > MaxSize {
		return errTooLarge
	}
	if path, found := findTemplate(tree); found {
		return fmt.Errorf(`%s contains "{{"; templates are not allowed, so write out the result`, path[1:])
	}
	return nil
}

// toJSON converts with Helm's parser, which knows not all of JSON's escapes.
func toJSON(text string) (documents [][]byte, err error) {
	if json.Valid([]byte(text)) {
		return [][]byte{[]byte(text)}, nil
	}
	if err := checkYAML(text); err != nil {
		return nil, err
	}
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err == nil {
			document, err = yaml.YAMLToJSON(document)
		}
		if err != nil {
			return nil, malformed(err)
		}
		documents = append(documents, document)
	}
}

// checkYAML finds repeated keys, of which Helm would keep the last, and weighs aliases before they are copied out.
func checkYAML(text string) error {
	if at := pastedSpace.FindStringIndex(text); at != nil {
		return fmt.Errorf("line %d has a no-break space, which YAML takes for a letter; type a plain one", 1+strings.Count(text[:at[1]], "\n"))
	}
	decoder := yamlv3.NewDecoder(strings.NewReader(text))
	for size := 0; size <= MaxSize; {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return malformed(err)
		}
		size += sizeOf(document)
	}
	return errTooLarge
}

func malformed(err error) error { return fmt.Errorf("they are neither YAML nor JSON: %w", err) }

func sizeOf(node any) (size int) {
	switch node := node.(type) {
	case string:
		size = len(node)
	case []any:
		for _, item := range node {
			size += sizeOf(item)
		}
	case Values:
		size = sizeOfMap(node)
	case map[any]any:
		size = sizeOfMap(node)
	}
	return size + 1
}

func sizeOfMap[K comparable](node map[K]any) (size int) {
	for key, value := range node {
		size += sizeOf(key) + sizeOf(value)
	}
	return size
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
