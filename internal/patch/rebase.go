package patch

import (
	"context"
	"encoding/json"
	"reflect"
	"strconv"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
)

// OwnWrites remembers the framework's writes to one object while a provider holds a copy of it. A provider that
// writes under the copy's resourceVersion means to notice others' changes, and would else conflict with ours.
// Our writes from before the copy was made are not among them, so a version from a lagging cache still conflicts.
type OwnWrites struct {
	lent client.Object
	key  client.ObjectKey

	// mu keeps our writes and the provider's apart, so that none of ours is on its way while theirs is rebased.
	mu sync.Mutex
	// replaced maps a version to the one that our write made of it.
	replaced map[string]string
}

// NewOwnWrites returns an empty record for the provider's copy.
func NewOwnWrites(lent client.Object) *OwnWrites {
	return &OwnWrites{lent: lent, key: client.ObjectKeyFromObject(lent), replaced: map[string]string{}}
}

type ownWritesKey struct{}

// Into returns a context under which a [Rebasing] client heeds the record.
func (o *OwnWrites) Into(ctx context.Context) context.Context {
	return context.WithValue(ctx, ownWritesKey{}, o)
}

// AsOwn makes a write of ours, which returns the version that it replaced and the one that it made. The context's
// record learns of it, if there is one.
func AsOwn(ctx context.Context, write func(context.Context) (from, to string)) {
	o, ok := ctx.Value(ownWritesKey{}).(*OwnWrites)
	if !ok {
		write(ctx)
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if from, to := write(withoutOwnWrites(ctx)); objects.Older(from, to) {
		o.replaced[from] = to
	}
}

// Rebase moves the copy's resourceVersion past the writes of ours that followed it directly.
func (o *OwnWrites) Rebase() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lent.SetResourceVersion(o.latest(o.lent.GetResourceVersion()))
}

func (o *OwnWrites) latest(version string) string {
	for o.replaced[version] != "" {
		version = o.replaced[version]
	}
	return version
}

func withoutOwnWrites(ctx context.Context) context.Context {
	return context.WithValue(ctx, ownWritesKey{}, nil)
}

// Rebasing returns a client whose updates and merge patches do not conflict with the [OwnWrites] of their context.
func Rebasing(c client.Client) client.Client { return rebasingClient{c} }

// rebased sends a write under the latest version: in the patch if there is one, and else in the object.
func rebased(ctx context.Context, obj client.Object, body client.Patch, send func(context.Context, client.Patch) error) error {
	o, ok := ctx.Value(ownWritesKey{}).(*OwnWrites)
	if !ok || reflect.TypeOf(obj) != reflect.TypeOf(o.lent) || client.ObjectKeyFromObject(obj) != o.key {
		return send(ctx, body)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if body == nil {
		if obj == o.lent { // An update replaces everything, and only this copy has all that we wrote.
			obj.SetResourceVersion(o.latest(obj.GetResourceVersion()))
		}
		return send(withoutOwnWrites(ctx), nil)
	}
	data, err := body.Data(obj)
	if err != nil {
		return err
	}
	var lock struct {
		Metadata struct{ ResourceVersion string }
	}
	if json.Unmarshal(data, &lock) == nil && o.replaced[lock.Metadata.ResourceVersion] != "" {
		newLock := `{"metadata":{"resourceVersion":` + strconv.Quote(o.latest(lock.Metadata.ResourceVersion)) + `}}`
		if data, err = jsonpatch.MergeMergePatches(data, []byte(newLock)); err != nil {
			return err
		}
		body = client.RawPatch(body.Type(), data)
	}
	return send(withoutOwnWrites(ctx), body)
}

type rebasingClient struct{ client.Client }

func (c rebasingClient) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return rebased(ctx, obj, nil, func(ctx context.Context, _ client.Patch) error { return c.Client.Update(ctx, obj, opts...) })
}

func (c rebasingClient) Patch(ctx context.Context, obj client.Object, body client.Patch, opts ...client.PatchOption) error {
	return rebased(ctx, obj, body, func(ctx context.Context, body client.Patch) error { return c.Client.Patch(ctx, obj, body, opts...) })
}

func (c rebasingClient) Status() client.SubResourceWriter { return c.SubResource("status") }

func (c rebasingClient) SubResource(name string) client.SubResourceClient {
	return rebasingSubResource{c.Client.SubResource(name)}
}

type rebasingSubResource struct{ client.SubResourceClient }

func (c rebasingSubResource) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	return rebased(ctx, obj, nil, func(ctx context.Context, _ client.Patch) error { return c.SubResourceClient.Update(ctx, obj, opts...) })
}

func (c rebasingSubResource) Patch(ctx context.Context, obj client.Object, body client.Patch, opts ...client.SubResourcePatchOption) error {
	return rebased(ctx, obj, body, func(ctx context.Context, body client.Patch) error {
		return c.SubResourceClient.Patch(ctx, obj, body, opts...)
	})
}
