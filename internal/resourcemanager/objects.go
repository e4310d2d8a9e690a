package resourcemanager

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/manifests"
	"github.com/trellis-kit/trellis/internal/objects"
)

// place settles an object's namespace. A kind that the target does not know yet is taken to have one.
func (m Manager) place(obj *unstructured.Unstructured) resourcesv1alpha1.ObjectReference {
	if namespaced, err := m.Target.IsObjectNamespaced(obj); err == nil && !namespaced {
		obj.SetNamespace("")
	} else {
		obj.SetNamespace(cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault))
	}
	return resourcesv1alpha1.ObjectReference{
		ObjectReference: corev1.ObjectReference{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()},
		Labels:          obj.GetLabels(), Annotations: obj.GetAnnotations(),
	}
}

func sameAs(a resourcesv1alpha1.ObjectReference) func(resourcesv1alpha1.ObjectReference) bool {
	return func(b resourcesv1alpha1.ObjectReference) bool {
		return a.GroupVersionKind().GroupKind() == b.GroupVersionKind().GroupKind() && a.Namespace == b.Namespace && a.Name == b.Name
	}
}

// apply replaces an object's content. Of its labels and annotations, those that others have added stay.
func (m Manager) apply(ctx context.Context, mr *resourcesv1alpha1.ManagedResource, obj *unstructured.Unstructured) error {
	var former resourcesv1alpha1.ObjectReference
	if at := slices.IndexFunc(mr.Status.Resources, sameAs(m.place(obj))); at >= 0 {
		former = mr.Status.Resources[at]
	}
	inject(obj, labels.Merge(mr.Spec.InjectLabels, labels.Set{resourcesv1alpha1.ManagedBy: resourcesv1alpha1.GardenerManager}))
	live := objects.Blank(obj)
	if err := m.Target.Get(ctx, client.ObjectKeyFromObject(obj), live); apierrors.IsNotFound(err) {
		return m.Target.Create(ctx, obj)
	} else if ignored, _ := strconv.ParseBool(obj.GetAnnotations()[resourcesv1alpha1.Ignore]); err != nil || ignored {
		return err
	}
	next := obj.DeepCopy()
	for _, field := range []string{"metadata", "status"} {
		if value, found := live.DeepCopy().Object[field]; found {
			next.Object[field] = value
		}
	}
	next.SetLabels(merge(live.GetLabels(), former.Labels, obj.GetLabels(), mr.Spec.ForceOverwriteLabels))
	next.SetAnnotations(merge(live.GetAnnotations(), former.Annotations, obj.GetAnnotations(), mr.Spec.ForceOverwriteAnnotations))
	if reflect.DeepEqual(live, next) {
		return nil
	}
	return m.Target.Update(ctx, next)
}

func inject(obj *unstructured.Unstructured, injected labels.Set) {
	obj.SetLabels(labels.Merge(obj.GetLabels(), injected))
	if _, hasPods, _ := unstructured.NestedMap(obj.Object, "spec", "template"); hasPods {
		path := []string{"spec", "template", "metadata", "labels"}
		own, _, _ := unstructured.NestedStringMap(obj.Object, path...)
		_ = unstructured.SetNestedStringMap(obj.Object, labels.Merge(own, injected), path...) // The target refuses a malformed one.
	}
}

func merge(live, former, wanted map[string]string, force *bool) map[string]string {
	maps.DeleteFunc(live, func(key, _ string) bool {
		_, ours := former[key]
		return ours || force != nil && *force
	})
	if len(live)+len(wanted) == 0 {
		return nil
	}
	return labels.Merge(live, wanted)
}

// remove fails while the object is still there.
func (m Manager) remove(ctx context.Context, ref resourcesv1alpha1.ObjectReference) error {
	key := client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}
	obj := objects.Named(ref.GroupVersionKind(), key)
	if err := m.Target.Get(ctx, key, obj); err != nil || manifests.IsKept(obj) {
		return client.IgnoreNotFound(err)
	}
	if err := m.Target.Delete(ctx, obj); err != nil || len(obj.GetFinalizers()) == 0 {
		return client.IgnoreNotFound(err)
	}
	return fmt.Errorf("the %s %s is held by its finalizers", ref.Kind, key)
}
