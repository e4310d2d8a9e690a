// Package garden reads the kubeconfig with which an extension or an admission component reaches the garden cluster.
package garden

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Variable is the environment variable in which Gardener passes the path of the kubeconfig.
const Variable = "GARDEN_KUBECONFIG"

// Kubeconfig is the path of a kubeconfig for the garden. Source is the variable or flag that gave it, for errors.
type Kubeconfig struct{ Source, Path string }

// FromEnvironment returns the kubeconfig that [Variable] names. Its Path is empty if the variable is not set.
func FromEnvironment() Kubeconfig {
	return Kubeconfig{Source: Variable, Path: strings.TrimSpace(os.Getenv(Variable))}
}

// Load reads the file. It avoids clientcmd.BuildConfigFromFlags, which answers an empty file with the pod's own
// cluster: the extension would then take its seed for the garden.
func (k Kubeconfig) Load() (*rest.Config, error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: k.Path}).Load()
	var config *rest.Config
	if err == nil {
		config, err = clientcmd.NewDefaultClientConfig(*file, &clientcmd.ConfigOverrides{}).ClientConfig()
	}
	if clientcmd.IsEmptyConfig(err) { // Its text advises a variable that nothing here reads.
		err = errors.New("it has no current-context with a server")
	}
	if err != nil {
		return nil, fmt.Errorf("%s names %s, which cannot be used: %w; put a kubeconfig for the garden there", k.Source, k.Path, err)
	}
	return config, nil
}
