package keeper

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// Request asks that a slot hold the given sets, or nothing.
type Request struct {
	backend.Slot
	// Sets is empty for a removal.
	Sets []record.Set
	Claim
	// Written is the Digest of what this holder last stored in the slot, if anything.
	Written string
	// Expected says that nothing speaks against the slot being as this holder left it.
	// It affects only speed: the backend checks.
	Expected bool
	// Displaces are removals of the holder's records at the same name, of which this one takes the place.
	// They are made with it or not at all, so that the name never stops answering.
	Displaces []Request
}

// Claim says who asks, and what they may take besides what is marked as theirs.
type Claim struct {
	Holder record.Holder
	// Unmarked takes a record that has no marker.
	Unmarked bool
	// Inherits, if set, takes the record of a holder with the same namespace and name on a seed that it accepts.
	Inherits func(seed string) bool
	// Anything takes the record whoever holds it.
	Anything bool
}

// Digest identifies the content of sets.
func Digest(sets []record.Set) string {
	hash := sha256.New()
	for _, set := range sets {
		fmt.Fprintf(hash, "%s %s %d %t %x\n", set.Name, set.Type, set.TTL, set.Alias, set.Values)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:10])
}

func (r Request) removes() bool { return len(r.Sets) == 0 }

// slots returns what has to be read for a plan.
func (r Request) slots() []backend.Slot {
	slots := []backend.Slot{r.Slot}
	for _, removal := range r.Displaces {
		slots = append(slots, removal.Slot)
	}
	return slots
}

// plan returns the change that is needed, or nil, given the contents of the request's slots.
func (r Request) plan(contents ...backend.Content) (*backend.Change, error) {
	found, displaced := r.displace(contents[0], contents[1:])
	conflict := r.conflict(found)
	switch {
	case r.removes() && (conflict != nil || (found.Marker == nil && len(found.Sets) == 0)):
		return nil, nil //nolint:nilerr // A removal leaves alone what is not its own.
	case conflict != nil:
		return nil, conflict
	}
	change := r.change(found)
	change.Displaced = displaced
	if slices.EqualFunc(plain(found.Sets), r.Sets, record.Set.Equal) && change.KeepsMarker() && len(displaced) == 0 {
		return nil, nil
	}
	return change, r.obstacle(found.Others)
}

// displace plans the removals that come with the request, and returns what its own slot holds after them.
func (r Request) displace(found backend.Content, contents []backend.Content) (backend.Content, []backend.Change) {
	var removals []backend.Change
	for i, request := range r.Displaces {
		removal, _ := request.plan(contents[i]) // A removal never fails to plan.
		if removal == nil {
			continue
		}
		removals = append(removals, *removal)
		for _, gone := range removal.Old.Sets {
			found.Others = slices.DeleteFunc(found.Others, func(other string) bool { return other == gone.Type })
			found.Sets = slices.DeleteFunc(found.Sets, func(set backend.Stored) bool { return set.Type == gone.Type })
		}
	}
	return found, removals
}

// guess returns the change that the slot needs if it is as expected, or nil if it has to be read.
func (r Request) guess() *backend.Change {
	switch {
	case !r.Expected, len(r.Displaces) > 0:
		return nil
	case !r.removes() && r.Sets[0].Alias: // Its slot spans A and AAAA, of which a write would check only its own.
		return nil
	case r.Written == "" && !r.removes():
		return r.change(backend.Content{})
	}
	return nil
}

func (r Request) change(old backend.Content) *backend.Change {
	change := &backend.Change{Slot: r.Slot, Old: old, Sets: r.Sets}
	if r.MarkerName != "" && !r.removes() {
		change.Marker = new(r.Holder.Marker(r.MarkerName))
	}
	return change
}

// conflict says why the slot's content is not this holder's to change.
func (r Request) conflict(found backend.Content) error {
	if r.Anything {
		return nil
	}
	if found.Marker == nil {
		// What this holder wrote is still its own when somebody has removed only the marker.
		if len(found.Sets) == 0 || r.Unmarked || Digest(plain(found.Sets)) == r.Written {
			return nil
		}
		return r.heldBy("someone else: it exists and has no ownership marker")
	}
	holder, readable := record.HolderOf(found.Marker.Set)
	switch {
	case !readable:
		return r.heldBy("someone else: its marker, TXT " + r.MarkerName + ", is in a format that this version does not know")
	case holder == r.Holder, holder.Namespace == r.Holder.Namespace && holder.Name == r.Holder.Name && r.Inherits != nil && r.Inherits(holder.Seed):
		return nil
	}
	return r.heldBy(holder.String())
}

func (r Request) heldBy(holder string) error {
	return backend.Conflict.Errorf(backend.Misconfigured, "conflict: %s record %s is held by %s; "+
		"change spec.name, or annotate this DNSRecord with trellis.dev/adopt=true to take the record over", r.Type, r.Name, holder)
}

// obstacle says which of the name's other sets keeps the wanted ones out.
func (r Request) obstacle(others []string) error {
	for _, set := range r.Sets {
		for _, other := range others {
			if other == set.Type {
				return backend.Conflict.Errorf(backend.Misconfigured, "conflict: spec.name %s already has %s records that are "+
					"part of a routing policy or of another DNSRecord; remove those or choose another name", r.Name, other)
			}
			if other == record.CNAME || set.Type == record.CNAME {
				return backend.BesideCNAME(r.Slot, "a record of type "+other)
			}
		}
	}
	return nil
}

func plain(stored []backend.Stored) []record.Set {
	sets := make([]record.Set, len(stored))
	for i, s := range stored {
		sets[i] = s.Set
	}
	return sets
}
