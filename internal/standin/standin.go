// Package standin carries in a context what a test puts in place of the toolkit's slow or distant parts.
// The test kit sets them, and may not import the toolkit, which reads them.
package standin

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

type (
	quickKeysKey struct{}
	shootKey     struct{}
	callerKey    struct{}
)

// WithQuickKeys has the secrets manager make short keys, which take about a hundredth of the time.
func WithQuickKeys(ctx context.Context) context.Context {
	return context.WithValue(ctx, quickKeysKey{}, true)
}

// QuickKeys reports whether the context comes from [WithQuickKeys].
func QuickKeys(ctx context.Context) bool { return ctx.Value(quickKeysKey{}) != nil }

// WithShoot has package shoot hand out this client for every shoot.
func WithShoot(ctx context.Context, shoot client.Client) context.Context {
	return context.WithValue(ctx, shootKey{}, shoot)
}

// Shoot returns the client of [WithShoot], or nil.
func Shoot(ctx context.Context) client.Client {
	shoot, _ := ctx.Value(shootKey{}).(client.Client)
	return shoot
}

// WithCaller has a webhook that runs without a server take its requests to come from the shoot of that namespace.
func WithCaller(ctx context.Context, namespace string) context.Context {
	return context.WithValue(ctx, callerKey{}, namespace)
}

// Caller returns the namespace of [WithCaller], or "".
func Caller(ctx context.Context) string {
	namespace, _ := ctx.Value(callerKey{}).(string)
	return namespace
}
