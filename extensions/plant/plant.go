// Package plant is the extension for Plants. It watches the health of any cluster, and only ever reads from it.
package plant

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/clientmap"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
)

const (
	// defaultWorkers is high because a check mostly waits.
	defaultWorkers = 128
	defaultPeriod  = 30 * time.Second
	defaultTimeout = 5 * time.Second
)

var conditionTypes = []gardencorev1beta1.ConditionType{v1alpha1.PlantAPIServerAvailable, v1alpha1.PlantEveryNodeReady}

// Register adds to an App the controller for Plants, and its flags.
func Register(a *app.App) {
	utilruntime.Must(v1alpha1.AddToScheme(a.Scheme()))
	remote := clientmap.Options{Timeout: defaultTimeout}
	remote.AddFlags(a.Flags())
	opts := controller.Options{FollowSpec: true, Workers: defaultWorkers, HealthPeriod: defaultPeriod}
	app.ServeFunc(a, opts, func(_ context.Context, _ manager.Manager, opts *controller.Options) (actuator.Actuator[*v1alpha1.Plant], error) {
		remote.Timeout = min(remote.Timeout, opts.HealthPeriod/2) // A silent cluster must fail within its check.
		return NewActuator(remote), nil
	})
}

// NewActuator returns the actuator for Plants, for a controller that you set up yourself.
func NewActuator(opts clientmap.Options) actuator.Actuator[*v1alpha1.Plant] {
	w := watcher{clients: fleet.NewClients(opts)}
	return actuator.Funcs[*v1alpha1.Plant]{
		ReconcileFunc: w.register, MigrateFunc: w.release, DeleteFunc: w.release, OrphanFunc: w.release, DryRun: true,
		HealthTypes: conditionTypes, CheckHealthFunc: w.check,
		InputsFunc: func(plant *v1alpha1.Plant, _ *cluster.Cluster) []actuator.Input {
			return []actuator.Input{fleet.Kubeconfig(plant.Spec.SecretRef)}
		},
	}
}

type watcher struct {
	clients *clientmap.Map
}

// register only checks that the kubeconfig can be used. An unhealthy cluster must not fail the operation: that would be
// retried with growing delays, while health checks keep their period.
func (w watcher) register(ctx context.Context, _ logr.Logger, plant *v1alpha1.Plant, _ *cluster.Cluster) error {
	for _, conditionType := range conditionTypes {
		if actuator.Condition(plant, conditionType) == nil {
			setUnknown(plant, conditionType, "ConditionInitialized", "The cluster has not been checked yet.")
		}
	}
	_, err := fleet.Connect(ctx, w.clients, plant, plant.Spec.SecretRef)
	return err
}

// release stops watching, without contacting the cluster. A migrated Plant stays, so its conditions become Unknown in
// place of the last finding.
func (w watcher) release(_ context.Context, _ logr.Logger, plant *v1alpha1.Plant, _ *cluster.Cluster) error {
	w.clients.Release(client.ObjectKeyFromObject(plant))
	for _, conditionType := range conditionTypes {
		setUnknown(plant, conditionType, "NotWatched", "The cluster is no longer checked from here.")
	}
	return nil
}

func setUnknown(plant *v1alpha1.Plant, conditionType gardencorev1beta1.ConditionType, reason, message string) {
	actuator.SetCondition(plant, gardencorev1beta1.Condition{
		Type: conditionType, Status: gardencorev1beta1.ConditionUnknown, Reason: reason, Message: message,
	})
}
