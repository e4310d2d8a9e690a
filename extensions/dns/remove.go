package dns

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/utils/ptr"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/updater"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// delete removes what is the object's, and leaves alone what someone else holds.
func (p *pass) delete(ctx context.Context) error {
	// If the object is deleted before its restore has succeeded, the marker still names the old seed. The object there
	// has been migrated and will remove nothing, so this one must.
	p.restoring = p.obj.Annotations[constants.GardenerOperation] == constants.GardenerOperationRestore
	if p.inherits = nil; p.restoring {
		p.inherits = p.heldLastBy
	}
	// Without state, a first attempt may have crashed, or the record may be from an earlier life of the object.
	if len(p.state.Places) == 0 && (p.restoring || !p.complete && (p.state.First == nil || p.firstIsSpec())) {
		if err := p.recallSpec(ctx); err != nil {
			return err
		}
	}
	return errors.Join(p.recallFirst(ctx), p.removeWhere(ctx, func(place) bool { return true }))
}

func (p *pass) recallSpec(ctx context.Context) error {
	here, _, err := p.locate(ctx, p.obj.Spec, ptr.Deref(p.obj.Spec.Zone, ""))
	if err == nil {
		p.state.put(here)
	} else if errors.Is(err, backend.NoZone) && madeBefore(p.obj) {
		p.warn(ctx, reasonLeft, "%.10s record %.253q may be left where it was made: %v", p.obj.Spec.RecordType, p.obj.Spec.Name, err)
	}
	return ignoreNoZone(err)
}

// markerNames names the markers that the object may have.
func (p *pass) markerNames() []string {
	var names []string
	for _, at := range p.state.Places {
		names = append(names, record.MarkerName(at.Name, at.Type))
	}
	if name, recordType, err := record.Identity(p.obj.Spec); err == nil && len(names) == 0 && !p.complete {
		names = append(names, record.MarkerName(name, recordType))
	}
	if p.state.First != nil {
		if name, recordType, err := record.Identity(*p.state.First); err == nil {
			names = append(names, record.MarkerName(name, recordType))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// removeWhere goes on after a failure, so that one place out of reach keeps no other.
func (p *pass) removeWhere(ctx context.Context, stale func(place) bool) error {
	var failures []error
	for _, old := range slices.Clone(p.state.Places) {
		if !stale(old) {
			continue
		}
		if err := p.remove(ctx, old); err != nil {
			failures = append(failures, fmt.Errorf("removing %s from zone %s: %w", p.removable(old), old.Zone.ID, err))
		} else {
			p.state.drop(old)
		}
	}
	return errors.Join(failures...)
}

// removable names what a removal is after.
func (p *pass) removable(at place) string {
	if p.markersOnly {
		return "the marker TXT " + record.MarkerName(at.Name, at.Type)
	}
	return at.Type + " record " + at.Name
}

// remove uses the Secret that the record was written with. If that one has been withdrawn, the spec's may do.
func (p *pass) remove(ctx context.Context, old place) error {
	outcome, err := p.removeThrough(ctx, old)
	withdrawn := slices.ContainsFunc(actuator.Codes(ignoreNoZone(err)), backend.BlamesCredentials)
	if withdrawn && old.Provider == p.obj.Spec.Type && old.Secret != secretOf(p.obj) {
		p.log.Info("The Secret of an earlier record no longer works; trying the one in spec.secretRef", "secret", old.Secret.Name, "error", err.Error())
		old.Secret = secretOf(p.obj)
		outcome, err = p.removeThrough(ctx, old)
	}
	// A zone or record that has gone looks the same as a Secret that has come to name another server or account.
	const left = "%s may be left in zone %s: %v. If Secret %s has come to reach another server or account, remove it from the former one by hand"
	switch {
	case outcome.Successor != nil:
		p.warn(ctx, reasonSucceeded, "%s is left to its later holder, %s", p.removable(old), outcome.Successor)
	case errors.Is(err, backend.NoZone):
		p.warn(ctx, reasonLeft, left, p.removable(old), old.Zone.ID, "the zone was not found", old.Secret.Name)
	case err == nil && outcome.Empty && (old.Written != "" || old.Inherited):
		p.warn(ctx, reasonLeft, left, p.removable(old), old.Zone.ID, "it was not found", old.Secret.Name)
	}
	return ignoreNoZone(err)
}

func (p *pass) removeThrough(ctx context.Context, old place) (updater.Outcome, error) {
	u, err := p.backends.reach(ctx, old)
	if err != nil {
		return updater.Outcome{}, err
	}
	return p.ensure(ctx, u, old, p.request(old, nil))
}
