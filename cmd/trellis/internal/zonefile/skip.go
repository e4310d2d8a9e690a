package zonefile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trellis-kit/trellis/internal/dns/record"
)

var (
	// countedTypes come with every name or message, so they get one line for each type.
	countedTypes = []string{"RRSIG", "NSEC", "NSEC3", "TSIG"}
	// TYPE65534 is where BIND keeps the progress of signing.
	dnssecTypes = []string{"RRSIG", "NSEC", "NSEC3", "NSEC3PARAM", "DNSKEY", "CDNSKEY", "CDS", "DS", "KEYDATA", "TYPE65534"}
)

// whyNot says why the zone's own nature keeps a set from becoming a DNSRecord, or "".
func (z *Zone) whyNot(s *set) string {
	switch {
	case s.Type == "TSIG":
		return "it signs the transfer, and is no part of the zone"
	case !record.Within(s.Name, z.Name):
		return "it is outside the zone " + z.Name
	case s.Type == "SOA", s.Type == record.NS && s.Name == z.Name:
		return "it belongs to the zone itself"
	case slices.Contains(dnssecTypes, s.Type):
		return "DNSSEC is left to the server"
	case !record.Supported(s.Type):
		return "a DNSRecord cannot have this type"
	case strings.HasPrefix(s.Name, "_trellis-"):
		return "it is an ownership marker of Trellis"
	}
	return z.whyHidden(s)
}

// whyHidden names the delegation or DNAME that keeps the server from answering with a set, or with its marker.
func (z *Zone) whyHidden(s *set) string {
	for name := s.Name; record.Within(name, z.Name); name = record.Parent(name) {
		if z.sets[key{name, record.NS}] != nil && name != z.Name && (name != s.Name || s.Type != record.NS) {
			return "it is glue, or hidden, since " + name + " is delegated"
		}
		if z.sets[key{name, "DNAME"}] == nil {
			continue
		}
		if name != s.Name {
			return "the DNAME at " + name + " hides it"
		}
		if record.Within(record.MarkerName(s.Name, s.Type), name) {
			return "the DNAME beside it would hide its ownership marker"
		}
	}
	return ""
}

// whyHeld names the DNSRecord that holds a set, unless that is the one that an earlier import has made.
func (z *Zone) whyHeld(s *set, opts Options) string {
	marker := z.sets[key{record.MarkerName(s.Name, s.Type), record.TXT}]
	if marker == nil {
		return ""
	}
	switch holder, ok := record.HolderOf(marker.Set); {
	case !ok:
		return "its ownership marker " + marker.Name + " cannot be read"
	case holder.Name != objectName(s.Set), opts.Namespace != "" && holder.Namespace != opts.Namespace:
		return fmt.Sprintf("%s holds it", holder)
	}
	return ""
}
