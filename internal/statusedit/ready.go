package statusedit

import (
	"cmp"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

func (a Attempt) setReady(obj actuator.Object, outcome Outcome, at metav1.Time) {
	ready := gardencorev1beta1.Condition{Type: actuator.ConditionReady, Status: gardencorev1beta1.ConditionFalse, LastUpdateTime: at}
	switch {
	case outcome.State != gardencorev1beta1.LastOperationStateSucceeded:
		ready.Reason, ready.Message, ready.Codes = cmp.Or(outcome.Reason, string(outcome.State)), outcome.Description, outcome.Codes
	case a.Type == gardencorev1beta1.LastOperationTypeMigrate:
		ready.Reason, ready.Message = "Migrated", "This cluster no longer manages the object."
	case obj.GetDeletionTimestamp() != nil:
		ready.Reason, ready.Message = "Deleting", "The object is being deleted."
	case obj.GetGeneration() != a.Generation:
		ready.Reason, ready.Message = "SpecChanged", "The spec changed during the last operation."
	case outcome.Repeat:
		ready.Status, ready.Reason, ready.Message = gardencorev1beta1.ConditionTrue, contract.ReasonRepeating, "The last operation succeeded and will be repeated."
	default:
		ready.Status, ready.Reason, ready.Message = gardencorev1beta1.ConditionTrue, "Succeeded", "The last operation succeeded."
	}
	actuator.SetCondition(obj, ready)
}

// Defer turns Ready from True to False, for an object that carries a request which is yet to be carried out.
func Defer(obj actuator.Object, now time.Time) {
	if ready := actuator.Condition(obj, actuator.ConditionReady); ready != nil && ready.Status == gardencorev1beta1.ConditionTrue {
		actuator.SetCondition(obj, gardencorev1beta1.Condition{
			Type:           actuator.ConditionReady,
			Status:         gardencorev1beta1.ConditionFalse,
			Reason:         contract.ReasonRequestPending,
			Message:        "A new request waits to be carried out.",
			LastUpdateTime: metav1.NewTime(now),
		})
	}
}
