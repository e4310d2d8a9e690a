package rfc2136

import (
	"errors"
	"fmt"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

var errUntrusted = errors.New("the answer is not trusted")

// authenticate says why a reply cannot be believed. Its error is never NoZone, since anyone can forge such a reply.
func (s *server) authenticate(request, reply *dns.Msg, wire []byte, requestMAC string) error {
	name, code := record.Fold(request.Question[0].Name), backend.Unauthenticated
	var problem, cure string
	switch signature := reply.IsTsig(); {
	case signature == nil && reply.Rcode == dns.RcodeServerFailure: // It failed before it got to the key.
		return backend.Failed.Errorf(backend.Unavailable, "DNS server %s answers SERVFAIL; see its log", s.address)
	case signature == nil && reply.Rcode == dns.RcodeRefused:
		code, problem = backend.Misconfigured, "answered REFUSED without a TSIG signature"
		cure = "Knot does so when it has no zone for " + name + ": correct spec.name or the Secret's key server, or add the zone to the server. Another server may not know the key"
	case signature == nil && reply.Rcode == dns.RcodeNotAuth:
		problem = "answered NOTAUTH without a TSIG signature"
		cure = "PowerDNS does so for any fault in the key: check the Secret's keys tsigSecret, tsigKeyName and algorithm, and both clocks"
		if request.Opcode == dns.OpcodeUpdate {
			cure += "; Knot does so when it has no zone " + name
		}
	case signature == nil:
		problem = fmt.Sprintf("answered %s without a TSIG signature", dns.RcodeToString[reply.Rcode])
		cure = "check that the Secret's key server names the zone's primary, and that this has the key that tsigKeyName names"
	case signature.Error == dns.RcodeBadKey:
		problem = "does not accept the TSIG key (BADKEY)"
		cure = "check the Secret's keys tsigKeyName and algorithm, and on Knot that the zone's acl allows this key from this address"
	case signature.Error == dns.RcodeBadTime:
		return backend.Failed.Errorf(code, "DNS server %s has a clock more than %d seconds off ours (BADTIME); set both clocks right", s.address, fudge)
	case signature.Error != dns.RcodeSuccess:
		problem, cure = fmt.Sprintf("rejects the TSIG signature (%s)", dns.RcodeToString[int(signature.Error)]), "check the Secret's key tsigSecret"
	case s.key.verify(wire, requestMAC) != nil:
		problem, cure = "answered with a wrong TSIG signature", "check the Secret's keys server and tsigSecret"
	default:
		return nil
	}
	return backend.Failed.Errorf(code, "DNS server %s %s, so %w; %s", s.address, problem, errUntrusted, cure)
}

// denied reports whether the server's policy keeps the key from making an update. Knot then disowns the key.
func (r reply) denied() bool {
	signature := r.IsTsig()
	return r.is(dns.RcodeRefused) || signature != nil && signature.Error == dns.RcodeBadKey
}
