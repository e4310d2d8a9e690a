// Package statusedit makes the framework's edits to a status, in memory. Package statusupdater stores them.
package statusedit

import (
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

// Attempt is one try at an operation.
type Attempt struct {
	Type gardencorev1beta1.LastOperationType
	// Generation is the one that the actuator is given.
	Generation int64
	// RequestedAt is the request's timestamp. No time is written that lies before it, because Gardener would
	// then wait in vain for an extension whose clock is slow.
	RequestedAt time.Time
	// Retry keeps lastError while the attempt is Processing.
	Retry bool
	// Resync leaves lastOperation as it is if the attempt succeeds.
	Resync bool
	// NothingBefore says that no earlier attempt can have made anything.
	NothingBefore bool
}

// Outcome is how an attempt ended.
type Outcome struct {
	// State is Succeeded, Error, or Processing for work that goes on elsewhere.
	State       gardencorev1beta1.LastOperationState
	Progress    int32
	Description string
	Codes       []gardencorev1beta1.ErrorCode
	// Reason is that of the condition Ready, unless the attempt succeeded. Default: the state.
	Reason string
	// MadeNothing is the actuator's word that its failure left nothing behind.
	MadeNothing bool
	// Repeat marks a success after which the actuator wants another call.
	Repeat bool
}

// Begin marks the attempt as Processing.
func (a Attempt) Begin(obj actuator.Object, description string, now time.Time) {
	processing := Outcome{State: gardencorev1beta1.LastOperationStateProcessing, Progress: 1, Description: description}
	at := a.stamp(now)
	a.setLastOperation(obj, processing, at)
	if !a.Retry {
		obj.GetExtensionStatus().SetLastError(nil)
	}
	a.setReady(obj, processing, at)
	a.doubtCreated(obj, at)
}

// End records the outcome of the attempt.
func (a Attempt) End(obj actuator.Object, outcome Outcome, now time.Time) {
	at := a.stamp(now)
	status := obj.GetExtensionStatus()
	if !a.Resync || outcome.State != gardencorev1beta1.LastOperationStateSucceeded || !succeeded(obj) {
		a.setLastOperation(obj, outcome, at)
	}
	status.SetObservedGeneration(a.Generation)
	status.SetLastError(nil)
	if outcome.State == gardencorev1beta1.LastOperationStateError {
		status.SetLastError(&gardencorev1beta1.LastError{Description: outcome.Description, Codes: outcome.Codes, LastUpdateTime: &at})
	}
	a.setReady(obj, outcome, at)
	a.setCreated(obj, outcome, at)
}

func (a Attempt) stamp(now time.Time) metav1.Time {
	if now.Before(a.RequestedAt) {
		now = a.RequestedAt
	}
	return metav1.NewTime(now.Truncate(time.Second))
}

func (a Attempt) setLastOperation(obj actuator.Object, outcome Outcome, at metav1.Time) {
	obj.GetExtensionStatus().SetLastOperation(&gardencorev1beta1.LastOperation{
		Type:           a.Type,
		State:          outcome.State,
		Progress:       outcome.Progress,
		Description:    outcome.Description,
		LastUpdateTime: at,
	})
}

// makes reports whether the operation can bring something into being.
func (a Attempt) makes() bool {
	return a.Type != gardencorev1beta1.LastOperationTypeMigrate && a.Type != gardencorev1beta1.LastOperationTypeDelete
}

func succeeded(obj actuator.Object) bool {
	last := obj.GetExtensionStatus().GetLastOperation()
	return last != nil && last.State == gardencorev1beta1.LastOperationStateSucceeded
}
