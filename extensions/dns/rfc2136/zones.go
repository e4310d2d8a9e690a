package rfc2136

import (
	"context"
	"strings"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// FindZones asks the server, even where a zone is named: it would take a record for the parent of the
// right zone without a word, and never serve it.
func (s *server) FindZones(ctx context.Context, queries []backend.ZoneQuery) ([]backend.ZoneAnswer, error) {
	names := make([]string, len(queries))
	for i, query := range queries {
		names[i] = query.Name
	}
	answers, err := s.zonesOf(ctx, names)
	for i, answer := range answers {
		if mismatch := s.checkNamedZone(queries[i], answer); mismatch != nil {
			answers[i] = backend.ZoneAnswer{Err: mismatch}
		}
	}
	return answers, err
}

func (s *server) zonesOf(ctx context.Context, names []string) ([]backend.ZoneAnswer, error) {
	questions := make([]*dns.Msg, len(names))
	for i, name := range names {
		questions[i] = question(name, dns.TypeSOA)
	}
	replies, err := s.exchange(ctx, questions...)
	if err != nil {
		return nil, err
	}
	answers := make([]backend.ZoneAnswer, len(names))
	var aliases []int
	var parents []string
	for i, reply := range replies {
		// The SOA that follows a CNAME is its target's. A CNAME is never an apex, so its parent is in the same zone.
		if parent := record.Parent(names[i]); parent != "" && reply.Authoritative && len(answersFor(reply, dns.TypeCNAME)) > 0 {
			aliases, parents = append(aliases, i), append(parents, parent)
		} else {
			answers[i].Zone, answers[i].Err = s.zoneIn(reply, names[i])
		}
	}
	if len(aliases) == 0 {
		return answers, nil
	}
	above, err := s.zonesOf(ctx, parents)
	if err != nil {
		return nil, err
	}
	for i, answer := range above {
		answers[aliases[i]] = answer
	}
	return answers, nil
}

func (s *server) zoneIn(reply *dns.Msg, name string) (backend.Zone, error) {
	if err := s.queryError(reply, name); err != nil {
		return backend.Zone{}, err
	}
	for _, rr := range append(reply.Answer, reply.Ns...) {
		owner := record.Fold(rr.Header().Name)
		switch {
		case !record.Within(name, owner):
		case rr.Header().Rrtype == dns.TypeSOA && reply.Authoritative:
			return backend.Zone{ID: dns.Fqdn(owner), Name: owner}, nil
		case rr.Header().Rrtype == dns.TypeNS && !reply.Authoritative:
			return backend.Zone{}, backend.NoZone.Errorf(backend.Misconfigured, "spec.name %s is below the delegation of %s to another server, "+
				"so %s would never serve it; use a Secret for the server of that zone", name, owner, s.address)
		}
	}
	return backend.Zone{}, s.noZone(name)
}

// checkNamedZone holds what the server said against spec.zone or the Secret's Zone.
func (s *server) checkNamedZone(query backend.ZoneQuery, found backend.ZoneAnswer) error {
	typed, field := query.Wanted, "spec.zone"
	if strings.TrimSpace(typed) == "" {
		typed, field = s.zone, "the Secret's key Zone"
	}
	if typed == "" {
		return nil
	}
	switch named, err := record.Name(typed); {
	case err != nil:
		return backend.NoZone.Errorf(backend.Misconfigured, "%s %w", field, err)
	case !record.Within(query.Name, named):
		return backend.OutsideZone(query.Name, named, field)
	case found.Err == nil && named != found.Zone.Name:
		return backend.NoZone.Errorf(backend.Misconfigured, "%s names %s, but DNS server %s keeps %s in zone %s; name that zone, or none",
			field, named, s.address, query.Name, found.Zone.Name)
	}
	return nil
}

func (s *server) queryError(reply *dns.Msg, name string) error {
	switch reply.Rcode {
	case dns.RcodeSuccess, dns.RcodeNameError:
		return nil
	case dns.RcodeRefused, dns.RcodeNotAuth:
		return s.noZone(name)
	}
	return backend.Failed.Errorf(backend.Unavailable, "DNS server %s answers %s to a query in the zone of %s; see its log, the zone may have failed to load",
		s.address, dns.RcodeToString[reply.Rcode], name)
}

func (s *server) noZone(name string) error {
	return backend.NoZone.Errorf(backend.Misconfigured, "DNS server %s has no zone for %s, or does not let this key query it; "+
		"correct spec.name or spec.zone, or add the zone to the server", s.address, name)
}
