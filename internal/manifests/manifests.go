// Package manifests reads and writes the data of a ManagedResource's Secret, as gardener-resource-manager reads it.
package manifests

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/andybalholm/brotli"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/trellis-kit/trellis/internal/yamlfile"
)

// MaxSize bounds the text under one key, once it is uncompressed.
const MaxSize = 32 << 20

// Expanded bounds rendered manifests with their aliases expanded. A tenant's value can bring those along, where a
// template has not quoted it.
var Expanded = yamlfile.Limits{Text: MaxSize, Depth: 1000}

// WithCure completes an error from a check against [Expanded]. One for a fault has its cure already.
func WithCure(err error) error {
	if _, past := errors.AsType[yamlfile.LimitError](err); past {
		return fmt.Errorf("%w; write text with quote, and do without YAML's aliases", err)
	}
	return err
}

// Compress returns the same bytes for the same text.
func Compress(text []byte) []byte {
	var out bytes.Buffer
	w := brotli.NewWriter(&out)
	_, _ = w.Write(text) // A buffer takes everything.
	_ = w.Close()
	return out.Bytes()
}

// IsCompressed reports whether a key holds Brotli.
func IsCompressed(key string) bool {
	return strings.HasSuffix(key, resourcesv1alpha1.BrotliCompressionSuffix)
}

// Decode returns the objects in the order of the keys. With an error it returns those before the fault.
func Decode(data map[string][]byte) (objects []*unstructured.Unstructured, err error) {
	for _, key := range slices.Sorted(maps.Keys(data)) {
		found, err := decodeKey(key, data[key])
		if objects = append(objects, found...); err != nil {
			return objects, fmt.Errorf("%s: %w", key, err)
		}
	}
	return objects, nil
}

func decodeKey(key string, text []byte) (objects []*unstructured.Unstructured, err error) {
	if IsCompressed(key) {
		if text, err = io.ReadAll(io.LimitReader(brotli.NewReader(bytes.NewReader(text)), MaxSize+1)); err != nil {
			return nil, fmt.Errorf("%w; only a key that holds Brotli may end in .br", err)
		}
	}
	if len(text) > MaxSize {
		return nil, fmt.Errorf("it is over the limit of %d MiB; split it among several ManagedResources", MaxSize>>20)
	}
	if err := yamlfile.CheckAliases(text, Expanded); err != nil {
		return nil, WithCure(err)
	}
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 1024)
	for document := 1; ; document++ {
		obj := &unstructured.Unstructured{}
		switch err := decoder.Decode(&obj.Object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return objects, fmt.Errorf("document %d: %w", document, err)
		case obj.Object == nil:
		case obj.GetAPIVersion() == "" || obj.GetKind() == "" || obj.GetName() == "":
			return objects, fmt.Errorf("document %d needs apiVersion, kind and metadata.name", document)
		default:
			objects = append(objects, obj)
		}
	}
}

// IsKept reports whether the resource manager leaves an object standing when it is no longer wanted.
func IsKept(obj metav1.Object) bool {
	kept, _ := strconv.ParseBool(obj.GetAnnotations()[resourcesv1alpha1.KeepObject])
	return kept
}
