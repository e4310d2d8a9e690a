package cni

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/cni/internal/charts"
	"github.com/trellis-kit/trellis/extensions/cni/internal/release"
	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/clientmap"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	annotationInitialValues = "trellis.dev/initial-cni-values"
	annotationAllowUnsafe   = "trellis.dev/allow-unsafe-cni-change"
	annotationRevision      = "trellis.dev/cni-revision"

	// keptRevisions is one for each Network, of about 100 KiB.
	keptRevisions = 1024
	// startupLimit is how long workloads may be on their way before they count as unhealthy.
	startupLimit = 10 * time.Minute
)

// networkActuator needs no state in the Network. What runs is recorded in the cluster where it runs, so it
// outlasts a move, and the Network's deletion.
type networkActuator struct {
	*options
	remotes   *clientmap.Map
	revisions *lru.Cache
}

var _ interface {
	actuator.Actuator[*network]
	actuator.ForceDeleter[*network]
	actuator.Orphaner[*network]
	actuator.Planner[*network]
	actuator.HealthChecker[*network]
	actuator.InputWatcher[*network]
} = (*networkActuator)(nil)

func newActuator(o *options) (_ *networkActuator, err error) {
	for _, cniType := range o.types {
		if cniType.charts, err = charts.NewRepository(cniType.Repository, o.plainHTTP); err != nil {
			return nil, err
		}
	}
	o.remote.LimitValues = true
	return &networkActuator{options: o, remotes: clientmap.New(o.remote), revisions: lru.New(keptRevisions)}, nil
}

func (a *networkActuator) Inputs(obj *network, c *cluster.Cluster) []actuator.Input {
	inputs := []actuator.Input{actuator.ValueInput(fmt.Sprintf("%s %t %t %q %q %q %q", settings.Fingerprint(c), c.HibernationEnabled(), c.Deleting(),
		obj.Annotations[operation.AnnotationAdopt], obj.Annotations[annotationAllowUnsafe], obj.Annotations[annotationInitialValues], obj.Annotations[annotationRevision]))}
	names, _ := kubeconfigSecrets(obj, c) // The call reports a name that is not allowed.
	for _, name := range names {
		inputs = append(inputs, actuator.SecretInput(corev1.SecretReference{Name: name}))
	}
	return inputs
}

func (a *networkActuator) Reconcile(ctx context.Context, log logr.Logger, obj *network, c *cluster.Cluster) error {
	p, err := a.begin(ctx, log, obj, c)
	if p == nil {
		return err
	}
	if err := p.decide(ctx); err != nil {
		return err
	}
	return p.act(ctx)
}

// Plan shows a change that is refused too, beside the reason.
func (a *networkActuator) Plan(ctx context.Context, log logr.Logger, obj *network, c *cluster.Cluster) ([]actuator.Change, error) {
	if last := obj.Status.LastOperation; last != nil && last.Type == gardencorev1beta1.LastOperationTypeRestore && last.State != gardencorev1beta1.LastOperationStateSucceeded {
		return nil, a.Restore(ctx, log, obj, c)
	}
	p, err := a.begin(ctx, log, obj, c)
	if result := actuator.ResultOf(err); result.State == gardencorev1beta1.LastOperationStateProcessing {
		return nil, errors.New(result.Message) // A person is waiting for the answer.
	} else if p == nil {
		return nil, err
	}
	switch err = p.decide(ctx); {
	case errors.Is(err, release.ErrNotAdopted): // Show what the annotation would do, before it is set.
		p.release.Adopt = true
		p.forgetFindings()
		err = errors.Join(err, p.decide(ctx))
	case err == nil && p.drift != nil:
		err = p.drift.Refusal
	}
	return p.changes(), err
}

// begin returns no pass if the cluster is to be left alone, or is not up.
func (a *networkActuator) begin(ctx context.Context, log logr.Logger, obj *network, c *cluster.Cluster) (*pass, error) {
	if c.Deleting() {
		return nil, nil
	}
	_, held := obj.Annotations[annotationRevision] // A bad spec must not prevent going back to an earlier revision.
	wanted, err := a.settingsOf(obj, c)
	if err != nil && !held {
		return nil, err
	}
	// From the moment that a Shoot is meant to sleep, since the Cluster may be late to tell that it does.
	if c.HibernationEnabled() {
		assumeFamilies(obj, wanted)
		return nil, nil
	}
	if !held && wanted.ProxyMode == settings.EBPF && wanted.APIServer.Host == "" {
		return nil, actuator.InProgress(5, "Waiting for the Shoot to advertise the address of its API server", gatePeriod)
	}
	rel, err := a.connect(ctx, log, obj, c)
	if down, isDown := errors.AsType[notUpError](err); isDown {
		return nil, waiting{actuator.InProgress(10, "Waiting, because "+down.Error(), gatePeriod), down}
	} else if err != nil {
		return nil, err
	}
	return &pass{cniType: a.types[obj.Spec.Type], registry: a.registry, guardModes: a.guardModes, network: obj, settings: wanted, release: rel, held: held}, nil
}

