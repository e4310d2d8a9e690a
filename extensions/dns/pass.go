package dns

import (
	"context"
	"errors"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/keeper"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// pass is one call of the actuator.
type pass struct {
	*recordActuator
	log   logr.Logger
	obj   *extensionsv1alpha1.DNSRecord
	state state
	claim keeper.Claim
}

func (a *recordActuator) begin(ctx context.Context, log logr.Logger, obj *extensionsv1alpha1.DNSRecord) (*pass, error) {
	known, err := stateOf(obj)
	if err != nil {
		return nil, err
	}
	p := &pass{recordActuator: a, log: log, obj: obj, state: known, claim: keeper.Claim{
		Holder:   record.Holder{Seed: actuator.SeedName(ctx), Namespace: obj.Namespace, Name: obj.Name},
		Unmarked: a.adoptUnmarked,
		Anything: !a.markers,
	}}
	if known.Format == "" && madeBefore(obj) {
		return p, p.inherit(ctx)
	}
	p.recallFirst(ctx)
	return p, nil
}

// inherit notes where another extension put the object's record.
func (p *pass) inherit(ctx context.Context) error {
	made, _, err := p.locate(ctx, ptr.Deref(p.obj.Status.Zone, ptr.Deref(p.obj.Spec.Zone, "")))
	if err == nil {
		made.Inherited = true
		p.state.put(made)
	}
	return ignoreNoZone(err)
}

// store puts the state into the object's status. An object that has never had a place needs none.
func (p *pass) store() error {
	if p.state.Format == "" && len(p.state.Places) == 0 {
		return nil
	}
	p.state.Format = stateFormat
	return actuator.SetState(p.obj, p.state)
}

// restore takes the record from a DNSRecord of the same namespace and name on any seed.
func (p *pass) restore(ctx context.Context) error {
	p.claim.Inherits = func(string) bool { return true }
	return p.reconcile(ctx)
}

func (p *pass) reconcile(ctx context.Context) error {
	current, err := p.publish(ctx)
	if actuator.ResultOf(err).Failed() && len(p.state.Places) == 0 {
		return actuator.MadeNothing(err)
	}
	if err != nil {
		return err
	}
	p.obj.Status.Zone = &current.Zone.ID
	return p.removeWhere(ctx, func(old place) bool { return !old.is(current) })
}

// publish makes the spec's place hold the spec's record. Earlier places go on answering until it does.
func (p *pass) publish(ctx context.Context) (place, error) {
	sets, err := p.wanted(p.obj)
	if err != nil {
		return place{}, err
	}
	current, k, err := p.locate(ctx, ptr.Deref(p.obj.Spec.Zone, ""))
	if err != nil {
		return place{}, err
	}
	isNew := !slices.ContainsFunc(p.state.Places, current.is)
	if isNew && (len(p.state.Places) > 0 || !p.isFirstAttempt() || !p.isDeclared()) {
		if err := p.announce(ctx, current); err != nil {
			return place{}, err
		}
	}

	adopt, _ := operation.Switch(p.obj, operation.AnnotationAdopt)
	p.state.Adopted = p.state.Adopted && adopt
	request := p.request(current, sets)
	request.Anything = request.Anything || (adopt && !p.state.Adopted)
	for _, old := range p.state.Places {
		if current.displaces(old) {
			request.Displaces = append(request.Displaces, p.request(old, nil))
		}
	}
	touched, err := k.Keep(ctx, current.Zone, request)
	switch {
	case err == nil:
		current.Written, current.Inherited = keeper.Digest(sets), false
		p.state.Seed, p.state.Adopted = p.claim.Holder.Seed, adopt
		p.state.Places = slices.DeleteFunc(p.state.Places, current.displaces)
		p.state.put(current)
	case isNew && touched:
		p.state.put(current)
	case isNew:
		p.state.drop(current)
	}
	return current, err
}

// announce records a place before anything is written there, so that no crash can hide it from a later clean-up.
func (p *pass) announce(ctx context.Context, next place) error {
	p.state.put(next)
	return errors.Join(p.store(), actuator.SaveStatus(ctx))
}

// locate returns the place that the spec names, with what state knows of it, and the Keeper that reaches it.
func (p *pass) locate(ctx context.Context, wantedZone string) (place, *keeper.Keeper, error) {
	name, recordType, err := record.Identity(p.obj.Spec)
	if err != nil {
		return place{}, nil, backend.NoZone.Errorf(backend.Misconfigured, "%w", err) // No zone can hold such a record.
	}
	here := place{Provider: p.obj.Spec.Type, Secret: secretOf(p.obj), Region: ptr.Deref(p.obj.Spec.Region, ""), Name: name, Type: recordType}
	k, err := p.backends.reach(ctx, here)
	if err != nil {
		return place{}, nil, err
	}
	query := backend.ZoneQuery{Name: name, Type: recordType, Wanted: wantedZone}
	if i := slices.IndexFunc(p.state.Places, func(old place) bool { return old.Name == name }); i >= 0 {
		query.Last = p.state.Places[i].Zone.ID
	}
	if here.Zone, err = k.FindZone(ctx, query); err != nil {
		return place{}, nil, err
	}
	if i := slices.IndexFunc(p.state.Places, here.is); i >= 0 {
		here.Written, here.Inherited = p.state.Places[i].Written, p.state.Places[i].Inherited
	}
	return here, k, nil
}

// request asks for sets in a place, or without any for its removal.
func (p *pass) request(at place, sets []record.Set) keeper.Request {
	request := keeper.Request{Slot: backend.Slot{Name: at.Name, Type: at.Type}, Sets: sets, Claim: p.claim, Written: at.Written}
	request.Unmarked = request.Unmarked || at.Inherited
	request.Expected = p.obj.Status.LastError == nil && p.claim.Inherits == nil && !at.Inherited
	// With markers off, a marker from before is still removed along with its record.
	if p.markers || len(sets) == 0 {
		request.MarkerName = record.MarkerName(at.Name, at.Type)
	}
	return request
}

// secretOf returns spec.secretRef in one spelling.
func secretOf(obj *extensionsv1alpha1.DNSRecord) corev1.SecretReference {
	ref := obj.Spec.SecretRef
	if ref.Namespace == obj.Namespace {
		ref.Namespace = ""
	}
	return ref
}

func ignoreNoZone(err error) error {
	if errors.Is(err, backend.NoZone) {
		return nil
	}
	return err
}
