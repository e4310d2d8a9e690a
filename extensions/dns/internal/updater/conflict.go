package updater

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

const adoptAnnotation = "trellis.dev/adopt"

// conflict says whose the slot's content is, how it differs, and how to take it over.
func (r Request) conflict(found backend.Content, known findings) error {
	holder, advice := "someone else: it exists and has no ownership marker", r.adviseIfEqual(found)
	if found.Marker != nil {
		marked, readable := record.HolderOf(found.Marker.Set)
		if holder = marked.String(); !readable {
			holder = "someone else: its marker, TXT " + r.MarkerName + ", is in a format that this version does not know"
			advice = adoptAnnotation + "=if-equal does not take such a record"
		} else if r.successor(found) != nil {
			holder = fmt.Sprintf("a successor, %s, which was created or restored after this object (epoch %s, against %s)",
				marked, timeOf(marked.Epoch), timeOf(r.Holder.Epoch))
			advice = "Deleting this object leaves the record to it. If this one is to hold the record after all, as when a clock was fast, adopt it. " + advice
		}
	} else if entry, claimed := r.Registry.claim(found.Sets, known); claimed {
		holder = entry.String()
		advice = "Have external-dns let go of the name first, or it may change or delete the record; once that entry is gone, " +
			adoptAnnotation + "=if-equal takes the record over unchanged"
	}
	if r.Spent {
		advice = "The annotation " + adoptAnnotation + " acts once and has done so: remove it, and let the object reconcile. " + advice
	}
	return backend.Conflict.Errorf(backend.Misconfigured, "conflict: %s record %s is held by %s. The zone has %s; the spec asks for %s. %s. %s. Or change spec.name",
		r.Type, r.Name, holder, summary(found.Plain()), summary(r.Sets), advice, r.adviseTrue(found))
}

func timeOf(epoch int64) string { return time.UnixMilli(epoch).UTC().Format(time.RFC3339Nano) }

func (r Request) adviseIfEqual(found backend.Content) string {
	annotate := "annotate this DNSRecord with " + adoptAnnotation + "=if-equal"
	if r.IfEqual {
		annotate = adoptAnnotation + "=if-equal takes it"
	}
	switch {
	case len(found.Sets) == 0:
		return adoptAnnotation + "=if-equal does not take a marker that has no record"
	case r.Sets[0].Alias && found.Sets[0].Type == record.CNAME:
		return adoptAnnotation + "=if-equal cannot take it, because a CNAME to this target is stored as an alias"
	case r.equals(found):
		return "They are equal: to take the record over unchanged, " + annotate
	case slices.Equal(record.Values(found.Plain()), record.Values(r.Sets)) && found.Sets[0].TTL != backend.MixedTTL:
		return fmt.Sprintf("Only the TTL differs: to take the record over unchanged, set spec.ttl to %d, and %s", found.Sets[0].TTL, annotate)
	}
	return "To take the record over unchanged, make spec.values and spec.ttl match the zone, and " + annotate
}

func (r Request) adviseTrue(found backend.Content) string {
	advice := adoptAnnotation + "=true overwrites whatever is there"
	if lost := record.Lost(found.Plain(), r.Sets); len(lost) > 0 {
		advice += ", and would lose " + list(lost)
	}
	return advice
}

// obstacle says which of the name's other sets keeps the wanted ones out.
func (r Request) obstacle(change backend.Change, known findings) error {
	others := r.neighbours(change, known)
	if i := slices.IndexFunc(others, r.hides); i >= 0 && len(change.Old.Sets) == 0 {
		return backend.Conflict.Errorf(backend.Misconfigured, "conflict: spec.name %s has a record of type %s, which a delegation would hide; "+
			"move it to the child zone first, or choose another name", r.Name, others[i])
	}
	i := slices.IndexFunc(others, r.keptOutBy)
	if i < 0 {
		return nil
	}
	other := others[i]
	if slices.ContainsFunc(r.Sets, func(set record.Set) bool { return set.Type == other }) {
		return backend.Conflict.Errorf(backend.Misconfigured, "conflict: spec.name %s already has %s records that are part of a routing policy or of "+
			"another DNSRecord, where the spec asks for %s; choose another name, or remove those, which ends their answers", r.Name, other, summary(r.Sets))
	}
	there := "a record of type " + other
	if sets := known[backend.Slot{Name: r.Name, Type: other}].Plain(); len(sets) > 0 {
		there += " with " + summary(sets)
	}
	return backend.BesideCNAME(r.Slot, fmt.Sprintf("%s, where the spec asks for %s with %s", there, r.Type, summary(r.Sets)))
}

// hides reports whether the request is for a delegation that would end the answers of another set at its name.
func (r Request) hides(other string) bool {
	if r.Type != record.NS || r.removes() || r.keptOutBy(other) {
		return false
	}
	isGlue := (other == record.A || other == record.AAAA) && slices.Contains(r.Sets[0].Values, r.Name)
	return other != "DS" && !isGlue
}

// neighbours returns the types of the other sets that stay at the name, with those that a thorough plan has found.
func (r Request) neighbours(change backend.Change, known findings) []string {
	if r.Type != record.CNAME || len(change.Old.Sets) > 0 {
		return change.Old.Others
	}
	found := slices.DeleteFunc(slices.Clone(record.Types), func(other string) bool {
		return !known[backend.Slot{Name: r.Name, Type: other}].Has(other) ||
			slices.ContainsFunc(change.Displaced, func(removal backend.Change) bool { return removal.Old.Has(other) })
	})
	return slices.Concat(change.Old.Others, found)
}

func summary(sets []record.Set) string {
	switch {
	case len(sets) == 0:
		return "no record"
	case sets[0].Alias:
		return list(record.Values(sets))
	}
	return fmt.Sprintf("%s (%s)", list(record.Values(sets)), record.TTLOf(sets[0]))
}

// list keeps a message short enough for status, whatever a set holds.
func list(values []string) string {
	const longest, total = 120, 240
	var shown []string
	for room := total; room > 0 && len(shown) < len(values); room -= len(shown[len(shown)-1]) + len(", ") {
		value := values[len(shown)]
		if len(value) > longest { // Keys of one kind begin alike, so the end is shown too.
			value = value[:longest*2/3] + "..." + value[len(value)-longest/3:]
		}
		shown = append(shown, value)
	}
	if more := len(values) - len(shown); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), more)
	}
	return strings.Join(shown, ", ")
}
