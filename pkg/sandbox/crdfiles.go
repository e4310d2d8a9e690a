package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/yamlfile"
)

const kindCRD = "CustomResourceDefinition"

// crdLimits have room for the largest operators' bundles, which take some megabytes.
var crdLimits = yamlfile.Limits{Text: 64 << 20, Values: 8_000_000}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// readCRDs reads a file of any name, or the manifests in a folder.
func readCRDs(path string) (crds []*apiextensionsv1.CustomResourceDefinition, err error) {
	files, err := filesAt(path)
	if err != nil {
		return nil, fmt.Errorf("reading the CRDs in %s: %w", path, err)
	}
	for _, name := range files {
		found, err := readCRDFile(name)
		if errors.As(err, new(yamlfile.LimitError)) {
			return nil, fmt.Errorf("reading the CRDs in %s: %w; split the file, and name the folder", name, err)
		} else if err != nil {
			return nil, fmt.Errorf("reading the CRDs in %s: %w", name, err)
		}
		crds = append(crds, found...)
	}
	if len(crds) == 0 {
		return nil, fmt.Errorf("%s holds no CustomResourceDefinition; give a .yaml, .yml or .json file that does, or its folder", path)
	}
	return crds, nil
}

func filesAt(path string) (files []string, _ error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if !entry.IsDir() && isManifest(entry.Name()) {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return files, err
}

func readCRDFile(name string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return decodeCRDs(file)
}

func decodeCRDs(stream io.Reader) (crds []*apiextensionsv1.CustomResourceDefinition, err error) {
	text, err := yamlfile.Read(stream, crdLimits.Text)
	if err != nil {
		return nil, err
	}
	documents, err := yamlfile.Documents(text, crdLimits)
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		if crds, err = appendCRDs(crds, document, ""); err != nil {
			return nil, err
		}
	}
	return crds, nil
}

// appendCRDs opens lists, whose items may leave their kind to the list's, and passes over all else.
func appendCRDs(crds []*apiextensionsv1.CustomResourceDefinition, document []byte, kind string) (_ []*apiextensionsv1.CustomResourceDefinition, err error) {
	header := struct {
		Kind  string
		Items []json.RawMessage
	}{Kind: kind}
	_ = json.Unmarshal(document, &header) // What has another shape has no kind of ours.
	if itemKind, isList := strings.CutSuffix(header.Kind, "List"); isList {
		for _, item := range header.Items {
			if crds, err = appendCRDs(crds, item, itemKind); err != nil {
				return nil, err
			}
		}
	}
	if header.Kind != kindCRD {
		return crds, nil
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := json.Unmarshal(document, crd); err != nil {
		return nil, err
	}
	// What another cluster has added would be refused here.
	crd.ObjectMeta = metav1.ObjectMeta{Name: crd.Name, Labels: crd.Labels, Annotations: crd.Annotations}
	crd.Status = apiextensionsv1.CustomResourceDefinitionStatus{}
	return append(crds, crd), nil
}
