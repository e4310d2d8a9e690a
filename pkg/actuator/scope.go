package actuator

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Scope is what an actuator is lent for one call, and what [Client], [Secret] and the other helpers read from the
// context. The framework fills in every field. A unit test sets those that it cares about, usually only Client.
type Scope struct {
	// Client reaches the cluster that holds the object.
	Client client.Client
	// SeedName is that cluster's name.
	SeedName string
	// Namespace is the object's, where a Secret is looked for whose reference names none.
	Namespace string
	// Secret reads a Secret that its caller may change. Default: Client reads it.
	Secret func(context.Context, client.ObjectKey) (*corev1.Secret, error)
	// SaveStatus is behind [SaveStatus]. Default: it does nothing.
	SaveStatus func(context.Context) error
	// UseBackend is behind [UseBackend]. Default: it allows every backend.
	UseBackend func(name string) error
	// OnForget is behind [OnForget]. Default: it does nothing.
	OnForget func(key any, cleanUp func())
	// Report is behind [Report]. Default: it does nothing.
	Report func(...Change)
	// Warn is behind [Warn]. Default: it does nothing.
	Warn func(reason, message string)
}

type scopeKey struct{}

// WithScope returns a context with which an actuator's methods can be called directly.
func WithScope(ctx context.Context, scope Scope) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope)
}

func scopeOf(ctx context.Context) (Scope, error) {
	scope, ok := ctx.Value(scopeKey{}).(Scope)
	if !ok {
		return scope, errOutsideCall
	}
	return scope, nil
}

var errOutsideCall = errors.New("the context does not come from the framework; pass on the context of the actuator's method, " +
	"and in tests use actuator.WithScope or package actuatortest")

// Client returns, during a call, a client for the cluster that holds the object. Outside a call it is nil.
func Client(ctx context.Context) client.Client {
	scope, _ := scopeOf(ctx)
	return scope.Client
}

// SeedName returns, during a call, the name of the cluster that holds the object (flag --seed-name).
func SeedName(ctx context.Context) string {
	scope, _ := scopeOf(ctx)
	return scope.SeedName
}

// SaveStatus stores the status of the call's object now, for what must not be lost in a crash, such as the ID of
// something just made. The object must not be changed while it runs.
func SaveStatus(ctx context.Context) error {
	scope, err := scopeOf(ctx)
	if scope.SaveStatus == nil {
		return err
	}
	return scope.SaveStatus(ctx)
}

// UseBackend names the system that the call talks to from here on, such as a server's address. If the call then
// times out, the objects that name the same system get only a share of the workers until it answers again.
//
// An error means that this share is taken. The call's context ends with it. Return it, and the call is made again
// later. Objects that name nothing are taken to share a system if they share their Secrets.
func UseBackend(ctx context.Context, name string) error {
	if scope, _ := scopeOf(ctx); scope.UseBackend != nil {
		return scope.UseBackend(name)
	}
	return nil
}

// OnForget has cleanUp run when the call's object is gone or no longer served, to free what the actuator keeps in
// memory for it. It replaces a function that was left under the same key, which is compared as a context's key is.
func OnForget(ctx context.Context, key any, cleanUp func()) {
	if scope, _ := scopeOf(ctx); scope.OnForget != nil {
		scope.OnForget(key, cleanUp)
	}
}

// Warn tells the operator of something that does not fail the call, with a Warning event and a log line. The reason
// is one word, such as MayBeLeft. Each event is a write, so do not repeat one in every resync.
func Warn(ctx context.Context, reason, message string) {
	if scope, _ := scopeOf(ctx); scope.Warn != nil {
		scope.Warn(reason, message)
	}
}

// Secret returns a copy of a Secret that the call's object refers to. An empty namespace means the object's own,
// and another one is refused unless the operator allows it. Errors name the cure and carry an error code.
//
// A Secret named by [SecretInput] comes from memory; any other is read from the API server each time.
// Its credentials are masked in whatever the call returns or logs.
func Secret(ctx context.Context, ref corev1.SecretReference) (*corev1.Secret, error) {
	scope, err := scopeOf(ctx)
	if err != nil {
		return nil, err
	}
	key := client.ObjectKey{Namespace: cmp.Or(ref.Namespace, scope.Namespace), Name: ref.Name}
	secret, err := scope.readSecret(ctx, key)
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("secretRef: %w in namespace %s; create the Secret, or correct secretRef.name", err, key.Namespace)
		return nil, WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
	}
	return secret, err
}

func (s Scope) readSecret(ctx context.Context, key client.ObjectKey) (*corev1.Secret, error) {
	switch {
	case s.Secret != nil:
		return s.Secret(ctx, key)
	case s.Client == nil:
		return nil, errors.New("the call's Scope cannot read Secrets; set Scope.Client")
	}
	secret := &corev1.Secret{}
	if err := s.Client.Get(ctx, key, secret); err != nil {
		return nil, err
	}
	return secret, nil
}
