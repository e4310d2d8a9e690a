package rfc2136

import (
	"context"
	"slices"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// delegates reports whether a change makes a new zone cut.
func delegates(change backend.Change) bool {
	return change.Type == record.NS && len(change.Sets) > 0 && len(change.Old.Sets) == 0
}

// checkDelegations refuses a new zone cut above existing names, which no prerequisite can rule out.
func (s *server) checkDelegations(ctx context.Context, changes []backend.Change) error {
	var cuts []backend.Change
	var questions []*dns.Msg
	for _, cut := range changes {
		if !delegates(cut) {
			continue
		}
		below := func(name string) bool { return record.Within(name, cut.Name) }
		if slices.ContainsFunc(changes, func(other backend.Change) bool { return other.Name != cut.Name && below(other.Name) }) {
			return backend.TooBig // Together, each would pass its prerequisites.
		}
		// What is there may well be glue, the marker of a displaced record, or left from this very delegation.
		if !slices.ContainsFunc(cut.Sets[0].Values, below) && len(cut.Displaced) == 0 && cut.Old.Marker == nil {
			cuts, questions = append(cuts, cut), append(append(questions, question(cut.Name, dns.TypeNS)), witnesses(cut.Name, dns.TypeNS)...)
		}
	}
	replies, err := s.exchange(ctx, questions...)
	if err != nil {
		return err
	}
	absent := func(r reply) bool { return r.isEmpty() && r.Rcode == dns.RcodeNameError }
	for i, cut := range cuts {
		if own := replies[3*i]; own.isEmpty() && !absent(own) && slices.ContainsFunc(replies[3*i+1:3*i+3], absent) {
			return wouldHide(cut)
		}
	}
	return nil
}

func wouldHide(change backend.Change) error {
	return backend.Rejected.Errorf(backend.Misconfigured, "conflict: the zone has records at or below spec.name %s, "+
		"which a delegation would hide; move them to the child zone first, or choose another name", change.Name)
}

// readHidden corrects the lookups of delegations to zones on this very server, for which the child has answered.
// Only a transfer shows the parent's records. Without the right to one, they can still be guessed and checked.
func (s *server) readHidden(ctx context.Context, zone backend.Zone, lookups []*lookup) error {
	hidden := slices.DeleteFunc(slices.Clone(lookups), func(l *lookup) bool {
		return l.rrtype != dns.TypeNS || l.name == zone.Name || l.stored == nil || !l.reply.Authoritative
	})
	if len(hidden) == 0 {
		return nil
	}
	cuts, transferred := s.transferDelegations(ctx, zone)
	for _, l := range hidden {
		if transferred {
			l.stored = storedOf(cuts[l.name])
		} else if err := s.guessHidden(ctx, zone, l); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) transferDelegations(ctx context.Context, zone backend.Zone) (cuts map[string][]dns.RR, ok bool) {
	conn, err := dial(ctx, s.address)
	if err != nil {
		return nil, false
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	transfer := dns.Transfer{Conn: &dns.Conn{Conn: conn.Conn}, ReadTimeout: timeout, TsigProvider: s.key}
	envelopes, err := transfer.In(s.key.stamp(new(dns.Msg).SetAxfr(zone.ID)), s.address)
	if err != nil {
		return nil, false
	}
	cuts, ok = map[string][]dns.RR{}, true
	for envelope := range envelopes {
		ok = ok && envelope.Error == nil
		for _, rr := range envelope.RR {
			if name := record.Fold(rr.Header().Name); rr.Header().Rrtype == dns.TypeNS {
				cuts[name] = append(cuts[name], rr)
			}
		}
	}
	return cuts, ok
}

// guessHidden asks the server, with prerequisites, which of three guesses the parent zone holds: no delegation, the one
// last written, or the child's own NS records.
func (s *server) guessHidden(ctx context.Context, zone backend.Zone, l *lookup) error {
	guesses := []*backend.Stored{nil, l.stored}
	if written, ok := s.delegations.Load(l.name); ok {
		guesses = slices.Insert(guesses, 1, storedOf(written.(record.Set).Records()))
	}
	checks := make([]*dns.Msg, len(guesses))
	for i, guess := range guesses {
		checks[i] = check(zone, rrset{name: l.name, rrtype: dns.TypeNS}.holding(guess))
	}
	held, err := s.holds(ctx, checks...)
	if right := slices.Index(held, true); right >= 0 {
		l.stored = guesses[right]
	} else {
		l.stored = &backend.Stored{Set: record.Set{Name: l.name, Type: record.NS, Values: []string{"(unknown; let the key transfer the zone)"}}}
	}
	return err
}

func (s *server) rememberDelegations(changes []backend.Change) {
	for _, change := range changes {
		if change.Type == record.NS && len(change.Sets) > 0 {
			s.delegations.Store(change.Name, change.Sets[0])
		} else if change.Type == record.NS {
			s.delegations.Delete(change.Name)
		}
	}
}
