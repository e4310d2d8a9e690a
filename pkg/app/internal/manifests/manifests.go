// Package manifests reads the files that a plan is asked about, and says what applying them would store.
package manifests

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// maxBytes is room for some hundred thousand objects.
const maxBytes = 64 << 20

// quotesValue matches the parser's errors that repeat a value, which may be a password.
var quotesValue = regexp.MustCompile(`anchor|map key`)

// Read returns the objects in a file of YAML or JSON, or for "-" in standard input. Lists are opened.
func Read(path string) (objects []*unstructured.Unstructured, err error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	documents := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096)
	for number := 1; ; number++ {
		var document runtime.RawExtension
		if err = documents.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil && quotesValue.MatchString(err.Error()) {
			err = errors.New("a value begins with a character that YAML reads as syntax, such as * or {; put it in quotes")
		}
		if err == nil && document.Raw != nil {
			objects, err = appendObjects(objects, document.Raw)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
	}
}

func readText(path string) (text []byte, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, fmt.Errorf("%w; name a file of manifests, or - for standard input", err)
		}
		defer file.Close()
	}
	text, err = io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if len(text) > maxBytes {
		err = fmt.Errorf("it is larger than the limit of %d MiB; plan it in parts", maxBytes>>20)
	}
	return text, err
}

// errNoObject does not quote the document, as the library's error would. It may be a Secret.
var errNoObject = errors.New("it is no Kubernetes object; give it apiVersion, kind and metadata.name")

func appendObjects(objects []*unstructured.Unstructured, document []byte) ([]*unstructured.Unstructured, error) {
	decoded, err := runtime.Decode(unstructured.UnstructuredJSONScheme, document)
	if err != nil {
		return nil, errNoObject
	}
	add := func(item runtime.Object) error {
		obj := item.(*unstructured.Unstructured)
		if obj.GetAPIVersion() == "" || obj.GetKind() == "" || cmp.Or(obj.GetName(), obj.GetGenerateName()) == "" {
			return errNoObject
		}
		objects = append(objects, obj)
		return nil
	}
	if list, ok := decoded.(*unstructured.UnstructuredList); ok {
		err = list.EachListItem(add)
	} else {
		err = add(decoded)
	}
	return objects, err
}
