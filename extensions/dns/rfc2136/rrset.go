package rfc2136

import (
	"context"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// rrset is what one name and type hold. Without records it stands for their absence.
type rrset struct {
	name    string
	rrtype  uint16
	records []dns.RR
	// unreadable says that there are records, but not which.
	unreadable bool
}

func (r rrset) holding(stored *backend.Stored) rrset {
	if stored != nil {
		r.records, _ = stored.Native.([]dns.RR)
		r.unreadable = len(r.records) == 0
	}
	return r
}

func (r rrset) empty() rrset { return rrset{name: r.name, rrtype: r.rrtype} }

// require makes the set a prerequisite, which says nothing about its TTL.
func (r rrset) require(update *dns.Msg) {
	switch {
	case r.unreadable, r.hasTwins():
		update.RRsetUsed(r.header())
	case len(r.records) == 0:
		update.RRsetNotUsed(r.header())
	default:
		update.Used(r.copies())
	}
}

// hasTwins reports whether two texts differ only in letter case. PowerDNS finds such a set equal to none, itself included.
func (r rrset) hasTwins() bool {
	return r.rrtype == dns.TypeTXT && len(r.records) > 1 && len(slices.Compact(r.folded())) < len(r.records)
}

// folded returns as much of the values as every server's prerequisites compare.
func (r rrset) folded() []string {
	values := make([]string, len(r.records))
	for i, rr := range r.records {
		values[i] = strings.ToLower(record.ValueOf(rr))
	}
	slices.Sort(values)
	return values
}

// write replaces what the name and type hold with the set.
func (r rrset) write(update *dns.Msg) {
	// A CNAME replaces another by itself. After a removal, Knot would drop it for the name's signatures.
	if r.rrtype != dns.TypeCNAME || len(r.records) == 0 {
		update.RemoveRRset(r.header())
	}
	update.Insert(r.copies())
}

func (r rrset) header() []dns.RR {
	return []dns.RR{&dns.ANY{Hdr: dns.RR_Header{Name: dns.Fqdn(r.name), Rrtype: r.rrtype}}}
}

// copies are needed because a prerequisite overwrites the header.
func (r rrset) copies() []dns.RR {
	copies := make([]dns.RR, len(r.records))
	for i, rr := range r.records {
		copies[i] = dns.Copy(rr)
	}
	return copies
}

// edit is the part of a change that concerns one set.
type edit struct {
	from, to rrset
	// kept sets are not written, so their letter case and the split of their text stay.
	kept bool
}

// editsOf returns the edits in the order in which they have to be made.
func editsOf(change backend.Change) []edit {
	var edits []edit
	for _, removal := range change.Displaced {
		edits = append(edits, editsOf(removal)...)
	}
	if edits = append(edits, recordEdit(change)); change.MarkerName != "" {
		edits = append(edits, markerEdit(change))
	}
	return edits
}

func recordEdit(change backend.Change) edit {
	var old *backend.Stored
	var wanted *record.Set
	if len(change.Old.Sets) > 0 {
		old = &change.Old.Sets[0]
	}
	if len(change.Sets) > 0 {
		wanted = &change.Sets[0]
	}
	return newEdit(rrset{name: change.Name, rrtype: dns.StringToType[change.Type]}, old, wanted, change.KeepsSets())
}

func markerEdit(change backend.Change) edit {
	return newEdit(rrset{name: change.MarkerName, rrtype: dns.TypeTXT}, change.Old.Marker, change.Marker, change.KeepsMarker())
}

func newEdit(at rrset, old *backend.Stored, wanted *record.Set, kept bool) edit {
	e := edit{from: at.holding(old), to: at, kept: kept}
	if kept {
		e.to = e.from
	} else if wanted != nil {
		e.to.records = wanted.Records()
	}
	return e
}

// check returns an update that changes nothing, and succeeds if the zone holds the sets. Unlike a query, it sees
// past wildcards, delegations and caches.
func check(zone backend.Zone, sets ...rrset) *dns.Msg {
	update := new(dns.Msg).SetUpdate(zone.ID)
	update.Compress = true
	for _, set := range sets {
		set.require(update)
	}
	return update
}

// holds sends checks, and reports which of them succeed.
func (s *server) holds(ctx context.Context, checks ...*dns.Msg) ([]bool, error) {
	replies, err := s.exchange(ctx, checks...)
	held := make([]bool, len(replies))
	for i, reply := range replies {
		switch held[i] = reply.is(dns.RcodeSuccess); {
		case held[i], reply.is(dns.RcodeNXRrset), reply.is(dns.RcodeYXRrset):
		case reply.distrust != nil:
			return nil, reply.distrust
		default:
			return nil, backend.Failed.Errorf(backend.Unavailable, "DNS server %s answers %s to an update that only checks what zone %s holds; see its log",
				s.address, dns.RcodeToString[reply.Rcode], record.Fold(checks[i].Question[0].Name))
		}
	}
	return held, err
}
