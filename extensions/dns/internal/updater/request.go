package updater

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
	// Expected says that the slot is probably as this holder left it, so that a new record may be written without a
	// read. A wrong guess costs only time, since the backend rejects the write.
	Expected bool
	// Displaces are removals of records at the same name, of which this one takes the place.
	// They are made with it or not at all, so that the name never stops answering.
	Displaces []Request
	// MarkerOnly makes a removal leave the record standing.
	MarkerOnly bool
	// DryRun finds the change, and does not make it.
	DryRun bool
}

// Claim says who asks, and what they may take besides what is marked as theirs.
type Claim struct {
	Holder record.Holder
	// Undated leaves the holder's own marker alone if it lacks only the epoch, as those of the first release do.
	Undated bool
	// From, if set, takes the record of another holder whom it accepts.
	From func(record.Holder) bool
	// Inherited takes a record that has no marker.
	Inherited bool
	// Unmarked does so unless Registry shows that it is external-dns's.
	Unmarked bool
	Registry Registry
	// IfEqual takes a record that is as wanted already, unless it is external-dns's or has an unknown kind of marker.
	IfEqual bool
	// Anything takes the record whoever holds it, except a successor.
	Anything bool
	// Spent says that the adopt annotation has had its one effect, which changes the advice in a conflict.
	Spent bool
}

// Digest identifies the content of sets.
func Digest(sets []record.Set) string {
	hash := sha256.New()
	for _, set := range sets {
		fmt.Fprintf(hash, "%s %s %d %t %x\n", set.Name, set.Type, set.TTL, set.Alias, set.Values)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:10])
}

// findings are the contents of the slots that have been read.
type findings map[backend.Slot]backend.Content

func (r Request) removes() bool { return len(r.Sets) == 0 }

// slots returns what has to be read for a plan, as far as the findings so far tell. A thorough plan also looks for
// obstacles that a write would run into.
func (r Request) slots(zone backend.Zone, known findings, thorough bool) []backend.Slot {
	slots := []backend.Slot{r.Slot}
	for _, removal := range r.Displaces {
		slots = append(slots, removal.slots(zone, known, false)...)
	}
	if _, isRead := known[r.Slot]; !isRead {
		return slots
	}
	found, _ := r.displace(known)
	if r.isUnmarkedAndForeign(found) && (r.Unmarked || !r.removes()) {
		slots = append(slots, r.Registry.slots(zone, found.Sets)...)
	}
	neighbours := found.Others
	if thorough && len(found.Sets)+len(found.Others) == 0 && r.Type == record.CNAME {
		neighbours = record.Types // A name server shows only the type that it is asked for.
	}
	for _, other := range neighbours {
		if other != r.Type && record.Supported(other) && r.keptOutBy(other) {
			slots = append(slots, backend.Slot{Name: r.Name, Type: other})
		}
	}
	return slots
}

// plan returns the change that is needed, or nil.
func (r Request) plan(known findings) (*backend.Change, error) {
	found, displaced := r.displace(known)
	switch {
	case r.MarkerOnly:
		return r.unmark(found), nil
	case r.removes() && (!r.mayChange(found, known) || (found.Marker == nil && len(found.Sets) == 0)):
		return nil, nil // A removal leaves alone what is not its own.
	case !r.mayChange(found, known):
		return nil, r.conflict(found, known)
	}
	change := r.change(found)
	change.Displaced = displaced
	if change.KeepsSets() && (change.KeepsMarker() || r.keepsUndated(found)) && len(displaced) == 0 {
		return nil, nil
	}
	if err := r.obstacle(*change, known); err != nil {
		return nil, err
	}
	return change, nil
}

// unmark removes the holder's marker as a record in its own right, so that no backend can touch the one that it marks.
func (r Request) unmark(found backend.Content) *backend.Change {
	if !r.holds(found.Marker) {
		return nil
	}
	return &backend.Change{Slot: backend.Slot{Name: r.MarkerName, Type: record.TXT}, Old: backend.Content{Sets: []backend.Stored{*found.Marker}}}
}

