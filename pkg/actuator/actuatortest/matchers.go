package actuatortest

import (
	"fmt"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/onsi/gomega/types"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// BeReady matches a harness whose object is Ready for its present spec, and carries no request.
func BeReady() types.GomegaMatcher {
	return objectMatcher("to be ready", isReady)
}

// BeGone matches a harness whose object does not exist.
func BeGone() types.GomegaMatcher {
	return matcher{"to be gone", func(obj actuator.Object, _ []Call) bool { return obj == nil }}
}

// HaveLastOperation matches a harness whose object has that status.lastOperation.
func HaveLastOperation(operationType gardencorev1beta1.LastOperationType, state gardencorev1beta1.LastOperationState) types.GomegaMatcher {
	return objectMatcher(fmt.Sprintf("to have the last operation %s/%s", operationType, state), func(obj actuator.Object) bool {
		last := obj.GetExtensionStatus().GetLastOperation()
		return last != nil && last.Type == operationType && last.State == state
	})
}

// HaveError matches a harness whose object has a status.lastError that contains the text and has each of the codes.
func HaveError(text string, codes ...gardencorev1beta1.ErrorCode) types.GomegaMatcher {
	wish := fmt.Sprintf("to have an error that contains %q", text)
	if len(codes) > 0 {
		wish += fmt.Sprintf(", with the codes %v", codes)
	}
	return objectMatcher(wish, func(obj actuator.Object) bool {
		failure := obj.GetExtensionStatus().GetLastError()
		return failure != nil && strings.Contains(failure.Description, text) &&
			!slices.ContainsFunc(codes, func(code gardencorev1beta1.ErrorCode) bool { return !slices.Contains(failure.Codes, code) })
	})
}

// HaveCondition matches a harness whose object has that condition.
func HaveCondition(conditionType gardencorev1beta1.ConditionType, status gardencorev1beta1.ConditionStatus) types.GomegaMatcher {
	return objectMatcher(fmt.Sprintf("to have the condition %s=%s", conditionType, status), func(obj actuator.Object) bool {
		condition := actuator.Condition(obj, conditionType)
		return condition != nil && condition.Status == status
	})
}

// HaveCalled matches a harness that has called exactly these methods, in this order.
func HaveCalled(methods ...Method) types.GomegaMatcher {
	return matcher{fmt.Sprintf("to have had exactly the calls %v", methods), func(_ actuator.Object, calls []Call) bool {
		return slices.EqualFunc(calls, methods, func(call Call, method Method) bool { return call.Method == method })
	}}
}

func isReady(obj actuator.Object) bool {
	ready := actuator.Condition(obj, actuator.ConditionReady)
	return ready != nil && ready.Status == gardencorev1beta1.ConditionTrue && operation.Requested(obj) == operation.None &&
		obj.GetExtensionStatus().GetObservedGeneration() == obj.GetGeneration()
}

// subject is a harness of any kind.
type subject interface {
	Calls() []Call
	// current returns nil if there is no object.
	current() (actuator.Object, error)
}

func (h *Harness[T]) current() (actuator.Object, error) {
	obj, exists, err := h.read()
	if !exists {
		return nil, err
	}
	return obj, nil
}

// GomegaString makes Gomega's own matchers print the harness as [Harness.String] does.
func (h *Harness[T]) GomegaString() string {
	return h.String()
}

type matcher struct {
	wish  string
	holds func(actuator.Object, []Call) bool
}

func objectMatcher(wish string, holds func(actuator.Object) bool) matcher {
	return matcher{wish, func(obj actuator.Object, _ []Call) bool { return obj != nil && holds(obj) }}
}

func (m matcher) Match(actual any) (bool, error) {
	h, ok := actual.(subject)
	if !ok {
		return false, fmt.Errorf("this matcher takes a harness from actuatortest.New, not a %T", actual)
	}
	obj, err := h.current()
	return err == nil && m.holds(obj, h.Calls()), err
}

func (m matcher) FailureMessage(actual any) string {
	return fmt.Sprintf("Expected the object %s.\n\n%s", m.wish, actual)
}

func (m matcher) NegatedFailureMessage(actual any) string {
	return fmt.Sprintf("Expected the object not %s.\n\n%s", m.wish, actual)
}
