package statusupdater

import (
	"cmp"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	isTrue    = gardencorev1beta1.ConditionTrue
	isFalse   = gardencorev1beta1.ConditionFalse
	isUnknown = gardencorev1beta1.ConditionUnknown
)

// isOurs reports whether a condition belongs to the framework, so that a provider cannot change it.
func isOurs(obj actuator.Object, conditionType gardencorev1beta1.ConditionType) bool {
	return conditionType == contract.ConditionReady || conditionType == contract.ConditionResyncing || conditionType == contract.ConditionRetrying ||
		conditionType == extensionsv1alpha1.ConditionTypeCreated && contract.TraitsOf(obj).TracksCreated
}

func (a *Attempt) setReady(obj actuator.Object, outcome Outcome, last gardencorev1beta1.LastOperation) {
	ready := gardencorev1beta1.Condition{Type: contract.ConditionReady, Status: isFalse, LastUpdateTime: last.LastUpdateTime}
	switch {
	case last.State != stateSucceeded:
		ready.Reason, ready.Message, ready.Codes = cmp.Or(outcome.Reason, string(last.State)), last.Description, outcome.Codes
	case a.Type == typeMigrate:
		ready.Reason, ready.Message = "Migrated", "This cluster no longer manages the object."
	case obj.GetDeletionTimestamp() != nil:
		ready.Reason, ready.Message = "Deleting", "The object is being deleted."
	case obj.GetGeneration() != a.generation:
		ready.Reason, ready.Message = "SpecChanged", "The spec changed during the last operation."
	case hasOtherRequest(obj, a.restore):
		ready = requestPending(last.LastUpdateTime)
	case outcome.Repeat:
		ready.Status, ready.Reason, ready.Message = isTrue, contract.ReasonRepeating, "The last operation succeeded and will be repeated."
	default:
		ready.Status, ready.Reason, ready.Message = isTrue, "Succeeded", "The last operation succeeded."
	}
	actuator.SetCondition(obj, ready)
}

// hasOtherRequest knows that a reconcile request is removed before its call, so that only a restore can be the one served.
func hasOtherRequest(obj actuator.Object, served string) bool {
	return contract.Request(obj) != "" && (served == "" || restoreRequest(obj) != served)
}

func requestPending(at metav1.Time) gardencorev1beta1.Condition {
	return gardencorev1beta1.Condition{
		Type: contract.ConditionReady, Status: isFalse, Reason: contract.ReasonRequestPending,
		Message: "A new request waits to be carried out.", LastUpdateTime: at,
	}
}

// withdrawReady keeps a write that has no outcome from leaving Ready True over a request that is yet to be carried
// out. The request of a Restore that has asked to be repeated is no such one.
func withdrawReady(obj actuator.Object, at metav1.Time) {
	ready, served := contract.Condition(obj, contract.ConditionReady), ""
	if ready.Reason == contract.ReasonRepeating && contract.LastOperation(obj).Type == typeRestore {
		served = restoreRequest(obj)
	}
	if ready.Status == isTrue && hasOtherRequest(obj, served) {
		actuator.SetCondition(obj, requestPending(at))
	}
}

// setResyncing tells a resync that is unfinished from a requested operation, whose retry would apply a changed spec.
func (a *Attempt) setResyncing(obj actuator.Object, last gardencorev1beta1.LastOperation) {
	resyncing := a.Resync && last.State != stateSucceeded
	if resyncing && contract.Resyncing(obj) {
		return
	}
	if actuator.RemoveCondition(obj, contract.ConditionResyncing); resyncing {
		actuator.SetCondition(obj, gardencorev1beta1.Condition{
			Type: contract.ConditionResyncing, Status: isTrue, Reason: "Unfinished",
			Message: "Nobody asked for the last operation, so it applies no changed spec.", LastUpdateTime: last.LastUpdateTime,
		})
	}
}

// setRetrying travels with the write of a failure, and with the one that ends it.
func setRetrying(obj actuator.Object, outcome Outcome, at metav1.Time) {
	retry := contract.Retry{Terminal: outcome.Terminal, Within: outcome.NextTry}
	if !outcome.Failed() || retry == (contract.Retry{}) {
		actuator.RemoveCondition(obj, contract.ConditionRetrying)
		return
	}
	condition := retry.Condition()
	condition.LastUpdateTime = at
	actuator.SetCondition(obj, condition)
}

// doubtCreated withdraws a False before a call that might make something.
func (a *Attempt) doubtCreated(obj actuator.Object, at metav1.Time) {
	if a.tracksCreated(obj) && created(obj) == isFalse {
		setCreatedUnknown(obj, at)
	}
}

func (a *Attempt) setCreated(obj actuator.Object, outcome Outcome, at metav1.Time) {
	switch {
	case !a.tracksCreated(obj), created(obj) == isTrue:
	case outcome.State == stateSucceeded:
		setCreated(obj, isTrue, "Success", "The resource was created.", at)
	case outcome.MadeNothing && (a.First || a.nothingBefore) && a.Type != typeRestore: // A Restore inherits what exists.
		setCreated(obj, isFalse, contract.ReasonNothingCreated, "No attempt has made anything.", at)
	default:
		setCreatedUnknown(obj, at)
	}
}

func (a *Attempt) tracksCreated(obj actuator.Object) bool {
	return a.Type != typeMigrate && a.Type != typeDelete && contract.TraitsOf(obj).TracksCreated
}

func created(obj actuator.Object) gardencorev1beta1.ConditionStatus {
	return contract.Condition(obj, extensionsv1alpha1.ConditionTypeCreated).Status
}

func setCreatedUnknown(obj actuator.Object, at metav1.Time) {
	setCreated(obj, isUnknown, "Attempted", "An attempt may have made something.", at)
}

func setCreated(obj actuator.Object, status gardencorev1beta1.ConditionStatus, reason, message string, at metav1.Time) {
	actuator.SetCondition(obj, gardencorev1beta1.Condition{
		Type: extensionsv1alpha1.ConditionTypeCreated, Status: status, Reason: reason, Message: message, LastUpdateTime: at,
	})
}
