package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/phrase"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/health"
)

const (
	// pollDelay can be long, because a watch on the deployments wakes the Worker sooner. shortDelay is for waits that
	// no watch ends, and for the retry after a machine has failed.
	pollDelay, shortDelay = 30 * time.Second, 5 * time.Second
	// maxFailuresShown keeps a large pool's error readable.
	maxFailuresShown = 3
)

func (op *operation) awaitRollout(ctx context.Context, deployments []*machinev1alpha1.MachineDeployment, have inventory) error {
	if err := failures(deployments); err != nil {
		return err
	}
	var desired, updated, available, done int32
	var waiting string
	for _, d := range deployments {
		current, old := have.setsOf(d)
		lacking, err := op.lacks(ctx, d, current, old)
		if err != nil {
			return err
		}
		if lacking != "" {
			waiting = cmp.Or(waiting, "MachineDeployment "+d.Name+": "+lacking)
		}
		desired, available = desired+d.Spec.Replicas, available+min(d.Status.AvailableReplicas, d.Spec.Replicas)
		if current != nil && observed(d) {
			updated += min(d.Status.UpdatedReplicas, d.Spec.Replicas)
			done += min(d.Status.UpdatedReplicas, d.Status.AvailableReplicas, d.Spec.Replicas)
		}
	}
	if waiting == "" {
		return nil
	}
	message := fmt.Sprintf("%d of %d machines updated, %d available; waiting for the %s", updated, desired, available, waiting)
	return actuator.InProgress(min(100*int(done)/max(int(desired), 1), 99), message, pollDelay)
}

// lacks says in words what keeps a deployment from being rolled out, or returns "" if it is.
func (op *operation) lacks(ctx context.Context, d *machinev1alpha1.MachineDeployment, current *machinev1alpha1.MachineSet, old []*machinev1alpha1.MachineSet) (string, error) {
	status, outdated := d.Status, d.Status.Replicas-d.Status.UpdatedReplicas
	if manual(d) { // The user says when its machines are updated.
		for _, set := range old {
			outdated -= set.Status.Replicas
		}
	}
	switch {
	case terminating(d):
		return "its former machines are still being removed", nil
	case current == nil:
		return "the machine controller has yet to make its MachineSet", op.restartIfStuck(ctx, d)
	case !observed(d):
		return unobserved, nil
	case outdated > 0:
		return phrase.Count(outdated, "old machine") + " left", nil
	case status.Replicas < d.Spec.Replicas:
		return phrase.Count(d.Spec.Replicas-status.Replicas, "machine") + " not yet made", nil
	case status.UnavailableReplicas > status.PreservedFailedReplicas:
		return phrase.Count(status.UnavailableReplicas-status.PreservedFailedReplicas, "machine") + " not yet available", nil
	case unhealthy(d) != "" || !manual(d) || len(old) == 0:
		return unhealthy(d), nil
	}
	return op.selectedForUpdate(ctx, d, old)
}

// selectedForUpdate names an old machine whose manual update has begun.
func (op *operation) selectedForUpdate(ctx context.Context, d *machinev1alpha1.MachineDeployment, old []*machinev1alpha1.MachineSet) (string, error) {
	machines, err := op.store.machines(ctx, client.MatchingLabels{nameLabel: d.Name})
	for _, machine := range machines {
		isOld := slices.ContainsFunc(machine.OwnerReferences, func(owner metav1.OwnerReference) bool { return named(old, owner.Name) != nil })
		if isOld && slices.ContainsFunc(machine.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == machinev1alpha1.NodeInPlaceUpdate && c.Reason != machinev1alpha1.CandidateForUpdate
		}) {
			return "the machine " + machine.Name + " is being updated in place", nil
		}
	}
	return "", err
}

// awaitSleep is in progress until a hibernating shoot has no machine left. It does not wait for observedGeneration,
// because the machine controller of a shoot that is already asleep does not run, and would never set it.
func awaitSleep(deployments []*machinev1alpha1.MachineDeployment, machines []*machinev1alpha1.Machine) error {
	var awake, going int32
	for _, d := range deployments {
		awake += d.Status.Replicas
	}
	for _, machine := range machines {
		if terminating(machine) {
			going++
		}
	}
	if awake = max(awake, going); awake == 0 {
		return nil
	}
	return cmp.Or(failures(deployments), actuator.InProgress(50, "Hibernating: "+phrase.Count(awake, "machine")+" left", shortDelay))
}

