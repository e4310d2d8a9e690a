// Package statusupdater writes the status of extension objects, without undoing anyone else's writes.
//
// Actuators do not need it: the framework saves what they change in memory.
package statusupdater

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// Patch applies change to a copy of obj and stores the difference in status, under obj's resourceVersion. After
// a conflict or a lost reply it reads the object, applies change again and retries, so the client must not read from
// a cache. It writes nothing if nothing differs, and returns the newest version it knows, on errors too.
func Patch[T actuator.Object](ctx context.Context, c client.Client, obj T, change func(T) error) (T, error) {
	return patch.Status(ctx, c, obj, change)
}
