package statusupdater

import (
	"cmp"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

var healthReasons = map[gardencorev1beta1.ConditionStatus]string{
	gardencorev1beta1.ConditionTrue:        "HealthCheckSuccessful",
	gardencorev1beta1.ConditionFalse:       "HealthCheckUnsuccessful",
	gardencorev1beta1.ConditionProgressing: "HealthCheckProgressing",
	gardencorev1beta1.ConditionUnknown:     gardencorev1beta1.ConditionCheckError,
}

// setHealth turns the finding of a health check into a condition.
func setHealth(obj actuator.Object, health actuator.Health, now time.Time) {
	status := health.Status
	if _, known := healthReasons[status]; !known {
		status = gardencorev1beta1.ConditionUnknown
	}
	if status == gardencorev1beta1.ConditionProgressing && overdue(actuator.Condition(obj, health.Type), health.ProgressingLimit, now) {
		status = gardencorev1beta1.ConditionFalse
	}
	actuator.SetCondition(obj, gardencorev1beta1.Condition{
		Type:           health.Type,
		Status:         status,
		Reason:         cmp.Or(health.Reason, healthReasons[status]),
		Message:        health.Message,
		Codes:          health.Codes,
		LastUpdateTime: metav1.NewTime(now),
	})
}

// overdue stays true once the condition is False, or it would swing between the two.
func overdue(current *gardencorev1beta1.Condition, limit time.Duration, now time.Time) bool {
	if current == nil || limit <= 0 {
		return false
	}
	return current.Status == gardencorev1beta1.ConditionFalse ||
		current.Status == gardencorev1beta1.ConditionProgressing && now.Sub(current.LastTransitionTime.Time) > limit
}
