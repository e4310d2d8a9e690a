package dns

import (
	"context"
	"fmt"
	"strings"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/updater"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// The reasons of warnings.
const (
	reasonLeft        = "RecordMayBeLeft"
	reasonTTLIgnored  = "TTLIgnored"
	reasonSucceeded   = "LeftToSuccessor"
	reasonUnconfirmed = "ChangeUnconfirmed"
)

// ensure carries out a request, and notes what that has changed.
func (p *pass) ensure(ctx context.Context, u *updater.Updater, at place, request updater.Request) (updater.Outcome, error) {
	outcome, err := u.Ensure(ctx, at.Zone, request)
	if outcome.Successor != nil {
		p.giveUp(at)
	}
	if outcome.Change == nil || request.MarkerOnly {
		return outcome, err
	}
	p.raiseEpoch(p.holder.Epoch) // A marker may have it now.
	changes := describe(*outcome.Change, request.Written)
	if err == nil {
		p.changes = append(p.changes, changes...)
		return outcome, nil
	}
	// If it has been made after all, the next pass finds nothing to do, and this is the last trace of the old values.
	for _, change := range changes {
		if change.Action == actuator.ChangeUpdate || change.Action == actuator.ChangeDelete {
			p.warn(ctx, reasonUnconfirmed, "The attempt to %s %s failed, but may have been carried out. It was: %s",
				change.Action, change.Target, strings.ReplaceAll(change.Before, "\n", ", "))
		}
	}
	return outcome, err
}

// asKept returns the sets as the service keeps them, and warns if that ignores the TTL: once, and for each new spec.
func (p *pass) asKept(ctx context.Context, at place, sets []record.Set, found backend.Content) []record.Set {
	kept, why := found.AsKept(sets)
	if why != "" && (at.Written != updater.Digest(kept) || p.obj.Generation != p.obj.Status.ObservedGeneration) {
		p.warn(ctx, reasonTTLIgnored, "spec.ttl %d is ignored for %s record %s: %s. Set spec.ttl to %d", sets[0].TTL, at.Type, at.Name, why, kept[0].TTL)
	}
	return kept
}

func (p *pass) warn(ctx context.Context, reason, format string, args ...any) {
	if !p.dryRun {
		actuator.Warn(ctx, reason, fmt.Sprintf(format, args...))
	}
}

// describe words a change for people. Written is the digest of what the object last stored in its slot.
func describe(change backend.Change, written string) []actuator.Change {
	var changes []actuator.Change
	for _, removal := range change.Displaced {
		changes = append(changes, describe(removal, "")...)
	}
	before, handover := change.Old.Plain(), handoverOf(change, written)
	described := actuator.Change{
		Action: actuator.ChangeUpdate, Target: change.Type + " " + change.Name,
		Before: lines(before, ""), After: lines(change.Sets, handover), Disruption: disruption(change),
	}
	switch {
	case change.KeepsSets() && handover == "":
		return changes
	case change.KeepsSets():
		described.Action = actuator.ChangeAdopt
	case len(before) == 0:
		described.Action = actuator.ChangeCreate
	case len(change.Sets) == 0:
		described.Action = actuator.ChangeDelete
	}
	return append(changes, described)
}

// handoverOf says what a new marker means, unless it only comes along with a new record.
func handoverOf(change backend.Change, written string) string {
	switch {
	case change.Marker == nil, change.KeepsMarker(), change.Old.Marker == nil && len(change.Old.Sets) == 0:
		return ""
	case change.Old.Marker == nil && written != "":
		return "(its lost ownership marker is put back)"
	case change.Old.Marker == nil:
		return "(adopted: it had no ownership marker)"
	}
	taker, _ := record.HolderOf(*change.Marker)
	switch holder, readable := record.HolderOf(change.Old.Marker.Set); {
	case !readable:
		return fmt.Sprintf("(taken over from the marker %.200s)", strings.Join(record.Values([]record.Set{change.Old.Marker.Set}), " "))
	case !taker.Continues(holder):
		return fmt.Sprintf("(taken over from %s)", holder)
	case holder.Epoch == 0 && written != "":
		return "" // The object's own marker only gets its epoch.
	}
	return "(taken over from an earlier epoch of this DNSRecord)"
}

func lines(sets []record.Set, note string) string {
	all := record.Values(sets)
	if len(sets) > 0 && !sets[0].Alias {
		all = append([]string{record.TTLOf(sets[0])}, all...)
	}
	if note != "" {
		all = append(all, note)
	}
	return strings.Join(all, "\n")
}

func disruption(change backend.Change) string {
	before := change.Old.Plain()
	switch lost := len(record.Lost(before, change.Sets)); {
	case len(change.Sets) == 0:
		return fmt.Sprintf("%s no longer answers for type %s", change.Name, change.Type)
	case lost == 1:
		return "1 value is no longer served"
	case lost > 1:
		return fmt.Sprintf("%d values are no longer served", lost)
	case change.Type == record.NS && len(before) == 0:
		return fmt.Sprintf("any records of this zone at and below %s are no longer served", change.Name)
	}
	return ""
}
