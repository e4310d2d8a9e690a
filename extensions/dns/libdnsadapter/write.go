package libdnsadapter

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/libdns/libdns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// Apply takes one change at a time. The marker is written first and removed last, so that whatever a failure
// leaves behind is known as ours.
func (s *service) Apply(ctx context.Context, zone backend.Zone, changes []backend.Change) error {
	if len(changes) > 1 {
		return backend.TooBig
	}
	for _, change := range append(slices.Clone(changes[0].Displaced), changes[0]) {
		if err := s.apply(ctx, zone, change); err != nil {
			return explain(err)
		}
	}
	return nil
}

func (s *service) apply(ctx context.Context, zone backend.Zone, change backend.Change) error {
	if change.Marker != nil && !change.KeepsMarker() {
		if err := s.replace(ctx, zone, nativeOf(change.Old.Marker), *change.Marker); err != nil {
			return err
		}
	}
	if err := s.applySets(ctx, zone, change); err != nil || change.Marker != nil {
		return err
	}
	return s.remove(ctx, zone, nativeOf(change.Old.Marker)...)
}

func (s *service) applySets(ctx context.Context, zone backend.Zone, change backend.Change) error {
	var old []libdns.Record
	if len(change.Old.Sets) > 0 {
		old = nativeOf(&change.Old.Sets[0])
	}
	switch {
	case change.KeepsSets():
		return nil
	case len(change.Sets) == 0:
		return s.remove(ctx, zone, old...)
	}
	return s.replace(ctx, zone, old, change.Sets[0])
}

// replace turns old into set without leaving the name empty, where the calls allow that. SetRecords is used only
// from one value to one: some providers overwrite the same record with each value of a larger set.
func (s *service) replace(ctx context.Context, zone backend.Zone, old []libdns.Record, set record.Set) error {
	wanted := recordsOf(zone, set)
	surplus, missing := except(old, wanted), except(wanted, old)
	switch {
	case len(surplus)+len(missing) == 0:
		return nil
	case len(old) == 1 && len(wanted) == 1:
		_, err := s.client.SetRecords(ctx, zone.ID, wanted)
		return err
	case slices.ContainsFunc(surplus, func(r libdns.Record) bool { return valueOf(r) == "" }):
		// In a deletion, empty text matches every value.
		if err := s.remove(ctx, zone, old...); err != nil {
			return err
		}
		surplus, missing = nil, wanted
	}
	for _, r := range missing {
		// A value that only changes its TTL cannot be there twice.
		if i := slices.IndexFunc(surplus, func(o libdns.Record) bool { return valueOf(o) == valueOf(r) }); i >= 0 {
			if err := s.remove(ctx, zone, surplus[i]); err != nil {
				return err
			}
			surplus = slices.Delete(surplus, i, i+1)
		}
		if _, err := s.client.AppendRecords(ctx, zone.ID, []libdns.Record{r}); err != nil {
			return err
		}
	}
	return s.remove(ctx, zone, surplus...)
}

// remove counts what was deleted, because a provider may take a failed look-up for a record that is gone already.
func (s *service) remove(ctx context.Context, zone backend.Zone, records ...libdns.Record) error {
	if len(records) == 0 {
		return nil
	}
	deleted, err := s.client.DeleteRecords(ctx, zone.ID, records)
	if err == nil && len(deleted) < len(records) {
		return errors.New("it did not confirm every deletion; this is retried")
	}
	return err
}

func except(records, others []libdns.Record) []libdns.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r libdns.Record) bool {
		return slices.ContainsFunc(others, func(o libdns.Record) bool { return valueOf(o) == valueOf(r) && ttlOf(o) == ttlOf(r) })
	})
}

func nativeOf(set *backend.Stored) []libdns.Record {
	if set == nil {
		return nil
	}
	return set.Native.([]libdns.Record)
}

func recordsOf(zone backend.Zone, set record.Set) []libdns.Record {
	name := strings.TrimSuffix(set.Name, "."+zone.Name)
	if set.Name == zone.Name {
		name = "@"
	}
	// To libdns a TTL of zero is the provider's default, and less than a second is zero.
	ttl := max(time.Duration(set.TTL)*time.Second, time.Nanosecond)
	records := make([]libdns.Record, len(set.Values))
	for i, value := range set.Values {
		if set.Type == record.CNAME || set.Type == record.NS {
			value += "."
		}
		records[i] = typed(libdns.RR{Name: name, TTL: ttl, Type: set.Type, Data: value})
	}
	return records
}

// typed returns the struct of a record's type, which providers expect, unless that would lose something:
// libdns has none for an SRV record whose name lacks service and protocol, for example.
func typed(rr libdns.RR) libdns.Record {
	if parsed, err := rr.Parse(); err == nil && parsed.RR().Name == rr.Name && valueOf(parsed) == valueOf(rr) {
		return parsed
	}
	return rr
}
