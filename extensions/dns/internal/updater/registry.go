package updater

import (
	"fmt"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// typeTemplate is what external-dns replaces with the record's type in a prefix or suffix.
const typeTemplate = "%{record_type}"

// Registry says where external-dns keeps the TXT entries with which it claims records. Zones cannot always be
// listed, so the entries are looked up by name: at the plain names, and with each of these settings.
type Registry struct {
	Prefixes, Suffixes []string
	// Wildcards are what stands for a *.
	Wildcards []string
}

// entry is external-dns's claim to a record.
type entry struct{ name, owner string }

func (e entry) String() string {
	return fmt.Sprintf("external-dns, with the owner ID %.80q in its registry entry TXT %s", e.owner, e.name)
}

// slots returns the places in a zone where an entry for the sets may be.
func (r Registry) slots(zone backend.Zone, sets []backend.Stored) []backend.Slot {
	var slots []backend.Slot
	for _, name := range r.names(sets) {
		_, valid := dns.IsDomainName(name)
		delegated := sets[0].Type == record.NS && record.Within(name, sets[0].Name)
		if valid && record.Within(name, zone.Name) && !delegated {
			slots = append(slots, backend.Slot{Name: name, Type: record.TXT})
		}
	}
	return slots
}

// claim returns the entry that claims the sets, or that is one of them.
func (r Registry) claim(sets []backend.Stored, known findings) (entry, bool) {
	candidates := slices.Clone(sets)
	for _, name := range r.names(sets) {
		candidates = append(candidates, known[backend.Slot{Name: name, Type: record.TXT}].Sets...)
	}
	for _, set := range candidates {
		for _, value := range set.Values {
			if owner, isEntry := ownerIn(value); isEntry && set.Type == record.TXT {
				return entry{name: set.Name, owner: owner}, true
			}
		}
	}
	return entry{}, false
}

func ownerIn(text string) (owner string, isEntry bool) {
	for label := range strings.SplitSeq(strings.Trim(text, `"`), ",") {
		isEntry = isEntry || label == "heritage=external-dns"
		if id, found := strings.CutPrefix(label, "external-dns/owner="); found {
			owner = id
		}
	}
	return owner, isEntry
}

func (r Registry) names(sets []backend.Stored) []string {
	var names []string
	for _, set := range sets {
		first, parent, _ := strings.Cut(set.Name, ".")
		labels := []string{first}
		if first == "*" {
			labels = append(labels, r.Wildcards...)
		}
		for _, label := range labels {
			for _, recordType := range entryTypes(set.Set) {
				for _, name := range r.affixed(label, recordType) {
					names = append(names, strings.ToLower(name)+"."+parent)
				}
			}
		}
	}
	return names
}

// entryTypes returns the types under which external-dns looks for a set's entry. Its old format has none.
func entryTypes(set record.Set) []string {
	types := []string{set.Type, ""}
	switch set.Type {
	case record.CAA: // It does not manage these.
		return nil
	case record.AAAA:
		types = types[:1]
	}
	if set.Alias {
		types = append(types, record.CNAME)
	}
	return types
}

// affixed returns what may take the place of a record's first label in the name of its entry.
func (r Registry) affixed(label, recordType string) []string {
	patterns := []string{"*"}
	for _, prefix := range r.Prefixes {
		patterns = append(patterns, prefix+"*")
	}
	for _, suffix := range r.Suffixes {
		patterns = append(patterns, "*"+suffix)
	}
	var names []string
	for _, pattern := range patterns {
		switch typed := strings.Contains(pattern, typeTemplate); {
		case typed && recordType == "": // Such settings came with the new format.
			continue
		case !typed && recordType != "":
			pattern = strings.Replace(pattern, "*", typeTemplate+"-*", 1)
		}
		names = append(names, strings.NewReplacer(typeTemplate, recordType, "*", label).Replace(pattern))
	}
	return names
}
