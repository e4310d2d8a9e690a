package statusupdater

import (
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	typeCreate  = gardencorev1beta1.LastOperationTypeCreate
	typeRestore = gardencorev1beta1.LastOperationTypeRestore
	typeMigrate = gardencorev1beta1.LastOperationTypeMigrate
	typeDelete  = gardencorev1beta1.LastOperationTypeDelete

	stateProcessing = gardencorev1beta1.LastOperationStateProcessing
	stateSucceeded  = gardencorev1beta1.LastOperationStateSucceeded
)

// signOfLife is how often an outcome that does not change is written again, to show that someone is still at work.
const signOfLife = 5 * time.Minute

// Attempt is one try at an operation. Make it with [NewAttempt].
type Attempt struct {
	Type gardencorev1beta1.LastOperationType
	// Resync says that nobody asked for it. Its success leaves lastOperation as it is.
	Resync bool
	// Retry keeps lastError while the attempt is Processing.
	Retry bool
	// First says that no call was ever made for the object, so that this one's word counts if it made nothing.
	// Delete is then skipped, so leave it unset unless the object has neither a lastOperation nor your finalizer.
	First bool

	generation  int64
	requestedAt time.Time
	// restore tells the restore request that the attempt serves, which stays on the object, from a later one.
	restore string
	// nothingBefore says that earlier attempts are known to have made nothing.
	nothingBefore bool
}

// NewAttempt returns an attempt at the generation and the request that this version of the object has.
func NewAttempt(obj actuator.Object, operation gardencorev1beta1.LastOperationType) *Attempt {
	return &Attempt{Type: operation, generation: obj.GetGeneration(), requestedAt: contract.RequestedAt(obj), restore: restoreRequest(obj)}
}

// Outcome is how an attempt ended.
type Outcome struct {
	actuator.Result
	// Reason is that of the condition Ready, unless the attempt succeeded. Default: the state.
	Reason string
	// Refused says that the provider was not called, so that observedGeneration stays.
	Refused bool
	// NextTry, if set, is how long after a failure the next try comes at the latest. The condition Retrying shows it.
	NextTry time.Duration
}

func (a *Attempt) begin(obj actuator.Object, description string, now time.Time) {
	last := gardencorev1beta1.LastOperation{Type: a.Type, State: stateProcessing, Progress: 1, Description: description, LastUpdateTime: a.timeOf(now)}
	obj.GetExtensionStatus().SetLastOperation(&last)
	if !a.Retry {
		obj.GetExtensionStatus().SetLastError(nil)
		setRetrying(obj, Outcome{}, last.LastUpdateTime)
	}
	a.setReady(obj, Outcome{}, last)
	a.setResyncing(obj, last)
	a.doubtCreated(obj, last.LastUpdateTime)
}

func (a *Attempt) end(obj actuator.Object, outcome Outcome, description string, now time.Time) {
	status, shown := obj.GetExtensionStatus(), contract.LastOperation(obj)
	last := gardencorev1beta1.LastOperation{
		Type: a.Type, State: outcome.State, Progress: progressOf(outcome.Result), Description: description, LastUpdateTime: a.timeOf(now),
	}
	if a.stillShows(shown, last, now) {
		last = shown
	}
	if !a.Resync || last.State != stateSucceeded || shown.State != stateSucceeded {
		status.SetLastOperation(&last)
	}
	if !outcome.Refused {
		status.SetObservedGeneration(a.generation)
	}
	if status.SetLastError(nil); outcome.Failed() {
		status.SetLastError(&gardencorev1beta1.LastError{Description: description, Codes: outcome.Codes, LastUpdateTime: &last.LastUpdateTime})
	}
	a.setReady(obj, outcome, last)
	a.setResyncing(obj, last)
	a.setCreated(obj, outcome, last.LastUpdateTime)
	setRetrying(obj, outcome, last.LastUpdateTime)
}

// stillShows reports whether the stored operation says the same as the next, recently and in answer to this request.
func (a *Attempt) stillShows(stored, next gardencorev1beta1.LastOperation, now time.Time) bool {
	written := stored.LastUpdateTime.Time
	next.LastUpdateTime = stored.LastUpdateTime
	return next == stored && now.Sub(written) < signOfLife && !written.Before(a.requestedAt.Truncate(time.Second))
}

// timeOf gives no time before the request's, because Gardener would wait in vain for an extension whose clock is slow.
func (a *Attempt) timeOf(now time.Time) metav1.Time {
	if now.Before(a.requestedAt) {
		now = a.requestedAt
	}
	return metav1.NewTime(now.Truncate(time.Second))
}

func progressOf(result actuator.Result) int32 {
	switch result.State {
	case stateSucceeded:
		return 100
	case stateProcessing:
		return int32(min(max(result.Percent, 1), 99))
	}
	return 50
}

// restoreRequest is empty unless the object carries one.
func restoreRequest(obj actuator.Object) string {
	if request := contract.Request(obj); request == constants.GardenerOperationRestore {
		return request + obj.GetAnnotations()[constants.GardenerTimestamp]
	}
	return ""
}
