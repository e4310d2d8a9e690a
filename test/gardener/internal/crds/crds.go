// Package crds reads the CRDs of the Gardener release that this module requires.
package crds

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Load returns the extension CRDs that gardenlet installs. It must run inside this module, to find Gardener's.
func Load() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/gardener/gardener").Output()
	if err != nil {
		return nil, fmt.Errorf("finding Gardener's module: %w; run this from test/gardener", err)
	}
	dir := filepath.Join(strings.TrimSpace(string(module)), "pkg", "component", "extensions", "crds", "assets")
	files := envtest.CRDInstallOptions{Paths: []string{dir}, ErrorIfPathMissing: true}
	err = envtest.ReadCRDFiles(&files)
	return files.CRDs, err
}
