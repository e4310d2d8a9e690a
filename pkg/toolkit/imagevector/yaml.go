package imagevector

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxSize limits a file, as text and with its aliases expanded. It is as much as a ConfigMap holds.
const maxSize = 1 << 20

// document returns the file's only document with its aliases resolved, or nil if it has none.
func document(data []byte) (root *yaml.Node, err error) {
	if len(data) > maxSize {
		return nil, errors.New("the file is larger than 1 MiB; keep only the images that this extension uses")
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(withYAMLEscapes(data))); ; {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, malformed(data, err)
		case isNull(next.Content[0]):
		case root != nil:
			return nil, faultAt(&next, "a second document begins; put all images into one list")
		case resolve(&next, maxSize) < 0:
			return nil, errors.New("the file is larger than 1 MiB with its aliases expanded; write the entries out")
		default:
			root = next.Content[0]
		}
	}
}

var jsonString = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// withYAMLEscapes respells the strings of a JSON file, not all of whose escapes YAML knows. Lines stay where they are.
func withYAMLEscapes(data []byte) []byte {
	if !json.Valid(data) {
		return data
	}
	return jsonString.ReplaceAllFunc(data, func(quoted []byte) []byte {
		var text string
		_ = json.Unmarshal(quoted, &text) // It is valid.
		return strconv.AppendQuote(nil, text)
	})
}

const noBreakSpace = "there is a no-break space, which YAML takes for a letter; type a plain one"

// malformed names what pasting has left behind, of which the parser reports only the effect.
func malformed(data []byte, err error) error {
	for i, line := range strings.Split(string(data), "\n") {
		switch line, _, _ = strings.Cut(strings.TrimLeft(line, " "), "#"); {
		case strings.HasPrefix(line, "```"):
			return fmt.Errorf("line %d: there is a Markdown fence; remove it", i+1)
		case strings.HasPrefix(line, "//"):
			return fmt.Errorf("line %d: YAML knows no such comment; begin it with #", i+1)
		case strings.ContainsRune(line, '\u00a0'):
			return fmt.Errorf("line %d: %s", i+1, noBreakSpace)
		}
	}
	return fmt.Errorf(`%w; save it as YAML in UTF-8, indent with spaces, and quote ranges such as ">= 1.33"`, err)
}

// resolve puts in the place of each alias what it stands for. It stops when the budget, which it returns, is below 0.
func resolve(node *yaml.Node, budget int) int {
	budget -= 1 + len(node.Value)
	for i := 0; i < len(node.Content) && budget >= 0; i++ {
		if target := node.Content[i].Alias; target != nil {
			node.Content[i] = target
		}
		budget = resolve(node.Content[i], budget)
	}
	return budget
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
		return "", faultAt(key, noBreakSpace)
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
