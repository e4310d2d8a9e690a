package actuator

import (
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/contract"
)

// ConditionReady is on every object. It is True once the last request has been carried out.
const ConditionReady gardencorev1beta1.ConditionType = contract.ConditionReady

// Health is one finding of [HealthChecker.CheckHealth].
type Health struct {
	Type gardencorev1beta1.ConditionType
	// Status is True, False, Progressing or Unknown.
	Status gardencorev1beta1.ConditionStatus
	// Reason defaults to Gardener's reason for the status, such as HealthCheckSuccessful.
	Reason string
	// Message should stay the same while the finding does, since each change is a write.
	Message string
	Codes   []gardencorev1beta1.ErrorCode
	// ProgressingLimit, if set, is how long the status may be Progressing before it is reported as False.
	ProgressingLimit time.Duration
}

// Condition returns a copy of the object's condition of that type, or nil.
func Condition(obj Object, conditionType gardencorev1beta1.ConditionType) *gardencorev1beta1.Condition {
	for _, condition := range obj.GetExtensionStatus().GetConditions() {
		if condition.Type == conditionType {
			return condition.DeepCopy()
		}
	}
	return nil
}

// SetCondition adds a condition to the object in memory, or replaces the one of its type. Setting an equal
// condition changes nothing. Otherwise LastUpdateTime defaults to now, and LastTransitionTime moves to it when the
// status changes.
func SetCondition(obj Object, condition gardencorev1beta1.Condition) {
	conditions := slices.Clone(obj.GetExtensionStatus().GetConditions())
	at := slices.IndexFunc(conditions, func(c gardencorev1beta1.Condition) bool { return c.Type == condition.Type })
	if condition.LastUpdateTime.IsZero() {
		condition.LastUpdateTime = metav1.Now()
	}
	condition.LastTransitionTime = condition.LastUpdateTime
	switch {
	case at < 0:
		conditions = append(conditions, condition)
	case conditions[at].Status != condition.Status:
		conditions[at] = condition
	case !sameFinding(conditions[at], condition):
		condition.LastTransitionTime = conditions[at].LastTransitionTime
		conditions[at] = condition
	}
	obj.GetExtensionStatus().SetConditions(conditions)
}

// RemoveCondition removes the condition of that type from the object in memory.
func RemoveCondition(obj Object, conditionType gardencorev1beta1.ConditionType) {
	status := obj.GetExtensionStatus()
	status.SetConditions(slices.DeleteFunc(slices.Clone(status.GetConditions()), func(c gardencorev1beta1.Condition) bool {
		return c.Type == conditionType
	}))
}

func sameFinding(a, b gardencorev1beta1.Condition) bool {
	return a.Reason == b.Reason && a.Message == b.Message && slices.Equal(a.Codes, b.Codes)
}
