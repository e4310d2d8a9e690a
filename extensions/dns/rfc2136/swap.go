package rfc2136

import (
	"context"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// signedSwaps returns the signed names at which a CNAME takes the place of all that is there. Knot drops a CNAME
// for the signatures of the records that have just gone, and removes those only along with the whole name.
func (s *server) signedSwaps(ctx context.Context, zone backend.Zone, changes []backend.Change) ([]string, error) {
	var swaps []backend.Change
	var messages []*dns.Msg
	for _, change := range changes {
		if change.Type == record.CNAME && len(change.Displaced) > 0 {
			// PowerDNS stores no signatures, and its proof would leave out disabled and Lua records.
			storesSignatures := check(zone, rrset{name: change.Name, rrtype: dns.TypeRRSIG, unreadable: true})
			swaps, messages = append(swaps, change), append(messages, storesSignatures, question(change.Name, dns.TypeCNAME).SetEdns0(dns.MaxMsgSize, true))
		}
	}
	replies, err := s.exchange(ctx, messages...)
	if err != nil {
		return nil, err
	}
	var names []string
	for i, swap := range swaps {
		types := provenTypes(replies[2*i+1], dns.Fqdn(swap.Name))
		stays := func(rrtype uint16) bool {
			return rrtype != dns.TypeRRSIG && rrtype != dns.TypeNSEC && !displaces(swap, rrtype)
		}
		if replies[2*i].is(dns.RcodeSuccess) && len(types) > 0 && !slices.ContainsFunc(types, stays) {
			names = append(names, swap.Name)
		}
	}
	return names, nil
}

// provenTypes returns all the types of a name, which a signed zone lists in an empty answer.
func provenTypes(reply reply, name string) []uint16 {
	if reply.distrust != nil {
		return nil
	}
	for _, rr := range reply.Ns {
		if proof, ok := rr.(*dns.NSEC); ok && strings.EqualFold(proof.Hdr.Name, name) {
			return proof.TypeBitMap
		}
		if proof, ok := rr.(*dns.NSEC3); ok && proof.Match(name) {
			return proof.TypeBitMap
		}
	}
	return nil
}

// swapInTwoSteps is for a key that may not remove a whole name. The name is empty between the two messages.
func (s *server) swapInTwoSteps(ctx context.Context, zone backend.Zone, changes []backend.Change, names []string) (reply, error) {
	answer, err := s.update(ctx, updateFor(zone, changes, nil))
	if err != nil || !answer.is(dns.RcodeSuccess) {
		return answer, err
	}
	var additions []*dns.Msg
	for _, change := range changes {
		if slices.Contains(names, change.Name) {
			addition := check(zone, rrset{name: change.Name, rrtype: dns.TypeANY})
			if change.MarkerName != "" {
				markerEdit(change).to.require(addition)
			}
			recordEdit(change).to.write(addition)
			additions = append(additions, addition)
		}
	}
	_, err = s.exchange(ctx, additions...) // The read-back judges them.
	return answer, mayBeMade(err)
}
