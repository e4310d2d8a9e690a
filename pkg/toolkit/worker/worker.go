// Package worker makes the actuator of a Worker from a description of the machines of one pool in one zone.
//
// The actuator writes MachineClasses and MachineDeployments for Gardener's machine-controller-manager, with the names
// and templates that Gardener's own library gives them. It follows a rollout without holding a worker, and looks after
// hibernation, in-place updates, clean-up, deletion, restores and health. A plan says which pools would roll and why.
//
// A namespace has one Worker, which owns all the machine objects there.
package worker

import (
	"context"
	"errors"
	"slices"
	"sync"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/health"
)

// Provider describes a cloud's machines. Only Fill is required. Fill, Hash and FindImage are called in every poll and
// in plans, so they must be quick and change nothing.
//
// I is an entry of providerStatus.machineImages: a struct with the JSON members name and version, an ID, and
// architecture or capabilities. Without FindImage, use struct{}.
type Provider[I any] struct {
	// Fill completes the machines of one pool in one zone, which lack only Class.ProviderSpec.
	Fill func(context.Context, Zone[I], *Machines) error
	// Hash returns what replaces a pool's machines when it changes, besides what Gardener watches. Whatever alters the
	// result for an unchanged pool rolls the nodes of every shoot; see [Pool.InPlace] for pools that are not replaced.
	Hash func(context.Context, Pool) ([]string, error)
	// FindImage looks a pool's image up in the CloudProfile. Images in use are kept in providerStatus, and one that is
	// not found is taken from there, so that a pool outlives the entry in the profile.
	FindImage func(context.Context, Pool) (image I, found bool, err error)
	// StatusType is the apiVersion and kind of providerStatus. Members other than machineImages are left to the hooks.
	StatusType metav1.TypeMeta

	// The hooks are for what machines need in the cloud, such as placement groups. Those before an operation are called
	// in each of its polls, and those after it once the machines are done. They may return actuator.InProgress.
	// Plans and resyncs call none.
	BeforeReconcile, AfterReconcile, BeforeDelete, AfterDelete actuator.Func[*extensionsv1alpha1.Worker]

	// Classifier gives error codes to failures, among them those of machines.
	Classifier actuator.Classifier
	// Checks are added to that of the MachineDeployments, which is behind the condition EveryNodeReady.
	Checks health.Checks
	// Garden, if set, reads the ShootState for a restore whose machines an older gardenlet has left there.
	Garden client.Reader
}

// Actuator returns the actuator, or an error if a required field is not set.
func (p Provider[I]) Actuator() (actuator.Funcs[*extensionsv1alpha1.Worker], error) {
	d := &driver[I]{Provider: p}
	checks := health.Checks{gardencorev1beta1.ShootEveryNodeReady: {checkDeployments}}
	for condition, more := range p.Checks {
		checks[condition] = append(checks[condition], more...)
	}
	return health.With(actuator.Funcs[*extensionsv1alpha1.Worker]{
		ReconcileFunc: d.method((*operation).reconcile),
		RestoreFunc:   d.method((*operation).restore),
		DeleteFunc:    d.method((*operation).delete),
		// Whatever made the force necessary would stop the machine controller too.
		ForceDeleteFunc: func(context.Context, logr.Logger, *extensionsv1alpha1.Worker, *cluster.Cluster) error { return nil },
		InputsFunc:      inputs,
		DryRun:          true,
	}, checks), p.validate()
}

func (p Provider[I]) validate() error {
	if p.Fill == nil {
		return errors.New("a worker.Provider needs Fill")
	}
	return nil
}

type driver[I any] struct {
	Provider[I]
	// announced has, by UID, the announcement of each operation that is under way.
	announced sync.Map
}

// operation holds what one call of Reconcile, Restore or Delete works with.
type operation struct {
	worker  *extensionsv1alpha1.Worker
	cluster *cluster.Cluster
	log     logr.Logger
	store   store
	// describe also notes the images in the Worker's status.
	describe                                                   func(context.Context) ([]Machines, error)
	beforeReconcile, afterReconcile, beforeDelete, afterDelete actuator.Func[*extensionsv1alpha1.Worker]
	garden                                                     client.Reader
	announced                                                  *sync.Map
}

func (d *driver[I]) method(run func(*operation, context.Context) error) actuator.Func[*extensionsv1alpha1.Worker] {
	return func(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, c *cluster.Cluster) error {
		s, err := storeFor(ctx, w.Namespace)
		if err != nil {
			return err
		}
		err = run(&operation{
			worker: w, cluster: c, log: log, store: s, garden: d.Garden, announced: &d.announced,
			describe:        func(ctx context.Context) ([]Machines, error) { return d.Describe(ctx, w, c) },
			beforeReconcile: d.BeforeReconcile, afterReconcile: d.AfterReconcile, beforeDelete: d.BeforeDelete, afterDelete: d.AfterDelete,
		}, ctx)
		if actuator.ResultOf(err).Failed() {
			return d.Classifier.Classify(err)
		}
		return err
	}
}

func (op *operation) call(ctx context.Context, hook actuator.Func[*extensionsv1alpha1.Worker]) error {
	if hook == nil || writes.InPlan(ctx) {
		return nil
	}
	return hook(ctx, op.log, op.worker, op.cluster)
}

// inputs names the objects whose changes wake the Worker. Machines are not watched: a seed has thousands, and their
// MachineSets report all that is needed.
func inputs(w *extensionsv1alpha1.Worker, _ *cluster.Cluster) []actuator.Input {
	named := []actuator.Input{actuator.ProgressInput(deploymentKind, ""), actuator.ProgressInput(setKind, ""), actuator.ProgressInput(classKind, "")}
	// A user ends a manual update long after the operation, and Gardener learns of that from the Worker's status.
	if slices.ContainsFunc(w.Spec.Pools, func(pool extensionsv1alpha1.WorkerPool) bool {
		return pool.UpdateStrategy != nil && *pool.UpdateStrategy == gardencorev1beta1.ManualInPlaceUpdate
	}) {
		named = append(named, actuator.ObjectInput(deploymentKind, ""))
	}
	return named
}
