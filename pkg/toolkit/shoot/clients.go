package shoot

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/standin"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/clientmap"
	"github.com/trellis-kit/trellis/pkg/toolkit/internal/garden"
)

const (
	envShootClient = "GARDENER_SHOOT_CLIENT"

	gardenTimeout = 10 * time.Second
)

// RESTOptions are the limits of a client, as extensions customarily have them in their configuration files.
type RESTOptions struct {
	// QPS limits the requests per second. Default: no limit but the API server's.
	QPS *float32 `json:"qps,omitempty"`
	// Burst is how many requests may exceed QPS at once. Default: 10.
	Burst *int32 `json:"burst,omitempty"`
	// Timeout is the deadline of one request, in a file in nanoseconds. Default: 10 seconds.
	Timeout *time.Duration `json:"timeout,omitempty"`
}

// Clients keeps a client for each shoot that is in use, and one for the garden. The zero value works. Keep one for as
// long as the actuator lives, and do not copy it or change its fields after first use. It is safe for concurrent use.
//
// The clients read from the API server. In a plan, their writes are dry runs.
type Clients struct {
	// Scheme holds the kinds that the clients read and write. Default: that of the call's client.
	Scheme *runtime.Scheme
	// REST applies to each client.
	REST RESTOptions

	mu     sync.Mutex
	shoots *clientmap.Map
	garden client.Client
}

// For returns, during a call, a client for the shoot whose namespace holds the object. It sends nothing to the shoot,
// which does not answer while it is hibernated. Under package actuatortest it is the shoot in memory.
//
// The kubeconfig is that of the Secret gardener-internal, or else gardener; only the latter if the environment has
// GARDENER_SHOOT_CLIENT=external. It is read each time, so a new token or CA counts at once. The connections are kept
// until the object is gone, is no longer served or is released.
func (c *Clients) For(ctx context.Context, obj client.Object) (client.Client, error) {
	if shoot := standin.Shoot(ctx); shoot != nil {
		return shoot, nil
	}
	remote, err := c.Remote(ctx, obj)
	if err != nil {
		return nil, err
	}
	return remote.Client(), nil
}

// Remote is [Clients.For] for those who need discovery, a watch or a rest.Config.
func (c *Clients) Remote(ctx context.Context, obj client.Object) (*clientmap.Remote, error) {
	secret, err := kubeconfigSecret(ctx, obj.GetNamespace())
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	if c.shoots == nil {
		c.shoots = clientmap.New(clientmap.Options{
			Scheme: c.scheme(ctx), Timeout: ptr.Deref(c.REST.Timeout, 0), QPS: ptr.Deref(c.REST.QPS, 0), Burst: int(ptr.Deref(c.REST.Burst, 0)),
		})
	}
	c.mu.Unlock()
	return c.shoots.ForSecret(ctx, userOf(obj), secret)
}

// Release closes the object's connections, unless another object uses them. Call it from Migrate, since the object stays.
func (c *Clients) Release(obj client.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shoots != nil {
		c.shoots.Release(userOf(obj))
	}
}

// userOf includes the kind, because a shoot's Worker, ControlPlane and Network have one name.
func userOf(obj client.Object) client.ObjectKey {
	return client.ObjectKey{Namespace: obj.GetNamespace(), Name: fmt.Sprintf("%T/%s", obj, obj.GetName())}
}

func (c *Clients) scheme(ctx context.Context) *runtime.Scheme {
	if seed := actuator.Client(ctx); c.Scheme == nil && seed != nil {
		return seed.Scheme()
	}
	return c.Scheme
}

func kubeconfigSecret(ctx context.Context, namespace string) (*corev1.Secret, error) {
	names := []string{v1beta1constants.SecretNameGardenerInternal, v1beta1constants.SecretNameGardener}
	if strings.EqualFold(strings.TrimSpace(os.Getenv(envShootClient)), "external") {
		names = names[1:]
	}
	for _, name := range names {
		if secret, err := actuator.Secret(ctx, corev1.SecretReference{Namespace: namespace, Name: name}); !apierrors.IsNotFound(err) {
			return secret, err
		}
	}
	return nil, fmt.Errorf("namespace %s has no Secret %s; gardenlet makes it with the shoot's API server, and outside Gardener you "+
		"store the shoot's kubeconfig there, under the key kubeconfig", namespace, strings.Join(names, " or "))
}

// Garden returns the client for the garden that [GardenConfig] describes.
func (c *Clients) Garden(ctx context.Context) (client.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.garden != nil {
		return c.garden, nil
	}
	config, err := GardenConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst, config.Timeout = -1, int(ptr.Deref(c.REST.Burst, 0)), gardenTimeout
	if qps := ptr.Deref(c.REST.QPS, 0); qps > 0 {
		config.QPS = qps
	}
	if timeout := ptr.Deref(c.REST.Timeout, 0); timeout > 0 {
		config.Timeout = timeout
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return writes.Guard{Next: next} })
	direct, err := client.New(config, client.Options{Scheme: c.scheme(ctx)})
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig that %s names cannot be used: %w", garden.Variable, err)
	}
	c.garden = writes.Recording(direct, config.Host)
	return c.garden, nil
}

// GardenConfig reads the kubeconfig that the environment's GARDEN_KUBECONFIG names. That file is the operator's, so
// it may name others; a tokenFile is read again as it changes. There is no falling back to the pod's own cluster.
func GardenConfig() (*rest.Config, error) {
	kubeconfig := garden.FromEnvironment()
	if kubeconfig.Path == "" {
		return nil, errors.New(garden.Variable + " is not set; set injectGardenKubeconfig in the extension's ControllerDeployment, " +
			"or set the variable to the path of a kubeconfig for the garden")
	}
	return kubeconfig.Load()
}
