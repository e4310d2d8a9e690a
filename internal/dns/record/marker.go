package record

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

const (
	markerLabel = "_trellis-"
	// markerFormat begins every marker of this version.
	markerFormat = "trellis/v1"
	markerTTL    = 300
)

// MarkerName returns the name of the TXT record that says who holds a name and type.
//
// It is a child of the name: that stays inside the zone at the apex, may stand below a CNAME, and makes no name
// exist that would not exist anyway, so it hides nothing from a wildcard. Where there can be no such child,
// below a * or past the longest name, it is a child of the nearest ancestor with room.
// Nothing below a delegation is served, so the marker of an NS record stands beside its name.
func MarkerName(name, recordType string) string {
	label := markerLabel + strings.ToLower(recordType)
	if recordType == NS {
		if beside := label + "-" + name; len(beside) <= maxNameLength && strings.IndexByte(beside+".", '.') <= maxLabelLength {
			return beside
		}
		return digestName(label+"_", name, Parent(name))
	}
	child := label + "." + name
	if parent, isWildcard := strings.CutPrefix(name, "*."); isWildcard {
		child = label + "-wildcard." + parent
	}
	if len(child) <= maxNameLength {
		return child
	}
	return digestName(label+"-", name, name)
}

// digestName returns a name that stands for another, below parent or its nearest ancestor with room.
func digestName(prefix, name, parent string) string {
	digest := sha256.Sum256([]byte(name))
	label := fmt.Sprintf("%s%x.", prefix, digest[:10])
	for len(label)+len(parent) > maxNameLength {
		parent = Parent(parent)
	}
	return label + parent
}

// Holder is the DNSRecord that a marker names. It has no UID, so that a cluster rebuilt from Git keeps its records.
type Holder struct {
	Seed, Namespace, Name string
	// Epoch orders the copies of that DNSRecord in different clusters. The first release's markers have none.
	Epoch int64
}

// IsCopyOf reports whether both are one DNSRecord, in whichever clusters.
func (h Holder) IsCopyOf(other Holder) bool {
	return h.Namespace == other.Namespace && h.Name == other.Name
}

// Continues reports whether the other is h, or came before it under the same seed name.
func (h Holder) Continues(other Holder) bool {
	return h.IsCopyOf(other) && h.Seed == other.Seed && h.Epoch >= other.Epoch
}

func (h Holder) String() string {
	return fmt.Sprintf("DNSRecord %s/%s on seed %s", h.Namespace, h.Name, brief(h.Seed))
}

// Marker returns the set that names h as the holder.
func (h Holder) Marker(markerName string) Set {
	value := markerFormat + " seed=" + url.QueryEscape(h.Seed) +
		" namespace=" + url.QueryEscape(h.Namespace) + " name=" + url.QueryEscape(h.Name)
	if h.Epoch > 0 {
		value += " epoch=" + strconv.FormatInt(h.Epoch, 10)
	}
	return Set{Name: markerName, Type: TXT, TTL: markerTTL, Values: []string{value}}
}

// HolderOf reads a marker. It reports false for any other text, a later format included.
func HolderOf(marker Set) (Holder, bool) {
	if len(marker.Values) != 1 {
		return Holder{}, false
	}
	rest, isMarker := strings.CutPrefix(marker.Values[0], markerFormat+" ")
	fields, err := url.ParseQuery(strings.ReplaceAll(rest, " ", "&"))
	epoch, epochErr := strconv.ParseUint(cmp.Or(fields.Get("epoch"), "0"), 10, 62) // That leaves room above it.
	holder := Holder{Seed: fields.Get("seed"), Namespace: fields.Get("namespace"), Name: fields.Get("name"), Epoch: int64(epoch)}
	return holder, isMarker && err == nil && epochErr == nil && holder.Name != ""
}
