package controlplane

import (
	"context"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"

	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
)

// removal is managedresource.Delete, or Discard where the shoot's resource manager cannot be waited for.
type removal func(ctx context.Context, namespace string, names ...string) error

// migrate removes the ManagedResources and leaves their objects in the shoot. Only the shoot's webhooks are really
// deleted, because they point at this seed. The certificates stay, since Gardener may not have saved them yet.
func (p Provider) migrate(ctx context.Context, _ logr.Logger, cp *extensionsv1alpha1.ControlPlane, c *cluster.Cluster) error {
	if err := managedresource.Keep(ctx, cp.Namespace, shootResource, crdsResource, storageClassesResource); err != nil {
		return err
	}
	if c.HibernationEnabled() {
		return p.remove(ctx, cp.Namespace, managedresource.Discard)
	}
	return p.remove(ctx, cp.Namespace, managedresource.Delete)
}

func (p Provider) delete(ctx context.Context, log logr.Logger, cp *extensionsv1alpha1.ControlPlane, c *cluster.Cluster) error {
	// The components need today's credentials to clean up, but a bad configuration must not hold a deletion for ever.
	if err := p.refreshConfiguration(ctx, cp, c); err != nil {
		log.Info("Deleting with the configuration as it was last deployed", "cause", err.Error())
	}
	if err := p.remove(ctx, cp.Namespace, managedresource.Delete); err != nil {
		return err
	}
	return p.secrets(cp, c).CleanUp(ctx)
}

func (p Provider) forceDelete(ctx context.Context, _ logr.Logger, cp *extensionsv1alpha1.ControlPlane, c *cluster.Cluster) error {
	if err := p.remove(ctx, cp.Namespace, managedresource.Discard); err != nil {
		return err
	}
	return p.secrets(cp, c).CleanUp(ctx)
}

// refreshConfiguration updates the configuration if it is still deployed. It never creates it, or each poll of a
// deletion would bring back what the poll before has deleted.
func (p Provider) refreshConfiguration(ctx context.Context, cp *extensionsv1alpha1.ControlPlane, c *cluster.Cluster) error {
	if c == nil {
		return nil
	}
	configuration, err := fill(ctx, Request{Object: cp, Cluster: c}, p.configuration())
	if len(configuration) == 0 {
		return err
	}
	return configuration[0].Update(ctx, cp.Namespace)
}

// remove deletes the ManagedResources in order: the CRDs while the controllers that finalize their objects still run,
// then the shoot's other parts, then the seed's. It tries every name, even of a part that the provider does not have,
// since an earlier version may have deployed it.
func (p Provider) remove(ctx context.Context, namespace string, fromShoot removal) error {
	for _, step := range []struct {
		remove removal
		names  []string
	}{
		{managedresource.Discard, []string{storageClassesResource}},
		{fromShoot, []string{crdsResource}},
		{fromShoot, []string{shootResource, storageClassesResource}},
		{managedresource.Discard, []string{seedResource, configurationResource}},
	} {
		if err := step.remove(ctx, namespace, step.names...); err != nil {
			return err
		}
	}
	for _, access := range p.Access {
		if err := access.Delete(ctx, namespace); err != nil {
			return err
		}
	}
	return fromShoot(ctx, namespace, ShootWebhooksResource)
}
