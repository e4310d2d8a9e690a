package worker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// reconcile applies the Worker's pools, and is in progress until they have rolled out. It reads how far the rollout has
// come from the cluster, so the first call and each later poll run the same code.
func (op *operation) reconcile(ctx context.Context) error {
	requested := contract.LastOperation(op.worker).State != gardencorev1beta1.LastOperationStateSucceeded && !contract.Resyncing(op.worker)
	if !requested && !writes.InPlan(ctx) {
		return op.resync(ctx)
	}
	wanted, err := op.prepare(ctx)
	if err != nil {
		return err
	}
	return op.converge(ctx, wanted)
}

func (op *operation) prepare(ctx context.Context) ([]Machines, error) {
	if owner, err := op.otherOwner(ctx); err != nil {
		return nil, err
	} else if owner != "" {
		return nil, actuator.WithCodes(fmt.Errorf("the machines of this namespace belong to the Worker %s; add the pools to that one, or use another namespace", owner),
			gardencorev1beta1.ErrorConfigurationProblem)
	}
	if err := op.call(ctx, op.beforeReconcile); err != nil {
		return nil, err
	}
	return op.describe(ctx)
}

// otherOwner returns the name of another Worker that already owns the namespace's machines, or "". Two Workers in one
// namespace would delete each other's machines, so the one that has applied its pools wins, or else the older one.
func (op *operation) otherOwner(ctx context.Context) (string, error) {
	if op.worker.Status.MachineDeploymentsLastUpdateTime != nil {
		return "", nil
	}
	workers, err := list[*extensionsv1alpha1.Worker](ctx, op.store, workerKind)
	for _, w := range workers {
		older := op.worker.CreationTimestamp.IsZero() || cmp.Or(w.CreationTimestamp.Compare(op.worker.CreationTimestamp.Time), cmp.Compare(w.Name, op.worker.Name)) < 0
		if w.Name != op.worker.Name && (older || w.Status.MachineDeploymentsLastUpdateTime != nil) {
			return w.Name, nil
		}
	}
	return "", err
}

// converge writes the classes and deployments, waits for the rollout or for hibernation, and then cleans up.
func (op *operation) converge(ctx context.Context, wanted []Machines) error {
	have, err := op.store.inventory(ctx)
	if err != nil {
		return err
	}
	if err := op.applyClasses(ctx, wanted, have); err != nil {
		return err
	}
	var machines []*machinev1alpha1.Machine
	if op.cluster.HibernationEnabled() {
		if machines, err = op.store.machines(ctx); err != nil {
			return err
		}
		if err := op.store.skipDraining(ctx, machines); err != nil {
			return err
		}
	}
	applied, err := op.applyDeployments(ctx, wanted, have)
	if err != nil {
		return err
	}
	op.announce(ctx, wanted)
	if err := op.noteInPlaceUpdates(wanted, applied, have); err != nil {
		return err
	}
	switch {
	case writes.InPlan(ctx): // It goes on, to show what follows the wait.
	case op.cluster.HibernationEnabled():
		err = awaitSleep(applied, machines)
	default:
		err = op.awaitRollout(ctx, applied, have)
	}
	if err != nil {
		return err
	}
	return op.finish(ctx, wanted, have)
}

func (op *operation) applyDeployments(ctx context.Context, wanted []Machines, have inventory) (applied []*machinev1alpha1.MachineDeployment, _ error) {
	var news effects
	defer func() { news.report(ctx) }()
	for _, m := range wanted {
		live := named(have.deployments, m.Deployment.Name)
		if live != nil && terminating(live) { // Its pool was removed and has come back. It is made anew once it is gone.
			applied = append(applied, live)
			continue
		}
		next, err := op.applyDeployment(ctx, m, live, m.Minimum)
		if err != nil {
			return nil, err
		}
		if applied = append(applied, next); live != nil {
			news.noteUpdate(m, live, next, named(have.classes, live.Spec.Template.Spec.Class.Name))
		}
	}
	return applied, nil
}

