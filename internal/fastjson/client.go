package fastjson

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
)

// Client decodes the replies to patches, which are nearly all that the reconciler sends.
func Client(c client.Client) client.Client { return patcher{c} }

// Lean is a patch whose sender has no use for the reply's managed fields, which are half of a small object.
type Lean struct{ client.Patch }

type patcher struct{ client.Client }

func (c patcher) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return send(ctx, obj, patch, func(ctx context.Context, obj client.Object, patch client.Patch) error {
		return c.Client.Patch(ctx, obj, patch, opts...)
	})
}

func (c patcher) Status() client.SubResourceWriter { return c.SubResource("status") }

func (c patcher) SubResource(name string) client.SubResourceClient {
	if name != "status" {
		return c.Client.SubResource(name)
	}
	return statusPatcher{c.Client.SubResource(name)}
}

type statusPatcher struct{ client.SubResourceClient }

func (c statusPatcher) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	if (&client.SubResourcePatchOptions{}).ApplyOptions(opts).SubResourceBody != nil { // The reply goes into that one.
		return c.SubResourceClient.Patch(ctx, obj, patch, opts...)
	}
	return send(ctx, obj, patch, func(ctx context.Context, obj client.Object, patch client.Patch) error {
		return c.SubResourceClient.Patch(ctx, obj, patch, opts...)
	})
}

// send leaves obj as it is unless the whole reply has arrived, as client-go does.
func send(ctx context.Context, obj client.Object, patch client.Patch, request func(context.Context, client.Object, client.Patch) error) error {
	if !handles(obj) {
		return request(ctx, obj, patch)
	}
	data, err := patch.Data(obj)
	if err != nil {
		return err
	}
	written := objects.Blank(obj)
	body, err := divert(ctx, func(ctx context.Context) error { return request(ctx, written, client.RawPatch(patch.Type(), data)) })
	if err != nil {
		return err
	}
	if body != nil {
		defer body.Close()
		options := whole
		if _, lean := patch.(Lean); lean {
			options = withoutManagedFields
		}
		if err := json.UnmarshalRead(body, written, options); err != nil {
			return fmt.Errorf("reading the reply to a patch: %w", err)
		}
	}
	written.GetObjectKind().SetGroupVersionKind(obj.GetObjectKind().GroupVersionKind())
	objects.Assign(obj, written)
	return nil
}
