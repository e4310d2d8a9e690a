package values

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/trellis-kit/trellis/internal/yamlfile"
)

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
	documents, err := yamlfile.Documents([]byte(text), yamlfile.Limits{Text: MaxText, Content: MaxSize, Values: MaxSize, UniqueKeys: true})
	if _, pastLimit := errors.AsType[yamlfile.LimitError](err); pastLimit {
		return nil, fmt.Errorf("%w; %s", err, howToShrink)
	} else if at := pastedSpace.FindStringIndex(text); at != nil { // The parser may not mind.
		return nil, fmt.Errorf("line %d has a no-break space, which YAML takes for a letter; type a plain one", 1+strings.Count(text[:at[1]], "\n"))
	} else if err != nil {
		return nil, fmt.Errorf("they are neither YAML nor JSON: %w", err)
	}
	tree := Values{}
	for _, document := range documents {
		var layer Values
		if json.Unmarshal(document, &layer) != nil {
			return nil, errors.New("they must be a map of keys to values")
		}
		mergeInto(tree, layer) // As Helm does with several documents.
	}
	if err := Check(tree); err != nil {
		return nil, err
	}
	return tree, nil
}
