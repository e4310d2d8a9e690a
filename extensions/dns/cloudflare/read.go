package cloudflare

import (
	"context"
	"net/url"
	"slices"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

const recordsPerPage = 100

func (a *account) Read(ctx context.Context, zone backend.Zone, slots []backend.Slot) ([]backend.Content, error) {
	found := map[string][]entry{}
	for _, slot := range slots {
		found[slot.Name], found[slot.MarkerName] = nil, nil
	}
	delete(found, "")
	if err := a.api.budget.await(ctx, len(found)+writeReserve); err != nil {
		return nil, err
	}
	for name := range found {
		var err error
		if found[name], err = a.entriesAt(ctx, zone, name); err != nil {
			return nil, a.readError(ctx, zone, err)
		}
	}
	contents := make([]backend.Content, len(slots))
	for i, slot := range slots {
		contents[i] = backend.Content{Marker: stored(record.TXT, found[slot.MarkerName]), Others: others(zone, slot, found[slot.Name])}
		if set := stored(slot.Type, found[slot.Name]); set != nil {
			contents[i].Sets = []backend.Stored{*set}
		}
	}
	return contents, nil
}

// entriesAt does not rely on the filter: to take another name's record for this one's could delete it.
func (a *account) entriesAt(ctx context.Context, zone backend.Zone, name string) ([]entry, error) {
	target, err := a.recordsURL(ctx, zone)
	if err != nil {
		return nil, err
	}
	entries, err := listAll[entry](ctx, a.api, target, url.Values{"name": {name}}, recordsPerPage)
	return slices.DeleteFunc(entries, func(e entry) bool { return record.Fold(e.Name) != name }), err
}

// others lists the other types at a slot's name. Cloudflare answers for a CNAME at the apex with its addresses,
// so there it rivals only other addresses.
func others(zone backend.Zone, slot backend.Slot, entries []entry) []string {
	var types []string
	for _, e := range entries {
		if e.Type != slot.Type && (slot.Name != zone.Name || (resolves(e.Type) && resolves(slot.Type))) {
			types = append(types, e.Type)
		}
	}
	return types
}

// stored returns the entries of one type as a set, or nil if there are none.
func stored(recordType string, entries []entry) *backend.Stored {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.Type != recordType })
	if len(entries) == 0 {
		return nil
	}
	set := backend.Stored{Set: record.Set{Name: record.Fold(entries[0].Name), Type: recordType, TTL: entries[0].TTL}, Native: entries}
	for _, e := range entries {
		set.Values = append(set.Values, e.value())
		if e.TTL != set.TTL {
			set.TTL = backend.MixedTTL
		}
	}
	slices.Sort(set.Values)
	if anyProxied(entries) {
		set.TTL, set.FixedTTL = automaticTTL, "it is proxied, and Cloudflare then sets the TTL itself"
	}
	return &set
}

// anyProxied reports whether a name is proxied: one proxied address makes all of them so.
func anyProxied(entries []entry) bool {
	return slices.ContainsFunc(entries, func(e entry) bool { return e.Proxied })
}