// displace plans the removals that come with the request, and returns what its own slot holds after them.
func (r Request) displace(known findings) (backend.Content, []backend.Change) {
	found := known[r.Slot]
	var removals []backend.Change
	for _, request := range r.Displaces {
		removal, _ := request.plan(known) // A removal never fails to plan.
		if removal == nil {
			continue
		}
		removals = append(removals, *removal)
		found.Others = slices.DeleteFunc(slices.Clone(found.Others), removal.Old.Has)
		found.Sets = slices.DeleteFunc(slices.Clone(found.Sets), func(set backend.Stored) bool { return removal.Old.Has(set.Type) })
	}
	return found, removals
}

// guess returns the change that creates the record if its slot is empty as expected, or nil if that has to be read.
func (r Request) guess() *backend.Change {
	// The slot of an alias spans A and AAAA, of which a write would check only its own.
	if !r.Expected || r.DryRun || r.IfEqual || r.Written != "" || r.removes() || len(r.Displaces) > 0 || r.Sets[0].Alias {
		return nil
	}
	return r.change(backend.Content{})
}

func (r Request) change(old backend.Content) *backend.Change {
	change := &backend.Change{Slot: r.Slot, Old: old}
	change.Sets, _ = old.AsKept(r.Sets)
	if r.MarkerName != "" && !r.removes() {
		change.Marker = new(r.Holder.Marker(r.MarkerName))
	}
	return change
}

func (r Request) keepsUndated(found backend.Content) bool {
	holder, readable := holderIn(found.Marker)
	return r.Undated && readable && holder.Epoch == 0 && r.Holder.Continues(holder)
}

// successor returns the later copy of the holder that the marker names, if it does.
func (r Request) successor(found backend.Content) *Successor {
	holder, readable := holderIn(found.Marker)
	if !readable || !holder.IsCopyOf(r.Holder) || holder.Epoch <= r.Holder.Epoch {
		return nil
	}
	return &Successor{Holder: holder, Adoptable: !r.removes() && (r.Anything || r.IfEqual && r.equals(found))}
}

// mayChange reports whether the slot's content is this holder's, or theirs to take.
func (r Request) mayChange(found backend.Content, known findings) bool {
	switch {
	case r.isUnmarkedAndForeign(found):
		_, claimed := r.Registry.claim(found.Sets, known)
		return !claimed && (r.Unmarked || (r.IfEqual && r.equals(found)))
	case r.successor(found) != nil:
		return false
	case found.Marker == nil, r.Anything, r.holds(found.Marker):
		return true
	}
	_, readable := record.HolderOf(found.Marker.Set)
	return readable && r.IfEqual && r.equals(found)
}

// isUnmarkedAndForeign is false for what this holder wrote: that is still its own when somebody has removed the marker.
func (r Request) isUnmarkedAndForeign(found backend.Content) bool {
	return found.Marker == nil && len(found.Sets) > 0 && !r.Anything && !r.Inherited && Digest(found.Plain()) != r.Written
}

func (r Request) holds(marker *backend.Stored) bool {
	holder, readable := holderIn(marker)
	return readable && (r.Holder.Continues(holder) || (r.From != nil && r.From(holder)))
}

func holderIn(marker *backend.Stored) (record.Holder, bool) {
	if marker == nil {
		return record.Holder{}, false
	}
	return record.HolderOf(marker.Set)
}

func (r Request) equals(found backend.Content) bool {
	return !r.removes() && r.change(found).KeepsSets()
}

// keptOutBy reports whether another set of this type at the name leaves no room for the wanted ones.
func (r Request) keptOutBy(other string) bool {
	return slices.ContainsFunc(r.Sets, func(set record.Set) bool {
		return other == set.Type || other == record.CNAME || set.Type == record.CNAME
	})
}
