package controlplane

import (
	"context"
	"errors"
	"fmt"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
)

// apiServerPoll is how often a hibernating control plane looks whether its API server has stopped.
const apiServerPoll = 2 * time.Second

// reconcile applies the parts, and does not wait until they are healthy. Some of them become so only after later steps
// of Gardener's flow, and Gardener takes those steps only once the ControlPlane has succeeded.
func (p Provider) reconcile(ctx context.Context, _ logr.Logger, cp *extensionsv1alpha1.ControlPlane, c *cluster.Cluster) error {
	if c == nil {
		return errors.New("a ControlPlane needs a Cluster; put it into a shoot's namespace, which has the label gardener.cloud/role=shoot")
	}
	if err := p.deployWebhooks(ctx, cp.Namespace, c); err != nil {
		return err
	}
	req, manager := Request{Object: cp, Cluster: c}, p.secrets(cp, c)
	configuration, err := fill(ctx, req, p.configuration())
	if err != nil {
		return err
	}
	if req.Secrets, err = p.credentials(ctx, req, manager); err != nil {
		return err
	}
	// A part may read the configuration from the seed, so that goes first.
	if err := apply(ctx, cp.Namespace, configuration); err != nil {
		return err
	}
	if req.Checksums, err = checksums(ctx, req, configuration); err != nil {
		return err
	}
	var awaitAPIServer bool
	if req.ScaledDown, awaitAPIServer, err = hibernation(ctx, cp.Namespace, c); err != nil {
		return err
	}
	components, err := fill(ctx, req, p.components()...)
	if err == nil {
		err = apply(ctx, cp.Namespace, components)
	}
	if err == nil {
		err = manager.CleanUp(ctx)
	}
	if err == nil && awaitAPIServer {
		return actuator.RepeatAfter(apiServerPoll)
	}
	return err
}

func apply(ctx context.Context, namespace string, resources []managedresource.Resource) error {
	for _, r := range resources {
		if err := r.Apply(ctx, namespace); err != nil {
			return err
		}
	}
	return nil
}

// deployWebhooks registers the shoot's webhooks and waits until that is applied. It runs before the parts are deployed,
// so that the webhooks see the pods that the parts create.
func (p Provider) deployWebhooks(ctx context.Context, namespace string, c *cluster.Cluster) error {
	if p.ShootWebhooks == nil {
		return nil
	}
	r, err := p.ShootWebhooks(ctx, namespace)
	switch {
	case err != nil:
		return err
	case r.Name != ShootWebhooksResource:
		return actuator.Terminal(fmt.Errorf("the shoot's webhooks are in %s; set webhook.Options.ShootResource to controlplane.ShootWebhooksResource", r.Name))
	case len(r.Objects)+len(r.Manifests) == 0: // They are switched off, or the shoot is self-hosted.
		return r.Update(ctx, namespace)
	}
	if err := r.Apply(ctx, namespace); err != nil || c.HibernationEnabled() {
		return err
	}
	return managedresource.Settled(ctx, namespace, r.Name)
}

// hibernation reports whether the components may be scaled down, or must keep running until the API server has stopped.
// Gardener stops the API server only after the ControlPlane has succeeded, so reconcile then succeeds and asks to be
// repeated. Both are false in a deletion or migration, for which Gardener wakes the control plane.
func hibernation(ctx context.Context, namespace string, c *cluster.Cluster) (scaledDown, awaitAPIServer bool, err error) {
	if !c.HibernationEnabled() || c.Deleting() {
		return false, false, nil
	}
	shoot, err := c.Shoot()
	if err != nil {
		return false, false, err
	}
	if last := shoot.Status.LastOperation; last != nil && last.Type == gardencorev1beta1.LastOperationTypeMigrate {
		return false, false, nil
	}
	server, key := &appsv1.Deployment{}, client.ObjectKey{Namespace: namespace, Name: constants.DeploymentNameKubeAPIServer}
	if err := objects.GetLive(ctx, actuator.Client(ctx), appsv1.SchemeGroupVersion.WithKind("Deployment"), key, server); client.IgnoreNotFound(err) != nil {
		return false, false, fmt.Errorf("reading the Deployment %s: %w", key.Name, err)
	}
	running := ptr.Deref(server.Spec.Replicas, 0) > 0
	return !running, running, nil
}
