package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/trellis-kit/trellis/internal/yamlfile"
)

// fileLimits allow what a ConfigMap can hold.
var fileLimits = yamlfile.Limits{Text: 1 << 20, UniqueKeys: true}

// ReadFile decodes a YAML or JSON file of at most 1 MiB, such as the one that the flag --config names.
func (f Format[C]) ReadFile(name string) (*C, error) {
	if name == "" {
		return nil, errors.New("no config file is named; pass the path of one")
	}
	text, err := readText(name)
	if err != nil {
		return nil, fmt.Errorf("config file %q cannot be read: %w", name, err)
	}
	document, err := onlyDocument(text, fileLimits)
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
	text, err := yamlfile.Read(file, fileLimits.Text)
	if err != nil {
		return nil, fmt.Errorf("%w; check that this is the path of a file, and of the right one", err)
	}
	return text, nil
}

// onlyDocument returns the one document in a text as compact JSON, or nothing if there is none.
func onlyDocument(text []byte, limits yamlfile.Limits) ([]byte, error) {
	documents, err := yamlfile.Documents(text, limits)
	switch len(documents) {
	case 0:
		return nil, err
	case 1:
		var compact bytes.Buffer
		err = json.Compact(&compact, documents[0])
		return compact.Bytes(), err
	}
	return nil, errors.New("it has several YAML documents; merge them into one")
}
