package inputs

import (
	"context"
	"fmt"
	"sync"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// Namespaces reads what a namespace means for its objects.
type Namespaces struct {
	cache, live client.Reader
	clusters    *Clusters
}

// NewNamespaces returns a reader that asks the API server only for a Namespace that the cache lacks.
func NewNamespaces(cache, live client.Reader, clusters *Clusters) *Namespaces {
	return &Namespaces{cache: cache, live: live, clusters: clusters}
}

// Read takes the empty name for a cluster-scoped object.
func (n *Namespaces) Read(ctx context.Context, name string) (operation.Namespace, error) {
	if name == "" {
		return operation.Namespace{}, nil
	}
	resource, key := &corev1.Namespace{}, client.ObjectKey{Name: name}
	err := n.cache.Get(ctx, key, resource, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) { // The object's event has overtaken that of its namespace.
		err = client.IgnoreNotFound(n.live.Get(ctx, key, resource))
	}
	namespace := operation.NamespaceOf(resource, nil)
	if err == nil && namespace.Shoot {
		namespace.Cluster, err = n.clusters.get(ctx, n.cache, name)
	}
	if err != nil {
		return namespace, fmt.Errorf("reading namespace %s and its Cluster: %w", name, err)
	}
	return namespace, nil
}

// Clusters hands out one Cluster for each version of a resource, so that each part is decoded once a version.
type Clusters struct {
	mu     sync.Mutex
	byName map[string]clusterVersion
}

type clusterVersion struct {
	uid             types.UID
	resourceVersion string
	cluster         *cluster.Cluster
}

// get returns the Cluster of a namespace, or nil if it has none.
func (c *Clusters) get(ctx context.Context, cache client.Reader, namespace string) (*cluster.Cluster, error) {
	resource := &extensionsv1alpha1.Cluster{}
	if err := cache.Get(ctx, client.ObjectKey{Name: namespace}, resource, client.UnsafeDisableDeepCopy); err != nil {
		c.Forget(namespace)
		return nil, client.IgnoreNotFound(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if known, ok := c.byName[namespace]; ok && known.uid == resource.UID && known.resourceVersion == resource.ResourceVersion {
		return known.cluster, nil
	}
	if c.byName == nil {
		c.byName = map[string]clusterVersion{}
	}
	c.byName[namespace] = clusterVersion{resource.UID, resource.ResourceVersion, cluster.New(resource)}
	return c.byName[namespace].cluster, nil
}

// Forget is for a Cluster that is gone.
func (c *Clusters) Forget(namespace string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byName, namespace)
}
