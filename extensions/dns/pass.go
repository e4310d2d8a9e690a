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
	"github.com/trellis-kit/trellis/extensions/dns/internal/updater"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// pass is one call of the actuator for one DNSRecord. It loads the places where the object may have records, makes the
// spec's place hold the spec's record, and removes the records in the others.
type pass struct {
	*recordActuator
	log    logr.Logger
	obj    *extensionsv1alpha1.DNSRecord
	holder record.Holder
	// dryRun makes the same decisions as a real pass, and writes nothing.
	dryRun bool
	// markersOnly makes removals leave the records standing.
	markersOnly bool

	state state
	// complete says that state names every place where the object may have a record.
	complete bool
	// restoring says that a restore is under way or due.
	restoring bool
	// inherits accepts the seeds from whose DNSRecord of the same namespace and name the record may be taken.
	inherits func(seed string) bool
	// changes are those made so far, or in a dry run found.
	changes []actuator.Change
}

func (a *recordActuator) newPass(ctx context.Context, log logr.Logger, obj *extensionsv1alpha1.DNSRecord) *pass {
	return &pass{recordActuator: a, log: log, obj: obj, holder: record.Holder{Seed: actuator.SeedName(ctx), Namespace: obj.Namespace, Name: obj.Name}}
}

// load finds out where the object may have records.
func (p *pass) load(ctx context.Context) (err error) {
	if p.state, err = stateOf(p.obj); err != nil {
		return err
	}
	p.complete = p.state.Format != ""
	p.loadEpoch()
	if p.obj.Spec.Class != nil && *p.obj.Spec.Class == extensionsv1alpha1.ExtensionClassGarden {
		// Gardener names no seed in its runtime cluster, and restores nothing into a rebuilt one. The cluster that
		// was replaced has held the record under its own name, and so cannot take it back.
		p.inherits = p.heldLastBy
	}
	switch {
	case p.complete:
	case madeBefore(p.obj):
		return p.inherit(ctx)
	default:
		p.state.First = declaredFirst(p.obj)
	}
	return nil
}

func (p *pass) heldLastBy(seed string) bool { return p.state.Seed == "" || seed == p.state.Seed }

// inherit notes where another extension put the object's record. Its status has no name or type, which Gardener lets
// nobody change, so they come from the spec. A newer generation is no sign of a rename: new values raise it too.
func (p *pass) inherit(ctx context.Context) error {
	made, _, err := p.locate(ctx, p.obj.Spec, ptr.Deref(p.obj.Status.Zone, ptr.Deref(p.obj.Spec.Zone, "")))
	if err == nil {
		made.Inherited = true
		p.state.put(made)
	}
	return ignoreNoZone(err)
}

// store puts the state into the object's status. Without places, it says that there is nothing to remove.
func (p *pass) store() error {
	if !p.complete && len(p.state.Places) == 0 {
		return nil
	}
	p.state.Format, p.complete = stateFormat, true
	return actuator.SetState(p.obj, p.state)
}

// restore takes the record from an earlier DNSRecord of the same namespace and name on any seed.
func (p *pass) restore(ctx context.Context) error {
	p.inherits = func(string) bool { return true }
	p.restoring = true
	p.raiseEpoch(p.holder.Epoch)
	return p.converge(ctx)
}

func (p *pass) reconcile(ctx context.Context) error {
	if p.dryRun || !p.untried.take(p.obj) {
		return p.converge(ctx)
	}
	// No call has come before this one, so whatever it does not note was never written.
	p.state.First = nil
	defer func() { p.complete = true }()
	return p.converge(ctx)
}

func (p *pass) converge(ctx context.Context) error {
	if err := p.recallEarlierFirst(ctx); err != nil {
		return err
	}
	current, awaited, err := p.publish(ctx)
	if actuator.ResultOf(err).Failed() && len(p.state.Places) == 0 {
		return actuator.MadeNothing(err)
	}
	if err != nil {
		return err
	}
	p.obj.Status.Zone = &current.Zone.ID
	if !p.markers {
		p.cede(ctx, current)
	}
	return p.removeWhere(ctx, func(old place) bool { return !old.is(current) && !slices.ContainsFunc(awaited, old.is) })
}

// publish makes the spec's place hold the spec's record, while the object's earlier places go on answering. It returns
// as awaited those earlier places that another object is about to take in a [trade], which the caller must not remove.
func (p *pass) publish(ctx context.Context) (current place, awaited []place, err error) {
	sets, err := p.wanted(p.obj)
	if err != nil {
		return place{}, nil, err
	}
	current, u, err := p.locate(ctx, p.obj.Spec, ptr.Deref(p.obj.Spec.Zone, ""))
	if err != nil {
		return place{}, nil, err
	}
	isNew := !slices.ContainsFunc(p.state.Places, current.is)
	if isNew && (len(p.state.Places) > 0 || p.complete || !p.isDeclared()) {
		if err := p.announce(ctx, current); err != nil {
			return place{}, nil, err
		}
	}

	request := p.publication(current, sets)
	outcome, err := p.ensure(ctx, u, current, request)
	if later := outcome.Successor; later != nil && later.Adoptable {
		if err := p.overtake(ctx, later.Holder); err != nil {
			return place{}, nil, err
		}
		request = p.publication(current, sets)
		outcome, err = p.ensure(ctx, u, current, request)
	}
	if isRefusal(err) {
		if t, agreed := p.findTrade(ctx, current); agreed {
			awaited = t.awaited
			outcome, err = p.ensure(ctx, u, current, t.add(request))
		}
	}
	if (err == nil || errors.Is(err, backend.Conflict)) && p.firstIsSpec() {
		p.state.First = nil // It has been seen whose the record is.
	}
	switch {
	case err == nil:
		p.notePublished(current, p.asKept(ctx, current, sets, outcome.Found))
	case isNew && outcome.Change != nil:
		p.state.put(current)
	case isNew:
		p.state.drop(current)
	case outcome.Change == nil && p.isAnothers(outcome.Found.Marker):
		p.giveUp(current)
	}
	return current, awaited, err
}

