// Package machinecontroller does in a test, one step at a time, what machine-controller-manager and a provider's
// driver do in a seed. A step makes all missing machines, or replaces one of each deployment. No node joins, so a
// machine is available at once. The specs in test/gardener run the real one.
package machinecontroller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"reflect"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const (
	managerFinalizer, driverFinalizer = "machine.sapcloud.io/machine-controller-manager", "machine.sapcloud.io/machine-controller"
	nameLabel, hashLabel              = "name", machinev1alpha1.DefaultMachineDeploymentUniqueLabelKey
)

// Controller serves one namespace.
type Controller struct {
	Client    client.Client
	Namespace string
	// VMs is the cloud: the class of each VM, by the name of its Machine. One whose Machine is lost stays.
	VMs map[string]string
}

// Step does nothing while the Deployment machine-controller-manager is scaled to zero.
func (c Controller) Step(ctx context.Context) error {
	own := &appsv1.Deployment{}
	err := c.Client.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: constants.DeploymentNameMachineControllerManager}, own)
	if client.IgnoreNotFound(err) != nil || ptr.Deref(own.Spec.Replicas, 1) == 0 {
		return err
	}
	var deployments machinev1alpha1.MachineDeploymentList
	err = c.Client.List(ctx, &deployments, client.InNamespace(c.Namespace))
	for i := range deployments.Items {
		err = errors.Join(err, c.step(ctx, &deployments.Items[i]))
	}
	return errors.Join(err, c.reap(ctx), c.holdCredentials(ctx))
}

func (c Controller) membersOf(ctx context.Context, deployment string) ([]machinev1alpha1.MachineSet, []machinev1alpha1.Machine, error) {
	var sets machinev1alpha1.MachineSetList
	var machines machinev1alpha1.MachineList
	opts := []client.ListOption{client.InNamespace(c.Namespace), client.MatchingLabels{nameLabel: deployment}}
	err := errors.Join(c.Client.List(ctx, &sets, opts...), c.Client.List(ctx, &machines, opts...))
	return sets.Items, slices.DeleteFunc(machines.Items, func(m machinev1alpha1.Machine) bool { return m.DeletionTimestamp != nil }), err
}

func (c Controller) step(ctx context.Context, d *machinev1alpha1.MachineDeployment) error {
	sets, machines, err := c.membersOf(ctx, d.Name)
	if err != nil {
		return err
	}
	if d.DeletionTimestamp != nil {
		for i := range machines {
			err = errors.Join(err, c.Client.Delete(ctx, &machines[i]))
		}
		for i := range sets {
			err = errors.Join(err, c.Client.Delete(ctx, &sets[i]))
		}
		return cmp.Or(err, c.setFinalizer(ctx, d, managerFinalizer, false))
	}
	if err := c.setFinalizer(ctx, d, managerFinalizer, true); err != nil {
		return err
	}
	set := newSet(d)
	if !slices.ContainsFunc(sets, func(s machinev1alpha1.MachineSet) bool { return s.Name == set.Name }) {
		if err := c.Client.Create(ctx, set); err != nil {
			return err
		}
	}
	if err := c.scale(ctx, d, set, machines); err != nil {
		return err
	}
	return c.report(ctx, d, set.Labels[hashLabel])
}

// newSet covers with its hash what the real controller compares.
func newSet(d *machinev1alpha1.MachineDeployment) *machinev1alpha1.MachineSet {
	template, sum := *d.Spec.Template.DeepCopy(), fnv.New32a()
	fmt.Fprint(sum, template.Spec.Class.Name, template.Labels, template.Annotations)
	metav1.SetMetaDataLabel(&template.ObjectMeta, hashLabel, fmt.Sprintf("%08x", sum.Sum32()))
	return &machinev1alpha1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name + "-" + template.Labels[hashLabel], Labels: template.Labels},
		Spec:       machinev1alpha1.MachineSetSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	}
}

