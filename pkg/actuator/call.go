package actuator

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/callscope"
)

var errOutsideCall = errors.New("the context does not come from the framework; " +
	"pass on the context of the actuator's method, and in tests call the actuator through package actuatortest")

// Client returns, during a call, a client for the cluster that holds the object. Outside a call it is nil.
func Client(ctx context.Context) client.Client {
	return callscope.From(ctx).Client
}

// SeedName returns, during a call, the name of the cluster that holds the object (flag --seed-name).
func SeedName(ctx context.Context) string {
	return callscope.From(ctx).SeedName
}

// SaveStatus stores the status of the call's object now, for what must not be lost in a crash, such as the ID of
// something just made. The object must not be changed while it runs.
func SaveStatus(ctx context.Context) error {
	save := callscope.From(ctx).SaveStatus
	if save == nil {
		return errOutsideCall
	}
	return save(ctx)
}

// Secret returns a copy of a Secret that the call's object refers to. An empty namespace means the object's own,
// and another one is refused unless the operator allows it. Errors name the cure and carry an error code.
//
// A Secret named by [SecretInput] comes from memory; any other is read from the API server each time.
// Its credentials are masked in whatever the call returns or logs.
func Secret(ctx context.Context, ref corev1.SecretReference) (*corev1.Secret, error) {
	read := callscope.From(ctx).Secret
	if read == nil {
		return nil, errOutsideCall
	}
	return read(ctx, ref)
}
