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
	return read("pkg/component/extensions/crds/assets")
}

// ForResourceManager returns those without which gardener-resource-manager does not start.
func ForResourceManager() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	return read("example/seed-crds/10-crd-resources.gardener.cloud_managedresources.yaml")
}

// ForMachines returns those of machine-controller-manager, as Gardener has them.
func ForMachines() (all []*apiextensionsv1.CustomResourceDefinition, _ error) {
	for _, plural := range []string{"machineclasses", "machinedeployments", "machinesets", "machines"} {
		found, err := read("example/seed-crds/10-crd-machine.sapcloud.io_" + plural + ".yaml")
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// ForOperator returns that of gardener-operator's kind Extension.
func ForOperator() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	return read("example/operator/10-crd-operator.gardener.cloud_extensions.yaml")
}

func read(path string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/gardener/gardener").Output()
	if err != nil {
		return nil, fmt.Errorf("finding Gardener's module: %w; run this from test/gardener", err)
	}
	files := envtest.CRDInstallOptions{Paths: []string{filepath.Join(strings.TrimSpace(string(module)), path)}, ErrorIfPathMissing: true}
	err = envtest.ReadCRDFiles(&files)
	return files.CRDs, err
}
