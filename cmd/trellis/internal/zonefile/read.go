// Package zonefile is the work behind "trellis dns import": it reads a zone as BIND would, and writes the DNSRecords
// that take it over.
package zonefile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/internal/dns/record"
)

const (
	maxRecords = 100_000
	flatten    = "named-compilezone -o - ZONE FILE | trellis dns import"
)

var (
	errNoZone = errors.New("the file does not say which zone it is; name it, as in --zone example.com")

	// otherTypes are those of BIND and PowerDNS that the parser has no name for.
	otherTypes = strings.Fields("A6 ALIAS BRID DOA DSYNC HHIT KEYDATA LUA NSAP SINK WALLET WKS")
	numbered   = regexp.MustCompile(`^TYPE(\d+)$`)
	// parserError has the parser's cause and token, and a position that is not the file's.
	parserError = regexp.MustCompile(`^dns: (.*) at line: \d+:\d+$`)
	// generateEscape is an escape that $GENERATE must hand on, and that the parser would drop.
	generateEscape = regexp.MustCompile(`\\(?:\\|[^$])`)
)

// Zone is what a zone file holds.
type Zone struct {
	// Name is in the form of [record.Name].
	Name string
	sets map[key]*set
}

type key struct{ name, recordType string }

// set has values only if a DNSRecord can have its type.
type set struct {
	record.Set
	line int
	// run is the stretch of records with one name in which the set was last seen.
	run int
	// mixedTTLs and joined are where the file says more than a DNSRecord can.
	mixedTTLs, joined bool
}

// reader has what earlier entries mean for the next.
type reader struct {
	Zone
	origin, firstOrigin, owner, lastName string
	// ttl is for a record that has none. Unless it is fixed, each record that has one replaces it.
	ttl                 string
	ttlFixed            bool
	run, records, bytes int
}

// Read reads a zone file, or what dig prints for a transfer. An empty name stands for the one in the file.
func Read(r io.Reader, name string) (*Zone, error) {
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	z := reader{Zone: Zone{Name: name, sets: map[key]*set{}}}
	if name != "" {
		z.origin = dns.Fqdn(name)
	}
	if err := eachEntry(text, z.take); err != nil {
		return nil, err
	}
	switch z.Name = cmp.Or(z.Name, z.firstOrigin); {
	case len(z.sets) == 0:
		return nil, errors.New("it has no records; give a zone file, or what dig prints for AXFR")
	case z.Name == "":
		return nil, errNoZone
	}
	for _, s := range z.sets {
		slices.Sort(s.Values)
		s.Values = slices.Compact(s.Values)
	}
	return &z.Zone, nil
}

func (z *reader) take(e entry) (err error) {
	switch directive := strings.ToUpper(e.fields[0]); {
	case directive == "$INCLUDE":
		return errors.New("$INCLUDE is not followed; let BIND put the files together: " + flatten)
	case directive == "$GENERATE":
		return z.generate(e)
	case directive == "$DATE":
	case directive == "$TTL" && len(e.fields) == 2:
		z.ttl, z.ttlFixed = e.fields[1], true
		_, err = dns.NewRR("$TTL " + z.ttl)
		return explain(err)
	case directive == "$ORIGIN" && len(e.fields) == 2:
		z.origin, err = z.absolute(e.fields[1])
		z.firstOrigin = cmp.Or(z.firstOrigin, record.Fold(z.origin))
	case directive[0] == '$':
		return fmt.Errorf("%.40q cannot be read; write $ORIGIN NAME, $TTL SECONDS or $GENERATE", strings.Join(e.fields, " "))
	case !e.indented:
		if z.owner, err = z.absolute(e.fields[0]); err == nil {
			err = z.record(e.line, z.owner, e.fields[1:])
		}
	case z.owner == "":
		return errors.New("the first record has no name; remove the space at the start of the line")
	default:
		return z.record(e.line, z.owner, e.fields)
	}
	return err
}

func (z *reader) absolute(name string) (string, error) {
	if z.origin == "" && !dns.IsFqdn(name) {
		return "", fmt.Errorf("the name %.80q is relative, and %w", name, errNoZone)
	}
	if _, ok := dns.IsDomainName(name); !ok {
		return "", fmt.Errorf("%.80q is not a name; a label has 1 to 63 characters, and a name at most 253", name)
	}
	switch {
	case name == "@":
		return z.origin, nil
	case dns.IsFqdn(name):
		return name, nil
	}
	return name + "." + strings.TrimPrefix(z.origin, "."), nil
}

// head is what stands between a record's name and its data.
type head struct{ ttl, class, recordType string }

func headOf(fields []string) (h head, data []string, err error) {
	for i, field := range fields {
		word := strings.ToUpper(field)
		if number := numbered.FindStringSubmatch(word); number != nil {
			code, _ := strconv.ParseUint(number[1], 10, 16) // Too large a number stays unknown.
			word = dns.Type(code).String()
		}
		_, isClass := dns.StringToClass[word]
		_, isType := dns.StringToType[word]
		switch {
		case h.ttl == "" && word[0] >= '0' && word[0] <= '9':
			h.ttl = field
		case h.class == "" && isClass:
			h.class = word
		case isType || numbered.MatchString(word) || slices.Contains(otherTypes, word):
			h.recordType = word
			return h, fields[i+1:], nil
		default:
			return h, nil, fmt.Errorf("%.40q is not a record type; write NAME [TTL] [IN] TYPE DATA, with no space before the name", field)
		}
	}
	return h, nil, errors.New("the record has no type; write NAME [TTL] [IN] TYPE DATA")
}

