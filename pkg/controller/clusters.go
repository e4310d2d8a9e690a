package controller

import (
	"context"
	"sync"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

// clusters hands out one Cluster for each version of a resource, so that each part is decoded once a version.
type clusters struct {
	mu     sync.Mutex
	byName map[string]clusterVersion
}

type clusterVersion struct {
	uid             types.UID
	resourceVersion string
	cluster         *cluster.Cluster
}

// get returns the Cluster of a namespace, or nil if it has none.
func (c *clusters) get(ctx context.Context, cache client.Reader, namespace string) (*cluster.Cluster, error) {
	resource := &extensionsv1alpha1.Cluster{}
	if err := cache.Get(ctx, client.ObjectKey{Name: namespace}, resource, client.UnsafeDisableDeepCopy); err != nil {
		c.forget(namespace)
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

func (c *clusters) forget(namespace string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byName, namespace)
}