// failures returns an error that quotes the machine controller on the machines that have failed, or nil. It skips a
// deployment whose latest change the controller has not seen, since that change may be the cure.
func failures(deployments []*machinev1alpha1.MachineDeployment) error {
	var failed []string
	for _, d := range deployments {
		if observed(d) || terminating(d) {
			failed = append(failed, failedMachines(d)...)
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return actuator.RetryAfter(errors.New(some(failed)), shortDelay)
}

func failedMachines(d *machinev1alpha1.MachineDeployment) (failed []string) {
	for _, machine := range d.Status.FailedMachines {
		if machine != nil {
			failed = append(failed, fmt.Sprintf("the machine %s has failed: %s", machine.Name, machine.LastOperation.Description))
		}
	}
	slices.Sort(failed)
	return failed
}

func some(findings []string) string {
	text := strings.Join(findings[:min(len(findings), maxFailuresShown)], "; ")
	if more := len(findings) - maxFailuresShown; more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return text
}

func manual(d *machinev1alpha1.MachineDeployment) bool {
	update := d.Spec.Strategy.InPlaceUpdate
	return inPlace(d) && update != nil && update.OrchestrationType == machinev1alpha1.OrchestrationTypeManual
}

func inPlace(d *machinev1alpha1.MachineDeployment) bool {
	return d.Spec.Strategy.Type == machinev1alpha1.InPlaceUpdateMachineDeploymentStrategyType
}

func observed(d *machinev1alpha1.MachineDeployment) bool {
	return d.Status.ObservedGeneration >= d.Generation
}

const unobserved = "the machine controller has yet to see its latest change"

var healthyStatus = map[machinev1alpha1.MachineDeploymentConditionType]machinev1alpha1.ConditionStatus{
	machinev1alpha1.MachineDeploymentAvailable:      machinev1alpha1.ConditionTrue,
	machinev1alpha1.MachineDeploymentProgressing:    machinev1alpha1.ConditionTrue,
	machinev1alpha1.MachineDeploymentReplicaFailure: machinev1alpha1.ConditionFalse,
	machinev1alpha1.MachineDeploymentFrozen:         machinev1alpha1.ConditionFalse,
}

func unhealthy(d *machinev1alpha1.MachineDeployment) string {
	if !observed(d) {
		return unobserved
	}
	lacking := "Available has not been reported yet"
	for _, condition := range d.Status.Conditions {
		if status, matters := healthyStatus[condition.Type]; matters && condition.Status != status {
			return fmt.Sprintf("%s is %s: %s", condition.Type, condition.Status, condition.Message)
		} else if condition.Type == machinev1alpha1.MachineDeploymentAvailable {
			lacking = ""
		}
	}
	return lacking
}

func checkDeployments(ctx context.Context, s health.Subject) (actuator.Health, error) {
	seed, err := storeFor(ctx, s.Namespace)
	if err != nil {
		return actuator.Health{}, err
	}
	deployments, err := list[*machinev1alpha1.MachineDeployment](ctx, seed, deploymentKind)
	var findings []string
	for _, announced := range s.Object.(*extensionsv1alpha1.Worker).Status.MachineDeployments {
		if named(deployments, announced.Name) == nil {
			findings = append(findings, "MachineDeployment "+announced.Name+": it does not exist")
		}
	}
	for _, d := range deployments {
		if failed := failedMachines(d); len(failed) > 0 {
			findings = append(findings, failed...)
		} else if lacking := unhealthy(d); lacking != "" {
			findings = append(findings, "MachineDeployment "+d.Name+": "+lacking)
		}
	}
	if len(findings) == 0 {
		return actuator.Health{Status: gardencorev1beta1.ConditionTrue}, err
	}
	return actuator.Health{Status: gardencorev1beta1.ConditionFalse, Message: some(findings)}, err
}
