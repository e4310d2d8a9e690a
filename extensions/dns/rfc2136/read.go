package rfc2136

import (
	"context"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// lookup is what is known about one name and type.
type lookup struct {
	name   string
	rrtype uint16
	reply  reply
	stored *backend.Stored
	// alias says that the name has a CNAME instead.
	alias bool
}

// Read uses plain queries. Only where those cannot tell does it send an update, with nothing but prerequisites.
func (s *server) Read(ctx context.Context, zone backend.Zone, slots []backend.Slot) ([]backend.Content, error) {
	sets, markers := make([]lookup, len(slots)), make([]lookup, len(slots))
	var all []*lookup
	for i, slot := range slots {
		sets[i], markers[i] = lookup{name: slot.Name, rrtype: dns.StringToType[slot.Type]}, lookup{name: slot.MarkerName, rrtype: dns.TypeTXT}
		if all = append(all, &sets[i]); slot.MarkerName != "" {
			all = append(all, &markers[i])
		}
	}
	if err := s.ask(ctx, zone, all); err != nil {
		return nil, err
	}
	if err := s.readHidden(ctx, zone, all); err != nil {
		return nil, err
	}
	if err := s.dropWildcardAnswers(ctx, zone, doubtful(zone, sets, markers)); err != nil {
		return nil, err
	}
	contents := make([]backend.Content, len(slots))
	for i, set := range sets {
		if contents[i].Marker = markers[i].stored; set.stored != nil {
			contents[i].Sets = []backend.Stored{*set.stored}
		} else if set.alias {
			contents[i].Others = []string{record.CNAME}
		}
	}
	return contents, nil
}

func (s *server) ask(ctx context.Context, zone backend.Zone, lookups []*lookup) error {
	questions := make([]*dns.Msg, len(lookups))
	for i, l := range lookups {
		questions[i] = question(l.name, l.rrtype)
	}
	replies, err := s.exchange(ctx, questions...)
	if err != nil {
		return err
	}
	var looping []*lookup
	for i, l := range lookups {
		l.reply, l.stored, l.alias = replies[i], storedOf(replies[i].records(l.rrtype)), replies[i].isAlias()
		switch err := s.queryError(l.reply, zone.Name); {
		case err == nil, l.alias:
		case l.reply.mayLoop():
			looping = append(looping, l)
		case l.reply.is(dns.RcodeRefused):
			return s.explainRefusal(ctx, zone)
		default:
			return err
		}
	}
	return s.lookPastLoops(ctx, zone, looping)
}

// lookPastLoops finds out by prerequisites, which follow no CNAME, that the names lack the sets that were asked for.
func (s *server) lookPastLoops(ctx context.Context, zone backend.Zone, lookups []*lookup) error {
	var checks []*dns.Msg
	for _, l := range lookups {
		checks = append(checks, check(zone, rrset{name: l.name, rrtype: l.rrtype}), check(zone, rrset{name: l.name, rrtype: dns.TypeCNAME}))
	}
	replies, err := s.exchange(ctx, checks...)
	if err != nil {
		return err
	}
	for i, l := range lookups {
		if !replies[2*i].is(dns.RcodeSuccess) {
			return s.queryError(l.reply, l.name)
		}
		l.alias = replies[2*i+1].is(dns.RcodeYXRrset)
	}
	return nil
}

// explainRefusal tells a zone that has gone, which ends a deletion, from one that the key may no longer query.
// Both refuse a query, but only the first answers NOTAUTH to an empty update.
func (s *server) explainRefusal(ctx context.Context, zone backend.Zone) error {
	replies, err := s.exchange(ctx, check(zone))
	switch {
	case err != nil:
		return err
	case replies[0].is(dns.RcodeNotAuth):
		return s.noZone(zone.Name)
	}
	return backend.Failed.Errorf(backend.Unauthorized, "DNS server %s refuses queries in zone %s; "+
		"let the key that the Secret's tsigKeyName names query it (allow-query)", s.address, zone.Name)
}

// doubtful returns the answers that may come from a wildcard, and not from a record at the name. A wildcard does not
// answer for a name that has a marker below it, so our own records are not in doubt.
func doubtful(zone backend.Zone, sets, markers []lookup) []*lookup {
	var doubts []*lookup
	for i := range sets {
		set, marker := &sets[i], &markers[i]
		if marker.stored != nil {
			if _, genuine := record.HolderOf(marker.stored.Set); !genuine {
				doubts = append(doubts, marker)
			} else if record.Parent(marker.name) == strings.TrimPrefix(set.name, "*.") {
				continue
			}
		}
		if set.name != zone.Name && (set.alias || set.stored != nil && set.rrtype != dns.TypeNS) {
			doubts = append(doubts, set)
		}
	}
	return doubts
}

// dropWildcardAnswers forgets the answers that a wildcard made up. Further queries clear nearly every real one.
// A prerequisite decides about the rest, and if the key may send none, they count as made up.
func (s *server) dropWildcardAnswers(ctx context.Context, zone backend.Zone, doubts []*lookup) error {
	var questions, checks []*dns.Msg
	for _, l := range doubts {
		questions = append(questions, witnesses(l.name, l.rrtype)...)
	}
	replies, err := s.exchange(ctx, questions...)
	if err != nil {
		return err
	}
	var left []*lookup
	for i, l := range doubts {
		if !slices.ContainsFunc(replies[2*i:2*i+2], reply.isEmpty) {
			left, checks = append(left, l), append(checks, check(zone, rrset{name: l.name, rrtype: dns.TypeANY}))
		}
	}
	replies, err = s.exchange(ctx, checks...)
	for i, reply := range replies {
		if reply.is(dns.RcodeSuccess) || reply.denied() {
			left[i].stored, left[i].alias = nil, false
		} else if reply.distrust != nil {
			return reply.distrust
		}
	}
	return err
}
