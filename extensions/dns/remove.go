package dns

import (
	"context"
	"fmt"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/utils/ptr"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// delete removes what is the object's, and leaves alone what someone else holds.
func (p *pass) delete(ctx context.Context) error {
	// An object that is deleted before its restore has succeeded is the only one left to answer for the record.
	if p.obj.Annotations[constants.GardenerOperation] == constants.GardenerOperationRestore {
		p.claim.Inherits = func(seed string) bool { return p.state.Seed == "" || seed == p.state.Seed }
	}
	// A first write is not announced in status, so a crash may have hidden one.
	if len(p.state.Places) == 0 {
		here, _, err := p.locate(ctx, ptr.Deref(p.obj.Spec.Zone, ""))
		if err != nil {
			return ignoreNoZone(err)
		}
		p.state.put(here)
	}
	return p.removeWhere(ctx, func(place) bool { return true })
}

func (p *pass) removeWhere(ctx context.Context, stale func(place) bool) error {
	for _, old := range slices.Clone(p.state.Places) {
		if !stale(old) {
			continue
		}
		if err := p.remove(ctx, old); err != nil {
			return fmt.Errorf("removing %s record %s from zone %s: %w", old.Type, old.Name, old.Zone.ID, err)
		}
		p.state.drop(old)
	}
	return nil
}

// remove uses the Secret that the record was written with. If that one has been withdrawn, the spec's may do.
func (p *pass) remove(ctx context.Context, old place) error {
	err := p.removeThrough(ctx, old)
	withdrawn := slices.ContainsFunc(actuator.Codes(err), backend.BlamesCredentials)
	if withdrawn && old.Provider == p.obj.Spec.Type && old.Secret != secretOf(p.obj) {
		p.log.Info("The Secret of an earlier record no longer works; trying the one in spec.secretRef", "secret", old.Secret.Name, "error", err.Error())
		old.Secret = secretOf(p.obj)
		return p.removeThrough(ctx, old)
	}
	return err
}

func (p *pass) removeThrough(ctx context.Context, old place) error {
	k, err := p.backends.reach(ctx, old)
	if err == nil {
		_, err = k.Keep(ctx, old.Zone, p.request(old, nil))
	}
	return ignoreNoZone(err)
}
