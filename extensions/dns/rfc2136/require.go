package rfc2136

import (
	"slices"

	"github.com/miekg/dns"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// requireUnchanged adds the prerequisites that make the update fail if somebody has changed the slot since it was read.
// Comparing the marker is enough, unless there is none or the record is being adopted unchanged.
func requireUnchanged(update *dns.Msg, change backend.Change) {
	if change.MarkerName != "" {
		rrset{name: change.MarkerName, rrtype: dns.TypeTXT}.holding(change.Old.Marker).require(update)
		if change.Old.Marker == nil {
			rrset{name: change.MarkerName, rrtype: dns.TypeCNAME}.require(update)
		}
	}
	if change.Old.Marker == nil || change.Marker != nil && change.KeepsSets() {
		recordEdit(change).from.require(update)
	}
}

// requireRoom rules out a CNAME beside other data, and a new delegation that hides some.
func requireRoom(update *dns.Msg, change backend.Change) {
	alias := rrset{name: change.Name, rrtype: dns.TypeCNAME}
	switch {
	case len(change.Sets) == 0, change.KeepsSets():
	case delegates(change) && slices.Contains(change.Sets[0].Values, change.Name): // Its addresses are glue.
		requireNothingBut(update, change, dns.TypeDS, dns.TypeA, dns.TypeAAAA)
	case delegates(change):
		requireNothingBut(update, change, dns.TypeDS)
	case change.Type != record.CNAME:
		if !displaces(change, dns.TypeCNAME) {
			alias.require(update)
		}
	case len(change.Displaced) > 0:
		requireNothingBut(update, change, dns.TypeCNAME)
	case len(change.Old.Sets) > 0:
		update.RRsetUsed(alias.header())
	default:
		rrset{name: change.Name, rrtype: dns.TypeANY}.require(update)
	}
}

// requireNothingBut allows what the change displaces, too. It has to name every type, because no prerequisite says this.
func requireNothingBut(update *dns.Msg, change backend.Change, allowed ...uint16) {
	for rrtype := range dns.TypeToString {
		if isData(rrtype) && !displaces(change, rrtype) && !slices.Contains(allowed, rrtype) {
			rrset{name: change.Name, rrtype: rrtype}.require(update)
		}
	}
}

func displaces(change backend.Change, rrtype uint16) bool {
	return slices.ContainsFunc(change.Displaced, func(removal backend.Change) bool { return removal.Type == dns.TypeToString[rrtype] })
}

func isData(rrtype uint16) bool {
	const firstQueryType = 128 // From here up to ANY, no zone stores a type.
	switch rrtype {
	case dns.TypeRRSIG, dns.TypeNSEC, dns.TypeSIG, dns.TypeKEY, dns.TypeNXT:
		return false // DNSSEC may accompany anything.
	case dns.TypeNone, dns.TypeOPT, dns.TypeNSEC3, dns.TypeReserved:
		return false // No ordinary name has these, and BIND fails a message that mentions them.
	}
	return rrtype < firstQueryType || rrtype > dns.TypeANY
}

// requireNoDelegation rules out names that the zone hands to another server, or maps elsewhere with a DNAME.
func requireNoDelegation(update *dns.Msg, zone backend.Zone, changes []backend.Change) {
	below, above := sets.New[string](), sets.New[string]()
	for _, change := range changes {
		if len(change.Sets) == 0 || change.KeepsSets() {
			continue
		}
		for name := change.Name; len(name) > len(zone.Name); name = record.Parent(name) {
			if name != change.Name || change.Type != record.NS {
				below.Insert(name)
			}
			above.Insert(record.Parent(name))
		}
	}
	for name := range below {
		rrset{name: name, rrtype: dns.TypeNS}.require(update)
	}
	for name := range above {
		rrset{name: name, rrtype: dns.TypeDNAME}.require(update)
	}
}
