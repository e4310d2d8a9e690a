package libdnsadapter

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/libdns/libdns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

func (s *service) Read(ctx context.Context, zone backend.Zone, slots []backend.Slot) ([]backend.Content, error) {
	records, err := s.client.GetRecords(ctx, zone.ID)
	if err != nil {
		return nil, s.readError(ctx, zone, explain(err))
	}
	byName := map[string][]libdns.Record{}
	for _, r := range records {
		// A provider may leave a gap for what it cannot parse. Signatures may stand beside anything, even a CNAME.
		if r == nil || r.RR().Type == "RRSIG" || r.RR().Type == "NSEC" {
			continue
		}
		name := record.Fold(libdns.AbsoluteName(r.RR().Name, zone.ID))
		byName[name] = append(byName[name], r)
	}
	contents := make([]backend.Content, len(slots))
	for i, slot := range slots {
		contents[i].Marker = stored(slot.MarkerName, record.TXT, byName[slot.MarkerName])
		if set := stored(slot.Name, slot.Type, byName[slot.Name]); set != nil {
			contents[i].Sets = []backend.Stored{*set}
		}
		for _, r := range byName[slot.Name] {
			if r.RR().Type != slot.Type {
				contents[i].Others = append(contents[i].Others, r.RR().Type)
			}
		}
	}
	return contents, nil
}

// readError looks whether the zone has gone, for which libdns has no error of its own.
func (s *service) readError(ctx context.Context, zone backend.Zone, err error) error {
	if s.lister == nil || errors.Is(err, backend.Unreachable) {
		return err
	}
	if gone := s.zones.Recheck(ctx, zone); errors.Is(gone, backend.NoZone) {
		return gone
	}
	return err
}

// stored returns the records of one type as a set, or nil if there are none.
func stored(name, recordType string, records []libdns.Record) *backend.Stored {
	records = slices.DeleteFunc(slices.Clone(records), func(r libdns.Record) bool { return r.RR().Type != recordType })
	if len(records) == 0 {
		return nil
	}
	set := record.Set{Name: name, Type: recordType, TTL: ttlOf(records[0])}
	for _, r := range records {
		set.Values = append(set.Values, valueOf(r))
		if ttlOf(r) != set.TTL {
			set.TTL = backend.MixedTTL
		}
	}
	slices.Sort(set.Values)
	return &backend.Stored{Set: set, Native: records}
}

func ttlOf(r libdns.Record) int64 { return int64(r.RR().TTL / time.Second) }

func valueOf(r libdns.Record) string {
	rr := r.RR()
	if rr.Type == record.TXT {
		return rr.Data
	}
	return record.Stored(rr.Type, rr.Data)
}
