package actuator

import (
	"context"
	"reflect"

	"github.com/go-logr/logr"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

// A method that Go promotes from an embedded Funcs cannot see the struct around it. So that a default still reaches
// the struct's own Reconcile or Delete, FuncsOf hands the struct down in the context.

// embedder is an actuator that embeds a Funcs.
type embedder[T Object] interface {
	Actuator[T]
	embedded() Funcs[T]
}

func (f Funcs[T]) embedded() Funcs[T] { return f } //nolint:unused // It is called through the generic interface.

type (
	embedderKey struct{}
	probeKey    struct{}
)

func handingDown[T Object](outer embedder[T], method Func[T]) Func[T] {
	return func(ctx context.Context, log logr.Logger, obj T, c *cluster.Cluster) error {
		return method(context.WithValue(ctx, embedderKey{}, outer), log, obj, c)
	}
}

// outermost returns the actuator whose methods f's defaults call. That is f itself if the context is on its way
// through another Funcs, to which the struct delegates.
func (f Funcs[T]) outermost(ctx context.Context) (context.Context, Actuator[T]) {
	outer, ok := ctx.Value(embedderKey{}).(embedder[T])
	if !ok || !sameFunc(outer.embedded().ReconcileFunc, f.ReconcileFunc) || !sameFunc(outer.embedded().DeleteFunc, f.DeleteFunc) {
		return ctx, f
	}
	return context.WithValue(ctx, embedderKey{}, nil), outer
}

func sameFunc[T Object](a, b Func[T]) bool {
	return reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer()
}

// inheritsNoCheck reports whether an actuator has the methods of a HealthChecker only because it embeds a Funcs.
// The one way to tell is to call CheckHealth. A struct's own gets a context that has ended, and is then refused.
func inheritsNoCheck[T Object](a Actuator[T], funcs Funcs[T]) (inherited bool) {
	if outer, ok := a.(embedder[T]); !ok || outer.embedded().CheckHealthFunc != nil || len(funcs.HealthTypes) > 0 || funcs.CheckHealthFunc == nil {
		return false
	}
	defer func() { _ = recover() }()
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), probeKey{}, &inherited))
	cancel()
	var none T
	_, _ = funcs.CheckHealthFunc(ctx, logr.Discard(), none, nil)
	return inherited
}
