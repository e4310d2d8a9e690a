package cluster

import (
	"context"
	"sync"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Cache hands out one [Cluster] for each version of a resource, so that each part is decoded once a version.
// The zero value is ready, and safe for concurrent use.
type Cache struct {
	mu     sync.Mutex
	byName map[string]*Cluster
}

// Get returns the Cluster of a namespace, or nil if it has none. The reader should be an informer cache.
func (c *Cache) Get(ctx context.Context, reader client.Reader, namespace string) (*Cluster, error) {
	resource := &extensionsv1alpha1.Cluster{}
	if err := reader.Get(ctx, client.ObjectKey{Name: namespace}, resource, client.UnsafeDisableDeepCopy); err != nil {
		c.Forget(namespace)
		return nil, client.IgnoreNotFound(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.byName[namespace]; known != nil && known.meta.UID == resource.UID && known.meta.ResourceVersion == resource.ResourceVersion {
		return known, nil
	}
	if c.byName == nil {
		c.byName = map[string]*Cluster{}
	}
	c.byName[namespace] = New(resource)
	return c.byName[namespace], nil
}

// Forget frees what was decoded for a namespace.
func (c *Cache) Forget(namespace string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byName, namespace)
}
