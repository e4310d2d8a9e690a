// Package objects has the few operations on API objects that generic code needs.
package objects

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// New returns an empty object. T must be a pointer to a struct.
func New[T client.Object]() T {
	return reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T)
}

// Blank returns an object of the same kind that has nothing but its name, ready to be read into.
func Blank[T client.Object](obj T) T {
	blank := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(T)
	blank.GetObjectKind().SetGroupVersionKind(obj.GetObjectKind().GroupVersionKind())
	blank.SetNamespace(obj.GetNamespace())
	blank.SetName(obj.GetName())
	return blank
}

// Copy returns a deep copy.
func Copy[T client.Object](obj T) T {
	return obj.DeepCopyObject().(T)
}

// Assign makes target, which others may point to, equal to source.
func Assign[T client.Object](target, source T) {
	reflect.ValueOf(target).Elem().Set(reflect.ValueOf(source).Elem())
}

// Older reports whether one resourceVersion comes before another. Versions that cannot be ordered do not.
func Older(version, than string) bool {
	if version == "" || than == "" {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}

// List returns the objects of T's kind, whose list type must be in the scheme.
func List[T client.Object](ctx context.Context, reader client.Reader, scheme *runtime.Scheme, opts ...client.ListOption) (items []T, err error) {
	kind, err := apiutil.GVKForObject(New[T](), scheme)
	if err != nil {
		return nil, err
	}
	blank, err := scheme.New(kind.GroupVersion().WithKind(kind.Kind + "List"))
	list, ok := blank.(client.ObjectList)
	if !ok {
		return nil, fmt.Errorf("the scheme has no list of %s: %w", kind.Kind, err)
	}
	if err := reader.List(ctx, list, opts...); err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		items = append(items, item.(T))
		return nil
	})
	return items, err
}
