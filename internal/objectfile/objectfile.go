// Package objectfile reads Kubernetes objects from the files that a user names.
package objectfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trellis-kit/trellis/internal/yamlfile"
)

// limits have room for some hundred thousand objects.
var limits = yamlfile.Limits{Text: 64 << 20, Values: 8_000_000}

// Read returns the objects in a file of YAML or JSON, or for "-" in standard input. Lists are opened.
func Read(path string) (objects []*unstructured.Unstructured, err error) {
	documents, err := readDocuments(path)
	if errors.As(err, new(yamlfile.LimitError)) {
		return nil, fmt.Errorf("%w; give it in parts", err)
	} else if err != nil {
		return nil, err
	}
	for i, document := range documents {
		if objects, err = appendObjects(objects, document); err != nil {
			return nil, fmt.Errorf("document %d: %w", i+1, err)
		}
	}
	return objects, nil
}

func readDocuments(path string) (_ [][]byte, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, fmt.Errorf("%w; name a file of manifests, or - for standard input", err)
		}
		defer file.Close()
	}
	text, err := yamlfile.Read(file, limits.Text)
	if err != nil {
		return nil, err
	}
	return yamlfile.Documents(text, limits)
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
