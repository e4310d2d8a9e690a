package rfc2136

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// rejection words the refusal of a change that was sent alone.
func (s *server) rejection(ctx context.Context, zone backend.Zone, change backend.Change, answer reply) error {
	rcode := dns.RcodeToString[answer.Rcode]
	switch {
	case answer.is(dns.RcodeRefused):
		if cause := s.bindCheck(ctx, zone, change); cause != "" {
			return backend.Rejected.Errorf(backend.Misconfigured, "DNS server %s refuses %s %s; BIND does so because %s", s.address, change.Type, change.Name, cause)
		}
		return backend.Rejected.Errorf(backend.Unauthorized, "DNS server %s refuses the update of %s; in its update policy for zone %s, %s",
			s.address, change.Name, zone.Name, grant(change))
	case answer.denied(): // This is shown only after the same key has read the zone.
		return backend.Rejected.Errorf(backend.Unauthorized, "DNS server %s knows the key, but answers BADKEY to the update of %s, "+
			"as Knot does when its acl forbids one; in the acl of zone %s, %s", s.address, change.Name, zone.Name, grant(change))
	case answer.is(dns.RcodeYXDomain), answer.is(dns.RcodeYXRrset) && change.Type == record.CNAME && len(change.Displaced) > 0:
		return backend.BesideCNAME(change.Slot, "records of another type")
	case answer.is(dns.RcodeYXRrset) && delegates(change):
		return wouldHide(change)
	case answer.is(dns.RcodeYXRrset), answer.is(dns.RcodeNXRrset):
		return backend.Rejected.Errorf(backend.Misconfigured, "conflict: spec.name %s is below a delegation or a DNAME in zone %s, "+
			"or someone else keeps changing it (%s); look at the zone, or choose another name", change.Name, zone.Name, rcode)
	case answer.is(dns.RcodeServerFailure):
		return backend.Rejected.Errorf(backend.Unavailable, "DNS server %s fails to update %s (SERVFAIL); see its log: "+
			"it may be unable to write its journal, or spec.values may be more than it allows", s.address, change.Name)
	}
	return backend.Rejected.Errorf(backend.Misconfigured, "DNS server %s answers %s to the update of %s; check that the Secret's key server "+
		"names the zone's primary, and that it takes dynamic updates", s.address, rcode, change.Name)
}

// grant says which rights a change needs.
func grant(change backend.Change) string {
	var needed []string
	for _, e := range editsOf(change) {
		if !e.kept {
			needed = append(needed, dns.TypeToString[e.to.rrtype]+" "+e.to.name)
		}
	}
	return "let the key that the Secret's tsigKeyName names change " + strings.Join(needed, " and ")
}

var hostName = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]*[a-z0-9])?(\.|$))*$`)

// bindCheck returns which of BIND's checks a record fails, if any. BIND answers just as when its policy forbids it.
func (s *server) bindCheck(ctx context.Context, zone backend.Zone, change backend.Change) string {
	const notAHost = "%s %s is not a host name; use only letters, digits and inner hyphens, or turn the server's check-names off"
	if len(change.Sets) == 0 || change.KeepsSets() {
		return ""
	}
	if (change.Type == record.A || change.Type == record.AAAA || change.Type == record.MX) && !hostName.MatchString(strings.TrimPrefix(change.Name, "*.")) {
		return fmt.Sprintf(notAHost, "spec.name", change.Name)
	}
	for _, target := range targetsOf(change.Sets[0]) {
		if !hostName.MatchString(target) {
			return fmt.Sprintf(notAHost, "in spec.values,", target)
		}
		if _, err := netip.ParseAddr(target); err == nil && change.Type == record.MX {
			return fmt.Sprintf("in spec.values, %s is an address (check-mx); name a host", target)
		}
		if change.Type == record.MX && record.Within(target, zone.Name) {
			if fault := s.mailHostFault(ctx, target); fault != "" {
				return fmt.Sprintf("in spec.values, %s %s", target, fault)
			}
		}
	}
	return ""
}

func (s *server) mailHostFault(ctx context.Context, host string) string {
	switch replies, err := s.exchange(ctx, question(host, dns.TypeA), question(host, dns.TypeAAAA)); {
	case err != nil:
	case replies[0].isAlias():
		return "is a CNAME (check-mx-cname); name the host that it points to"
	case replies[0].isEmpty() && replies[1].isEmpty():
		return "has no address yet (check-integrity); give it an A or AAAA record, and this one follows"
	}
	return ""
}

// targetsOf returns the hosts that an MX, SRV or NS set names.
func targetsOf(set record.Set) []string {
	var targets []string
	if set.Type == record.MX || set.Type == record.SRV || set.Type == record.NS {
		for _, value := range set.Values {
			targets = append(targets, record.Fold(value[strings.LastIndexByte(value, ' ')+1:]))
		}
	}
	return targets
}
