package worker

import (
	"context"
	"slices"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	controllerName = constants.DeploymentNameMachineControllerManager
	// The machine controller holds deployments with the first, and its provider's part holds Secrets with either.
	managerFinalizer, providerFinalizer = "machine.sapcloud.io/machine-controller-manager", "machine.sapcloud.io/machine-controller"
	// stuckAfter is how long it may take to make a set, and a pod to show that it works.
	stuckAfter = 2 * time.Minute
)

// controller returns the Deployment of the machine controller, or nil if that runs in some other way.
func (s store) controller(ctx context.Context) (*appsv1.Deployment, error) {
	d, err := get[*appsv1.Deployment](ctx, s, controllerKind, controllerName)
	return d, client.IgnoreNotFound(err)
}

func stopped(controller *appsv1.Deployment) bool {
	return controller != nil && ptr.Deref(controller.Spec.Replicas, 1) == 0
}

func (s store) scale(ctx context.Context, controller *appsv1.Deployment, replicas int32) error {
	if controller == nil {
		return nil
	}
	next := controller.DeepCopy()
	next.Spec.Replicas = &replicas
	_, err := s.update(ctx, controllerKind, controller, next)
	return err
}

// restartIfStuck deletes the machine controller's pods if it has put its finalizer on a deployment and has still made
// no MachineSet for it after stuckAfter. Younger pods are spared, so that a new one has time to work.
func (op *operation) restartIfStuck(ctx context.Context, d *machinev1alpha1.MachineDeployment) error {
	young := func(since metav1.Time) bool { return time.Since(since.Time) < stuckAfter }
	if !slices.Contains(d.Finalizers, managerFinalizer) || young(d.CreationTimestamp) || young(*op.worker.Status.MachineDeploymentsLastUpdateTime) {
		return nil
	}
	podKind := corev1.SchemeGroupVersion.WithKind("Pod")
	pods, err := list[*corev1.Pod](ctx, op.store, podKind, client.MatchingLabels{constants.LabelRole: controllerName})
	if pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return terminating(pod) || young(pod.CreationTimestamp) }); len(pods) == 0 {
		return err
	}
	actuator.Warn(ctx, "MachineControllerStuck", "The MachineDeployment "+d.Name+" still has no MachineSet of its class, so the machine controller is restarted.")
	return remove(ctx, op.store, podKind, pods)
}

// skipDraining has the machine controller delete Machines without regard for their pods.
func (s store) skipDraining(ctx context.Context, machines []*machinev1alpha1.Machine) error {
	for _, machine := range machines {
		next := machine.DeepCopy()
		metav1.SetMetaDataLabel(&next.ObjectMeta, "force-deletion", "True")
		if _, err := s.update(ctx, machineKind, machine, next); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
