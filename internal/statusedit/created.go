package statusedit

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// doubtCreated withdraws a False before a call that might make something.
func (a Attempt) doubtCreated(obj actuator.Object, at metav1.Time) {
	if a.tracksCreated(obj) && createdIs(obj, gardencorev1beta1.ConditionFalse) {
		setCreatedUnknown(obj, at)
	}
}

func (a Attempt) setCreated(obj actuator.Object, outcome Outcome, at metav1.Time) {
	switch {
	case !a.tracksCreated(obj), createdIs(obj, gardencorev1beta1.ConditionTrue):
	case outcome.State == gardencorev1beta1.LastOperationStateSucceeded:
		setCreated(obj, gardencorev1beta1.ConditionTrue, "Success", "The resource was created.", at)
	case outcome.MadeNothing && a.NothingBefore && a.Type != gardencorev1beta1.LastOperationTypeRestore:
		setCreated(obj, gardencorev1beta1.ConditionFalse, contract.ReasonNothingCreated, "No attempt has made anything.", at)
	default:
		setCreatedUnknown(obj, at)
	}
}

func (a Attempt) tracksCreated(obj actuator.Object) bool {
	return a.makes() && contract.TraitsOf(obj).TracksCreated
}

func createdIs(obj actuator.Object, status gardencorev1beta1.ConditionStatus) bool {
	created := actuator.Condition(obj, extensionsv1alpha1.ConditionTypeCreated)
	return created != nil && created.Status == status
}

func setCreatedUnknown(obj actuator.Object, at metav1.Time) {
	setCreated(obj, gardencorev1beta1.ConditionUnknown, "Attempted", "An attempt may have made something.", at)
}

func setCreated(obj actuator.Object, status gardencorev1beta1.ConditionStatus, reason, message string, at metav1.Time) {
	actuator.SetCondition(obj, gardencorev1beta1.Condition{
		Type: extensionsv1alpha1.ConditionTypeCreated, Status: status, Reason: reason, Message: message, LastUpdateTime: at,
	})
}