// finish removes what is no longer wanted, each thing after what needs it, and stops the machine controller last.
func (op *operation) finish(ctx context.Context, wanted []Machines, have inventory) error {
	controller, err := op.store.controller(ctx)
	if err != nil {
		return err
	}
	unwanted := slices.DeleteFunc(slices.Clone(have.deployments), func(d *machinev1alpha1.MachineDeployment) bool {
		return slices.ContainsFunc(wanted, func(m Machines) bool { return m.Deployment.Name == d.Name })
	})
	if err := op.removeDeployments(ctx, unwanted); err != nil {
		return err
	}
	absent := stopped(controller) || controller == nil && op.cluster.HibernationEnabled()
	if len(unwanted) > 0 && !absent && !writes.InPlan(ctx) {
		return cmp.Or(failures(unwanted), actuator.InProgress(99, "Waiting until the MachineDeployment "+unwanted[0].Name+" is gone", pollDelay))
	}
	if err := op.removeClasses(ctx, have, usedClasses(wanted, have)); err != nil {
		return err
	}
	if op.cluster.HibernationEnabled() {
		if err := op.store.scale(ctx, controller, 0); err != nil {
			return err
		}
	}
	if err := op.call(ctx, op.afterReconcile); err != nil {
		return err
	}
	op.announced.Delete(op.worker.UID)
	return nil
}

func (op *operation) removeDeployments(ctx context.Context, doomed []*machinev1alpha1.MachineDeployment) error {
	if err := remove(ctx, op.store, deploymentKind, doomed); err != nil {
		return err
	}
	var news effects
	for _, d := range doomed {
		news.noteRemoval(d)
	}
	news.report(ctx)
	return nil
}

// usedClasses returns the classes to keep: the wanted ones, and those of old machines that wait for a manual update.
func usedClasses(wanted []Machines, have inventory) (used []*machinev1alpha1.MachineClass) {
	for _, m := range wanted {
		used = append(used, m.Class)
		_, old := have.setsOf(m.Deployment)
		for _, set := range old {
			if class := named(have.classes, set.Spec.Template.Spec.Class.Name); class != nil && manual(m.Deployment) && set.Status.Replicas > 0 {
				used = append(used, class)
			}
		}
	}
	return used
}

func (op *operation) removeClasses(ctx context.Context, have inventory, keep []*machinev1alpha1.MachineClass) error {
	classes := slices.DeleteFunc(slices.Clone(have.classes), func(class *machinev1alpha1.MachineClass) bool { return named(keep, class.Name) != nil })
	if err := remove(ctx, op.store, classKind, classes); err != nil {
		return err
	}
	return remove(ctx, op.store, secretKind, slices.DeleteFunc(slices.Clone(have.secrets), func(secret *corev1.Secret) bool {
		return slices.ContainsFunc(keep, func(class *machinev1alpha1.MachineClass) bool { return refersTo(class, secret.Name) })
	}))
}

func refersTo(class *machinev1alpha1.MachineClass, secret string) bool {
	return class.SecretRef != nil && class.SecretRef.Name == secret || class.CredentialsSecretRef != nil && class.CredentialsSecretRef.Name == secret
}

// announcement is the time in machineDeploymentsLastUpdateTime, and the request that it answers.
type announcement struct {
	request    string
	generation int64
	unix       int64
}

// announce lists the deployments in the Worker's status, and advances machineDeploymentsLastUpdateTime. After each
// request gardenlet waits for that time to advance before it configures the autoscaler. The announcement is remembered
// in memory, so that the polls of the same request do not write status again. To forget it is harmless.
func (op *operation) announce(ctx context.Context, wanted []Machines) {
	w, status := op.worker, &op.worker.Status
	status.MachineDeployments = nil
	for _, m := range wanted {
		status.MachineDeployments = append(status.MachineDeployments,
			extensionsv1alpha1.MachineDeployment{Name: m.Deployment.Name, Minimum: m.Minimum, Maximum: m.Maximum, Priority: m.Priority})
	}
	made := announcement{request: w.Annotations[constants.GardenerTimestamp], generation: w.Generation}
	if last := status.MachineDeploymentsLastUpdateTime; last != nil {
		made.unix = last.Unix()
	}
	if known, _ := op.announced.Load(w.UID); known == made {
		return
	}
	made.unix = max(time.Now().Unix(), made.unix+1)
	status.MachineDeploymentsLastUpdateTime = new(metav1.Unix(made.unix, 0))
	announced, uid := op.announced, w.UID
	announced.Store(uid, made)
	actuator.OnForget(ctx, announced, func() { announced.Delete(uid) })
}

