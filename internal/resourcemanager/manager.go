// Package resourcemanager does in a test, one step at a time, what gardener-resource-manager does in a seed.
//
// It applies, prunes, keeps and deletes objects, and reports that. No pod runs, so all that is applied counts as
// healthy. The specs of internal/testenv/managed hold it to the real one.
package resourcemanager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/manifests"
)

// Manager serves one class of ManagedResources.
type Manager struct {
	// Source has the ManagedResources, and Target gets their objects.
	Source, Target client.Client
	// Class is empty for a shoot's.
	Class string
}

// Sync does all that is due in a namespace. What goes wrong with an object is reported in its ManagedResource.
func (m Manager) Sync(ctx context.Context, namespace string) error {
	var list resourcesv1alpha1.ManagedResourceList
	err := m.Source.List(ctx, &list, client.InNamespace(namespace))
	for i := range list.Items {
		err = errors.Join(err, m.sync(ctx, &list.Items[i]))
	}
	return err
}

func (m Manager) finalizer() string {
	if m.Class == "" {
		return "resources.gardener.cloud/gardener-resource-manager"
	}
	return "resources.gardener.cloud/gardener-resource-manager-" + m.Class
}

func (m Manager) sync(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) error {
	held := controllerutil.ContainsFinalizer(mr, m.finalizer())
	wanted := ptr.Deref(mr.Spec.Class, "") == m.Class && mr.DeletionTimestamp == nil
	switch ignored, _ := strconv.ParseBool(mr.Annotations[resourcesv1alpha1.Ignore]); {
	case held && !wanted:
		return m.release(ctx, mr)
	case !wanted, ignored:
		return nil
	case controllerutil.AddFinalizer(mr, m.finalizer()):
		if err := m.Source.Update(ctx, mr); err != nil {
			return err
		}
	}
	before := mr.DeepCopy()
	m.reconcile(ctx, mr)
	return m.report(ctx, before, mr)
}

func (m Manager) release(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) error {
	before := mr.DeepCopy()
	if !ptr.Deref(mr.Spec.KeepObjects, false) && !m.prune(ctx, mr, nil) {
		return m.report(ctx, before, mr)
	}
	controllerutil.RemoveFinalizer(mr, m.finalizer())
	return client.IgnoreNotFound(m.Source.Update(ctx, mr))
}

// reconcile leaves its result in the status.
func (m Manager) reconcile(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) {
	data := map[string][]byte{}
	for _, ref := range mr.Spec.SecretRefs {
		secret := &corev1.Secret{}
		if err := m.Source.Get(ctx, client.ObjectKey{Namespace: mr.Namespace, Name: ref.Name}, secret); err != nil {
			setApplied(mr, gardencorev1beta1.ConditionFalse, "CannotReadSecret", err.Error())
			return
		}
		for key, value := range secret.Data {
			data[ref.Name+"/"+key] = value
		}
	}
	objects, decodeErr := manifests.Decode(data)
	var refs []resourcesv1alpha1.ObjectReference
	for _, obj := range objects {
		refs = append(refs, m.place(obj))
	}
	if !m.prune(ctx, mr, refs) {
		return
	}
	for _, obj := range objects {
		if err := m.apply(ctx, mr, obj); err != nil {
			setApplied(mr, gardencorev1beta1.ConditionFalse, resourcesv1alpha1.ConditionApplyFailed,
				fmt.Sprintf("error during apply of object %q: %v", obj.GetKind()+"/"+obj.GetName(), err))
			return
		}
	}
	mr.Status.Resources, mr.Status.ObservedGeneration = refs, mr.Generation
	if decodeErr != nil {
		setApplied(mr, gardencorev1beta1.ConditionFalse, resourcesv1alpha1.ConditionDecodingFailed, decodeErr.Error())
		return
	}
	setApplied(mr, gardencorev1beta1.ConditionTrue, resourcesv1alpha1.ConditionApplySucceeded, "The objects are applied.")
	set(mr, gardencorev1beta1.Condition{Type: resourcesv1alpha1.ResourcesHealthy, Status: gardencorev1beta1.ConditionTrue, Reason: "ResourcesHealthy", Message: "No pod runs here."})
	set(mr, gardencorev1beta1.Condition{Type: resourcesv1alpha1.ResourcesProgressing, Status: gardencorev1beta1.ConditionFalse, Reason: "ResourcesRolledOut", Message: "No pod runs here."})
}

// prune deletes the objects that are no longer wanted, and reports whether they are gone.
func (m Manager) prune(ctx context.Context, mr *resourcesv1alpha1.ManagedResource, wanted []resourcesv1alpha1.ObjectReference) bool {
	var left error
	for _, old := range mr.Status.Resources {
		if !slices.ContainsFunc(wanted, sameAs(old)) {
			left = cmp.Or(left, m.remove(ctx, old))
		}
	}
	if left != nil {
		setApplied(mr, gardencorev1beta1.ConditionProgressing, resourcesv1alpha1.ConditionDeletionPending, left.Error())
	}
	return left == nil
}

func (m Manager) report(ctx context.Context, before, mr *resourcesv1alpha1.ManagedResource) error {
	if reflect.DeepEqual(before.Status, mr.Status) {
		return nil
	}
	return m.Source.Status().Update(ctx, mr)
}

func setApplied(mr *resourcesv1alpha1.ManagedResource, status gardencorev1beta1.ConditionStatus, reason, message string) {
	set(mr, gardencorev1beta1.Condition{Type: resourcesv1alpha1.ResourcesApplied, Status: status, Reason: reason, Message: message})
}

func set(mr *resourcesv1alpha1.ManagedResource, condition gardencorev1beta1.Condition) {
	condition.LastTransitionTime, condition.LastUpdateTime = metav1.Now(), metav1.Now()
	at := slices.IndexFunc(mr.Status.Conditions, func(c gardencorev1beta1.Condition) bool { return c.Type == condition.Type })
	if at < 0 {
		mr.Status.Conditions = append(mr.Status.Conditions, condition)
	} else if old := &mr.Status.Conditions[at]; old.Message != condition.Message || mr.Status.ObservedGeneration != mr.Generation {
		*old = condition
	}
}