func (p *pass) isAnothers(marker *backend.Stored) bool {
	if marker == nil {
		return false
	}
	holder, readable := record.HolderOf(marker.Set)
	return readable && !p.holder.Continues(holder) && !p.succeeds(holder)
}

// publication is the request for the spec's record, with what the adopt annotation allows.
func (p *pass) publication(at place, sets []record.Set) updater.Request {
	always, ifEqual := p.adopts()
	p.state.Adopted, p.state.AdoptedIfEqual = p.state.Adopted && always, p.state.AdoptedIfEqual && ifEqual
	request := p.request(at, sets)
	request.Anything = request.Anything || (always && !p.state.Adopted)
	request.IfEqual = ifEqual && !p.state.AdoptedIfEqual
	request.Spent = p.state.Adopted || p.state.AdoptedIfEqual
	for _, old := range p.state.Places {
		if at.displaces(old) {
			request.Displaces = append(request.Displaces, p.request(old, nil))
		}
	}
	return request
}

func (p *pass) adopts() (always, ifEqual bool) {
	always, _ = operation.Switch(p.obj, operation.AnnotationAdopt) // The framework reports a value that it cannot read.
	return always, operation.AdoptsIfEqual(p.obj)
}

func (p *pass) notePublished(at place, sets []record.Set) {
	at.Written, at.Inherited = updater.Digest(sets), false
	p.state.Seed = p.holder.Seed
	p.state.Adopted, p.state.AdoptedIfEqual = p.adopts()
	p.state.Places = slices.DeleteFunc(p.state.Places, at.displaces)
	p.state.put(at)
}

// announce saves a place in status before anything is written there, so that a later clean-up finds it even after a
// crash.
func (p *pass) announce(ctx context.Context, next place) error {
	p.state.put(next)
	return p.save(ctx)
}

func (p *pass) save(ctx context.Context) error {
	if p.dryRun {
		return nil
	}
	return errors.Join(p.store(), actuator.SaveStatus(ctx))
}

// locate returns the place that a spec names, with what state knows of it, and the Updater that reaches it.
func (p *pass) locate(ctx context.Context, spec extensionsv1alpha1.DNSRecordSpec, wantedZone string) (place, *updater.Updater, error) {
	name, recordType, err := record.Identity(spec)
	if err != nil {
		return place{}, nil, backend.NoZone.Errorf(backend.Misconfigured, "%w", err) // No zone can hold such a record.
	}
	here := place{Provider: spec.Type, Secret: secretIn(p.obj.Namespace, spec), Region: ptr.Deref(spec.Region, ""), Name: name, Type: recordType}
	u, err := p.backends.reach(ctx, here)
	if err != nil {
		return place{}, nil, err
	}
	if spec.SecretRef == p.obj.Spec.SecretRef && spec.Type == p.obj.Spec.Type {
		p.watchlist.note(ctx, p.obj, here, u.Backend())
	}
	query := backend.ZoneQuery{Name: name, Type: recordType, Wanted: wantedZone}
	if i := slices.IndexFunc(p.state.Places, func(old place) bool { return old.Name == name }); i >= 0 {
		query.Last = p.state.Places[i].Zone.ID
	}
	if here.Zone, err = u.FindZone(ctx, query); err != nil {
		return place{}, nil, err
	}
	if i := slices.IndexFunc(p.state.Places, here.is); i >= 0 {
		here.Written, here.Inherited = p.state.Places[i].Written, p.state.Places[i].Inherited
	}
	return here, u, nil
}

// request builds the request for a place to hold the sets. With no sets it asks for the record's removal.
func (p *pass) request(at place, sets []record.Set) updater.Request {
	// --adopt-unmarked and --ownership-markers=false allow changing a stranger's record. They do not apply to an object
	// with if-equal, nor to a place where the object may never have written.
	cautious := at.Written == "" && (operation.AdoptsIfEqual(p.obj) || at.Doubtful)
	if at.Doubtful && !p.markers && !operation.AdoptsIfEqual(p.obj) {
		at.Written = p.likelyDigest(at)
	}
	request := updater.Request{
		Slot: backend.Slot{Name: at.Name, Type: at.Type}, Sets: sets, Written: at.Written,
		Claim: updater.Claim{
			Holder: p.holder, Undated: p.state.Epoch.Number == 0 && at.Written != "", From: p.succeeds, Registry: p.registry,
			Inherited: at.Inherited, Unmarked: p.adoptUnmarked && !cautious, Anything: !p.markers && !cautious,
		},
		Expected:   p.obj.Status.LastError == nil && p.inherits == nil && !at.Inherited,
		MarkerOnly: p.markersOnly, DryRun: p.dryRun,
	}
	// With markers off, a marker from before is still removed along with its record.
	if p.markers || len(sets) == 0 {
		request.MarkerName = record.MarkerName(at.Name, at.Type)
	}
	return request
}

// secretOf returns spec.secretRef in one spelling.
func secretOf(obj *extensionsv1alpha1.DNSRecord) corev1.SecretReference {
	return secretIn(obj.Namespace, obj.Spec)
}

func secretIn(namespace string, spec extensionsv1alpha1.DNSRecordSpec) corev1.SecretReference {
	ref := spec.SecretRef
	if ref.Namespace == namespace {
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
