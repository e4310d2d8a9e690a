// Package intent lets an actuator of this module note what it is about to make, without a write of its own.
package intent

import "sigs.k8s.io/controller-runtime/pkg/client"

// Annotations are stored together with the finalizer, and so before the first call.
type Annotations map[string]string

// Declarer is an optional extra of an actuator. Its result's type keeps other modules from having it by accident.
type Declarer[T client.Object] interface {
	Declare(obj T) Annotations
}
