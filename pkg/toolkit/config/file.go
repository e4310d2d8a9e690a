package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	goyaml "go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/yaml"
)

// maxFileBytes is what a ConfigMap can hold.
const maxFileBytes = 1 << 20

// ReadFile decodes a YAML or JSON file of at most 1 MiB, such as the one that the flag --config names.
func (f Format[C]) ReadFile(name string) (*C, error) {
	if name == "" {
		return nil, errors.New("no config file is named; pass the path of one")
	}
	text, err := readText(name)
	if err != nil {
		return nil, fmt.Errorf("config file %q cannot be read: %w", name, err)
	}
	document, err := toJSON(text)
	if err == nil && !bytes.HasPrefix(document, []byte("{")) {
		err = errors.New("it has no fields; write each as name: value, with a space after the colon, or write {} for the defaults")
	}
	if err != nil {
		return nil, fmt.Errorf("config file %q is invalid: %w", name, err)
	}
	config, errs := f.decode(document, nil)
	if len(errs) > 0 {
		return nil, fmt.Errorf("config file %q is invalid: %w", name, errs.ToAggregate())
	}
	return config, nil
}

func readText(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("%w; correct the path, or mount a readable file there", errors.Unwrap(err))
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; pass the path of a file", err)
	case len(text) > maxFileBytes:
		return nil, errors.New("it is larger than 1 MiB; check that it is the right file")
	}
	return text, nil
}

// toJSON returns the one document in a text, or nothing if there is none.
func toJSON(text []byte) ([]byte, error) {
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	var document bytes.Buffer
	if json.Compact(&document, text) == nil {
		return document.Bytes(), nil
	}
	value, err := onlyDocument(text)
	if value == nil {
		return nil, err
	}
	if text, err = goyaml.Marshal(value); err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(text)
}

// onlyDocument reads the whole stream, since a conversion to JSON would drop all but its first document.
func onlyDocument(text []byte) (only any, err error) {
	decoder := goyaml.NewDecoder(bytes.NewReader(text))
	decoder.SetStrict(true)
	for {
		var next any
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return only, nil
		case err != nil:
			return nil, fmt.Errorf("%s; %s", printable(strings.Join(strings.Fields(err.Error()), " ")), cureFor(text))
		case next != nil && only != nil:
			return nil, errors.New("it has several YAML documents; merge them into one")
		case next != nil:
			only = next
		}
	}
}

// cureFor names what an editor does not show, or what came along when the text was pasted.
func cureFor(text []byte) string {
	switch {
	case bytes.HasPrefix(text, []byte("```")):
		return "remove the lines of backticks round it"
	case bytes.ContainsRune(text, '\u00a0'):
		return "it has no-break spaces, so replace them with plain ones"
	case bytes.Contains(text, []byte("\n\t")):
		return "indent with spaces, not tabs"
	}
	return "correct the syntax there"
}
