package managedresource

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/manifests"
	"github.com/trellis-kit/trellis/internal/objects"
)

// Objects reads back what a ManagedResource holds, as a test does. Those whose kind the client's scheme knows are typed and
// have no TypeMeta, like the objects that code builds. The others are unstructured.
func Objects(ctx context.Context, namespace, name string) ([]client.Object, error) {
	api, err := apiFor(ctx, namespace)
	if err != nil {
		return nil, err
	}
	list, err := api.objectsOf(ctx, name)
	return list, about(name, err)
}

func (a api) objectsOf(ctx context.Context, name string) (list []client.Object, err error) {
	mr := a.blank(name)
	if err := objects.GetLive(ctx, a, kind, a.key(name), mr); err != nil {
		return nil, err
	}
	secrets, err := a.secretsOf(ctx, mr)
	if err != nil {
		return nil, err
	}
	if len(secrets) < len(mr.Spec.SecretRefs) {
		return nil, errors.New("a Secret of it is missing; apply it again")
	}
	decoded, err := manifests.Decode(dataOf(secrets))
	if err != nil {
		return nil, err
	}
	for _, obj := range decoded {
		blank, _ := a.Scheme().New(obj.GroupVersionKind())
		typed, known := blank.(client.Object)
		if _, loose := blank.(runtime.Unstructured); !known || loose {
			list = append(list, obj)
			continue
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed); err != nil {
			return nil, err
		}
		typed.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
		list = append(list, typed)
	}
	return list, nil
}
