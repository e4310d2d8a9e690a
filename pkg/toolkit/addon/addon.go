// Package addon makes a whole actuator from a description of the objects that should exist.
//
// The actuator deploys them through ManagedResources, keeps those of the shoot through a migration, removes them on
// deletion and force deletion, does not wait for a hibernated shoot, reports their health and has a plan.
package addon

import (
	"context"
	"errors"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/health"
	"github.com/trellis-kit/trellis/pkg/toolkit/internal/readiness"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
	"github.com/trellis-kit/trellis/pkg/toolkit/secrets"
	"github.com/trellis-kit/trellis/pkg/toolkit/shoot"
)

// Addon describes what to deploy in the namespace of an extension object. The names in it do not depend on that
// object, so one whose providerConfig is broken can still be deleted. It follows that a namespace can have only one
// object that this Addon serves.
type Addon[T actuator.Object] struct {
	// Name is the label origin of the shoot's ManagedResources.
	Name string
	// Resources are applied in this order, and deleted in the opposite one, each after the one before is gone.
	// So list a controller in the seed before the objects that it looks after in the shoot. Only a hibernated shoot
	// is not waited for. If a later version no longer needs an entry, keep it and let its Fill set nothing.
	// Without the entry, nothing would delete what earlier versions have deployed.
	Resources []Resource[T]
	// Access are the access secrets, which exist for as long as the resources do.
	Access []shoot.Access
	// SecretsIdentity, if set, gives each [Request] a secrets manager of that identity. Once Wait has succeeded, the
	// certificates that no Fill has asked for are deleted. The manager's CAs rotate with the shoot's. To follow a
	// Garden's rotation instead, make a manager of your own in Fill.
	SecretsIdentity string
	// Wait says when Reconcile and Restore have succeeded. Default: managedresource.Applied. An extension that
	// runs before the shoot has an API server needs [NoWait].
	Wait func(ctx context.Context, namespace string, names ...string) error
	// Checks are further health checks. Each resource is checked anyway: one for the seed under the condition
	// ControlPlaneHealthy, and any other under SystemComponentsHealthy.
	Checks health.Checks
}

// Resource is one ManagedResource of an [Addon].
type Resource[T actuator.Object] struct {
	Name   string
	Target managedresource.Target
	// Fill sets the Objects or Manifests; with neither, the earlier objects are removed. If it fails for any resource,
	// none is changed. A plan calls it too, so it may change nothing but through the request or actuator.Client.
	Fill func(context.Context, Request[T], *managedresource.Resource) error
}

// Request is what a [Resource] is filled for.
type Request[T actuator.Object] struct {
	Object T
	// Cluster is nil outside a shoot's namespace. Its method Replicas gives 0 in hibernation.
	Cluster *cluster.Cluster
	// Secrets is nil without [Addon.SecretsIdentity].
	Secrets *secrets.Manager
}

// NoWait is for [Addon.Wait]: an operation succeeds once the ManagedResources are written.
func NoWait(context.Context, string, ...string) error { return nil }

// Actuator returns the actuator, or says what the description lacks. To do more in one operation, replace a field of
// the result, such as DeleteFunc, with a function that also calls the original.
func (a Addon[T]) Actuator() (actuator.Funcs[T], error) {
	funcs := actuator.Funcs[T]{ReconcileFunc: a.reconcile, MigrateFunc: a.migrate, DeleteFunc: a.delete, ForceDeleteFunc: a.forceDelete, DryRun: true}
	return health.With(funcs, a.checks()), a.validate()
}

func (a Addon[T]) validate() error {
	if len(a.Resources) == 0 {
		return errors.New("an Addon needs Resources")
	}
	for i, r := range a.Resources {
		if r.Name == "" || r.Fill == nil {
			return fmt.Errorf("Addon.Resources[%d] needs a Name and Fill", i)
		}
		if slices.ContainsFunc(a.Resources[:i], func(earlier Resource[T]) bool { return earlier.Name == r.Name }) {
			return fmt.Errorf("Addon.Resources has %s twice; a seed's and a shoot's need different names too", r.Name)
		}
	}
	return nil
}

func (a Addon[T]) checks() health.Checks {
	checks := health.Checks{}
	for _, r := range a.Resources {
		condition := gardencorev1beta1.ShootSystemComponentsHealthy
		if r.Target == managedresource.Seed {
			condition = gardencorev1beta1.ShootControlPlaneHealthy
		}
		checks[condition] = append(checks[condition], health.ManagedResource(r.Name))
	}
	for condition, more := range a.Checks {
		checks[condition] = append(checks[condition], more...)
	}
	return checks
}

