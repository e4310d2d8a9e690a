package record

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/miekg/dns"
)

// notations has the types whose values have several fields.
var notations = map[string]string{
	MX:  "a preference and a host, as in: 10 mail.example.com.",
	SRV: "priority, weight, port and host, as in: 10 5 5060 sip.example.com.",
	CAA: `flags, a tag and a quoted value, as in: 0 issue "letsencrypt.org"`,
}

// fields returns the canonical form of a typed value in zone-file notation.
func fields(recordType, raw string) (string, error) {
	rr, err := parse(recordType, raw)
	if err != nil {
		return "", fmt.Errorf("is not a value of type %s (%w); write %s", recordType, err, notations[recordType])
	}
	return ValueOf(rr), nil
}

func parse(recordType, data string) (dns.RR, error) {
	if data = strings.TrimSpace(data); data == "" || strings.ContainsAny(data, "\r\n") {
		return nil, errors.New("it must be one line")
	}
	parser := dns.NewZoneParser(strings.NewReader(". 0 IN "+recordType+" "+data), ".", "")
	rr, ok := parser.Next()
	switch {
	case !ok:
		return nil, parser.Err()
	case parser.Comment() != "":
		return nil, errors.New("a semicolon outside quotes would begin a comment")
	}
	return rr, nil
}

// ValueOf returns a record's data as a [Set] holds it.
func ValueOf(rr dns.RR) string {
	switch rr := rr.(type) {
	case *dns.A:
		return rr.A.String()
	case *dns.AAAA:
		return rr.AAAA.String()
	case *dns.CNAME:
		return Fold(rr.Target)
	case *dns.NS:
		return Fold(rr.Ns)
	case *dns.TXT:
		return Decimal.Unescape(strings.Join(rr.Txt, ""))
	case *dns.MX, *dns.SRV:
		return strings.ToLower(dataOf(rr))
	}
	return dataOf(rr)
}

func dataOf(rr dns.RR) string { return strings.TrimPrefix(rr.String(), rr.Header().String()) }

// Records returns the records of a set that [FromSpec] or [ValueOf] has made.
func (s Set) Records() []dns.RR {
	header := dns.RR_Header{Name: dns.Fqdn(s.Name), Rrtype: dns.StringToType[s.Type], Class: dns.ClassINET, Ttl: uint32(s.TTL)} //nolint:gosec // The TTL was checked.
	records := make([]dns.RR, len(s.Values))
	for i, value := range s.Values {
		switch s.Type {
		case A:
			records[i] = &dns.A{Hdr: header, A: net.ParseIP(value)}
		case AAAA:
			records[i] = &dns.AAAA{Hdr: header, AAAA: net.ParseIP(value)}
		case CNAME:
			records[i] = &dns.CNAME{Hdr: header, Target: dns.Fqdn(value)}
		case NS:
			records[i] = &dns.NS{Hdr: header, Ns: dns.Fqdn(value)}
		case TXT:
			records[i] = &dns.TXT{Hdr: header, Txt: Decimal.Strings(value)}
		default:
			records[i], _ = parse(s.Type, value) // It is the parser's own output.
			*records[i].Header() = header
		}
	}
	return records
}
