package actuator

import (
	"context"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

// Method names a method of an actuator.
type Method string

// The methods that an [Interceptor] sees.
const (
	MethodValidate    Method = "Validate"
	MethodReconcile   Method = "Reconcile"
	MethodRestore     Method = "Restore"
	MethodMigrate     Method = "Migrate"
	MethodDelete      Method = "Delete"
	MethodForceDelete Method = "ForceDelete"
	MethodOrphan      Method = "Orphan"
	MethodCheckHealth Method = "CheckHealth"
	MethodPlan        Method = "Plan"
)

// Call is one call of a method.
type Call struct {
	// Method is the one that the framework asks for, also where a default of [Funcs] stands in for it.
	Method Method
	// Object is the copy that the method gets and may change.
	Object  Object
	Cluster *cluster.Cluster
}

// Interceptor stands around every call of an actuator, to trace, record or replace it. It runs under the call's
// deadline and with its [Scope], and what it returns counts as the method's result. next makes the call; it returns
// a panic as an error, and credentials in its errors are not yet masked.
type Interceptor func(ctx context.Context, call Call, next func(context.Context) error) error
