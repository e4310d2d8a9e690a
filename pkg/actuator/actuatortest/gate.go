package actuatortest

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

// write is one request that may change the cluster.
type write struct {
	verb string
	obj  client.Object
	send func() error
}

// gated returns a client that asks admit before each read, and hands each write to pass, which may send it, fail it or
// drop its reply. That is how a test injects faults, and how a dead process is cut off from the cluster.
func gated(s *seed, admit func(context.Context) error, pass func(context.Context, write) error) client.Client {
	read := func(ctx context.Context, send func() error) error {
		if err := admit(ctx); err != nil {
			return err
		}
		return send()
	}
	// making notes an object as soon as it exists, even if the reply that says so is then lost.
	making := func(obj client.Object, send func() error) func() error {
		return func() error {
			err := send()
			if err == nil {
				s.register(obj)
			}
			return err
		}
	}
	return interceptor.NewClient(s.WithWatch, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
			return read(ctx, func() error { return c.Get(ctx, key, obj, opts...) })
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			return read(ctx, func() error { return c.List(ctx, list, opts...) })
		},
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
			return pass(ctx, write{"create", obj, making(obj, func() error { return c.Create(ctx, obj, opts...) })})
		},
		Update: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.UpdateOption) error {
			return pass(ctx, write{"update", obj, func() error { return c.Update(ctx, obj, opts...) }})
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			send := func() error { return c.Patch(ctx, obj, patch, opts...) }
			if patch.Type() == types.ApplyPatchType {
				return pass(ctx, write{"apply", obj, making(obj, send)})
			}
			return pass(ctx, write{"patch", obj, send})
		},
		Apply: func(ctx context.Context, c client.WithWatch, config runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
			obj := objectOf(config)
			return pass(ctx, write{"apply", obj, making(obj, func() error { return c.Apply(ctx, config, opts...) })})
		},
		Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
			return pass(ctx, write{"delete", obj, func() error { return c.Delete(ctx, obj, opts...) }})
		},
		DeleteAllOf: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.DeleteAllOfOption) error {
			return pass(ctx, write{"delete every", obj, func() error { return c.DeleteAllOf(ctx, obj, opts...) }})
		},
		SubResourceCreate: func(ctx context.Context, c client.Client, name string, obj, sub client.Object, opts ...client.SubResourceCreateOption) error {
			return pass(ctx, write{"create " + name + " of", obj, func() error { return c.SubResource(name).Create(ctx, obj, sub, opts...) }})
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, name string, obj client.Object, opts ...client.SubResourceUpdateOption) error {
			return pass(ctx, write{"update " + name + " of", obj, func() error { return c.SubResource(name).Update(ctx, obj, opts...) }})
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, name string, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
			return pass(ctx, write{"patch " + name + " of", obj, func() error { return c.SubResource(name).Patch(ctx, obj, patch, opts...) }})
		},
		SubResourceApply: func(ctx context.Context, c client.Client, name string, config runtime.ApplyConfiguration, opts ...client.SubResourceApplyOption) error {
			return pass(ctx, write{"apply " + name + " of", objectOf(config), func() error { return c.SubResource(name).Apply(ctx, config, opts...) }})
		},
	})
}

// objectOf returns an empty object for a malformed configuration, which the client then refuses.
func objectOf(config runtime.ApplyConfiguration) client.Object {
	obj := &unstructured.Unstructured{}
	if raw, err := json.Marshal(config); err == nil {
		_ = obj.UnmarshalJSON(raw)
	}
	return obj
}
