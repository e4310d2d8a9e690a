package rfc2136

import (
	"context"
	"errors"
	"strings"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// FindZones asks the server, even where a zone is named: it would take a record for the parent of the
// right zone without a word, and never serve it.
func (s *server) FindZones(ctx context.Context, queries []backend.ZoneQuery) ([]backend.ZoneAnswer, error) {
	// A delegation is in the zone of its parent, whose answers follow those for the names themselves.
	var names []string
	for _, query := range queries {
		names = append(names, query.Name)
	}
	parents := map[int]int{}
	for i, query := range queries {
		typed, _ := s.namedZone(query)
		if named, _ := record.Name(typed); query.Type == record.NS && named != query.Name && record.Parent(query.Name) != "" {
			parents[i], names = len(names), append(names, record.Parent(query.Name))
		}
	}
	answers, err := s.zonesOf(ctx, names)
	if err != nil {
		return nil, err
	}
	for i, query := range queries {
		if above, asked := parents[i]; asked && !lacksZone(answers[above].Err) {
			answers[i] = answers[above]
		}
		if mismatch := s.checkNamedZone(query, answers[i]); mismatch != nil {
			answers[i] = backend.ZoneAnswer{Err: mismatch}
		}
	}
	return answers[:len(queries)], nil
}

func lacksZone(err error) bool { return errors.Is(err, backend.NoZone) || errors.Is(err, errUntrusted) }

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
		answers[i].Zone, answers[i].Err = s.zoneIn(reply, names[i])
		// The SOA that follows a CNAME is its target's. A CNAME is never an apex, so its parent is in the same zone.
		if parent := record.Parent(names[i]); parent != "" && (reply.isAlias() || reply.mayLoop()) {
			aliases, parents = append(aliases, i), append(parents, parent)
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
		if answer.Err == nil || replies[aliases[i]].isAlias() { // Otherwise it was no loop, but a zone that fails.
			answers[aliases[i]] = answer
		}
	}
	return answers, nil
}

func (s *server) zoneIn(reply reply, name string) (backend.Zone, error) {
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
			return backend.Zone{}, backend.NoZone.Errorf(backend.Misconfigured, "spec.name %s is at or below the delegation of %s to another server, "+
				"so %s would never serve it; use a Secret for the server of that zone", name, owner, s.address)
		}
	}
	return backend.Zone{}, s.noZone(name)
}

func (s *server) namedZone(query backend.ZoneQuery) (typed, field string) {
	if strings.TrimSpace(query.Wanted) == "" {
		return s.zone, "the Secret's key Zone"
	}
	return query.Wanted, "spec.zone"
}

// checkNamedZone holds what the server said against spec.zone or the Secret's Zone.
func (s *server) checkNamedZone(query backend.ZoneQuery, found backend.ZoneAnswer) error {
	typed, field := s.namedZone(query)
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

func (s *server) queryError(reply reply, name string) error {
	if reply.distrust != nil {
		return reply.distrust
	}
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
