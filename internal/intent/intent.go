// Package intent lets an actuator of this module note what it is about to make, without a write of its own.
package intent

import "sigs.k8s.io/controller-runtime/pkg/client"

// Declarer is an optional extra of an actuator.
type Declarer[T client.Object] interface {
	// Declare sets annotations, which are stored together with the finalizer and so before the first call.
	Declare(obj T)
}
