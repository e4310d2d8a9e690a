package readiness

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

const unobserved = "its controller has yet to see its latest change"

// Deployment asks that it is available, and neither stuck nor unable to create pods.
func Deployment(d *appsv1.Deployment) string {
	if d.Status.ObservedGeneration < d.Generation {
		return unobserved
	}
	wanted := map[appsv1.DeploymentConditionType]corev1.ConditionStatus{
		appsv1.DeploymentAvailable:      corev1.ConditionTrue,
		appsv1.DeploymentProgressing:    corev1.ConditionTrue,
		appsv1.DeploymentReplicaFailure: corev1.ConditionFalse,
	}
	lacking := "Available has not been reported yet"
	for _, condition := range d.Status.Conditions {
		if status, matters := wanted[condition.Type]; matters && condition.Status != status {
			return fmt.Sprintf("%s is %s: %s", condition.Type, condition.Status, condition.Message)
		} else if condition.Type == appsv1.DeploymentAvailable {
			lacking = ""
		}
	}
	return lacking
}

// StatefulSet asks that all its pods are ready.
func StatefulSet(s *appsv1.StatefulSet) string {
	switch replicas := ptr.Deref(s.Spec.Replicas, 1); {
	case s.Status.ObservedGeneration < s.Generation:
		return unobserved
	case s.Status.ReadyReplicas < replicas:
		return fmt.Sprintf("%d of %d pods are ready", s.Status.ReadyReplicas, replicas)
	}
	return ""
}

// DaemonSet asks for a pod on the right nodes and no others, with no more unavailable than a rollout explains.
func DaemonSet(d *appsv1.DaemonSet) string {
	switch status := d.Status; {
	case status.ObservedGeneration < d.Generation:
		return unobserved
	case status.CurrentNumberScheduled < status.DesiredNumberScheduled:
		return fmt.Sprintf("%d of %d pods are scheduled", status.CurrentNumberScheduled, status.DesiredNumberScheduled)
	case status.NumberMisscheduled > 0:
		return fmt.Sprintf("%d pods run on nodes where they should not", status.NumberMisscheduled)
	case int(status.NumberUnavailable) > allowance(d):
		return fmt.Sprintf("%d of %d pods are unavailable", status.NumberUnavailable, status.CurrentNumberScheduled)
	}
	return ""
}

func allowance(d *appsv1.DaemonSet) int {
	strategy := d.Spec.UpdateStrategy
	if d.Status.UpdatedNumberScheduled >= d.Status.DesiredNumberScheduled || strategy.Type != appsv1.RollingUpdateDaemonSetStrategyType || strategy.RollingUpdate == nil {
		return 0
	}
	// Kubernetes rounds up, so it takes one pod down even where the percentage comes to less.
	allowed, _ := intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxUnavailable, int(d.Status.DesiredNumberScheduled), true)
	return allowed
}
