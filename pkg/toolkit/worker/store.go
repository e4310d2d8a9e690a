package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/toolkit/internal/scope"
)

var (
	deploymentKind = machinev1alpha1.SchemeGroupVersion.WithKind("MachineDeployment")
	setKind        = machinev1alpha1.SchemeGroupVersion.WithKind("MachineSet")
	machineKind    = machinev1alpha1.SchemeGroupVersion.WithKind("Machine")
	classKind      = machinev1alpha1.SchemeGroupVersion.WithKind("MachineClass")
	secretKind     = corev1.SchemeGroupVersion.WithKind("Secret")
	controllerKind = appsv1.SchemeGroupVersion.WithKind("Deployment")
	workerKind     = extensionsv1alpha1.SchemeGroupVersion.WithKind(extensionsv1alpha1.WorkerResource)
)

// store reads and writes in one namespace. It sends unstructured objects, which need no scheme and pass the cache by:
// that could lag behind our own writes, and would keep every Machine of the seed in memory.
type store struct {
	client    client.Client
	namespace string
}

func storeFor(ctx context.Context, namespace string) (store, error) {
	c, err := scope.Client(ctx)
	return store{c, namespace}, err
}

func get[T client.Object](ctx context.Context, s store, kind schema.GroupVersionKind, name string) (none T, _ error) {
	obj := objects.New[T]()
	if err := objects.GetLive(ctx, s.client, kind, client.ObjectKey{Namespace: s.namespace, Name: name}, obj); err != nil {
		return none, fmt.Errorf("reading the %s %s: %w", kind.Kind, name, err)
	}
	return obj, nil
}

func list[T client.Object](ctx context.Context, s store, kind schema.GroupVersionKind, opts ...client.ListOption) ([]T, error) {
	found := &unstructured.UnstructuredList{}
	found.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err := s.client.List(ctx, found, append(opts, client.InNamespace(s.namespace))...)
	items := make([]T, len(found.Items))
	for i, item := range found.Items {
		items[i] = objects.New[T]()
		err = cmp.Or(err, runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, items[i]))
	}
	if err != nil {
		return nil, fmt.Errorf("listing the kind %s: %w", kind.Kind, err)
	}
	return items, nil
}

// named returns nil if there is no such object.
func named[T client.Object](all []T, name string) (none T) {
	if i := slices.IndexFunc(all, func(obj T) bool { return obj.GetName() == name }); i >= 0 {
		return all[i]
	}
	return none
}

func (s store) blank(kind schema.GroupVersionKind, name string) *unstructured.Unstructured {
	return objects.Named(kind, client.ObjectKey{Namespace: s.namespace, Name: name})
}

func (s store) create(ctx context.Context, kind schema.GroupVersionKind, obj client.Object) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err == nil {
		delete(content, "status")
		sent := &unstructured.Unstructured{Object: content}
		sent.SetGroupVersionKind(kind)
		sent.SetNamespace(s.namespace)
		err = s.client.Create(ctx, sent)
	}
	if err != nil {
		return fmt.Errorf("creating the %s %s: %w", kind.Kind, obj.GetName(), err)
	}
	return nil
}

// update sends the difference, if there is one, so that the autoscaler's replicas and fields of newer versions stay.
func (s store) update(ctx context.Context, kind schema.GroupVersionKind, before, after client.Object) (changed bool, _ error) {
	diff, err := difference(before, after)
	if err == nil && diff != nil {
		err = s.client.Patch(ctx, s.blank(kind, before.GetName()), client.RawPatch(types.MergePatchType, diff))
	}
	if err != nil {
		return false, fmt.Errorf("updating the %s %s: %w", kind.Kind, before.GetName(), err)
	}
	return diff != nil, nil
}

// difference returns a merge patch, or nil for one without effect, such as one that only sets a member to null.
func difference(before, after client.Object) ([]byte, error) {
	diff, err := client.MergeFrom(before).Data(after)
	if err != nil || string(diff) == "{}" {
		return nil, err
	}
	old, _ := json.Marshal(before) // It was encoded a moment ago.
	if next, err := jsonpatch.MergePatch(old, diff); err != nil || jsonpatch.Equal(old, next) {
		return nil, err
	}
	return diff, nil
}

func remove[T client.Object](ctx context.Context, s store, kind schema.GroupVersionKind, doomed []T) error {
	for _, obj := range doomed {
		if terminating(obj) {
			continue
		}
		if err := s.client.Delete(ctx, s.blank(kind, obj.GetName())); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the %s %s: %w", kind.Kind, obj.GetName(), err)
		}
	}
	return nil
}

func terminating[T client.Object](obj T) bool { return obj.GetDeletionTimestamp() != nil }

// inventory is what a namespace has at the start of a call, apart from its Machines.
type inventory struct {
	deployments []*machinev1alpha1.MachineDeployment
	sets        []*machinev1alpha1.MachineSet
	classes     []*machinev1alpha1.MachineClass
	secrets     []*corev1.Secret
}

func (s store) inventory(ctx context.Context) (have inventory, err error) {
	if have.deployments, err = list[*machinev1alpha1.MachineDeployment](ctx, s, deploymentKind); err != nil {
		return have, err
	}
	if have.sets, err = list[*machinev1alpha1.MachineSet](ctx, s, setKind); err != nil {
		return have, err
	}
	if have.classes, err = list[*machinev1alpha1.MachineClass](ctx, s, classKind); err != nil {
		return have, err
	}
	have.secrets, err = list[*corev1.Secret](ctx, s, secretKind, client.MatchingLabels{constants.GardenerPurpose: constants.GardenPurposeMachineClass})
	return have, err
}

func (s store) machines(ctx context.Context, opts ...client.ListOption) ([]*machinev1alpha1.Machine, error) {
	return list[*machinev1alpha1.Machine](ctx, s, machineKind, opts...)
}

// setsOf returns a deployment's set of its present class, which may be nil, and its others.
func (have inventory) setsOf(d *machinev1alpha1.MachineDeployment) (current *machinev1alpha1.MachineSet, old []*machinev1alpha1.MachineSet) {
	for _, set := range have.sets {
		owner := set.Labels[nameLabel] // A restored set has no owner until it is adopted.
		for _, ref := range set.OwnerReferences {
			if ref.Kind == deploymentKind.Kind {
				owner = ref.Name
			}
		}
		switch {
		case owner != d.Name:
		case current == nil && set.Spec.Template.Spec.Class.Name == d.Spec.Template.Spec.Class.Name:
			current = set
		default:
			old = append(old, set)
		}
	}
	return current, old
}