// Restore leaves the shoot alone: the release there goes on running.
func (a *networkActuator) Restore(_ context.Context, _ logr.Logger, obj *network, c *cluster.Cluster) error {
	wanted, err := a.settingsOf(obj, c)
	if err != nil {
		return err
	}
	assumeFamilies(obj, wanted)
	return restoreStatus(obj)
}

func (a *networkActuator) Migrate(_ context.Context, _ logr.Logger, obj *network, _ *cluster.Cluster) error {
	a.forget(obj)
	return nil
}

func (a *networkActuator) ForceDelete(_ context.Context, _ logr.Logger, obj *network, _ *cluster.Cluster) error {
	a.forget(obj)
	return nil
}

func (a *networkActuator) Delete(ctx context.Context, log logr.Logger, obj *network, c *cluster.Cluster) error {
	defer a.forget(obj)
	if !settings.AccessOf(obj).UninstallOnDelete || c.HibernationEnabled() {
		return nil
	}
	rel, err := a.connect(ctx, log, obj, c)
	if _, isDown := errors.AsType[notUpError](err); isDown && c.Deleting() {
		return nil // The CNI goes with the shoot.
	} else if err != nil {
		return fmt.Errorf("%w; to leave the CNI as it is, annotate the Network with trellis.dev/deletion-policy=orphan, or with trellis.dev/force-delete=true", err)
	}
	return rel.Uninstall(ctx)
}

// Orphan leaves the CNI running, whatever uninstallOnDelete says.
func (a *networkActuator) Orphan(ctx context.Context, log logr.Logger, obj *network, c *cluster.Cluster) error {
	defer a.forget(obj)
	if c.Deleting() {
		return nil // The marks go with the shoot.
	}
	remain := func(err error) error {
		return fmt.Errorf("the Helm release %s and what was made beside it may keep the label %s, with which any Network takes them up again: %w",
			obj.Spec.Type, release.LabelManagedBy, err)
	}
	if c.HibernationEnabled() {
		return actuator.Terminal(remain(errors.New("the shoot is hibernated")))
	}
	rel, err := a.connect(ctx, log, obj, c)
	if err == nil {
		err = rel.Orphan(ctx, a.types[obj.Spec.Type].valuesConfigMap())
	}
	if err != nil {
		return remain(err)
	}
	return nil
}

func (a *networkActuator) HealthConditions() []gardencorev1beta1.ConditionType {
	return []gardencorev1beta1.ConditionType{gardencorev1beta1.ShootSystemComponentsHealthy}
}

func (a *networkActuator) CheckHealth(ctx context.Context, log logr.Logger, obj *network, c *cluster.Cluster) ([]actuator.Health, error) {
	health := actuator.Health{Type: gardencorev1beta1.ShootSystemComponentsHealthy, Status: gardencorev1beta1.ConditionTrue}
	rel, err := a.connect(ctx, log, obj, c)
	if err != nil {
		return nil, err
	}
	findings, err := rel.Inspect(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(findings.Broken) > 0:
		health.Status, health.Message = gardencorev1beta1.ConditionFalse, strings.Join(findings.Broken, " ")
	case len(findings.Waiting) > 0:
		health.Status, health.Message = gardencorev1beta1.ConditionProgressing, strings.Join(findings.Waiting, " ")
		health.ProgressingLimit = startupLimit
	default:
		health.Message = "The CNI's workloads are ready."
	}
	return []actuator.Health{health}, nil
}

// settingsOf finds the faults that need no look at the shoot.
func (a *networkActuator) settingsOf(obj *network, c *cluster.Cluster) (settings.Settings, error) {
	wanted, err := settings.Resolve(obj, c)
	if err == nil && wanted.Version != nil {
		if err = a.types[obj.Spec.Type].CheckVersion(wanted.Version); err != nil {
			err = fmt.Errorf("providerConfig.version: %w", err)
		}
	}
	return wanted, actuator.Terminal(misconfigured(err))
}

func (a *networkActuator) forget(obj *network) {
	a.remotes.Release(client.ObjectKeyFromObject(obj))
	a.revisions.Remove(client.ObjectKeyFromObject(obj))
}

// assumeFamilies fills in status.ipFamilies without a look at the shoot, unless a look has done so before.
func assumeFamilies(obj *network, wanted settings.Settings) {
	if len(obj.Status.IPFamilies) == 0 {
		obj.Status.IPFamilies = wanted.WithoutPending().Families
	}
}

func misconfigured(err error) error {
	return actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
}
