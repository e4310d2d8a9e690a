package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trellis-kit/trellis/internal/phrase"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// delete removes the machines first, and their classes and Secrets only when the last machine is gone, because the
// machine controller needs those to delete a VM. Each call takes the next step, and is in progress until the last.
func (op *operation) delete(ctx context.Context) error {
	if owner, err := op.otherOwner(ctx); err != nil || owner != "" {
		return err
	}
	if err := op.call(ctx, op.beforeDelete); err != nil {
		return err
	}
	have, err := op.store.inventory(ctx)
	if err != nil {
		return err
	}
	machines, err := op.store.machines(ctx)
	if err != nil {
		return err
	}
	if len(have.deployments)+len(have.sets)+len(machines) > 0 {
		if err := op.deleteMachines(ctx, have, machines); err != nil || !writes.InPlan(ctx) {
			return cmp.Or(err, failures(have.deployments), actuator.InProgress(50, fmt.Sprintf("Deleting: %s and %s left",
				phrase.Count(len(machines), "machine"), phrase.Count(len(have.deployments), "MachineDeployment")), shortDelay))
		}
	}
	if err := op.removeClasses(ctx, have, nil); err != nil || writes.InPlan(ctx) {
		return err
	}
	if err := op.awaitRelease(ctx); err != nil {
		return err
	}
	return op.call(ctx, op.afterDelete)
}

func (op *operation) deleteMachines(ctx context.Context, have inventory, machines []*machinev1alpha1.Machine) error {
	if len(machines) > 0 {
		if err := op.readyCredentials(ctx, have); err != nil {
			return err
		}
	}
	if err := op.store.skipDraining(ctx, machines); err != nil {
		return err
	}
	if len(have.deployments) > 0 {
		return op.removeDeployments(ctx, have.deployments)
	}
	// With no deployment left, nothing else would delete these. A restore that stopped halfway leaves them so.
	if err := remove(ctx, op.store, setKind, have.sets); err != nil {
		return err
	}
	return remove(ctx, op.store, machineKind, machines)
}

// readyCredentials brings the classes up to date, and waits until the machine controller holds their credentials.
// Gardener would else be free to delete those while machines still need them.
func (op *operation) readyCredentials(ctx context.Context, have inventory) error {
	if wanted, err := op.describe(ctx); err != nil { // An invalid spec must not block the deletion.
		op.log.Info("Deleting the machines with the classes that are there", "reason", err.Error())
	} else if err := op.applyClasses(ctx, wanted, have); apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		op.log.Info("Deleting the machines with the classes that are left in the terminating namespace")
	} else if err != nil {
		return err
	}
	ref := op.worker.Spec.SecretRef
	begun := !slices.ContainsFunc(have.deployments, func(d *machinev1alpha1.MachineDeployment) bool { return !terminating(d) })
	if begun || writes.InPlan(ctx) || !slices.ContainsFunc(have.classes, func(class *machinev1alpha1.MachineClass) bool { return refersTo(class, ref.Name) }) {
		return nil
	}
	credentials, err := actuator.Secret(ctx, ref)
	if err == nil && !held(credentials) {
		return actuator.InProgress(10, "Waiting until the machine controller holds the Secret "+ref.Name+" with its finalizer", shortDelay)
	}
	return err
}

// awaitRelease is in progress until the machine controller has taken its finalizers off the classes, their Secrets and
// the credentials. If it were stopped sooner, those finalizers would block the deletion of the namespace.
func (op *operation) awaitRelease(ctx context.Context) error {
	have, err := op.store.inventory(ctx)
	if err != nil {
		return err
	}
	if len(have.classes)+len(have.secrets) > 0 {
		return actuator.InProgress(90, "Waiting until the machine controller lets go of the classes and their Secrets", shortDelay)
	}
	ref := op.worker.Spec.SecretRef
	if ref.Name == "" || cmp.Or(ref.Namespace, op.worker.Namespace) != op.worker.Namespace { // Others' machines may hold that one.
		return nil
	}
	credentials, err := get[*corev1.Secret](ctx, op.store, secretKind, ref.Name)
	if err == nil && held(credentials) {
		return actuator.InProgress(95, "Waiting until the machine controller lets go of the Secret "+ref.Name, shortDelay)
	} else if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func held(secret *corev1.Secret) bool {
	return slices.Contains(secret.Finalizers, managerFinalizer) || slices.Contains(secret.Finalizers, providerFinalizer)
}
