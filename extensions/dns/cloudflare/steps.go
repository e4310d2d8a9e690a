package cloudflare

import (
	"slices"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// step is one call: it creates an entry if from is nil, deletes one if to is nil, and otherwise edits one in place.
type step struct{ from, to *entry }

// steps returns the calls of a change, in order. Markers are written first and removed last, so that whatever a
// failure leaves behind is known as ours. Proxied says that the name is proxied by a record outside the change.
func steps(change backend.Change, proxied bool) []step {
	var first, records, last []step
	switch {
	case change.KeepsMarker():
	case change.Marker == nil:
		last = replace(nativeOf(change.Old.Marker), nil)
	default:
		first = replace(nativeOf(change.Old.Marker), entriesOf(*change.Marker, false))
	}
	var displaced []entry
	for _, removal := range change.Displaced {
		displaced = append(displaced, heldIn(removal.Old)...)
		last = append(last, replace(nativeOf(removal.Old.Marker), nil)...)
	}
	if !change.KeepsSets() {
		old := heldIn(change.Old)
		records = replace(old, wanted(change.Sets, proxied || anyProxied(old), displaced))
	}
	return slices.Concat(first, replace(displaced, nil), records, last)
}

// wanted returns the entries of the sets, with the attributes of those whose place they take.
func wanted(sets []record.Set, proxied bool, displaced []entry) []entry {
	if len(sets) == 0 {
		return nil
	}
	entries := entriesOf(sets[0], proxied || anyProxied(displaced))
	for i := range min(len(entries), len(displaced)) {
		entries[i].Comment, entries[i].Tags = displaced[i].Comment, displaced[i].Tags
	}
	return entries
}

// replace edits entries in place as far as they go, which keeps their attributes and never leaves the name empty.
func replace(old, wanted []entry) []step {
	var calls []step
	var missing []entry
	old = slices.Clone(old)
	for _, to := range wanted {
		i := slices.IndexFunc(old, func(e entry) bool { return e.value() == to.value() })
		if i < 0 {
			missing = append(missing, to)
			continue
		}
		if !old[i].answersAs(to) {
			calls = append(calls, step{from: new(old[i]), to: &to})
		}
		old = slices.Delete(old, i, i+1)
	}
	for i := range max(len(old), len(missing)) {
		calls = append(calls, step{from: at(old, i), to: at(missing, i)})
	}
	return calls
}

func at(entries []entry, i int) *entry {
	if i >= len(entries) {
		return nil
	}
	return &entries[i]
}

func heldIn(content backend.Content) []entry {
	if len(content.Sets) == 0 {
		return nil
	}
	return nativeOf(&content.Sets[0])
}

func nativeOf(set *backend.Stored) []entry {
	if set == nil {
		return nil
	}
	return set.Native.([]entry)
}
