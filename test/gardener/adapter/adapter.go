// Package adapter runs an actuator that was written for Gardener's extension library, unchanged, on Trellis.
//
// It imports that library, which Trellis itself never does, so it is not part of the Trellis module: copy this file.
package adapter

import (
	"context"
	"errors"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/extension"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	reconcilerutils "github.com/gardener/gardener/pkg/controllerutils/reconciler"
	"github.com/go-logr/logr"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

// Actuator is Gardener's interface for DNSRecord, Network, ContainerRuntime, Infrastructure and Worker.
type Actuator[T actuator.Object] interface {
	Reconcile(context.Context, logr.Logger, T, *extensionscontroller.Cluster) error
	Restore(context.Context, logr.Logger, T, *extensionscontroller.Cluster) error
	Migrate(context.Context, logr.Logger, T, *extensionscontroller.Cluster) error
	Delete(context.Context, logr.Logger, T, *extensionscontroller.Cluster) error
	ForceDelete(context.Context, logr.Logger, T, *extensionscontroller.Cluster) error
}

// Wrap returns a Trellis actuator that calls a Gardener one.
func Wrap[T actuator.Object](a Actuator[T]) actuator.Actuator[T] {
	return actuator.Funcs[T]{
		ReconcileFunc:   withCluster(a.Reconcile),
		RestoreFunc:     withCluster(a.Restore),
		MigrateFunc:     withCluster(a.Migrate),
		DeleteFunc:      withCluster(a.Delete),
		ForceDeleteFunc: withCluster(a.ForceDelete),
	}
}

// WrapExtension is [Wrap] for the kind Extension, whose methods take no Cluster.
func WrapExtension(a extension.Actuator) actuator.Actuator[*extensionsv1alpha1.Extension] {
	return actuator.Funcs[*extensionsv1alpha1.Extension]{
		ReconcileFunc:   withoutCluster(a.Reconcile),
		RestoreFunc:     withoutCluster(a.Restore),
		MigrateFunc:     withoutCluster(a.Migrate),
		DeleteFunc:      withoutCluster(a.Delete),
		ForceDeleteFunc: withoutCluster(a.ForceDelete),
	}
}

func withCluster[T actuator.Object](method func(context.Context, logr.Logger, T, *extensionscontroller.Cluster) error) actuator.Func[T] {
	return func(ctx context.Context, log logr.Logger, obj T, c *cluster.Cluster) error {
		converted, err := convertCluster(c)
		if err != nil {
			return err
		}
		return convertError(method(ctx, log, obj, converted))
	}
}

func withoutCluster[T actuator.Object](method func(context.Context, logr.Logger, T) error) actuator.Func[T] {
	return func(ctx context.Context, log logr.Logger, obj T, _ *cluster.Cluster) error {
		return convertError(method(ctx, log, obj))
	}
}

// convertCluster returns copies, so the actuator may change them as it could before.
func convertCluster(c *cluster.Cluster) (*extensionscontroller.Cluster, error) {
	if c == nil {
		return nil, nil
	}
	shoot, shootErr := c.Shoot()
	seed, seedErr := c.Seed()
	profile, profileErr := c.CloudProfile()
	converted := &extensionscontroller.Cluster{ObjectMeta: c.ObjectMeta(), Shoot: shoot, Seed: seed, CloudProfile: profile}
	return converted, errors.Join(shootErr, seedErr, profileErr)
}

// convertError leaves error codes alone, since Trellis reads Gardener's.
func convertError(err error) error {
	if requeue, ok := errors.AsType[*reconcilerutils.RequeueAfterError](err); ok {
		return actuator.RetryAfter(requeue.Cause, requeue.RequeueAfter)
	}
	return err
}
