// Package backend is what a DNS service must offer to the extension: find zones, read, and write under a
// condition. Backends know nothing of ownership, batching or Kubernetes objects.
package backend

import (
	"context"
	"slices"
	"time"

	"github.com/trellis-kit/trellis/internal/dns/record"
)

// Backend is one service, reached with one credential. Calls for one zone never overlap, nor do calls of FindZones.
type Backend interface {
	Traits() Traits
	// FindZones answers each query, in order. Its own error stands for all of them.
	FindZones(ctx context.Context, queries []ZoneQuery) ([]ZoneAnswer, error)
	// Read returns what is stored in each slot, in order; never what a wildcard answers in its place.
	Read(ctx context.Context, zone Zone, slots []Slot) ([]Content, error)
	// Apply makes changes to different names, all of them or none. It fails with Rejected if a slot no longer holds
	// what Change.Old says, or a record would not be served. A backend that cannot do so takes one change at a time,
	// and answers TooBig to more.
	Apply(ctx context.Context, zone Zone, changes []Change) error
}

// Traits say how a backend is best driven.
type Traits struct {
	// MaxBatch is the most records to read or write in one go.
	MaxBatch int
	// Patience is how long callers queue behind one batch before they give their workers back.
	Patience time.Duration
	// BlindCreates is the number of new records from which it is cheaper to write them unread, and let Apply
	// reject those that exist. Zero means never.
	BlindCreates int
}

// Zone is a DNS zone. Its ID is what status.zone shows.
type Zone struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// ZoneQuery asks in which zone a record belongs.
type ZoneQuery struct {
	Name string
	// Type is the record's. An NS record belongs in the zone above its name, unless there is none but its own.
	Type string
	// Wanted is spec.zone as typed, and Last is status.zone. Either may be empty.
	Wanted, Last string
}

// ZoneAnswer is a zone, or why there is none.
type ZoneAnswer struct {
	Zone Zone
	Err  error
}

// Slot is the place in a zone that one DNSRecord fills.
type Slot struct {
	Name, Type string
	// MarkerName is empty when markers are off.
	MarkerName string
}

// MixedTTL stands for the TTL of a set whose records disagree, and so equals no wanted one.
const MixedTTL = -1

// Stored is a set as a backend found it.
type Stored struct {
	record.Set
	// Native is the backend's own form of it, which a condition or a deletion must repeat to the letter.
	Native any
	// FixedTTL, if set, says why the service keeps this TTL whatever is asked for.
	FixedTTL string
}

// Content is what a slot holds.
type Content struct {
	Marker *Stored
	Sets   []Stored
	// Others lists the types of other sets at the name, as far as the backend saw them.
	Others []string
}

// Plain returns the sets without their native form.
func (c Content) Plain() []record.Set {
	sets := make([]record.Set, len(c.Sets))
	for i, stored := range c.Sets {
		sets[i] = stored.Set
	}
	return sets
}

// AsKept returns the sets as the service would keep them in this content's place, and why if that is not as asked.
func (c Content) AsKept(sets []record.Set) (kept []record.Set, why string) {
	if len(c.Sets) == 0 || len(sets) == 0 || c.Sets[0].FixedTTL == "" || c.Sets[0].TTL == sets[0].TTL {
		return sets, ""
	}
	kept = slices.Clone(sets)
	kept[0].TTL = c.Sets[0].TTL
	return kept, c.Sets[0].FixedTTL
}

// Has reports whether one of the sets has the type.
func (c Content) Has(recordType string) bool {
	return slices.ContainsFunc(c.Sets, func(set Stored) bool { return set.Type == recordType })
}

// Change replaces what a slot holds. With no Sets and no Marker it empties the slot.
type Change struct {
	Slot
	Old    Content
	Sets   []record.Set
	Marker *record.Set
	// Displaced empties, in the same step, other slots at the name that cannot stand beside this one.
	Displaced []Change
}

// KeepsSets reports whether the record stays as it is. A backend should then leave it alone.
func (c Change) KeepsSets() bool { return slices.EqualFunc(c.Old.Plain(), c.Sets, record.Set.Equal) }

// KeepsMarker reports whether the marker stays as it is. Its TTL, which some services round, does not count.
func (c Change) KeepsMarker() bool {
	if c.Old.Marker == nil || c.Marker == nil {
		return c.Old.Marker == nil && c.Marker == nil
	}
	return slices.Equal(c.Old.Marker.Values, c.Marker.Values)
}
