package dnsserver

import (
	"regexp"
	"slices"

	"github.com/miekg/dns"
)

// maxRecordsPerType is BIND's default for its option of that name.
const maxRecordsPerType = 100

// update applies one RFC 2136 message, all of it or nothing, and returns its rcode.
func (z *zone) update(prerequisites, changes []dns.RR) int {
	for _, rr := range slices.Concat(prerequisites, changes) {
		if rr.Header().Name = dns.CanonicalName(rr.Header().Name); !dns.IsSubDomain(z.origin, rr.Header().Name) {
			return dns.RcodeNotZone
		}
	}
	if rcode := z.check(prerequisites); rcode != dns.RcodeSuccess {
		return rcode
	}
	staged := map[string]node{}
	for _, rr := range changes {
		name := rr.Header().Name
		if _, ok := staged[name]; !ok {
			staged[name] = z.nodes[name]
		}
		if !acceptableName(rr) {
			return dns.RcodeRefused
		}
		staged[name] = z.changed(staged[name], rr)
		if len(staged[name].ofType(rr.Header().Rrtype)) > maxRecordsPerType {
			return dns.RcodeServerFailure
		}
	}
	z.commit(staged)
	return dns.RcodeSuccess
}

// check evaluates prerequisites as section 3.2 of the RFC does.
func (z *zone) check(prerequisites []dns.RR) int {
	expected := map[dns.Question]node{}
	for _, rr := range prerequisites {
		h := rr.Header()
		missing, unwanted := dns.RcodeNXRrset, dns.RcodeYXRrset
		if h.Rrtype == dns.TypeANY {
			missing, unwanted = dns.RcodeNameError, dns.RcodeYXDomain
		}
		switch exists := z.nodes[h.Name].has(h.Rrtype); {
		case h.Class == dns.ClassANY && !exists:
			return missing
		case h.Class == dns.ClassNONE && exists:
			return unwanted
		case h.Class == dns.ClassINET:
			set := dns.Question{Name: h.Name, Qtype: h.Rrtype}
			expected[set] = append(expected[set], rr)
		}
	}
	for set, records := range expected {
		if !sameRecords(records, z.nodes[set.Name].ofType(set.Qtype), dns.IsDuplicate) {
			return dns.RcodeNXRrset
		}
	}
	return dns.RcodeSuccess
}

// acceptableName is BIND's check-names: only a host name may get an address.
func acceptableName(rr dns.RR) bool {
	h := rr.Header()
	if h.Class != dns.ClassINET || (h.Rrtype != dns.TypeA && h.Rrtype != dns.TypeAAAA) {
		return true
	}
	return hostName.MatchString(h.Name)
}

var hostName = regexp.MustCompile(`^(\*\.)?([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+$`)

func (z *zone) changed(records node, change dns.RR) node {
	h := change.Header()
	if h.Class == dns.ClassINET {
		return added(records, change)
	}
	value := dns.Copy(change)
	value.Header().Class = dns.ClassINET
	return records.without(func(rr dns.RR) bool {
		rrtype := rr.Header().Rrtype
		switch {
		case h.Name == z.origin && (rrtype == dns.TypeSOA || rrtype == dns.TypeNS):
			return false
		case h.Class == dns.ClassANY:
			return h.Rrtype == dns.TypeANY || h.Rrtype == rrtype
		default:
			return dns.IsDuplicate(rr, value)
		}
	})
}

// added silently drops a CNAME beside other data, and other data beside a CNAME.
func added(records node, addition dns.RR) node {
	h := addition.Header()
	isCNAME := h.Rrtype == dns.TypeCNAME
	if h.Rrtype == dns.TypeSOA || (len(records) > 0 && isCNAME != records.has(dns.TypeCNAME)) {
		return records
	}
	records = records.without(func(rr dns.RR) bool { return isCNAME || dns.IsDuplicate(rr, addition) })
	for i, rr := range records {
		if rr.Header().Rrtype == h.Rrtype && rr.Header().Ttl != h.Ttl {
			records[i] = dns.Copy(rr)
			records[i].Header().Ttl = h.Ttl
		}
	}
	return append(records, addition)
}

// commit stores the staged nodes, and raises the serial if any of them differs.
func (z *zone) commit(staged map[string]node) {
	identical := func(a, b dns.RR) bool { return dns.IsDuplicate(a, b) && a.Header().Ttl == b.Header().Ttl }
	differs := false
	for name, records := range staged {
		differs = differs || !sameRecords(records, z.nodes[name], identical)
		z.store(name, records)
	}
	if differs {
		apex := slices.Clone(z.nodes[z.origin])
		soa := *apex[0].(*dns.SOA)
		soa.Serial++
		apex[0] = &soa
		z.store(z.origin, apex)
	}
}

func sameRecords(a, b node, equal func(a, b dns.RR) bool) bool {
	within := func(some, all node) bool {
		return !slices.ContainsFunc(some, func(x dns.RR) bool {
			return !slices.ContainsFunc(all, func(y dns.RR) bool { return equal(x, y) })
		})
	}
	return within(a, b) && within(b, a)
}