// scale replaces machines whatever the strategy, but leaves those of a manual update to the test, which deletes them.
func (c Controller) scale(ctx context.Context, d *machinev1alpha1.MachineDeployment, set *machinev1alpha1.MachineSet, machines []machinev1alpha1.Machine) (err error) {
	age := func(m machinev1alpha1.Machine) int {
		if m.Labels[hashLabel] == set.Labels[hashLabel] {
			return 0
		}
		return 1
	}
	slices.SortFunc(machines, func(a, b machinev1alpha1.Machine) int { return cmp.Or(age(a)-age(b), cmp.Compare(a.Name, b.Name)) })
	keep := min(len(machines), int(d.Spec.Replicas))
	update := d.Spec.Strategy.InPlaceUpdate
	if manual := update != nil && update.OrchestrationType == machinev1alpha1.OrchestrationTypeManual; !manual && keep > 0 && age(machines[keep-1]) > 0 {
		keep--
	}
	for i := range machines[keep:] {
		err = errors.Join(err, c.Client.Delete(ctx, &machines[keep+i]))
	}
	for n := 0; keep < int(d.Spec.Replicas) && err == nil; n++ {
		name := fmt.Sprintf("%s-%d", set.Name, n)
		if _, taken := c.VMs[name]; taken {
			continue
		}
		machine := &machinev1alpha1.Machine{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name, Labels: maps.Clone(set.Labels), Finalizers: []string{driverFinalizer}},
			Spec:       *set.Spec.Template.Spec.DeepCopy(),
		}
		machine.Spec.ProviderID, c.VMs[name] = "vm:///"+name, machine.Spec.Class.Name
		keep, err = keep+1, c.Client.Create(ctx, machine)
	}
	return err
}

func (c Controller) report(ctx context.Context, d *machinev1alpha1.MachineDeployment, hash string) error {
	sets, machines, err := c.membersOf(ctx, d.Name)
	sizes := map[string]int32{}
	for _, machine := range machines {
		sizes[machine.Labels[hashLabel]]++
	}
	for i := range sets {
		set := &sets[i]
		if size := sizes[set.Labels[hashLabel]]; size == 0 && set.Labels[hashLabel] != hash {
			err = errors.Join(err, c.Client.Delete(ctx, set))
		} else if set.Status.Replicas != size {
			set.Status.Replicas = size
			err = errors.Join(err, c.Client.Status().Update(ctx, set))
		}
	}
	all := int32(len(machines))
	status := machinev1alpha1.MachineDeploymentStatus{
		ObservedGeneration: d.Generation, Replicas: all, UpdatedReplicas: sizes[hash], ReadyReplicas: all, AvailableReplicas: all,
		Conditions:     []machinev1alpha1.MachineDeploymentCondition{{Type: machinev1alpha1.MachineDeploymentAvailable, Status: machinev1alpha1.ConditionTrue}},
		FailedMachines: d.Status.FailedMachines, // They are the test's to set and clear.
	}
	if err != nil || reflect.DeepEqual(d.Status, status) {
		return err
	}
	d.Status = status
	return c.Client.Status().Update(ctx, d)
}

// reap holds each Machine until its VM is deleted, which takes its class.
func (c Controller) reap(ctx context.Context) error {
	var machines machinev1alpha1.MachineList
	err := c.Client.List(ctx, &machines, client.InNamespace(c.Namespace))
	for i := range machines.Items {
		machine := &machines.Items[i]
		going := machine.DeletionTimestamp != nil
		if going && c.Client.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: machine.Spec.Class.Name}, &machinev1alpha1.MachineClass{}) != nil {
			continue
		}
		if err = errors.Join(err, c.setFinalizer(ctx, machine, driverFinalizer, !going)); going {
			delete(c.VMs, machine.Name)
		}
	}
	return err
}

func (c Controller) holdCredentials(ctx context.Context) error {
	var classes machinev1alpha1.MachineClassList
	var secrets corev1.SecretList
	if err := errors.Join(c.Client.List(ctx, &classes, client.InNamespace(c.Namespace)), c.Client.List(ctx, &secrets, client.InNamespace(c.Namespace))); err != nil {
		return err
	}
	var err error
	for i, secret := range secrets.Items {
		err = errors.Join(err, c.setFinalizer(ctx, &secrets.Items[i], driverFinalizer, slices.ContainsFunc(classes.Items, func(class machinev1alpha1.MachineClass) bool {
			return class.CredentialsSecretRef != nil && class.CredentialsSecretRef.Name == secret.Name
		})))
	}
	return err
}

func (c Controller) setFinalizer(ctx context.Context, obj client.Object, finalizer string, wanted bool) error {
	change := controllerutil.RemoveFinalizer
	if wanted && obj.GetDeletionTimestamp() == nil {
		change = controllerutil.AddFinalizer
	} else if wanted {
		return nil
	}
	if !change(obj, finalizer) {
		return nil
	}
	return client.IgnoreNotFound(c.Client.Update(ctx, obj))
}
