package actuatortest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/machinecontroller"
)

// machineCloud is what [Options.MachineController] keeps outside the cluster.
type machineCloud struct {
	vms map[string]string
	// stepped is when the controller last had its turn.
	stepped time.Time
}

func (h *Harness[T]) machineController() machinecontroller.Controller {
	waking := gated(h.seed, context.Context.Err, func(_ context.Context, w write) error {
		h.passDue.Store(true)
		return w.send()
	})
	return machinecontroller.Controller{Client: waking, Namespace: h.key.Namespace, VMs: h.cloud.vms}
}

// manageMachines takes a step only when time has passed, so that a test can see a rollout under way.
func (h *Harness[T]) manageMachines() error {
	if !h.opts.MachineController || h.key.Namespace == "" || !h.clock.Now().After(h.cloud.stepped) {
		return nil
	}
	h.cloud.stepped = h.clock.Now()
	if err := h.machineController().Step(h.ctx); err != nil {
		return fmt.Errorf("the machine controller failed: %w", err)
	}
	return nil
}

// stateToMove is the object's own, but for a Worker, whose machines gardenlet saves.
func (h *Harness[T]) stateToMove(saved T) (*runtime.RawExtension, error) {
	state := saved.GetExtensionStatus().GetState()
	if _, isWorker := any(saved).(*extensionsv1alpha1.Worker); !isWorker || state != nil || !h.opts.MachineController || h.key.Namespace == "" {
		return state.DeepCopy(), nil
	}
	return h.machineController().State(h.ctx)
}

// observeMachines adds the VMs, and the objects that describe them, to a world.
func (h *Harness[T]) observeMachines(world World) error {
	if !h.opts.MachineController {
		return nil
	}
	for name, class := range h.cloud.vms {
		world["the VM "+name] = class
	}
	if h.key.Namespace == "" {
		return nil
	}
	var deployments machinev1alpha1.MachineDeploymentList
	var classes machinev1alpha1.MachineClassList
	var secrets corev1.SecretList
	here := client.InNamespace(h.key.Namespace)
	err := errors.Join(h.seed.List(h.ctx, &deployments, here), h.seed.List(h.ctx, &classes, here),
		h.seed.List(h.ctx, &secrets, here, client.MatchingLabels{constants.GardenerPurpose: constants.GardenPurposeMachineClass}))
	for _, d := range deployments.Items {
		world["the MachineDeployment "+d.Name] = fmt.Sprintf("%d of %s", d.Spec.Replicas, d.Spec.Template.Spec.Class.Name)
	}
	for _, class := range classes.Items {
		var spec map[string]any
		err = errors.Join(err, json.Unmarshal(class.ProviderSpec.Raw, &spec))
		world["the MachineClass "+class.Name] = fmt.Sprint(spec)
	}
	for _, secret := range secrets.Items {
		world["the Secret "+secret.Name] = "of a MachineClass"
	}
	return err
}
