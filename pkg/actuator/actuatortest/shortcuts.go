package actuatortest

import (
	"context"
	"reflect"
	"strconv"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// shortcuts serve the reconciler's own reads and patches straight from the store. A sweep makes thousands, and the
// fake client would encode the object a dozen times for each and walk the stack. It also answers "not found" to the
// patch that removes the last finalizer, where a real server succeeds.
func (s *store) shortcuts() interceptor.Funcs {
	return interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
			if served, err := s.read(key, obj); served {
				return err
			}
			return c.Get(ctx, key, obj, opts...)
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			if isPlainMerge(obj, patch) && len(opts) == 0 {
				return s.merge(obj, patch, false)
			}
			return c.Patch(ctx, obj, patch, opts...)
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, name string, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
			if name == "status" && isPlainMerge(obj, patch) && len(opts) == 0 {
				return s.merge(obj, patch, true)
			}
			return c.SubResource(name).Patch(ctx, obj, patch, opts...)
		},
	}
}

func (s *store) lookUp(key client.ObjectKey, like client.Object) (schema.GroupVersionResource, client.Object, error) {
	kind, err := apiutil.GVKForObject(like, s.scheme)
	if err != nil {
		return schema.GroupVersionResource{}, nil, err
	}
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	stored, err := s.Get(resource, key.Namespace, key.Name)
	obj, _ := stored.(client.Object)
	return resource, obj, err
}

func (s *store) read(key client.ObjectKey, into client.Object) (served bool, err error) {
	_, stored, err := s.lookUp(key, into)
	if err != nil {
		return true, err
	}
	partial, wantsMetadata := into.(*metav1.PartialObjectMetadata)
	if holder, ok := stored.(metav1.ObjectMetaAccessor); ok && wantsMetadata {
		partial.ObjectMeta = *holder.GetObjectMeta().(*metav1.ObjectMeta)
		return true, nil
	}
	if _, decoded := into.(metav1.ObjectMetaAccessor); !decoded || reflect.TypeOf(stored) != reflect.TypeOf(into) {
		return false, nil
	}
	stored.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	objects.Assign(into, stored)
	return true, nil
}

func isPlainMerge(obj client.Object, patch client.Patch) bool {
	_, isExtension := obj.(actuator.Object)
	return isExtension && patch.Type() == types.MergePatchType && statusField(obj).IsValid()
}

func statusField(obj client.Object) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName("Status")
}

// merge applies a merge patch to the status, or to all but the status.
func (s *store) merge(obj client.Object, patch client.Patch, toStatus bool) error {
	resource, old, err := s.lookUp(client.ObjectKeyFromObject(obj), obj)
	if err != nil {
		return err
	}
	next, err := patched(old, obj, patch)
	if err != nil {
		return err
	}
	if version := next.GetResourceVersion(); version != "" && version != old.GetResourceVersion() {
		return conflict(resource, old)
	}
	if toStatus {
		statusField(old).Set(statusField(next))
		next = old
	} else {
		statusField(next).Set(statusField(old))
		next.SetDeletionTimestamp(old.GetDeletionTimestamp())
	}
	if next.GetDeletionTimestamp() != nil && len(next.GetFinalizers()) == 0 {
		err = s.Delete(resource, next.GetNamespace(), next.GetName())
	} else {
		next.SetResourceVersion(strconv.Itoa(versionOf(old) + 1))
		err = s.Update(resource, next, next.GetNamespace())
	}
	if err == nil {
		objects.Assign(obj, next)
	}
	return err
}

func patched(old, obj client.Object, patch client.Patch) (client.Object, error) {
	diff, err := patch.Data(obj)
	if err != nil {
		return nil, err
	}
	raw, err := json.Marshal(old)
	if err == nil {
		raw, err = jsonpatch.MergePatch(raw, diff)
	}
	if err != nil {
		return nil, err
	}
	next := objects.Blank(old)
	return next, json.Unmarshal(raw, next)
}
