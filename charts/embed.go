// Package charts hands the Helm charts' CustomResourceDefinitions and shared templates to
// Go code, so that the CLI, the sandbox and the charts all have the same ones.
package charts

import (
	"embed"
	"io/fs"
)

//go:generate controller-gen crd:allowDangerousTypes=true,maxDescLen=0 paths=github.com/gardener/gardener/pkg/apis/extensions/v1alpha1 output:crd:dir=trellis-crds/crds
//go:generate controller-gen crd:maxDescLen=0 paths=github.com/gardener/gardener/pkg/apis/resources/v1alpha1 output:crd:dir=trellis-crds/crds
//go:generate controller-gen crd:maxDescLen=0 paths=github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1 output:crd:dir=trellis-crds/crds

//go:embed trellis-crds/crds/*.yaml
var files embed.FS

//go:embed all:trellis-common
var common embed.FS

// Common returns the files of the library chart trellis-common.
func Common() fs.FS {
	chart, _ := fs.Sub(common, "trellis-common") // The path is valid.
	return chart
}

// CRDs returns every CustomResourceDefinition as one YAML stream.
func CRDs() []byte {
	// Neither a constant pattern nor an embedded file can fail.
	names, _ := fs.Glob(files, "trellis-crds/crds/*.yaml")
	var stream []byte
	for _, name := range names {
		document, _ := files.ReadFile(name)
		stream = append(stream, document...) // each begins with "---"
	}
	return stream
}
