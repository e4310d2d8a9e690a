// Package seedsync is the extension for Seeds. It keeps a copy of each in the cluster that it describes.
package seedsync

import (
	"context"
	"encoding/json"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/clientmap"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	defaultWorkers = 32
	defaultResync  = time.Minute
)

// Register adds to an App the controller for Seeds, and its flags. It confines the App to one namespace.
func Register(a *app.App) {
	namespace := fleet.Confine(a)
	var remote clientmap.Options
	remote.AddFlags(a.Flags())
	opts := controller.Options{
		FollowSpec: true, Workers: defaultWorkers, ResyncPeriod: defaultResync,
		Filter: func(seed actuator.Object) bool { return fleet.CopiedFrom(seed) == "" },
	}
	app.ServeFunc(a, opts, func(_ context.Context, _ manager.Manager, opts *controller.Options) (actuator.Actuator[*v1alpha1.Seed], error) {
		opts.Namespace = namespace.String()
		opts.MaxBackoff = opts.ResyncPeriod // A failed copy is not to wait longer than a good one.
		return NewActuator(remote), nil
	})
}

// NewActuator returns the actuator for Seeds, for a controller that you set up yourself. That must have a
// SeedName, and filter out the Seeds that carry [v1alpha1.AnnotationCopiedFrom].
func NewActuator(opts clientmap.Options) actuator.Actuator[*v1alpha1.Seed] {
	s := syncer{clients: fleet.NewClients(opts)}
	return actuator.Funcs[*v1alpha1.Seed]{
		ValidateFunc: validate, InputsFunc: inputs,
		ReconcileFunc: s.reconcile, RestoreFunc: s.restore, MigrateFunc: s.migrate, DeleteFunc: s.delete, OrphanFunc: s.orphan,
		DryRun: true,
	}
}

// inputs include the metadata, whose changes do not raise the generation.
func inputs(seed *v1alpha1.Seed, _ *cluster.Cluster) []actuator.Input {
	metadata, _ := json.Marshal([]map[string]string{fleet.Portable(seed.Labels), fleet.Portable(seed.Annotations)})
	return []actuator.Input{
		fleet.Kubeconfig(seed.Spec.SecretRef), actuator.ValueInput(string(metadata)), actuator.ValueInput(seed.Annotations[operation.AnnotationAdopt]),
	}
}
