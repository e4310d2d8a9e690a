// Package callscope carries what the framework lends an actuator for the length of one call.
package callscope

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Scope is read by the helpers of package actuator.
type Scope struct {
	Client     client.Client
	SeedName   string
	SaveStatus func(context.Context) error
	Secret     func(context.Context, corev1.SecretReference) (*corev1.Secret, error)
	// OnForget has a function run when the object is gone or no longer served. Each owner has one.
	OnForget func(owner any, cleanUp func())
}

type key struct{}

// Into returns a context that carries the scope.
func Into(ctx context.Context, scope Scope) context.Context {
	return context.WithValue(ctx, key{}, scope)
}

// From returns the context's scope, which is empty outside a call.
func From(ctx context.Context) Scope {
	scope, _ := ctx.Value(key{}).(Scope)
	return scope
}