func (a Addon[T]) reconcile(ctx context.Context, _ logr.Logger, obj T, c *cluster.Cluster) error {
	namespace, req := obj.GetNamespace(), Request[T]{Object: obj, Cluster: c, Secrets: a.secrets(obj, c)}
	resources, err := a.fill(ctx, req)
	if err != nil {
		return err
	}
	for _, access := range a.Access {
		if err := access.Apply(ctx, namespace); err != nil {
			return err
		}
	}
	if err := a.deploy(ctx, namespace, c, resources); err != nil || req.Secrets == nil {
		return err
	}
	return req.Secrets.CleanUp(ctx)
}

// deploy applies the resources, and then waits for those whose resource manager is running.
func (a Addon[T]) deploy(ctx context.Context, namespace string, c *cluster.Cluster, resources []managedresource.Resource) error {
	var awaited []string
	for _, r := range resources {
		var applied bool
		err := r.Apply(readiness.NoteApplied(ctx, &applied), namespace)
		if _, waits := errors.AsType[*actuator.InProgressError](err); waits && asleep(r.Target, c) {
			// The add-on was switched off and on again during hibernation, and its earlier ManagedResource is still
			// being deleted. That ends only when the shoot wakes, and Gardener asks for a reconcile then.
			continue
		}
		if err != nil {
			return err
		}
		if !asleep(r.Target, c) && (!applied || a.Wait != nil) { // An author's Wait may ask for more than applied.
			awaited = append(awaited, r.Name)
		}
	}
	if a.Wait != nil {
		return a.Wait(ctx, namespace, awaited...)
	}
	return managedresource.Applied(ctx, namespace, awaited...)
}

func (a Addon[T]) fill(ctx context.Context, req Request[T]) (resources []managedresource.Resource, err error) {
	for _, r := range a.Resources {
		filled := managedresource.Resource{Name: r.Name, Target: r.Target}
		if r.Target == managedresource.Shoot {
			filled.Origin = a.Name
		}
		if err := r.Fill(ctx, req, &filled); err != nil {
			return nil, err
		}
		if filled.Name != r.Name || filled.Target != r.Target {
			return nil, actuator.Terminal(fmt.Errorf("the Fill of %s changed its Name or Target, so it could never be deleted; set its Objects or Manifests only", r.Name))
		}
		resources = append(resources, filled)
	}
	return resources, nil
}

// migrate leaves the shoot's objects standing for the new seed to take over. It also leaves the certificates:
// if a persisted CA were deleted before gardenlet has saved it, the new seed would make another one.
func (a Addon[T]) migrate(ctx context.Context, _ logr.Logger, obj T, c *cluster.Cluster) error {
	for _, r := range a.Resources {
		if r.Target == managedresource.Seed { // The new seed makes its own.
			continue
		}
		if err := managedresource.Keep(ctx, obj.GetNamespace(), r.Name); err != nil {
			return err
		}
	}
	return a.remove(ctx, obj, c, false)
}

func (a Addon[T]) delete(ctx context.Context, _ logr.Logger, obj T, c *cluster.Cluster) error {
	return a.destroy(ctx, obj, c, false)
}

func (a Addon[T]) forceDelete(ctx context.Context, _ logr.Logger, obj T, c *cluster.Cluster) error {
	return a.destroy(ctx, obj, c, true)
}

func (a Addon[T]) destroy(ctx context.Context, obj T, c *cluster.Cluster, force bool) error {
	if err := a.remove(ctx, obj, c, force); err != nil || a.SecretsIdentity == "" {
		return err
	}
	return a.secrets(obj, c).CleanUp(ctx)
}

func (a Addon[T]) remove(ctx context.Context, obj T, c *cluster.Cluster, force bool) error {
	for _, r := range slices.Backward(a.Resources) {
		remove := managedresource.Delete
		if force || asleep(r.Target, c) && !c.Deleting() { // Gardener wakes a shoot to delete it.
			remove = managedresource.Discard
		}
		if err := remove(ctx, obj.GetNamespace(), r.Name); err != nil {
			return err
		}
	}
	for _, access := range a.Access {
		if err := access.Delete(ctx, obj.GetNamespace()); err != nil {
			return err
		}
	}
	return nil
}

func (a Addon[T]) secrets(obj T, c *cluster.Cluster) *secrets.Manager {
	if a.SecretsIdentity == "" {
		return nil
	}
	return secrets.New(secrets.Options{Identity: a.SecretsIdentity, Namespace: obj.GetNamespace(), Cluster: c})
}

// asleep reports whether a target's resource manager may be scaled down.
func asleep(target managedresource.Target, c *cluster.Cluster) bool {
	return target == managedresource.Shoot && c.HibernationEnabled()
}
