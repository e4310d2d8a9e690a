package dns

import (
	"context"
	"errors"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// policy is the operator's choice of whose records may be changed.
type policy struct {
	markers       bool
	adoptUnmarked bool
}

// recordActuator serves the DNSRecords of all providers.
type recordActuator struct {
	policy
	backends *backends
}

var _ interface {
	actuator.Actuator[*extensionsv1alpha1.DNSRecord]
	actuator.Validator[*extensionsv1alpha1.DNSRecord]
	actuator.InputWatcher[*extensionsv1alpha1.DNSRecord]
	actuator.Annotator[*extensionsv1alpha1.DNSRecord]
} = (*recordActuator)(nil)

func newActuator(p policy, providers []Provider) *recordActuator {
	return &recordActuator{policy: p, backends: newBackends(providers)}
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
	return a.run(ctx, log, obj, (*pass).reconcile)
}

func (a *recordActuator) Restore(ctx context.Context, log logr.Logger, obj *extensionsv1alpha1.DNSRecord, _ *cluster.Cluster) error {
	return a.run(ctx, log, obj, (*pass).restore)
}

// Migrate leaves record and marker in place: the record goes on answering, and the next seed's Restore takes it.
func (a *recordActuator) Migrate(context.Context, logr.Logger, *extensionsv1alpha1.DNSRecord, *cluster.Cluster) error {
	return nil
}

func (a *recordActuator) Delete(ctx context.Context, log logr.Logger, obj *extensionsv1alpha1.DNSRecord, _ *cluster.Cluster) error {
	return a.run(ctx, log, obj, (*pass).delete)
}

func (a *recordActuator) run(ctx context.Context, log logr.Logger, obj *extensionsv1alpha1.DNSRecord, operation func(*pass, context.Context) error) error {
	p, err := a.begin(ctx, log, obj)
	if err == nil {
		err = errors.Join(operation(p, ctx), p.store())
	}
	return awaitTurn(err)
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
