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

// claimedBy reads an entry's name as [PREFIX][TYPE-]LABEL[SUFFIX].PARENT. The file does not say what external-dns's
// affixes are, so the shortest that leave a record are taken.
func (z *Zone) claimedBy(entry *set) []*set {
	for name := entry.Name; record.Within(name, z.Name); {
		prefix, rest, _ := strings.Cut(name, "-")
		if recordType := strings.ToUpper(prefix); record.Supported(recordType) {
			if claimed := z.firstOf(withoutSuffix(rest), recordType); claimed != nil || name != entry.Name {
				return claimed
			}
			return z.firstOf([]string{name}, untyped...) // Its record may itself begin like a type.
		}
		// Every entry whose record has gone would end up claiming the apex.
		if claimed := z.firstOf(withoutSuffix(name), untyped...); claimed != nil && (name == entry.Name || name != z.Name) {
			return claimed
		}
		cut := strings.IndexAny(name, "-_.")
		if cut < 0 {
			break
		}
		name = name[cut+1:]
	}
	return nil
}

var (
	// untyped is what an entry of the old format claims.
	untyped = []string{record.A, record.CNAME, record.MX, record.SRV, record.NS}
	// wildcardWords are what people let stand for a *.
	wildcardWords = []string{"any", "star", "wildcard"}
)

// withoutSuffix returns the names that may be meant, the likeliest first.
func withoutSuffix(name string) (names []string) {
	label, parent, _ := strings.Cut(name, ".")
	if label == "" { // As with the prefix "%{record_type}-."
		return []string{parent}
	}
	for ; label != ""; label = label[:max(strings.LastIndexAny(label, "-_"), 0)] {
		if names = append(names, label+"."+parent); slices.Contains(wildcardWords, label) {
			names = append(names, "*."+parent)
		}
	}
	return names
}

// firstOf returns the sets of the first name that has any of the types.
func (z *Zone) firstOf(names []string, types ...string) (found []*set) {
	for i := 0; i < len(names) && found == nil; i++ {
		for _, recordType := range types {
			if s := z.sets[key{names[i], recordType}]; s != nil {
				found = append(found, s)
			}
		}
	}
	return found
}
