package dnsserver

import (
	"slices"

	"github.com/miekg/dns"
)

// node is all the records of one name. A stored node is never changed, only replaced.
type node []dns.RR

func (n node) ofType(rrtype uint16) node {
	return n.without(func(rr dns.RR) bool { return rrtype != dns.TypeANY && rr.Header().Rrtype != rrtype })
}

func (n node) has(rrtype uint16) bool { return len(n.ofType(rrtype)) > 0 }

func (n node) without(drop func(dns.RR) bool) node { return slices.DeleteFunc(slices.Clone(n), drop) }

type zone struct {
	origin string
	nodes  map[string]node
	// population counts the nodes at and below a name. A name exists, and hides
	// wildcards, as long as anything below it does.
	population map[string]int
}

func newZone(origin string) *zone {
	z := &zone{origin: origin, nodes: map[string]node{}, population: map[string]int{}}
	header := func(rrtype uint16) dns.RR_Header {
		return dns.RR_Header{Name: origin, Rrtype: rrtype, Class: dns.ClassINET, Ttl: 60}
	}
	z.store(origin, node{
		&dns.SOA{
			Hdr: header(dns.TypeSOA), Ns: "localhost.", Mbox: "hostmaster." + origin,
			Serial: 1, Refresh: 3600, Retry: 600, Expire: 86400, Minttl: 1,
		},
		&dns.NS{Hdr: header(dns.TypeNS), Ns: "localhost."},
	})
	return z
}

func (z *zone) store(name string, records node) {
	growth := min(len(records), 1) - min(len(z.nodes[name]), 1)
	z.nodes[name] = records
	if len(records) == 0 {
		delete(z.nodes, name)
	}
	for _, ancestor := range lineage(name) {
		if z.population[ancestor] += growth; z.population[ancestor] == 0 {
			delete(z.population, ancestor)
		}
	}
}

// answer fills in the reply to a query, following CNAMEs inside the zone.
func (z *zone) answer(reply *dns.Msg, name string, rrtype uint16) {
	const longestChain = 8
	for range longestChain {
		if servers := z.delegation(name); len(servers) > 0 {
			reply.Ns = servers
			return
		}
		reply.Authoritative = true
		records, exists := z.find(name)
		if !exists {
			reply.Rcode = dns.RcodeNameError
		}
		if records.has(rrtype) {
			reply.Answer = append(reply.Answer, records.ofType(rrtype)...)
			return
		}
		if !records.has(dns.TypeCNAME) {
			reply.Ns = z.nodes[z.origin].ofType(dns.TypeSOA)
			return
		}
		reply.Answer = append(reply.Answer, records[0])
		if name = dns.CanonicalName(records[0].(*dns.CNAME).Target); !dns.IsSubDomain(z.origin, name) {
			return
		}
	}
}

// delegation returns the name servers that name is delegated to, if any.
func (z *zone) delegation(name string) node {
	for _, ancestor := range slices.Backward(lineage(name)) {
		if servers := z.nodes[ancestor].ofType(dns.TypeNS); ancestor != z.origin && len(servers) > 0 {
			return servers
		}
	}
	return nil
}

// find returns copies of the records that answer for name: its own, or a wildcard's.
func (z *zone) find(name string) (records node, exists bool) {
	source := name
	if z.population[name] == 0 {
		ancestors := lineage(name)
		source = "*." + ancestors[slices.IndexFunc(ancestors, func(a string) bool { return z.population[a] > 0 })]
	}
	for _, rr := range z.nodes[source] {
		rr = dns.Copy(rr)
		rr.Header().Name = name
		records = append(records, rr)
	}
	return records, z.population[source] > 0
}

// lineage returns name and its ancestors, nearest first, without the root.
func lineage(name string) []string {
	var names []string
	for _, start := range dns.Split(name) {
		names = append(names, name[start:])
	}
	return names
}
