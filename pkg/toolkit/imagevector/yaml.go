package imagevector

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/trellis-kit/trellis/internal/yamlfile"
)

// limits allow as much as a ConfigMap holds.
var limits = yamlfile.Limits{Text: 1 << 20}

const keepFewer = "keep only the images that this extension uses"

// document returns the file's only document, or nil if it has none.
func document(data []byte) (*yaml.Node, error) {
	documents, err := yamlfile.Nodes(yamlfile.UTF8(data), limits)
	switch {
	case errors.As(err, new(yamlfile.LimitError)):
		return nil, fmt.Errorf("%w; %s", err, keepFewer)
	case len(documents) == 0:
		return nil, err
	case len(documents) > 1:
		return nil, faultAt(documents[1], "a second document begins; put all images into one list")
	}
	return documents[0].Content[0], nil
}

func faultAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...))
}

func isNull(node *yaml.Node) bool { return node == nil || node.Tag == "!!null" }

func itemsOf(node *yaml.Node, name string) ([]*yaml.Node, error) {
	switch {
	case isNull(node):
		return nil, nil
	case node.Kind != yaml.SequenceNode:
		return nil, faultAt(node, `%s must be a list; begin each item with "- "`, name)
	}
	return node.Content, nil
}

// fieldsOf returns the known fields of a map, in whatever case they were typed. Others are left to the tools that
// they are for, unless they look like a known one misspelt.
func fieldsOf(node *yaml.Node, known ...string) (map[string]*yaml.Node, error) {
	if node.Kind != yaml.MappingNode {
		return nil, faultAt(node, `expected fields such as "%s: ...", with a space after the colon`, known[0])
	}
	fields := map[string]*yaml.Node{}
	var bases []*yaml.Node
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		switch name, err := recognise(key, known); {
		case err != nil:
			return nil, err
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			bases = append(bases, value.Content...)
		case key.Tag == "!!merge":
			bases = append(bases, value)
		case fields[name] != nil:
			return nil, faultAt(key, `%s is given twice; remove one, or begin the next image with "- "`, name)
		case name != "":
			fields[name] = value
		}
	}
	for _, base := range bases {
		inherited, err := fieldsOf(base, known...)
		if err != nil {
			return nil, err
		}
		maps.Copy(inherited, fields)
		fields = inherited
	}
	return fields, nil
}

func recognise(key *yaml.Node, known []string) (string, error) {
	if strings.ContainsRune(key.Value, '\u00a0') {
		return "", faultAt(key, "there is a no-break space, which YAML takes for a letter; type a plain one")
	}
	typed := strings.ToLower(key.Value)
	for _, name := range known {
		if lower := strings.ToLower(name); typed == lower {
			return name, nil
		} else if oneSlipApart(typed, lower) {
			return "", faultAt(key, "the field %q is unknown; write %s", key.Value, name)
		}
	}
	return "", nil
}

// oneSlipApart reports whether a letter was added, dropped, replaced, or swapped with its neighbour.
func oneSlipApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && b == a[1:]+a[:1]
}
