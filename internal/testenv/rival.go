package testenv

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
)

// Outrun is a client for which another writer makes each object just before it does.
type Outrun struct{ client.Client }

// Create creates the object twice, and returns the second result.
func (o Outrun) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	if err := o.Client.Create(ctx, objects.Copy(obj), opts...); err != nil {
		return err
	}
	return o.Client.Create(ctx, obj, opts...)
}
