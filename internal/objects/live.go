package objects

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Named returns an object that has nothing but its kind and name. A client needs no scheme for it.
func Named(kind schema.GroupVersionKind, key client.ObjectKey) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(kind)
	obj.SetNamespace(key.Namespace)
	obj.SetName(key.Name)
	return obj
}

// GetLive reads past a manager's cache, which could be behind the caller's own write, and which would start to keep
// every object of the kind in memory.
func GetLive(ctx context.Context, c client.Reader, kind schema.GroupVersionKind, key client.ObjectKey, into client.Object) error {
	obj := Named(kind, key)
	if err := c.Get(ctx, key, obj); err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, into)
}
