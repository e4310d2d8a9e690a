package release

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/trellis-kit/trellis/internal/netguard"
	"github.com/trellis-kit/trellis/internal/yamlfile"
)

// Helm has only a global for this, and defaults to the name of the binary.
func init() { kube.ManagedFieldsManager = Manager }

// helm returns a configuration for one operation. Helm's own cancellation returns while its work goes on, so we
// give it none, and fail its requests instead.
func (r *Release) helm(ctx context.Context) (*action.Configuration, error) {
	config := r.config(ctx)
	discoverer, err := newDiscovery(config)
	if err != nil {
		return nil, err
	}
	getter := clientGetter{config: config, discovery: memory.NewMemCacheClient(discoverer), mapper: r.Remote.Client().RESTMapper()}
	client := kube.New(getter)
	client.Namespace = r.Namespace
	client.SetLogger(slog.DiscardHandler)

	helm := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	helm.RESTClientGetter, helm.KubeClient = getter, kubeClient{client}
	helm.CustomTemplateFuncs = yamlfile.HelmFunctions()
	helm.HookOutputFunc = func(_, _, _ string) io.Writer { return io.Discard }
	helm.Releases, err = r.storage(ctx)
	return helm, err
}

func (r *Release) config(ctx context.Context) *rest.Config {
	config := r.Remote.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return boundTransport{ctx: ctx, next: next} })
	return config
}

func newDiscovery(config *rest.Config) (netguard.Discovery, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	return netguard.Discovery{DiscoveryClient: client}, err
}

// boundTransport gives its context to the requests that have none that could end.
type boundTransport struct {
	ctx  context.Context
	next http.RoundTripper
}

func (t boundTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := t.ctx.Err(); err != nil {
		return nil, err
	}
	if req.Context().Done() == nil {
		req = req.WithContext(t.ctx)
	}
	return t.next.RoundTrip(req)
}

// clientGetter keeps Helm away from the pod's own kubeconfig and disk.
type clientGetter struct {
	config    *rest.Config
	discovery discovery.CachedDiscoveryInterface
	mapper    meta.RESTMapper
}

func (g clientGetter) ToRESTConfig() (*rest.Config, error)    { return rest.CopyConfig(g.config), nil }
func (g clientGetter) ToRESTMapper() (meta.RESTMapper, error) { return g.mapper, nil }

func (g clientGetter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return g.discovery, nil
}

func (g clientGetter) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(*clientcmdapi.NewConfig(), &clientcmd.ConfigOverrides{})
}

type kubeClient struct{ *kube.Client }

// Build leaves validation to the API server, which is strict, and so spares the download of its OpenAPI schema.
func (c kubeClient) Build(manifests io.Reader, _ bool) (kube.ResourceList, error) {
	return c.Client.Build(manifests, false)
}

func (c kubeClient) GetWaiterWithOptions(strategy kube.WaitStrategy, opts ...kube.WaitOption) (kube.Waiter, error) {
	waiter, err := c.Client.GetWaiterWithOptions(strategy, opts...)
	return hookWaiter{waiter}, err
}

// hookWaiter does not wait for the hooks that follow an install or upgrade. Their pods need a node, and Gardener
// makes none until we have succeeded.
type hookWaiter struct{ kube.Waiter }

func (w hookWaiter) WatchUntilReady(hooks kube.ResourceList, timeout time.Duration) error {
	if slices.ContainsFunc(hooks, func(hook *resource.Info) bool {
		annotations, _ := meta.NewAccessor().Annotations(hook.Object)
		return isStartedHook(annotations)
	}) {
		return nil
	}
	return w.Waiter.WatchUntilReady(hooks, timeout)
}
