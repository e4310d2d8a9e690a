// Package scope gives the toolkit's packages the client of the call that they run in.
package scope

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

// Client is [actuator.Client] with an error in place of nil. An author meets it after passing context.Background(),
// or when a unit test calls a helper directly.
func Client(ctx context.Context) (client.Client, error) {
	if c := actuator.Client(ctx); c != nil {
		return c, nil
	}
	return nil, errors.New("the context has no client; pass on that of the actuator's method or the webhook's handler, or use actuator.WithScope")
}
