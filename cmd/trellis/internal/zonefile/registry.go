package zonefile

import (
	"slices"
	"strings"

	"github.com/trellis-kit/trellis/internal/dns/record"
)

// registered returns the entries of external-dns's TXT registry and the sets that they claim, each with the reason
// to leave it alone.
func (z *Zone) registered(sets []*set) map[*set]string {
	reasons := map[*set]string{}
	for _, entry := range sets {
		if entry.Type != record.TXT || !slices.ContainsFunc(entry.Values, isRegistryValue) {
			continue
		}
		reasons[entry] = "it is an entry of external-dns's registry"
		claimed := z.claimedBy(entry)
		if len(claimed) == 0 {
			reasons[entry] += ", for a record that was not found; if there is one, remove its manifest"
		}
		for _, s := range claimed {
			reasons[s] = "external-dns claims it, by the TXT record " + entry.Name
		}
	}
	return reasons
}

func isRegistryValue(value string) bool { return strings.Contains(value, "heritage=external-dns") }

// claimedBy reads an entry's name as [PREFIX][TYPE-]NAME. The file does not say what --txt-prefix was, so the shortest
// prefix that leaves a record is taken.
func (z *Zone) claimedBy(entry *set) (claimed []*set) {
	for name := entry.Name; len(claimed) == 0 && record.Within(name, z.Name); {
		prefix, rest, _ := strings.Cut(name, "-")
		if s := z.sets[key{rest, strings.ToUpper(prefix)}]; s != nil {
			return []*set{s}
		}
		for _, recordType := range []string{record.A, record.CNAME, record.MX, record.SRV, record.NS} {
			// Every entry whose record has gone would otherwise end up claiming the apex.
			if s := z.sets[key{name, recordType}]; s != nil && (name == entry.Name || name != z.Name) {
				claimed = append(claimed, s)
			}
		}
		cut := strings.IndexAny(name, "-_.")
		if cut < 0 || record.Supported(strings.ToUpper(prefix)) { // The type comes after any prefix.
			break
		}
		name = name[cut+1:]
	}
	return claimed
}
