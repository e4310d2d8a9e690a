package worker

import (
	"context"
	"maps"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// applyClasses writes each Secret before the class that needs it. Zones may share both.
func (op *operation) applyClasses(ctx context.Context, wanted []Machines, have inventory) error {
	secrets, classes := map[string]bool{}, map[string]bool{}
	for _, m := range wanted {
		if !secrets[m.Secret.Name] {
			if err := op.applySecret(ctx, m.Secret, named(have.secrets, m.Secret.Name)); err != nil {
				return err
			}
		}
		if !classes[m.Class.Name] {
			if err := op.applyClass(ctx, m.Class, named(have.classes, m.Class.Name)); err != nil {
				return err
			}
		}
		secrets[m.Secret.Name], classes[m.Class.Name] = true, true
	}
	return nil
}

func (op *operation) applySecret(ctx context.Context, wanted, live *corev1.Secret) (err error) {
	if live == nil {
		if err = op.store.create(ctx, secretKind, wanted); !apierrors.IsAlreadyExists(err) {
			return err
		}
		if live, err = get[*corev1.Secret](ctx, op.store, secretKind, wanted.Name); err != nil { // It has lost its label.
			return err
		}
	}
	next := live.DeepCopy()
	next.Data = wanted.Data
	mergeMeta(&next.ObjectMeta, wanted.ObjectMeta)
	_, err = op.store.update(ctx, secretKind, live, next)
	return err
}

func (op *operation) applyClass(ctx context.Context, wanted, live *machinev1alpha1.MachineClass) error {
	if live == nil {
		return op.store.create(ctx, classKind, wanted)
	}
	next := wanted.DeepCopy()
	next.TypeMeta, next.ObjectMeta = live.TypeMeta, *live.ObjectMeta.DeepCopy()
	mergeMeta(&next.ObjectMeta, wanted.ObjectMeta)
	_, err := op.store.update(ctx, classKind, live, next)
	return err
}

func mergeMeta(into *metav1.ObjectMeta, from metav1.ObjectMeta) {
	into.Labels, into.Annotations = labels.Merge(into.Labels, from.Labels), labels.Merge(into.Annotations, from.Annotations)
}

// applyDeployment returns the deployment as it now is, with its former status. A new one starts at the given size.
func (op *operation) applyDeployment(ctx context.Context, m Machines, live *machinev1alpha1.MachineDeployment, size int32) (*machinev1alpha1.MachineDeployment, error) {
	if live == nil {
		next := m.Deployment.DeepCopy()
		next.Spec.Replicas, next.Generation = op.replicas(m, size), 1
		return next, op.store.create(ctx, deploymentKind, next)
	}
	next := op.updated(m, live)
	changed, err := op.store.update(ctx, deploymentKind, live, next)
	if changed && !sameJSON(live.Spec, next.Spec) {
		next.Generation++
	}
	return next, err
}

// updated returns the live deployment with the wanted changes. It keeps what others have set: the autoscaler's
// replicas, a pause, and annotations on the template, with which Gardener rolls a pool on a user's request.
func (op *operation) updated(m Machines, live *machinev1alpha1.MachineDeployment) *machinev1alpha1.MachineDeployment {
	next, wanted := live.DeepCopy(), m.Deployment.Spec.DeepCopy()
	for _, key := range autoscalerKeys {
		delete(next.Annotations, key)
	}
	mergeMeta(&next.ObjectMeta, m.Deployment.ObjectMeta)
	spec := &next.Spec
	spec.Replicas, spec.Selector, spec.Strategy, spec.Template = op.replicas(m, spec.Replicas), wanted.Selector, wanted.Strategy, wanted.Template
	spec.MinReadySeconds, spec.RevisionHistoryLimit, spec.AutoPreserveFailedMachineMax = wanted.MinReadySeconds, wanted.RevisionHistoryLimit, wanted.AutoPreserveFailedMachineMax
	spec.Template.Annotations = labels.Merge(live.Spec.Template.Annotations, wanted.Template.Annotations)
	return next
}

// replicas returns the size for a deployment: zero in hibernation, and otherwise the present size, which the autoscaler
// has chosen, brought within the pool's bounds. A shoot that wakes up therefore starts at its minimum.
func (op *operation) replicas(m Machines, present int32) int32 {
	if op.cluster.HibernationEnabled() {
		return 0
	}
	return max(m.Minimum, min(present, m.Maximum))
}

// rolls reports whether the change makes the machine controller create a new MachineSet, and so update every machine.
func rolls(before, after *machinev1alpha1.MachineDeployment) bool {
	a, b := before.Spec.Template, after.Spec.Template
	return a.Spec.Class.Name != b.Spec.Class.Name || a.Spec.Class.APIGroup != b.Spec.Class.APIGroup ||
		!maps.Equal(a.Labels, b.Labels) || !maps.Equal(a.Annotations, b.Annotations)
}
