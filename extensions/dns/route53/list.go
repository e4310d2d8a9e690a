package route53

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

const (
	maxPageSize = 300
	// setsPerName keeps a page small when few names are wanted.
	setsPerName = 10
)

// setsByName holds what a zone stores at some names.
type setsByName map[string][]types.ResourceRecordSet

// listNames reads the sets at the given names. Route 53 can only list from a name onwards, so each page starts at
// the first name still open and settles all that it covers: never more calls than names, or than the zone has pages.
func (a *account) listNames(ctx context.Context, zoneID string, names []string) (setsByName, error) {
	keys := make(map[string]string, len(names))
	for _, name := range names {
		keys[name] = sortKey(name)
	}
	open := slices.SortedFunc(maps.Keys(keys), func(a, b string) int { return strings.Compare(keys[a], keys[b]) })
	found := setsByName{}
	for len(open) > 0 {
		start := open[0]
		page, next, err := a.listFrom(ctx, zoneID, start, min(setsPerName*len(open), maxPageSize))
		if err != nil {
			return nil, err
		}
		end := sortKey(next)
		open = slices.DeleteFunc(open, func(name string) bool {
			covered := surelyBefore(keys[start], keys[name]) && (next == "" || surelyBefore(keys[name], end))
			settled := name == start || covered || (len(page[name]) > 0 && name != next)
			if settled {
				found[name] = page[name]
			}
			return settled
		})
	}
	return found, nil
}

// listFrom returns all the sets of start and some after them, and the first name of which sets were left out.
func (a *account) listFrom(ctx context.Context, zoneID, start string, size int) (page setsByName, next string, err error) {
	page = setsByName{}
	input := &route53.ListResourceRecordSetsInput{HostedZoneId: &zoneID, StartRecordName: aws.String(spelled(start)), MaxItems: aws.Int32(int32(size))}
	for {
		out, err := a.api.ListResourceRecordSets(ctx, input)
		if err != nil {
			return nil, "", a.explain(err, "ListResourceRecordSets", zoneID)
		}
		for _, set := range out.ResourceRecordSets {
			page[nameOf(set.Name)] = append(page[nameOf(set.Name)], set)
		}
		if !out.IsTruncated {
			return page, "", nil
		}
		if next = nameOf(out.NextRecordName); next != start {
			return page, next, nil
		}
		input.StartRecordName, input.StartRecordType, input.StartRecordIdentifier = out.NextRecordName, out.NextRecordType, out.NextRecordIdentifier
	}
}

// spelled returns a name as it is sent.
func spelled(name string) string { return name + "." }

// sortKey returns what Route 53 sorts by: the labels in reverse, each followed by a dot.
func sortKey(name string) string {
	labels := strings.Split(name, ".")
	slices.Reverse(labels)
	return strings.Join(labels, ".") + "."
}

// surelyBefore compares sort keys, but vouches for no order that rests on a hyphen against a dot, or on a character
// that is listed escaped. To miss a record for it would be harmful; to be unsure costs one more call.
func surelyBefore(a, b string) bool {
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	if i == len(a) || i == len(b) {
		return len(a) < len(b)
	}
	const ordered = "-.0123456789_abcdefghijklmnopqrstuvwxyz"
	first, second := strings.IndexByte(ordered, a[i]), strings.IndexByte(ordered, b[i])
	return first >= 0 && first < second && b[i] != '.'
}
