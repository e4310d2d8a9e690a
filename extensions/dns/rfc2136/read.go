package rfc2136

import (
	"context"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// Read uses plain queries, so the key needs no right to transfer the zone.
func (s *server) Read(ctx context.Context, zone backend.Zone, slots []backend.Slot) ([]backend.Content, error) {
	var questions []*dns.Msg
	for _, slot := range slots {
		questions = append(questions, question(slot.Name, dns.StringToType[slot.Type]))
		if slot.MarkerName != "" {
			questions = append(questions, question(slot.MarkerName, dns.TypeTXT))
		}
	}
	replies, err := s.exchange(ctx, questions...)
	if err != nil {
		return nil, err
	}
	for _, reply := range replies {
		if reply.Rcode == dns.RcodeRefused {
			return nil, s.explainRefusal(ctx, zone)
		}
		if err := s.queryError(reply, zone.Name); err != nil {
			return nil, err
		}
	}
	contents := make([]backend.Content, len(slots))
	for i, slot := range slots {
		contents[i], replies = contentIn(replies[0], slot), replies[1:]
		if slot.MarkerName != "" {
			contents[i].Marker, replies = storedIn(replies[0], record.TXT), replies[1:]
		}
	}
	return contents, s.dropWildcardAnswers(ctx, zone, slots, contents)
}

// explainRefusal tells a zone that has gone, which ends a deletion, from one that the key may no longer query.
// Both refuse a query, but only the first answers NOTAUTH to an empty update.
func (s *server) explainRefusal(ctx context.Context, zone backend.Zone) error {
	replies, err := s.exchange(ctx, new(dns.Msg).SetUpdate(zone.ID))
	switch {
	case err != nil:
		return err
	case replies[0].Rcode == dns.RcodeNotAuth:
		return s.noZone(zone.Name)
	}
	return backend.Failed.Errorf(backend.Unauthorized, "DNS server %s refuses queries in zone %s; "+
		"let the key that the Secret's tsigKeyName names query it (allow-query)", s.address, zone.Name)
}

// dropWildcardAnswers forgets answers that a wildcard made up. A query cannot tell those from real ones, but an
// update with only a prerequisite can. A name with a marker below it exists, so the usual case needs no such check.
func (s *server) dropWildcardAnswers(ctx context.Context, zone backend.Zone, slots []backend.Slot, contents []backend.Content) error {
	var checks []*dns.Msg
	var forget []func()
	doubt := func(name string, drop func()) {
		check := new(dns.Msg).SetUpdate(zone.ID)
		check.NameUsed(anyOf(name, dns.TypeANY))
		checks, forget = append(checks, check), append(forget, drop)
	}
	for i, slot := range slots {
		content := &contents[i]
		if content.Marker != nil {
			if _, genuine := record.HolderOf(content.Marker.Set); !genuine {
				doubt(slot.MarkerName, func() { content.Marker = nil })
			} else if record.Parent(slot.MarkerName) == strings.TrimPrefix(slot.Name, "*.") {
				continue
			}
		}
		if len(content.Sets)+len(content.Others) > 0 {
			doubt(slot.Name, func() { content.Sets, content.Others = nil, nil })
		}
	}
	replies, err := s.exchange(ctx, checks...)
	for i, reply := range replies {
		if reply.Rcode == dns.RcodeNameError {
			forget[i]()
		}
	}
	return err
}

func question(name string, rrtype uint16) *dns.Msg {
	return &dns.Msg{Question: []dns.Question{{Name: dns.Fqdn(name), Qtype: rrtype, Qclass: dns.ClassINET}}}
}

// answersFor returns the records of a type at the very name that was asked for.
func answersFor(reply *dns.Msg, rrtype uint16) []dns.RR {
	return slices.DeleteFunc(slices.Clone(reply.Answer), func(rr dns.RR) bool {
		return !reply.Authoritative || len(reply.Question) != 1 ||
			rr.Header().Rrtype != rrtype || !strings.EqualFold(rr.Header().Name, reply.Question[0].Name)
	})
}

func contentIn(reply *dns.Msg, slot backend.Slot) backend.Content {
	if stored := storedIn(reply, slot.Type); stored != nil {
		return backend.Content{Sets: []backend.Stored{*stored}}
	}
	if len(answersFor(reply, dns.TypeCNAME)) > 0 {
		return backend.Content{Others: []string{record.CNAME}}
	}
	return backend.Content{}
}

func storedIn(reply *dns.Msg, recordType string) *backend.Stored {
	records := answersFor(reply, dns.StringToType[recordType])
	if len(records) == 0 {
		return nil
	}
	// Servers rotate their answers; sorted, two reads of one set are equal.
	slices.SortFunc(records, func(a, b dns.RR) int { return strings.Compare(record.ValueOf(a), record.ValueOf(b)) })
	set := record.Set{Name: record.Fold(records[0].Header().Name), Type: recordType, TTL: int64(records[0].Header().Ttl)}
	for _, rr := range records {
		set.Values = append(set.Values, record.ValueOf(rr))
	}
	return &backend.Stored{Set: set, Native: records}
}
