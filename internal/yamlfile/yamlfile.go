// Package yamlfile is where YAML and JSON that users write are read: within limits of size, nesting and expansion, and
// with errors that quote no value. Its functions take UTF-8, which Read and UTF8 give.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
)

// joint matches the byte order mark of a file that was appended to another.
var joint = regexp.MustCompile(`(?m)^\x{feff}`)

// Documents returns as JSON the documents that are not empty. Words and numbers mean what they mean to kubectl and Helm.
func Documents(text []byte, limits Limits) ([][]byte, error) {
	if bytes.Contains(text, []byte("\ufeff")) {
		text = joint.ReplaceAll(text, nil)
	}
	documents, isJSON, err := (&scale{limits: limits}).check(text, unicode.IsSpace)
	if err != nil || isJSON {
		return documents, err
	}
	for decoder := yamlv2.NewDecoder(bytes.NewReader(text)); ; {
		var tree any
		if err := decoder.Decode(&tree); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, limits.explain(text, err)
		} else if tree == nil {
			continue
		}
		document, err := json.Marshal(withTextKeys(tree))
		if err != nil {
			return nil, errors.New("a value is .inf or .nan, which JSON cannot hold; put it in quotes")
		} else if err := limits.admitDepth(document); err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

// Check is for text that a library is about to parse, such as a kubeconfig.
func Check(text []byte, limits Limits) error {
	_, _, err := (&scale{limits: limits}).check(text, isBlank)
	return err
}

// Nodes returns the documents that are not empty, for a reader that needs lines and spellings. They hold no aliases.
func Nodes(text []byte, limits Limits) ([]*yaml.Node, error) {
	if len(text) > limits.Text {
		return nil, tooLarge(limits.Text, "")
	}
	if json.Valid(text) {
		text = jsonString.ReplaceAllFunc(text, withYAMLEscapes)
	}
	return (&scale{limits: limits}).parse(text)
}

// isBlank is true of the spaces that YAML skips. It takes a no-break space for a letter, and what follows for no JSON.
func isBlank(r rune) bool { return strings.ContainsRune(" \t\r\n", r) }

// check spares JSON the parser of YAML, which is costly, and does not know all of its escapes.
func (s *scale) check(text []byte, aroundJSON func(rune) bool) (documents [][]byte, isJSON bool, err error) {
	if len(text) > s.limits.Text {
		return nil, false, tooLarge(s.limits.Text, "")
	}
	if documents, isJSON = splitJSON(bytes.TrimFunc(text, aroundJSON)); isJSON {
		s.total.add(weighJSON(text))
		err = s.limits.admit(s.total)
	} else {
		_, err = s.parse(text)
	}
	if err != nil {
		return nil, false, err
	}
	return documents, isJSON, nil
}

// splitJSON reads a list or an object, or objects in a row, as jq writes them.
func splitJSON(text []byte) (documents [][]byte, ok bool) {
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return nil, false
	}
	if json.Valid(text) {
		return [][]byte{text}, true
	}
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var document json.RawMessage
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, true
		} else if err != nil || document[0] != '{' {
			return nil, false
		}
		documents = append(documents, document)
	}
}

var jsonString = regexp.MustCompile(`"(\\.|[^"\\])*"`)

func withYAMLEscapes(quoted []byte) []byte {
	var text string
	_ = json.Unmarshal(quoted, &text) // It is valid.
	return strconv.AppendQuote(nil, text)
}

func withTextKeys(tree any) any {
	switch tree := tree.(type) {
	case []any:
		for i, item := range tree {
			tree[i] = withTextKeys(item)
		}
	case map[any]any:
		fields := make(map[string]any, len(tree))
		for key, value := range tree {
			fields[fmt.Sprint(key)] = withTextKeys(value)
		}
		return fields
	}
	return tree
}
