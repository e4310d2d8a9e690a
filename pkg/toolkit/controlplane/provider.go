// Package controlplane is a ready-made actuator for the kind ControlPlane.
//
// A cloud provider says what its control plane consists of. The actuator makes the certificates and access secrets,
// deploys the parts under the names and in the order that Gardener's library uses, scales down after the API server
// in hibernation, and has health checks and a plan.
package controlplane

import (
	"context"
	"errors"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/chart"
	"github.com/trellis-kit/trellis/pkg/toolkit/health"
	"github.com/trellis-kit/trellis/pkg/toolkit/imagevector"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
	"github.com/trellis-kit/trellis/pkg/toolkit/secrets"
	"github.com/trellis-kit/trellis/pkg/toolkit/shoot"
)

// The names of the ManagedResources.
const (
	// ShootWebhooksResource carries the webhooks into the shoot. A provider that has such webhooks sets
	// webhook.Options.ShootResource to this name.
	ShootWebhooksResource = "extension-controlplane-shoot-webhooks"

	configurationResource  = "extension-controlplane-configuration-seed"
	seedResource           = "extension-controlplane-seed"
	shootResource          = "extension-controlplane-shoot"
	crdsResource           = "extension-controlplane-shoot-crds"
	storageClassesResource = "extension-controlplane-storageclasses"
)

// Provider describes a control plane. Only Name is required. A plan calls the functions too, so they may change
// nothing but through their arguments or actuator.Client.
type Provider struct {
	// Name is the extension's, such as provider-aws. The certificates have the identity NAME-controlplane.
	Name string
	// Certificates asks for the CAs and certificates, and returns the Secrets that the parts need.
	Certificates func(context.Context, Request, *secrets.Manager) ([]*corev1.Secret, error)
	// Access are the access secrets of the components in the seed.
	Access []shoot.Access

	// Configuration goes into the seed first. It is filled again before a deletion, so its Request has only the
	// Object and the Cluster.
	Configuration Part
	// Seed has the components that run beside the shoot's API server.
	Seed Part
	// Shoot, ShootCRDs and StorageClasses go into the shoot, and stay there through a migration.
	Shoot, ShootCRDs, StorageClasses Part
	// ShootWebhooks is the method ShootResource of a webhook.Server. Nothing else is deployed until they are in place.
	ShootWebhooks func(ctx context.Context, namespace string) (managedresource.Resource, error)

	// Checks are added to those of the parts: ControlPlaneHealthy for the seed's, else SystemComponentsHealthy.
	Checks health.Checks
}

// Part sets the Objects or Manifests of one ManagedResource. [Chart] makes one from a chart.
type Part func(context.Context, Request, *managedresource.Resource) error

// Request is what a [Part] is filled for.
type Request struct {
	Object  *extensionsv1alpha1.ControlPlane
	Cluster *cluster.Cluster
	// Secrets are those that Certificates returned, by the name under which it asked for them.
	Secrets map[string]*corev1.Secret
	// Checksums are for the pod annotations that restart a component when its input changes. They are there, by name,
	// for each of Secrets, for the Secret cloudprovider, and for the Secrets and ConfigMaps of the Configuration.
	Checksums map[string]string
	// ScaledDown says that the shoot hibernates and its API server has stopped. It is for Cluster.ControlPlaneReplicas.
	ScaledDown bool
}

// Chart returns the part that renders a chart with these values, and with the named images of the vector.
// values may be nil.
func Chart[V any](c *chart.Chart, values func(context.Context, Request) (V, error), vector *imagevector.Vector, images ...string) Part {
	return func(ctx context.Context, req Request, r *managedresource.Resource) (err error) {
		// Gardener's library gives the seed's charts the shoot's version too.
		version := req.Cluster.KubernetesVersion()
		release, query := chart.Release{Namespace: metav1.NamespaceSystem, KubeVersion: version}, imagevector.Query{RuntimeVersion: version, TargetVersion: version}
		if r.Target == managedresource.Seed {
			release.Namespace, query.RuntimeVersion = req.Object.Namespace, req.Cluster.SeedKubernetesVersion()
		}
		if len(images) > 0 {
			release.Images, err = vector.FindAll(query, images...)
		}
		if err == nil && values != nil {
			release.Values, err = values(ctx, req)
		}
		if err != nil {
			return err
		}
		manifest, err := c.Render(release)
		r.Manifests = map[string][]byte{c.Name(): manifest}
		return err
	}
}

// Actuator returns the actuator, or an error if a required field is not set. To do more in one operation, wrap that
// field of the result, such as ReconcileFunc.
func (p Provider) Actuator() (actuator.Funcs[*extensionsv1alpha1.ControlPlane], error) {
	funcs := actuator.Funcs[*extensionsv1alpha1.ControlPlane]{
		ReconcileFunc: p.reconcile, MigrateFunc: p.migrate, DeleteFunc: p.delete, ForceDeleteFunc: p.forceDelete, DryRun: true,
	}
	if p.Name == "" {
		return funcs, errors.New("a controlplane.Provider needs a Name, such as provider-aws")
	}
	checks := health.Checks{}
	for _, s := range append(p.components(), p.configuration()) {
		condition := gardencorev1beta1.ShootSystemComponentsHealthy
		if s.blank.Target == managedresource.Seed {
			condition = gardencorev1beta1.ShootControlPlaneHealthy
		}
		if s.fill != nil {
			checks[condition] = append(checks[condition], health.ManagedResource(s.blank.Name))
		}
	}
	for condition, more := range p.Checks {
		checks[condition] = append(checks[condition], more...)
	}
	return health.With(funcs, checks), nil
}

// slot is a ManagedResource with the part that fills it, if the provider has one.
type slot struct {
	blank managedresource.Resource
	fill  Part
}

func (p Provider) configuration() slot {
	return slot{managedresource.Resource{Name: configurationResource, Target: managedresource.Seed, NoSecretPrefix: true}, p.Configuration}
}

func (p Provider) components() []slot {
	return []slot{
		{managedresource.Resource{Name: seedResource, Target: managedresource.Seed, NoSecretPrefix: true}, p.Seed},
		{managedresource.Resource{Name: shootResource, NoSecretPrefix: true}, p.Shoot},
		{managedresource.Resource{Name: crdsResource, NoSecretPrefix: true}, p.ShootCRDs},
		// Otherwise a class that a user has marked as the default would stay so.
		{managedresource.Resource{Name: storageClassesResource, NoSecretPrefix: true, ForceAnnotations: true}, p.StorageClasses},
	}
}

// fill leaves out the slots that have no part.
func fill(ctx context.Context, req Request, slots ...slot) (filled []managedresource.Resource, err error) {
	for _, s := range slots {
		if s.fill == nil {
			continue
		}
		r := s.blank
		if err := s.fill(ctx, req, &r); err != nil {
			return nil, fmt.Errorf("%s: %w", s.blank.Name, err)
		}
		r.Name, r.Target = s.blank.Name, s.blank.Target
		filled = append(filled, r)
	}
	return filled, nil
}

func (p Provider) secrets(cp *extensionsv1alpha1.ControlPlane, c *cluster.Cluster) *secrets.Manager {
	return secrets.New(secrets.Options{Identity: p.Name + "-controlplane", Namespace: cp.Namespace, Cluster: c})
}
