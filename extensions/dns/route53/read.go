package route53

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

func (a *account) Read(ctx context.Context, zone backend.Zone, slots []backend.Slot) ([]backend.Content, error) {
	var names []string
	for _, slot := range slots {
		names = append(names, slot.Name)
		if slot.MarkerName != "" {
			// The markers of rivals for an alias are listed next to ours, so they cost nothing.
			names = append(names, slot.MarkerName)
			for _, rival := range []string{record.A, record.AAAA, record.CNAME} {
				names = append(names, record.MarkerName(slot.Name, rival))
			}
		}
	}
	found, err := a.listNames(ctx, zone.ID, names)
	if err != nil {
		return nil, err
	}
	contents := make([]backend.Content, len(slots))
	for i, slot := range slots {
		contents[i] = found.content(slot)
	}
	return contents, nil
}

func (found setsByName) content(slot backend.Slot) backend.Content {
	content := backend.Content{Marker: found.marker(slot.MarkerName)}
	for _, set := range found[slot.Name] {
		if found.belongs(set, slot) {
			content.Sets = append(content.Sets, stored(set))
		} else {
			content.Others = append(content.Others, string(set.Type))
		}
	}
	slices.SortFunc(content.Sets, func(a, b backend.Stored) int { return strings.Compare(a.Type, b.Type) })
	return content
}

// belongs reports whether a set at the slot's name is the slot's. A CNAME to a load balancer is stored as an A or
// AAAA alias, so two slots could claim an alias; it is not for the one whose rival has a marker.
func (found setsByName) belongs(set types.ResourceRecordSet, slot backend.Slot) bool {
	setType := string(set.Type)
	marked := func(recordType string) bool { return found.marker(record.MarkerName(slot.Name, recordType)) != nil }
	switch {
	case set.SetIdentifier != nil: // It is one of several under a routing policy.
		return false
	case set.AliasTarget == nil || (setType != record.A && setType != record.AAAA):
		return setType == slot.Type
	case slot.Type == record.CNAME:
		return !marked(setType)
	}
	return setType == slot.Type && (marked(setType) || !marked(record.CNAME))
}

func (found setsByName) marker(name string) *backend.Stored {
	for _, set := range found[name] {
		if set.Type == types.RRTypeTxt {
			return new(stored(set))
		}
	}
	return nil
}

func stored(native types.ResourceRecordSet) backend.Stored {
	set := record.Set{Name: nameOf(native.Name), Type: string(native.Type), TTL: aws.ToInt64(native.TTL)}
	if native.AliasTarget != nil {
		set.Alias, set.TTL, set.Values = true, 0, []string{nameOf(native.AliasTarget.DNSName)}
	}
	for _, rr := range native.ResourceRecords {
		set.Values = append(set.Values, listedValue(set.Type, aws.ToString(rr.Value)))
	}
	slices.Sort(set.Values)
	return backend.Stored{Set: set, Native: native}
}
