package rfc2136

import (
	"context"
	"slices"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// maxUpdateBytes leaves room for the signature in the 65,535 bytes that TCP can carry.
const maxUpdateBytes = dns.MaxMsgSize - 512

// Apply sends one update, with prerequisites against what servers are known to drop in silence, and reads it back.
func (s *server) Apply(ctx context.Context, zone backend.Zone, changes []backend.Change) error {
	if err := s.checkDelegations(ctx, changes); err != nil {
		return backend.NotSent(err)
	}
	swaps, err := s.signedSwaps(ctx, zone, changes)
	if err != nil {
		return backend.NotSent(err)
	}
	answer, err := s.update(ctx, updateFor(zone, changes, swaps))
	if err == nil && answer.denied() && !answer.repeated && len(swaps) > 0 {
		answer, err = s.swapInTwoSteps(ctx, zone, changes, swaps)
	}
	switch {
	case err != nil:
		return err
	case answer.is(dns.RcodeSuccess):
		s.rememberDelegations(changes)
		return mayBeMade(s.confirm(ctx, zone, changes))
	case answer.distrust != nil && !answer.denied():
		return answer.distrust
	case answer.repeated: // The first copy may have been applied.
		return backend.Failed.Errorf(backend.Unavailable, "DNS server %s hung up before it answered an update; this is retried", s.address)
	case answer.is(dns.RcodeNotAuth):
		return s.noZone(zone.Name)
	case len(changes) > 1:
		return backend.Rejected.Errorf(backend.Misconfigured, "DNS server %s answers %s to one of several changes", s.address, dns.RcodeToString[answer.Rcode])
	case answer.is(dns.RcodeNXRrset) && changes[0].Marker == nil && s.splitOff(ctx, zone, changes[0]):
		return nil // The read was answered by the child zone. This one has no marker of ours, so nothing to remove.
	}
	return s.rejection(ctx, zone, changes[0], answer)
}

func (s *server) update(ctx context.Context, update *dns.Msg) (reply, error) {
	if update.Len() > maxUpdateBytes {
		return reply{}, backend.TooBig.Errorf(backend.Misconfigured, "the old and the new spec.values do not fit into one DNS message; change fewer values at a time")
	}
	replies, err := s.exchange(ctx, update)
	if err != nil {
		return reply{}, err
	}
	return replies[0], nil
}

// updateFor returns the message for the changes. It clears the swept names of whatever they hold.
func updateFor(zone backend.Zone, changes []backend.Change, swept []string) *dns.Msg {
	update := check(zone)
	for _, change := range changes {
		for _, removal := range change.Displaced {
			requireUnchanged(update, removal)
		}
		requireUnchanged(update, change)
		requireRoom(update, change)
		if slices.Contains(swept, change.Name) {
			rrset{name: change.Name, rrtype: dns.TypeANY}.write(update)
		}
		isNew := change.Old.Marker == nil && len(change.Old.Sets) == 0 && len(change.Displaced) == 0
		for _, e := range editsOf(change) {
			if isNew { // The prerequisites have shown that there is nothing to remove.
				update.Insert(e.to.records)
			} else if !e.kept {
				e.to.write(update)
			}
		}
	}
	requireNoDelegation(update, zone, changes)
	return update
}

// splitOff reports whether a record that is to be removed or released is now served from another zone.
func (s *server) splitOff(ctx context.Context, zone backend.Zone, change backend.Change) bool {
	if change.Type == record.NS || len(change.Sets) > 0 && !change.KeepsSets() {
		return false
	}
	now, err := s.zonesOf(ctx, []string{change.Name})
	return err == nil && now[0].Err == nil && now[0].Zone.Name != zone.Name
}
