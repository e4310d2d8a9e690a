package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/transport"

	"github.com/trellis-kit/trellis/internal/fastjson"
	"github.com/trellis-kit/trellis/internal/spans"
	"github.com/trellis-kit/trellis/internal/version"
)

const connectTimeout = 10 * time.Second

// connect finds the API server, checks that it answers, and fills in the settings whose defaults come from there.
func (a *App) connect(ctx context.Context) (*rest.Config, error) {
	config, err := a.loadConfig()
	if err != nil {
		return nil, err
	}
	clients, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig cannot be used: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	switch err := clients.Discovery().RESTClient().Get().AbsPath("/api").Do(ctx).Error(); {
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return nil, fmt.Errorf("the API server at %s refuses our credentials: %w; check --kubeconfig", config.Host, err)
	case err != nil:
		return nil, fmt.Errorf("the API server at %s cannot be reached: %w; check --kubeconfig, and that the cluster is up", config.Host, err)
	}
	if a.settings.seedName == "" {
		system, err := clients.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
		if err != nil {
			return nil, fmt.Errorf("the seed's name cannot be derived from kube-system: %w; set --seed-name", err)
		}
		a.settings.seedName = string(system.UID)
	}
	return config, nil
}

func (a *App) loadConfig() (*rest.Config, error) {
	s := &a.settings
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.WarnIfAllMissing = s.kubeconfig, false
	overrides := &clientcmd.ConfigOverrides{}
	overrides.ClusterInfo.Server = s.master
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)

	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; set --kubeconfig or $KUBECONFIG to a file with a current context")
	} else if err != nil {
		return nil, fmt.Errorf("the kubeconfig cannot be read: %w; check --kubeconfig", err)
	}
	config.Wrap(transport.Wrappers(fastjson.Transport, spans.Transport))
	// As in Kubernetes' own controllers: the API server is near, and gzip of a list of Clusters costs both sides CPU time.
	// A plan is often run from afar.
	config.DisableCompression = config.DisableCompression || !s.plans()
	config.UserAgent = a.name + "/" + version.String()
	config.QPS, config.Burst = s.qps, int(math.Ceil(max(0, float64(s.qps))))
	own, _, _ := loader.Namespace()
	s.ownNamespace = cmp.Or(own, metav1.NamespaceDefault)
	s.leaseNamespace = cmp.Or(s.leaseNamespace, s.ownNamespace)
	return config, nil
}
