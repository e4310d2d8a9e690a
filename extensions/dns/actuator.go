package dns

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/batch"
	"github.com/trellis-kit/trellis/extensions/dns/internal/updater"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// policy is the operator's choice of whose records may be changed.
type policy struct {
	markers       bool
	adoptUnmarked bool
	registry      updater.Registry
}

// recordActuator serves the DNSRecords of all providers.
type recordActuator struct {
	policy
	backends  *backends
	untried   untried
	watchlist watchlist
}

var _ interface {
	actuator.Actuator[*extensionsv1alpha1.DNSRecord]
	actuator.Validator[*extensionsv1alpha1.DNSRecord]
	actuator.InputWatcher[*extensionsv1alpha1.DNSRecord]
	actuator.Annotator[*extensionsv1alpha1.DNSRecord]
	actuator.Planner[*extensionsv1alpha1.DNSRecord]
	actuator.Orphaner[*extensionsv1alpha1.DNSRecord]
} = (*recordActuator)(nil)

func newActuator(p policy, providers []Provider) *recordActuator {
	return &recordActuator{policy: p, backends: newBackends(providers), untried: newUntried()}
}

func (a *recordActuator) Validate(_ context.Context, _ logr.Logger, obj *extensionsv1alpha1.DNSRecord, _ *cluster.Cluster) error {
	_, err := a.wanted(obj)
	return err
}

// Inputs includes the Secrets of earlier places, which must last until the records there are gone.
func (a *recordActuator) Inputs(obj *extensionsv1alpha1.DNSRecord, _ *cluster.Cluster) []actuator.Input {
	inputs := []actuator.Input{
		actuator.SecretInput(obj.Spec.SecretRef),
		actuator.ValueInput(obj.Annotations[operation.AnnotationAdopt] + "," + obj.Annotations[backend.AnnotationIPStack]),
	}
	known, _ := stateOf(obj) // The call reports an unreadable state.
	for _, p := range known.Places {
		if p.Secret != secretOf(obj) {
			inputs = append(inputs, actuator.SecretInput(p.Secret))
		}
	}
	return inputs
}

func (a *recordActuator) Reconcile(ctx context.Context, log logr.Logger, obj *extensionsv1alpha1.DNSRecord, _ *cluster.Cluster) error {
	return a.newPass(ctx, log, obj).run(ctx, (*pass).reconcile)
}

func (a *recordActuator) Restore(ctx context.Context, log logr.Logger, obj *extensionsv1alpha1.DNSRecord, _ *cluster.Cluster) error {
	return a.newPass(ctx, log, obj).run(ctx, (*pass).restore)
}

// Migrate leaves record and marker in place: the record goes on answering, and the next seed's Restore takes it.
func (a *recordActuator) Migrate(_ context.Context, _ logr.Logger, obj *extensionsv1alpha1.DNSRecord, _ *cluster.Cluster) error {
	a.watchlist.drop(obj.UID)
	return nil
}

func (a *recordActuator) Delete(ctx context.Context, log logr.Logger, obj *extensionsv1alpha1.DNSRecord, _ *cluster.Cluster) error {
	err := a.newPass(ctx, log, obj).run(ctx, (*pass).delete)
	if letGo := operation.AnnotationDeletionPolicy + "=orphan"; actuator.ResultOf(err).Failed() && !strings.Contains(err.Error(), letGo) {
		return fmt.Errorf("%w. To let the object go and leave its record as it is, annotate it with %s", err, letGo)
	}
	return err
}

// Orphan removes the object's markers, after which another object can adopt the records.
func (a *recordActuator) Orphan(ctx context.Context, log logr.Logger, obj *extensionsv1alpha1.DNSRecord, _ *cluster.Cluster) error {
	p := a.newPass(ctx, log, obj)
	p.markersOnly = true
	err := p.run(ctx, (*pass).delete)
	if names := p.markerNames(); actuator.ResultOf(err).Failed() && len(names) > 0 {
		return fmt.Errorf("the ownership marker TXT %s may remain, and can be removed by hand: %w", strings.Join(names, " and TXT "), err)
	}
	return err
}

// Plan runs the code of Reconcile or Restore as a dry run.
func (a *recordActuator) Plan(ctx context.Context, log logr.Logger, obj *extensionsv1alpha1.DNSRecord, _ *cluster.Cluster) ([]actuator.Change, error) {
	step := (*pass).reconcile
	if last := obj.Status.LastOperation; last != nil && last.Type == gardencorev1beta1.LastOperationTypeRestore {
		step = (*pass).restore
	}
	p := a.newPass(ctx, log, obj.DeepCopy())
	p.dryRun = true
	err := p.run(ctx, step)
	return p.changes, err
}

func (p *pass) run(ctx context.Context, step func(*pass, context.Context) error) error {
	err := p.load(ctx)
	if err == nil {
		err = errors.Join(step(p, ctx), p.store())
	}
	if len(p.changes) > 0 && !p.dryRun {
		actuator.Report(ctx, p.changes...)
	}
	return p.awaitTurn(err)
}

// wanted returns what the provider's service is to hold for the object.
func (a *recordActuator) wanted(obj *extensionsv1alpha1.DNSRecord) ([]record.Set, error) {
	set, err := record.FromSpec(obj.Spec)
	sets := []record.Set{set}
	if adapt := a.backends.providers[obj.Spec.Type].Sets; err == nil && adapt != nil {
		sets, err = adapt(set, obj.Annotations)
	}
	if err != nil {
		return nil, actuator.Terminal(actuator.WithCodes(fmt.Errorf("invalid DNSRecord: %w", err), backend.Misconfigured))
	}
	return sets, nil
}

const turnDelay = 2 * time.Second

// awaitTurn handles a call that was turned away because the zone's running batch is slow. That is no failure: the
// object gives its worker back and comes again shortly.
func (p *pass) awaitTurn(err error) error {
	switch {
	case !errors.Is(err, batch.ErrBusy):
		return err
	case p.isResync(): // Nothing has been seen that speaks against Ready.
		return actuator.RepeatAfter(turnDelay)
	}
	return actuator.InProgress(1, "Waiting for the DNS service to answer earlier requests", turnDelay)
}

// isResync reports whether this is a periodic check of a record that is Ready. In any other call, the object's
// operation shows as Processing.
func (p *pass) isResync() bool {
	last := p.obj.Status.LastOperation
	return last != nil && last.State == gardencorev1beta1.LastOperationStateSucceeded &&
		p.obj.Status.ObservedGeneration == p.obj.Generation && p.obj.DeletionTimestamp == nil && !p.dryRun && !p.markersOnly
}
