package worker

import (
	"context"
	"fmt"
	"maps"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/phrase"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// restore recreates the saved Machines and MachineSets in the new seed, and then reconciles. The machine controller is
// kept stopped until every Machine is there, because it deletes each VM that has no Machine.
func (op *operation) restore(ctx context.Context) error {
	state, err := op.readState(ctx)
	if err != nil {
		return err
	}
	wanted, err := op.prepare(ctx)
	if err != nil {
		return err
	}
	have, err := op.store.inventory(ctx)
	if err != nil {
		return err
	}
	controller, err := op.store.controller(ctx)
	if err != nil {
		return err
	}
	// A deployment is created after its Machines, so one that exists has been restored. It is not restored again once
	// the machine controller has run, since that may have replaced the saved Machines.
	notStarted := stopped(controller) && !op.cluster.HibernationEnabled()
	due := slices.DeleteFunc(slices.Clone(wanted), func(m Machines) bool {
		return state[m.Deployment.Name] == nil || named(have.deployments, m.Deployment.Name) != nil && !notStarted
	})
	if len(due) > 0 {
		if controller, err = op.stop(ctx, controller); err != nil {
			return err
		}
		if err := op.restoreMachines(ctx, due, state, have); err != nil {
			return err
		}
	}
	if len(have.deployments) == 0 {
		warnOfLosses(ctx, wanted, state)
	}
	if stopped(controller) && !op.cluster.Hibernated() {
		if err := op.store.scale(ctx, controller, 1); err != nil {
			return err
		}
	}
	if len(due) > 0 && writes.InPlan(ctx) { // A plan cannot list what it has only pretended to make.
		return nil
	}
	return op.converge(ctx, wanted)
}

// stop returns the machine controller's Deployment once that has no pod. Gardener deploys it that way for a restore.
func (op *operation) stop(ctx context.Context, controller *appsv1.Deployment) (*appsv1.Deployment, error) {
	if controller == nil {
		return nil, nil
	}
	if err := op.store.scale(ctx, controller, 0); err != nil {
		return nil, err
	}
	if controller.Status.Replicas > 0 && !writes.InPlan(ctx) {
		return nil, actuator.InProgress(1, "Waiting until the machine controller has stopped, since it deletes the VMs that have no Machine", shortDelay)
	}
	controller.Spec.Replicas = new(int32(0))
	return controller, nil
}

func (op *operation) restoreMachines(ctx context.Context, due []Machines, state map[string]*savedDeployment, have inventory) error {
	if err := op.applyClasses(ctx, due, have); err != nil {
		return err
	}
	machines, err := op.store.machines(ctx)
	if err != nil {
		return err
	}
	for _, m := range due { // Machines come first, so that no set can find itself short of any.
		saved := state[m.Deployment.Name]
		if err := op.restoreFormerClasses(ctx, m, saved, have); err != nil {
			return err
		}
		if err := recreate(ctx, op.store, machineKind, saved.machines, machines); err != nil {
			return err
		}
	}
	for _, m := range due {
		if err := recreate(ctx, op.store, setKind, state[m.Deployment.Name].sets, have.sets); err != nil {
			return err
		}
	}
	for _, m := range due {
		if named(have.deployments, m.Deployment.Name) != nil {
			continue
		}
		saved := state[m.Deployment.Name]
		m.Deployment = m.Deployment.DeepCopy()
		saved.keepTemplateAnnotations(m.Deployment)
		if _, err := op.applyDeployment(ctx, m, nil, saved.replicas); err != nil {
			return err
		}
	}
	return nil
}

// restoreFormerClasses is for a shoot that moved during a rollout, so that some Machines still name an old class. The
// saved state has no classes, and the machine controller cannot delete a Machine whose class is missing. So a copy of
// the present class is created under each old name, and the clean-up after the rollout removes it.
func (op *operation) restoreFormerClasses(ctx context.Context, m Machines, saved *savedDeployment, have inventory) error {
	known := map[string]bool{m.Class.Name: true, "": true}
	for _, machine := range saved.machines {
		if name := machine.Spec.Class.Name; !known[name] && named(have.classes, name) == nil {
			known[name] = true
			class := m.Class.DeepCopy()
			class.Name = name
			if err := op.store.create(ctx, classKind, class); client.IgnoreAlreadyExists(err) != nil {
				return err
			}
		}
	}
	return nil
}

func recreate[T client.Object](ctx context.Context, s store, kind schema.GroupVersionKind, saved, live []T) error {
	there := map[string]bool{}
	for _, obj := range live {
		there[obj.GetName()] = true
	}
	for _, obj := range saved {
		if there[obj.GetName()] {
			continue
		}
		if err := s.create(ctx, kind, obj); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}

func warnOfLosses(ctx context.Context, wanted []Machines, state map[string]*savedDeployment) {
	if len(state) == 0 && len(wanted) > 0 {
		actuator.Warn(ctx, "NoMachineState", "No machines were saved, so new ones are made. The machine controller deletes any former VMs as orphans.")
	}
	for _, name := range slices.Sorted(maps.Keys(state)) {
		if n := len(state[name].machines); n > 0 && !slices.ContainsFunc(wanted, func(m Machines) bool { return m.Deployment.Name == name }) {
			actuator.Warn(ctx, "NotRestored", fmt.Sprintf("No pool has the MachineDeployment %s any more. The machine controller deletes its %s as orphans.", name, phrase.Count(n, "VM")))
		}
	}
}

func (op *operation) readState(ctx context.Context) (map[string]*savedDeployment, error) {
	source, raw := "status.state", []byte(nil)
	if state := op.worker.Status.State; state != nil {
		raw = state.Raw
	}
	if shoot, _ := op.cluster.Shoot(); len(raw) == 0 && op.garden != nil && shoot != nil {
		source = "the ShootState's machine-state"
		saved := &gardencorev1beta1.ShootState{ObjectMeta: metav1.ObjectMeta{Namespace: shoot.Namespace, Name: shoot.Name}}
		if err := objects.GetLive(ctx, op.garden, gardencorev1beta1.SchemeGroupVersion.WithKind("ShootState"), client.ObjectKeyFromObject(saved), saved); err != nil {
			return nil, fmt.Errorf("reading the ShootState, since status.state is empty: %w", err)
		}
		for _, data := range saved.Spec.Gardener {
			if data.Name == constants.DataTypeMachineState && data.Type == constants.DataTypeMachineState {
				raw = data.Data.Raw
			}
		}
	}
	state, err := decodeState(raw)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be restored: %w; nothing was changed; put back the state that was saved, since without it the machine controller deletes the shoot's VMs", source, err)
	}
	return state, nil
}
