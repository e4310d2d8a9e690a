// Package record turns what people type into a DNSRecord into one canonical
// form, so that equal records compare equal whichever way they were spelled.
package record

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/utils/ptr"
)

// The record types that a DNSRecord can have.
const (
	A     = "A"
	AAAA  = "AAAA"
	CNAME = "CNAME"
	TXT   = "TXT"
	MX    = "MX"
	SRV   = "SRV"
	CAA   = "CAA"
	NS    = "NS"
)

// Types lists them.
var Types = []string{A, AAAA, CNAME, TXT, MX, SRV, CAA, NS}

// Supported reports whether a DNSRecord can have the type, which must be in upper case.
func Supported(recordType string) bool { return slices.Contains(Types, recordType) }

const (
	defaultTTL = 120
	// maxValues is what BIND stores in one set by default.
	maxValues = 100
	// The limits on text keep a replacement well inside one DNS message.
	maxTextBytes    = 4000
	maxSetTextBytes = 16000
)

// Set is the records of one name and type. Names are in lower case without a
// final dot; values are sorted, and text is raw bytes without quotes or escapes. The target of a CNAME or NS is
// such a name. A value of MX, SRV or CAA is in zone-file notation, where a name has its final dot.
type Set struct {
	Name   string
	Type   string
	TTL    int64
	Values []string
	// Alias marks a set that the provider resolves itself; its one value is the target's name.
	Alias bool
}

// Equal reports whether both sets give the same answers.
func (s Set) Equal(other Set) bool {
	return s.Name == other.Name && s.Type == other.Type && s.TTL == other.TTL &&
		s.Alias == other.Alias && slices.Equal(s.Values, other.Values)
}

// FromSpec returns the set that a DNSRecord asks for, or an error that names the field and the cure.
func FromSpec(spec extensionsv1alpha1.DNSRecordSpec) (Set, error) {
	name, recordType, err := Identity(spec)
	if err != nil {
		return Set{}, err
	}
	set := Set{Name: name, Type: recordType, TTL: defaultTTL}
	if spec.TTL != nil {
		set.TTL = *spec.TTL
	}
	if set.TTL < 0 || set.TTL > math.MaxInt32 {
		return Set{}, fmt.Errorf("spec.ttl %d is out of range; use 0 to %d seconds", set.TTL, math.MaxInt32)
	}
	if set.Values, err = values(recordType, spec.Values); err != nil {
		return Set{}, err
	}
	switch zone, _ := Name(ptr.Deref(spec.Zone, "")); {
	case set.Type == CNAME && set.Values[0] == name:
		return Set{}, errors.New("spec.values[0] is the record's own name; point the CNAME at another")
	case set.Type == NS && strings.HasPrefix(name, "*"):
		return Set{}, fmt.Errorf("spec.name %s is a wildcard, which cannot be delegated; name one subdomain", brief(name))
	case set.Type == NS && name == zone:
		return Set{}, ApexNS(name)
	}
	return set, nil
}

// ApexNS is the error for an NS record at the top of its zone.
func ApexNS(name string) error {
	return fmt.Errorf("spec.name %s is the apex of its zone, whose own NS records are never changed, since a mistake there takes the whole zone down; "+
		"name a subdomain to delegate, or to delegate this name, use the zone above it and that zone's Secret", name)
}

// Identity returns the name and type of the set that a DNSRecord asks for, whatever its values.
func Identity(spec extensionsv1alpha1.DNSRecordSpec) (name, recordType string, err error) {
	if name, err = Name(spec.Name); err != nil {
		return "", "", fmt.Errorf("spec.name %s %w", brief(spec.Name), err)
	}
	if strings.HasPrefix(name, markerLabel) {
		return "", "", fmt.Errorf("spec.name %s begins with %s, which is kept for ownership markers; choose another name", brief(name), markerLabel)
	}
	recordType = strings.ToUpper(strings.TrimSpace(string(spec.RecordType)))
	if !Supported(recordType) {
		return "", "", fmt.Errorf("spec.recordType %s is not supported; use A, AAAA, CNAME, TXT, MX, SRV, CAA or NS", brief(string(spec.RecordType)))
	}
	return name, recordType, nil
}

