package clientmap

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

// withoutQuotes replaces the errors that quote a whole reply which has no kind, as any JSON service's would be.
func withoutQuotes(c client.WithWatch) client.WithWatch {
	type (
		next   = client.WithWatch
		object = client.Object
	)
	return interceptor.NewClient(c, interceptor.Funcs{
		Get: func(ctx context.Context, c next, key client.ObjectKey, obj object, opts ...client.GetOption) error {
			return unquoted(c.Get(ctx, key, obj, opts...))
		},
		List: func(ctx context.Context, c next, list client.ObjectList, opts ...client.ListOption) error {
			return unquoted(c.List(ctx, list, opts...))
		},
		Create: func(ctx context.Context, c next, obj object, opts ...client.CreateOption) error {
			return unquoted(c.Create(ctx, obj, opts...))
		},
		Update: func(ctx context.Context, c next, obj object, opts ...client.UpdateOption) error {
			return unquoted(c.Update(ctx, obj, opts...))
		},
		Patch: func(ctx context.Context, c next, obj object, patch client.Patch, opts ...client.PatchOption) error {
			return unquoted(c.Patch(ctx, obj, patch, opts...))
		},
	})
}

func unquoted(err error) error {
	if runtime.IsMissingKind(err) || runtime.IsMissingVersion(err) {
		return errors.New("the answer is not a Kubernetes API server's; check the kubeconfig's server")
	}
	return err
}
