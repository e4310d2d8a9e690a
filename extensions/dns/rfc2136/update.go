package rfc2136

import (
	"context"
	"regexp"
	"slices"

	"github.com/miekg/dns"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

const (
	// maxUpdateBytes leaves room for the signature in the 65,535 bytes that TCP can carry.
	maxUpdateBytes = dns.MaxMsgSize - 512
	// firstQueryType begins the range of types, up to ANY, that no zone stores.
	firstQueryType = 128
)

// Apply sends one update. Whatever the server would drop in silence is ruled out by a prerequisite.
func (s *server) Apply(ctx context.Context, zone backend.Zone, changes []backend.Change) error {
	update := new(dns.Msg).SetUpdate(zone.ID)
	update.Compress = true
	for _, change := range changes {
		for _, removal := range change.Displaced {
			requireUnchanged(update, removal)
			replace(update, removal)
		}
		requireUnchanged(update, change)
		requireRoom(update, change)
		replace(update, change)
	}
	requireNoDelegation(update, zone, changes)
	if update.Len() > maxUpdateBytes {
		return backend.TooBig.Errorf(backend.Misconfigured, "the old and the new spec.values do not fit into one DNS message; remove the old record first")
	}
	replies, repeated, err := s.exchangeOrRepeat(ctx, []*dns.Msg{update})
	switch {
	case err != nil:
		return err
	case repeated && replies[0].Rcode != dns.RcodeSuccess: // The first copy may have been applied.
		return backend.Failed.Errorf(backend.Unavailable, "DNS server %s hung up before it answered an update; this is retried", s.address)
	case replies[0].Rcode == dns.RcodeNXRrset && len(changes) == 1 && len(changes[0].Sets) == 0 && s.splitOff(ctx, changes[0].Name, zone):
		return nil // The read was answered by the child zone. This one has no marker of ours, so nothing to remove.
	}
	return s.updateError(replies[0].Rcode, zone, changes[0])
}

// splitOff reports whether the server now serves a name from another zone.
func (s *server) splitOff(ctx context.Context, name string, zone backend.Zone) bool {
	now, err := s.zonesOf(ctx, []string{name})
	return err == nil && now[0].Err == nil && now[0].Zone.Name != zone.Name
}

// requireUnchanged is the compare of compare-and-swap: on the marker if there is one, else on the record too.
func requireUnchanged(update *dns.Msg, change backend.Change) {
	if change.Old.Marker != nil {
		update.Used(nativeOf(*change.Old.Marker))
		return
	}
	if change.MarkerName != "" {
		update.RRsetNotUsed(anyOf(change.MarkerName, dns.TypeTXT))
		update.RRsetNotUsed(anyOf(change.MarkerName, dns.TypeCNAME))
	}
	if len(change.Old.Sets) == 0 {
		update.RRsetNotUsed(anyOf(change.Name, dns.StringToType[change.Type]))
	} else {
		update.Used(nativeOf(change.Old.Sets[0]))
	}
}

// requireRoom rules out a CNAME beside other data.
func requireRoom(update *dns.Msg, change backend.Change) {
	switch {
	case len(change.Sets) == 0:
	case len(change.Displaced) > 0:
		requireRoomAfterRemovals(update, change)
	case change.Type != record.CNAME:
		update.RRsetNotUsed(anyOf(change.Name, dns.TypeCNAME))
	case change.Old.Unread || len(change.Old.Sets) > 0:
		update.RRsetUsed(anyOf(change.Name, dns.TypeCNAME))
	default:
		update.NameNotUsed(anyOf(change.Name, dns.TypeANY))
	}
}

// requireRoomAfterRemovals has to name every type, because no prerequisite says "nothing but these".
func requireRoomAfterRemovals(update *dns.Msg, change backend.Change) {
	if change.Type != record.CNAME {
		return // What goes is the CNAME.
	}
	for rrtype, name := range dns.TypeToString {
		removed := slices.ContainsFunc(change.Displaced, func(removal backend.Change) bool { return removal.Type == name })
		if keepsOutCNAME(rrtype) && !removed {
			update.RRsetNotUsed(anyOf(change.Name, rrtype))
		}
	}
}

func keepsOutCNAME(rrtype uint16) bool {
	switch rrtype {
	case dns.TypeCNAME, dns.TypeRRSIG, dns.TypeNSEC, dns.TypeSIG, dns.TypeKEY, dns.TypeNXT:
		return false // DNSSEC may accompany a CNAME.
	case dns.TypeNone, dns.TypeOPT, dns.TypeNSEC3, dns.TypeReserved:
		return false // No ordinary name has these, and BIND fails a message that mentions them.
	}
	return rrtype < firstQueryType || rrtype > dns.TypeANY
}

// requireNoDelegation rules out names that the zone hands to another server, or maps elsewhere with a DNAME.
func requireNoDelegation(update *dns.Msg, zone backend.Zone, changes []backend.Change) {
	below, above := sets.New[string](), sets.New[string]()
	for _, change := range changes {
		for name := change.Name; len(change.Sets) > 0 && len(name) > len(zone.Name); name = record.Parent(name) {
			below.Insert(name)
			above.Insert(record.Parent(name))
		}
	}
	for name := range below {
		update.RRsetNotUsed(anyOf(name, dns.TypeNS))
	}
	for name := range above {
		update.RRsetNotUsed(anyOf(name, dns.TypeDNAME))
	}
}

func replace(update *dns.Msg, change backend.Change) {
	if change.Old.Unread || len(change.Old.Sets) > 0 || change.Old.Marker != nil {
		update.RemoveRRset(anyOf(change.Name, dns.StringToType[change.Type]))
	}
	for _, set := range change.Sets {
		update.Insert(set.Records())
	}
	if change.KeepsMarker() {
		return
	}
	if change.Old.Marker != nil {
		update.RemoveRRset(anyOf(change.MarkerName, dns.TypeTXT))
	}
	if change.Marker != nil {
		update.Insert(change.Marker.Records())
	}
}

// updateError words a refusal for the first change, because the caller shows it only for a change sent alone.
func (s *server) updateError(rcode int, zone backend.Zone, change backend.Change) error {
	switch rcode {
	case dns.RcodeSuccess:
		return nil
	case dns.RcodeNotAuth:
		return s.noZone(zone.Name)
	case dns.RcodeYXDomain:
		return backend.BesideCNAME(change.Slot, "records of another type")
	case dns.RcodeYXRrset, dns.RcodeNXRrset:
		if change.Type == record.CNAME && len(change.Displaced) > 0 {
			return backend.BesideCNAME(change.Slot, "records of another type")
		}
		return backend.Rejected.Errorf(backend.Misconfigured, "conflict: spec.name %s is below a delegation or a DNAME in zone %s, "+
			"or someone else keeps changing it (%s); look at the zone, or choose another name", change.Name, zone.Name, dns.RcodeToString[rcode])
	case dns.RcodeRefused:
		if (change.Type == record.A || change.Type == record.AAAA) && !hostName.MatchString(change.Name) {
			return backend.Rejected.Errorf(backend.Misconfigured, "DNS server %s refuses an address for spec.name %s, which is not a host name; "+
				"use only letters, digits and inner hyphens, or turn the server's check-names off", s.address, change.Name)
		}
		return backend.Rejected.Errorf(backend.Unauthorized, "DNS server %s refuses the update of %s; in its update policy for zone %s, "+
			"let the key that the Secret's tsigKeyName names change that name and the TXT marker below it", s.address, change.Name, zone.Name)
	case dns.RcodeServerFailure:
		return backend.Rejected.Errorf(backend.Unavailable, "DNS server %s fails to update %s (SERVFAIL); see its log: "+
			"it may be unable to write its journal, or spec.values may be more than it allows", s.address, change.Name)
	}
	return backend.Rejected.Errorf(backend.Misconfigured, "DNS server %s answers %s to the update of %s; check that the Secret's key server "+
		"names the zone's primary, and that it takes dynamic updates", s.address, dns.RcodeToString[rcode], change.Name)
}

var hostName = regexp.MustCompile(`^(\*\.)?([a-z0-9]([a-z0-9-]*[a-z0-9])?(\.|$))+$`)

// anyOf names a set, for a prerequisite or a removal.
func anyOf(name string, rrtype uint16) []dns.RR {
	return []dns.RR{&dns.ANY{Hdr: dns.RR_Header{Name: dns.Fqdn(name), Rrtype: rrtype}}}
}

// nativeOf returns copies, because a prerequisite overwrites the header.
func nativeOf(stored backend.Stored) []dns.RR {
	native, wasRead := stored.Native.([]dns.RR)
	if !wasRead {
		return stored.Records()
	}
	copies := make([]dns.RR, len(native))
	for i, rr := range native {
		copies[i] = dns.Copy(rr)
	}
	return copies
}