func values(recordType string, typed []string) ([]string, error) {
	clean := make([]string, len(typed))
	for i, raw := range typed {
		var err error
		if clean[i], err = value(recordType, raw); err != nil {
			return nil, fmt.Errorf("spec.values[%d] %s %w", i, brief(raw), err)
		}
	}
	slices.Sort(clean)
	clean = slices.Compact(clean)
	switch size := len(strings.Join(clean, "")); {
	case len(clean) == 0:
		return nil, errors.New("spec.values is empty; give at least one value")
	case recordType == CNAME && len(clean) > 1:
		return nil, fmt.Errorf("spec.values has %d targets, but a CNAME has exactly one; remove the others", len(clean))
	case recordType == MX && len(clean) > 1 && slices.Contains(clean, nullMX):
		return nil, errors.New(`spec.values has the null MX "0 .", which says that the name takes no mail, beside mail servers; remove one or the other`)
	case len(clean) > maxValues:
		return nil, fmt.Errorf("spec.values has %d values; the limit is %d", len(clean), maxValues)
	case size > maxSetTextBytes:
		return nil, fmt.Errorf("spec.values has %d bytes of text in all; the limit is %d", size, maxSetTextBytes)
	}
	return clean, nil
}

func value(recordType, raw string) (string, error) {
	switch recordType {
	case TXT:
		return text(raw)
	case CNAME:
		return target(raw)
	case NS:
		return host(raw)
	case MX, SRV, CAA:
		return fields(recordType, raw)
	default:
		return address(recordType, raw)
	}
}

// target returns the name that a CNAME points at.
func target(raw string) (string, error) {
	if isAddress(raw) {
		return "", errors.New("is an address, but a CNAME needs a name; set spec.recordType to A or AAAA")
	}
	name, err := Name(raw)
	switch {
	case err != nil:
		return "", err
	case strings.HasPrefix(name, "*"):
		return "", errors.New("is a wildcard; point the CNAME at one name")
	case Parent(name) == "" && !strings.HasSuffix(strings.TrimSpace(raw), "."):
		return "", errRelative(name)
	}
	return name, nil
}

// host returns the name of the server in an MX, SRV or NS record.
func host(raw string) (string, error) {
	if isAddress(raw) {
		return "", errors.New("is an address, but this type needs a name; give the address an A or AAAA record, and name that")
	}
	name, err := Name(raw)
	switch {
	case err != nil:
		return "", err
	case strings.HasPrefix(name, "*"):
		return "", errors.New("is a wildcard; name one host")
	case Parent(name) == "" && name != "localhost":
		return "", errRelative(name)
	}
	return name, nil
}

func isAddress(raw string) bool {
	_, err := netip.ParseAddr(strings.Trim(strings.TrimSpace(raw), ".[]"))
	return err == nil
}

func errRelative(label string) error {
	return fmt.Errorf("is a single label, and the zone's name is never added to it; write the full name, as in %s.example.com", label)
}

func address(recordType, raw string) (string, error) {
	addr, err := netip.ParseAddr(strings.TrimSpace(raw))
	switch {
	case err != nil || addr.Zone() != "":
		return "", errors.New("is not an IP address; write one like 192.0.2.1 or 2001:db8::1, with no leading zeros, prefix length or interface")
	case addr.Is4In6():
		return "", fmt.Errorf("is an IPv4 address in IPv6 form; write %s in an A record", addr.Unmap())
	case addr.Is4() && recordType != A:
		return "", errors.New("is an IPv4 address; set spec.recordType to A")
	case addr.Is6() && recordType != AAAA:
		return "", errors.New("is an IPv6 address; set spec.recordType to AAAA")
	}
	return addr.String(), nil
}

// Stored returns the canonical form of a value other than text that a backend holds.
func Stored(recordType, stored string) string {
	if addr, err := netip.ParseAddr(stored); err == nil && (recordType == A || recordType == AAAA) {
		return addr.String()
	}
	if notations[recordType] != "" {
		if rr, err := parse(recordType, stored); err == nil {
			return ValueOf(rr)
		}
		return stored
	}
	return Fold(stored)
}

// Typed returns what to put in spec.values for a value of a [Set], so that [FromSpec] gives that value back.
func Typed(recordType, value string) string {
	switch {
	case recordType == CNAME, recordType == NS:
		return value + "."
	case recordType == TXT && !isPlain(value):
		return Decimal.Quote(value)
	}
	return value
}

// brief quotes what a user typed, cut to a length that suits a message.
func brief(typed string) string {
	const longest = 80
	if len(typed) > longest {
		return fmt.Sprintf("%q...", typed[:longest])
	}
	return fmt.Sprintf("%q", typed)
}
