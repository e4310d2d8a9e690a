package rfc2136

import (
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

func question(name string, rrtype uint16) *dns.Msg {
	return &dns.Msg{Question: []dns.Question{{Name: dns.Fqdn(name), Qtype: rrtype, Qclass: dns.ClassINET}}}
}

// records returns those of a type at the very name that was asked for. A delegation is answered with a referral.
func (r reply) records(rrtype uint16) []dns.RR {
	var section []dns.RR
	switch {
	case r.distrust != nil, len(r.Question) != 1:
	case r.Authoritative:
		section = r.Answer
	case rrtype == dns.TypeNS:
		section = r.Ns
	}
	return slices.DeleteFunc(slices.Clone(section), func(rr dns.RR) bool {
		return rr.Header().Rrtype != rrtype || !strings.EqualFold(rr.Header().Name, r.Question[0].Name)
	})
}

// isAlias reports whether a CNAME answers for the name. The rcode is then about its target.
func (r reply) isAlias() bool { return len(r.records(dns.TypeCNAME)) > 0 }

// mayLoop reports whether this is all that PowerDNS says about a name whose CNAMEs form a loop. A wildcard
// CNAME to a name below itself is one, until that name has a record.
func (r reply) mayLoop() bool {
	return r.is(dns.RcodeServerFailure) && r.Authoritative && len(r.Answer) == 0
}

// isEmpty reports whether the server has said that nothing answers the question.
func (r reply) isEmpty() bool {
	return (r.is(dns.RcodeSuccess) || r.is(dns.RcodeNameError)) && r.Authoritative && len(r.Answer) == 0
}

func storedOf(records []dns.RR) *backend.Stored {
	if len(records) == 0 {
		return nil
	}
	// Servers rotate their answers; sorted, two reads of one set are equal.
	slices.SortFunc(records, func(a, b dns.RR) int { return strings.Compare(record.ValueOf(a), record.ValueOf(b)) })
	header := records[0].Header()
	set := record.Set{Name: record.Fold(header.Name), Type: dns.TypeToString[header.Rrtype], TTL: int64(header.Ttl)}
	for _, rr := range records {
		set.Values = append(set.Values, record.ValueOf(rr))
	}
	return &backend.Stored{Set: set, Native: records}
}

// witnesses asks about two names that a wildcard would answer for as well, if it did for this one.
func witnesses(name string, rrtype uint16) []*dns.Msg {
	const longestName = 253
	questions := []*dns.Msg{question("_."+name, rrtype), question("*."+record.Parent(name), rrtype)}
	if len("_."+name) > longestName {
		questions[0] = questions[1].Copy()
	}
	return questions
}
