package contract

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
)

const (
	// ConditionReady is on every object.
	ConditionReady gardencorev1beta1.ConditionType = "Ready"
	// ConditionResyncing is there while the unfinished operation is one that nobody asked for.
	ConditionResyncing gardencorev1beta1.ConditionType = "Resyncing"
)

// These reasons are not only for people. After a restart, the controller reads them to learn what it had left to do.
const (
	// ReasonRepeating is that of Ready after a success that asked for another call.
	ReasonRepeating = "Repeating"
	// ReasonRequestPending is that of Ready after a success that a new request has overtaken.
	ReasonRequestPending = "RequestPending"
	// ReasonNothingCreated tells our Created=False from that of Gardener's library, which follows any first failure.
	ReasonNothingCreated = "NothingCreated"
)

// Condition is zero for an object that has none of the type.
func Condition(obj extensionsv1alpha1.Object, conditionType gardencorev1beta1.ConditionType) gardencorev1beta1.Condition {
	for _, condition := range obj.GetExtensionStatus().GetConditions() {
		if condition.Type == conditionType {
			return condition
		}
	}
	return gardencorev1beta1.Condition{}
}

// NeedsRepeat reports whether the last operation, though it succeeded, is to be followed by another: because the
// actuator asked for it, or because Ready was deferred to a request that may since have been withdrawn.
func NeedsRepeat(obj extensionsv1alpha1.Object) bool {
	reason := Condition(obj, ConditionReady).Reason
	return reason == ReasonRepeating || reason == ReasonRequestPending
}

// Resyncing reports whether the unfinished operation is a resync.
func Resyncing(obj extensionsv1alpha1.Object) bool {
	resyncing, last := Condition(obj, ConditionResyncing), LastOperation(obj)
	// Another controller, which does not know the condition, may have taken a request since.
	return resyncing.Status == gardencorev1beta1.ConditionTrue && last.LastUpdateTime.Equal(&resyncing.LastUpdateTime)
}

// NothingCreated reports whether it is certain that nothing was ever made for the object.
func NothingCreated(obj extensionsv1alpha1.Object) bool {
	created, last := Condition(obj, extensionsv1alpha1.ConditionTypeCreated), LastOperation(obj)
	// Another controller may have tried since, and left the condition as it was.
	return created.Status == gardencorev1beta1.ConditionFalse && created.Reason == ReasonNothingCreated &&
		last.State == gardencorev1beta1.LastOperationStateError && last.LastUpdateTime.Equal(&created.LastUpdateTime)
}
