package kube

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// whyEmpty tells apart the faults that client-go reports alike, as no configuration.
func whyEmpty(config clientcmdapi.Config, contextName string, files []string) error {
	switch context := config.Contexts[contextName]; {
	case len(config.Contexts) == 0:
		return fmt.Errorf("no cluster is configured: there is no context in %s", strings.Join(files, " or "))
	case context == nil:
		return fmt.Errorf("the kubeconfig has no current-context, so one of %q must be named", slices.Sorted(maps.Keys(config.Contexts)))
	default:
		return fmt.Errorf("the context %s names the cluster %q, for which the kubeconfig has no server", contextName, context.Cluster)
	}
}

// checkUser refuses a user that is not there, for whom client-go would go on without credentials.
// Over plain HTTP, as to kubectl proxy, it sends none anyway.
func checkUser(config clientcmdapi.Config, contextName string, server *rest.Config) error {
	context := config.Contexts[contextName]
	if context == nil || context.AuthInfo == "" || config.AuthInfos[context.AuthInfo] != nil || !rest.IsConfigTransportTLS(*server) {
		return nil
	}
	return fmt.Errorf("the context %s names the user %q, whom the kubeconfig lacks", contextName, context.AuthInfo)
}
