package webhook

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/standin"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

// keepDecoded is how long a Cluster that nobody asks for stays decoded.
const keepDecoded = 10 * time.Minute

// environment is what the webhooks of one process share.
type environment struct {
	client   client.Client
	seedName string
	// clusters are asked in turn, since a cache may not yet have a Cluster that was just made.
	clusters []client.Reader
	// decoded holds a decodedCluster by name.
	decoded *utilcache.Expiring
	// findCaller returns the namespace of the shoot that sent the request.
	findCaller func(context.Context) (string, error)
}

type decodedCluster struct {
	uid     types.UID
	version string
	cluster *cluster.Cluster
}

func newEnvironment(c client.Client) *environment {
	return &environment{client: c, clusters: []client.Reader{c}, decoded: utilcache.NewExpiring(), findCaller: callerInTest}
}

// callerInTest is used where no server runs, so that there is no address to look up.
func callerInTest(ctx context.Context) (string, error) {
	if namespace := standin.Caller(ctx); namespace != "" {
		return namespace, nil
	}
	return "", errors.New("with no server, the shoot that calls is not known; call the webhook with package webhooktest")
}

func (c *call) shootNamespace(ctx context.Context) (string, error) {
	if c.target == Seed {
		return c.request.Namespace, nil
	}
	return c.env.findCaller(ctx)
}

// cluster returns the Cluster of the request's shoot, or nil if the request belongs to no shoot.
func (c *call) cluster(ctx context.Context) (*cluster.Cluster, error) {
	name, err := c.shootNamespace(ctx)
	if err != nil || name == "" {
		return nil, err
	}
	found, err := c.env.cluster(ctx, name)
	// In a shoot's namespace a missing Cluster is an error. With nil, a mutator would take the object to belong to no shoot.
	ofShoot := c.target == Shoot || strings.HasPrefix(name, constants.TechnicalIDPrefix)
	if err == nil || meta.IsNoMatchError(err) || apierrors.IsNotFound(err) && !ofShoot {
		return found, nil
	}
	return nil, fmt.Errorf("the Cluster %s cannot be read: %w", name, err)
}

func (e *environment) cluster(ctx context.Context, name string) (_ *cluster.Cluster, err error) {
	resource := &extensionsv1alpha1.Cluster{}
	for _, reader := range e.clusters {
		if err = reader.Get(ctx, client.ObjectKey{Name: name}, resource, client.UnsafeDisableDeepCopy); err == nil {
			return e.decode(resource), nil
		} else if !apierrors.IsNotFound(err) {
			break
		}
	}
	return nil, err
}

// decode returns the same Cluster for as long as its version stays.
func (e *environment) decode(resource *extensionsv1alpha1.Cluster) *cluster.Cluster {
	entry, _ := e.decoded.Get(resource.Name)
	known, ok := entry.(decodedCluster)
	if !ok || known.uid != resource.UID || known.version != resource.ResourceVersion {
		known = decodedCluster{resource.UID, resource.ResourceVersion, cluster.New(resource)}
	}
	e.decoded.Set(resource.Name, known, keepDecoded)
	return known.cluster
}