// noteInPlaceUpdates tells Gardener which in-place pools are done, however the other pools fare.
func (op *operation) noteInPlaceUpdates(wanted []Machines, deployments []*machinev1alpha1.MachineDeployment, have inventory) error {
	status, hashes := &op.worker.Status, map[string]string{}
	for _, spec := range op.worker.Spec.Pools {
		pool := Pool{WorkerPool: spec}
		if !pool.InPlace() {
			continue
		}
		if !slices.ContainsFunc(wanted, func(m Machines) bool { return m.pool() == pool.Name && !op.isUpdated(m, deployments, have) }) {
			shoot, err := op.cluster.Shoot()
			if err != nil {
				return err
			}
			hashes[pool.Name] = pool.inPlaceHash(cmp.Or(shoot, &gardencorev1beta1.Shoot{}))
		} else if old := status.InPlaceUpdates; old != nil && old.WorkerPoolToHashMap[pool.Name] != "" {
			hashes[pool.Name] = old.WorkerPoolToHashMap[pool.Name]
		}
	}
	if old := cmp.Or(status.InPlaceUpdates, &extensionsv1alpha1.InPlaceUpdatesWorkerStatus{}); !maps.Equal(old.WorkerPoolToHashMap, hashes) {
		status.InPlaceUpdates = &extensionsv1alpha1.InPlaceUpdatesWorkerStatus{WorkerPoolToHashMap: hashes}
	}
	return nil
}

// isUpdated reports whether all machines of a deployment run the wanted class. Just after a change of class, the
// deployment's status still describes the old one, so it counts only once the machine controller has seen the change.
func (op *operation) isUpdated(m Machines, deployments []*machinev1alpha1.MachineDeployment, have inventory) bool {
	d := named(deployments, m.Deployment.Name)
	if d == nil || d.Spec.Template.Spec.Class.Name != m.Class.Name {
		return false
	}
	current, _ := have.setsOf(d)
	return op.cluster.HibernationEnabled() && d.Status.Replicas == 0 || current != nil && observed(d) && d.Status.UpdatedReplicas >= d.Status.Replicas
}

// resync repairs classes and deployments, but leaves to a request whatever would replace or remove machines. Else a new
// version of the extension, or a Cluster that Gardener changes ahead of its request, would roll every shoot at once.
func (op *operation) resync(ctx context.Context) error {
	wanted, err := op.describe(ctx)
	if err != nil {
		return err
	}
	have, err := op.store.inventory(ctx)
	if err != nil {
		return err
	}
	if err := op.noteInPlaceUpdates(wanted, have.deployments, have); err != nil {
		return err
	}
	if op.cluster.HibernationEnabled() || op.cluster.HibernatingOrWaking() || slices.ContainsFunc(wanted, func(m Machines) bool { return op.needsRequest(m, have) }) {
		op.log.V(1).Info("Leaving the machines as they are until a reconcile is requested")
		return nil
	}
	if err := op.applyClasses(ctx, wanted, have); err != nil {
		return err
	}
	_, err = op.applyDeployments(ctx, wanted, have)
	return err
}

func (op *operation) needsRequest(m Machines, have inventory) bool {
	announced := slices.ContainsFunc(op.worker.Status.MachineDeployments, func(d extensionsv1alpha1.MachineDeployment) bool { return d.Name == m.Deployment.Name })
	live := named(have.deployments, m.Deployment.Name)
	return !announced || live != nil && (rolls(live, op.updated(m, live)) || live.Spec.Replicas > m.Maximum)
}
