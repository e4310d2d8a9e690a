// Package readiness says why an object is not ready yet, for waits and health checks alike. For one that is ready, each
// function returns the empty string.
package readiness

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
)

// Applied asks that the current objects have been applied.
func Applied(mr *resourcesv1alpha1.ManagedResource) string {
	lacking := expect(mr, resourcesv1alpha1.ResourcesApplied, gardencorev1beta1.ConditionTrue)
	switch outdated := mr.Status.ObservedGeneration != mr.Generation; {
	case outdated && Ignored(mr):
		return "its change is not applied, because it is annotated " + resourcesv1alpha1.Ignore + "; remove the annotation, which undoes edits made by hand"
	case outdated && (lacking == "" || len(mr.Status.Conditions) == 0):
		return "the resource manager has yet to apply it"
	}
	return lacking
}

// Healthy also asks that they are healthy.
func Healthy(mr *resourcesv1alpha1.ManagedResource) string {
	return cmp.Or(Applied(mr), expect(mr, resourcesv1alpha1.ResourcesHealthy, gardencorev1beta1.ConditionTrue))
}

// Settled also asks that no workload is rolling out.
func Settled(mr *resourcesv1alpha1.ManagedResource) string {
	return cmp.Or(Healthy(mr), expect(mr, resourcesv1alpha1.ResourcesProgressing, gardencorev1beta1.ConditionFalse))
}

// Ignored reports whether an operator has told the resource manager to leave it alone.
func Ignored(mr *resourcesv1alpha1.ManagedResource) bool {
	ignored, _ := strconv.ParseBool(mr.Annotations[resourcesv1alpha1.Ignore])
	return ignored
}

// Codes blames the configuration if a message of the resource manager says that an object was refused as invalid.
func Codes(message string) []gardencorev1beta1.ErrorCode {
	// An invalid update of an object that may be replaced starts with other words, and mends itself.
	_, refusal, _ := strings.Cut(message, "error during apply of object")
	if strings.Contains(refusal, "is invalid:") {
		return []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorConfigurationProblem}
	}
	return nil
}

// Condition returns the zero value for one that is not there.
func Condition(mr *resourcesv1alpha1.ManagedResource, conditionType gardencorev1beta1.ConditionType) gardencorev1beta1.Condition {
	for _, condition := range mr.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return gardencorev1beta1.Condition{}
}

func expect(mr *resourcesv1alpha1.ManagedResource, conditionType gardencorev1beta1.ConditionType, status gardencorev1beta1.ConditionStatus) string {
	switch condition := Condition(mr, conditionType); condition.Status {
	case status:
		return ""
	case "":
		return fmt.Sprintf("%s has not been reported yet", conditionType)
	default:
		return fmt.Sprintf("%s is %s: %s", conditionType, condition.Status, condition.Message)
	}
}
