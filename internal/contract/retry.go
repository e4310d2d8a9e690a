package contract

import (
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
)

// ConditionRetrying goes with lastError, and says whether and when another try follows.
const ConditionRetrying gardencorev1beta1.ConditionType = "Retrying"

const (
	reasonTerminal = "Terminal"
	// A delay, unlike a time, stays the same from one try to the next, and so costs no write.
	retryPrefix, retrySuffix = "The next try comes within ", " of the last."
)

// Retry is what follows a failure. The zero value is not known.
type Retry struct {
	Terminal bool
	// Within is the longest time between the end of one try and the next.
	Within time.Duration
}

// Condition returns the Retry as it is stored.
func (r Retry) Condition() gardencorev1beta1.Condition {
	if r.Terminal {
		return gardencorev1beta1.Condition{
			Type: ConditionRetrying, Status: gardencorev1beta1.ConditionFalse, Reason: reasonTerminal,
			Message: "No try follows until the spec, an input or the request changes.",
		}
	}
	return gardencorev1beta1.Condition{
		Type: ConditionRetrying, Status: gardencorev1beta1.ConditionTrue, Reason: "Scheduled", Message: retryPrefix + r.Within.String() + retrySuffix,
	}
}

// RetryOf returns what follows the object's last error.
func RetryOf(obj extensionsv1alpha1.Object) Retry {
	if obj.GetExtensionStatus().GetLastError() == nil {
		return Retry{} // A controller that does not know the condition may have left it.
	}
	stored := Condition(obj, ConditionRetrying)
	within, _ := time.ParseDuration(strings.TrimSuffix(strings.TrimPrefix(stored.Message, retryPrefix), retrySuffix))
	return Retry{Terminal: stored.Reason == reasonTerminal, Within: within}
}

// begun is how Trellis and Gardener's library describe an operation until its call returns.
var begun = []string{"Reconciling the ", "Restoring the ", "Migrating the ", "Deleting the "}

// Calling reports whether an operation in the state Processing is still in its first call. Once an actuator has
// returned InProgress, the status has that call's message or percentage.
func Calling(last gardencorev1beta1.LastOperation, kind string) bool {
	return last.State == gardencorev1beta1.LastOperationStateProcessing && last.Progress <= 1 && slices.Contains(begun, strings.TrimSuffix(last.Description, kind))
}

// UnfinishedSince is when an object whose work is unfinished was last seen to be done, or else was asked to begin.
func UnfinishedSince(obj extensionsv1alpha1.Object) time.Time {
	last, ready := LastOperation(obj), Condition(obj, ConditionReady)
	switch requested := RequestedAt(obj); {
	case last.Type == "":
		return obj.GetCreationTimestamp().Time
	case last.State == gardencorev1beta1.LastOperationStateSucceeded && requested.After(last.LastUpdateTime.Time):
		return requested
	case last.State != gardencorev1beta1.LastOperationStateSucceeded && ready.Status == gardencorev1beta1.ConditionFalse:
		return ready.LastTransitionTime.Time
	}
	return last.LastUpdateTime.Time
}
