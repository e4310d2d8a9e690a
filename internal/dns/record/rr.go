package record

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/miekg/dns"
)

// notations has the types whose values have several fields.
var notations = map[string]string{
	MX:  "a preference and a host, as in: 10 mail.example.com.",
	SRV: "priority, weight, port and host, as in: 10 5 5060 sip.example.com.",
	CAA: `flags, a tag and a quoted value, as in: 0 issue "letsencrypt.org"`,
}

// numbers names the fields that come before a host, or before a CAA's tag.
var numbers = map[string][]string{MX: {"preference"}, SRV: {"priority", "weight", "port"}, CAA: {"flags"}}

const nullMX = "0 ."

var validTag = regexp.MustCompile(`^[a-zA-Z0-9]{1,15}$`)

// fields returns the canonical form of a typed value in zone-file notation.
func fields(recordType, raw string) (string, error) {
	raw = strings.TrimSpace(raw)
	words := strings.Fields(raw)
	if err := checkShape(recordType, raw, words); err != nil {
		return "", fmt.Errorf("%w; write %s", err, notations[recordType])
	}
	if recordType == CAA {
		return caa(raw, words[1])
	}
	last := len(words) - 1
	if words[last] != "." {
		name, err := host(words[last])
		if err != nil {
			return "", fmt.Errorf("has a host that %w", err)
		}
		words[last] = name + "."
	}
	rr, err := parse(recordType, strings.Join(words, " "))
	if err != nil {
		return "", fmt.Errorf("cannot be read (%w); write %s", err, notations[recordType])
	}
	if mx, ok := rr.(*dns.MX); ok && mx.Mx == "." && mx.Preference != 0 {
		return "", errors.New(`has no host; name one, or write "0 ." to say that the name takes no mail`)
	}
	return ValueOf(rr), nil
}

// checkShape finds what the parser would let pass, or report without naming the field.
func checkShape(recordType, raw string, words []string) error {
	count, bits := len(numbers[recordType])+1, 16
	if recordType == CAA {
		count, bits = count+1, 8
	}
	switch {
	case len(raw) > maxTextBytes:
		return fmt.Errorf("has %d bytes, which is too many", len(raw))
	case strings.ContainsAny(raw, "\r\n"):
		return errors.New("has several lines, but each record is a value of its own")
	case strings.HasPrefix(raw, `\#`):
		return errors.New(`is in the generic \# notation, which is not read`)
	case strings.Contains(quotedString.ReplaceAllString(raw, ""), ";"):
		return errors.New("has a semicolon outside quotes, which would begin a comment")
	case len(words) < count, len(words) > count && recordType != CAA:
		return fmt.Errorf("should have %d fields for type %s, but has %d", count, recordType, len(words))
	}
	for i, field := range numbers[recordType] {
		if _, err := strconv.ParseUint(words[i], 10, bits); err != nil {
			return fmt.Errorf("has %s as its %s, which must be a number from 0 to %d", brief(words[i]), field, 1<<bits-1)
		}
	}
	return nil
}

func caa(raw, tag string) (string, error) {
	if !validTag.MatchString(tag) {
		return "", fmt.Errorf("has the tag %s; use up to 15 letters and digits, such as issue, issuewild or iodef", brief(tag))
	}
	rr, err := parse(CAA, raw)
	if err != nil {
		return "", fmt.Errorf("does not end in one value of up to 255 bytes; write %s", notations[CAA])
	}
	// The library does not read a backslash back as it was sent, and the standard allows none of these.
	value := Decimal.Unescape(rr.(*dns.CAA).Value)
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' || r == '\\' }) {
		return "", errors.New("has a backslash or a character outside printable ASCII; use straight quotes, and the xn-- form of an international name")
	}
	rr.(*dns.CAA).Value = Decimal.escape([]byte(value))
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
		return nil, cmp.Or(parser.Err(), errors.New("it is empty"))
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
	case *dns.CAA:
		return dataOf(&dns.CAA{Hdr: rr.Hdr, Flag: rr.Flag, Tag: strings.ToLower(rr.Tag), Value: rr.Value})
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
