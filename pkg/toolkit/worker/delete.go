package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// delete removes the machines first, and their classes and Secrets only when the last machine is gone, because the
// machine controller needs those to delete a VM. Each call takes the next step, and is in progress until the last.
func (p *pass) delete(ctx context.Context) error {
	if owner, err := p.otherOwner(ctx); err != nil || owner != "" {
		return err
	}
	if err := p.call(ctx, p.beforeDelete); err != nil {
		return err
	}
	have, err := p.store.inventory(ctx)
	if err != nil {
		return err
	}
	machines, err := p.store.machines(ctx)
	if err != nil {
		return err
	}
	if len(have.deployments)+len(have.sets)+len(machines) > 0 {
		if err := p.deleteMachines(ctx, have, machines); err != nil || !writes.InPlan(ctx) {
			return cmp.Or(err, failures(have.deployments), actuator.InProgress(50, fmt.Sprintf("Deleting: %s and %s left",
				count(int32(len(machines)), "machine"), count(int32(len(have.deployments)), "MachineDeployment")), shortDelay))
		}
	}
	if err := p.removeClasses(ctx, have, nil); err != nil || writes.InPlan(ctx) {
		return err
	}
	if err := p.awaitRelease(ctx); err != nil {
		return err
	}
	return p.call(ctx, p.afterDelete)
}

func (p *pass) deleteMachines(ctx context.Context, have inventory, machines []*machinev1alpha1.Machine) error {
	if len(machines) > 0 {
		if err := p.readyCredentials(ctx, have); err != nil {
			return err
		}
	}
	if err := p.store.skipDraining(ctx, machines); err != nil {
		return err
	}
	if len(have.deployments) > 0 {
		return p.removeDeployments(ctx, have.deployments)
	}
	// With no deployment left, nothing else would delete these. A restore that stopped halfway leaves them so.
	if err := remove(ctx, p.store, setKind, have.sets); err != nil {
		return err
	}
	return remove(ctx, p.store, machineKind, machines)
}

// readyCredentials brings the classes up to date, and waits until the machine controller holds their credentials.
// Gardener would else be free to delete those while machines still need them.
func (p *pass) readyCredentials(ctx context.Context, have inventory) error {
	if wanted, err := p.describe(ctx); err != nil { // An invalid spec must not block the deletion.
		p.log.Info("Deleting the machines with the classes that are there", "reason", err.Error())
	} else if err := p.applyClasses(ctx, wanted, have); apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		p.log.Info("Deleting the machines with the classes that are left in the terminating namespace")
	} else if err != nil {
		return err
	}
	ref := p.worker.Spec.SecretRef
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
func (p *pass) awaitRelease(ctx context.Context) error {
	have, err := p.store.inventory(ctx)
	if err != nil {
		return err
	}
	if len(have.classes)+len(have.secrets) > 0 {
		return actuator.InProgress(90, "Waiting until the machine controller lets go of the classes and their Secrets", shortDelay)
	}
	ref := p.worker.Spec.SecretRef
	if ref.Name == "" || cmp.Or(ref.Namespace, p.worker.Namespace) != p.worker.Namespace { // Others' machines may hold that one.
		return nil
	}
	credentials, err := get[*corev1.Secret](ctx, p.store, secretKind, ref.Name)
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