// generate takes $GENERATE RANGE NAME [TTL] [CLASS] TYPE DATA, whose data may be in quotes as a whole.
func (z *reader) generate(e entry) error {
	if len(e.fields) < 5 {
		return errors.New("$GENERATE needs a range, a name, a type and data, as in: $GENERATE 1-9 host$ A 192.0.2.$")
	}
	fields := slices.Clone(e.fields[3:])
	if last := fields[len(fields)-1]; last[0] == '"' {
		last = strings.ReplaceAll(last[1:len(last)-1], `\"`, `"`)
		fields[len(fields)-1] = generateEscape.ReplaceAllStringFunc(last, func(escape string) string { return strings.ReplaceAll(escape, `\`, `\\`) })
	}
	err := z.record(e.line, strings.Join(e.fields[:3], " "), fields)
	if err != nil {
		return fmt.Errorf("%w; if BIND takes this $GENERATE, let it do the work: %s", err, flatten)
	}
	return nil
}

// record takes the fields that follow a name, or a $GENERATE and its name.
func (z *reader) record(line int, start string, fields []string) error {
	h, data, err := headOf(fields)
	switch {
	case err != nil:
		return err
	case h.class != "" && h.class != "IN" && h.recordType != "TSIG":
		return fmt.Errorf("the class is %s; only IN can be imported", h.class)
	case len(data) == 0 && record.Supported(h.recordType):
		return fmt.Errorf("the %s record has no data; add it", h.recordType)
	case h.recordType == "SOA":
		if err := z.begin(start, h, data); err != nil {
			return err
		}
	}
	if h.ttl != "" && !z.ttlFixed {
		z.ttl = h.ttl
	}
	if h.ttl = cmp.Or(h.ttl, z.ttl); h.ttl == "" {
		return errors.New("the record has no TTL; begin the file with a line such as: $TTL 3600")
	}
	parsedAs := h.recordType
	if !record.Supported(parsedAs) { // Only its name matters.
		parsedAs, data = "TXT", []string{"-"}
	}
	parser := dns.NewZoneParser(strings.NewReader(fmt.Sprintf("%s %s IN %s %s\n", start, h.ttl, parsedAs, strings.Join(data, " "))), z.origin, "")
	for rr, ok := parser.Next(); ok; rr, ok = parser.Next() {
		if err := z.add(line, h.recordType, rr); err != nil {
			return err
		}
	}
	if err = explain(parser.Err()); err != nil && z.origin == "" {
		return fmt.Errorf("%w; if that name is relative: %w", err, errNoZone)
	}
	return err
}

// begin takes from the SOA the zone's name and, as BIND does in a file without one, the default TTL.
func (z *reader) begin(owner string, h head, data []string) error {
	const soaFields = 7
	name := record.Fold(owner)
	switch z.Name, z.origin = cmp.Or(z.Name, name), cmp.Or(z.origin, owner); {
	case name != z.Name:
		return fmt.Errorf("the SOA is that of %.80q, but the zone is %q; import one zone at a time, and check --zone", name, z.Name)
	case len(data) != soaFields:
		return fmt.Errorf("the SOA has %d fields; it needs a server, a mailbox and five numbers", len(data))
	case h.ttl == "" && z.ttl == "":
		z.ttl, z.ttlFixed = data[soaFields-1], true
	}
	return nil
}

func (z *reader) add(line int, recordType string, rr dns.RR) error {
	z.records, z.bytes = z.records+1, z.bytes+dns.Len(rr)
	if z.records > maxRecords || z.bytes > maxFileBytes {
		return fmt.Errorf("the zone is past the limit of %d records or %d MiB; import it in parts, with --zone", maxRecords, maxFileBytes>>20)
	}
	// The way through the wire format gives each name and value one spelling, the server's.
	wire := make([]byte, dns.Len(rr)+1)
	size, err := dns.PackRR(rr, wire, 0, nil, false)
	if err == nil {
		rr, _, err = dns.UnpackRR(wire[:size], 0)
	}
	if err != nil {
		return fmt.Errorf("no server would take this %s record (%w); correct it", recordType, err)
	}
	k, ttl := key{record.Fold(rr.Header().Name), recordType}, int64(rr.Header().Ttl)
	if k.name != z.lastName {
		z.run, z.lastName = z.run+1, k.name
	}
	s := z.sets[k]
	if s == nil {
		s = &set{Set: record.Set{Name: k.name, Type: recordType, TTL: ttl}, line: line}
		z.sets[k] = s
	}
	// BIND takes the first TTL of a run, and lets a later run replace it.
	if s.mixedTTLs = s.mixedTTLs || ttl != s.TTL; s.run != z.run {
		s.run, s.TTL = z.run, ttl
	}
	if record.Supported(recordType) {
		value := record.ValueOf(rr)
		s.Values = append(s.Values, value)
		if txt, ok := rr.(*dns.TXT); ok && !slices.Equal(txt.Txt, record.Decimal.Strings(value)) {
			s.joined = true
		}
	}
	return nil
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%.200s; correct the line", parserError.ReplaceAllString(err.Error(), "$1"))
}
