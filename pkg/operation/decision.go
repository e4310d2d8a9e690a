package operation

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// Facts are what [Decide] must know besides the object and its Cluster.
type Facts struct {
	// Finalizer is the controller's own.
	Finalizer string
	// FollowSpec lets a changed spec start an operation without a request.
	FollowSpec bool
	// ShootNamespace says that the namespace is labelled as a shoot's, and so must have a Cluster.
	ShootNamespace bool
	// NamespaceMoved says that the namespace carries [AnnotationMovedTo].
	NamespaceMoved bool
	// Resync says that finished work is due to be checked again.
	Resync bool
	// DeletionPolicy is that of objects without [AnnotationDeletionPolicy]. Empty means [PolicyDelete].
	DeletionPolicy DeletionPolicy
}

// Decision is the next step for an object.
type Decision struct {
	Action Action
	// Type is the operation that is due. It is also set when that operation is held back, and empty when none is due.
	Type gardencorev1beta1.LastOperationType
	// Force makes a Delete a force deletion.
	Force bool
	// Orphan makes a Delete leave standing what the object made, even if it is forced.
	Orphan bool
	// Resync marks a Reconcile that nobody asked for.
	Resync bool
	// Reason says why the action is [ActionWait].
	Reason Reason
}

// Active reports whether this cluster looks after the object at present: nothing holds it back, and it is neither
// leaving nor being deleted. Work that is no operation, such as a health check, should be done only then.
func (d Decision) Active() bool {
	free := d.Action == ActionCall || d.Reason == UpToDate || d.Reason == SpecNotRequested
	return free && d.Type != typeMigrate && d.Type != typeDelete
}

// Action is a kind of step.
type Action string

const (
	// ActionWait does nothing.
	ActionWait Action = "Wait"
	// ActionCall calls the actuator.
	ActionCall Action = "Call"
	// ActionRelease lets the object go without a call.
	ActionRelease Action = "Release"
)

// Reason says why an object waits.
type Reason string

const (
	// UpToDate objects need nothing.
	UpToDate Reason = "UpToDate"
	// SpecNotRequested objects have a changed spec, but no request to apply it.
	SpecNotRequested Reason = "SpecNotRequested"
	// Migrated objects wait to be deleted or restored.
	Migrated Reason = "Migrated"
	// Released objects are being deleted or let go, and only others' finalizers keep them.
	Released Reason = "Released"
	// Paused objects carry [AnnotationPaused].
	Paused Reason = "Paused"
	// WaitingForState objects carry the request [WaitForState].
	WaitingForState Reason = "WaitingForState"
	// NamespaceMoved objects lie in a namespace that carries [AnnotationMovedTo].
	NamespaceMoved Reason = "NamespaceMoved"
	// ClusterMissing objects lie in a shoot's namespace that has no Cluster.
	ClusterMissing Reason = "ClusterMissing"
	// ShootFailed objects belong to a Shoot whose last operation has failed for good.
	ShootFailed Reason = "ShootFailed"
	// ShootUnreadable objects have a Cluster whose Shoot cannot be decoded, and so may be failed or asleep.
	ShootUnreadable Reason = "ShootUnreadable"
	// PolicyUnreadable objects are being deleted, with an [AnnotationDeletionPolicy] that cannot be read.
	PolicyUnreadable Reason = "PolicyUnreadable"
)

func call(operation gardencorev1beta1.LastOperationType) Decision {
	return Decision{Action: ActionCall, Type: operation}
}

func release(operation gardencorev1beta1.LastOperationType) Decision {
	return Decision{Action: ActionRelease, Type: operation}
}

func wait(reason Reason) Decision {
	return Decision{Action: ActionWait, Reason: reason}
}
