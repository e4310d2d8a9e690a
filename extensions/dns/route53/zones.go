package route53

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

var zoneID = regexp.MustCompile(`^(?:/?hostedzone/)?([A-Za-z0-9]+)$`)

// FindZones takes spec.zone as an ID, or as a name if it has a dot. With an ID nothing is listed, so a policy
// for that one zone is enough.
func (a *account) FindZones(ctx context.Context, queries []backend.ZoneQuery) ([]backend.ZoneAnswer, error) {
	answers := make([]backend.ZoneAnswer, len(queries))
	byID := map[string]backend.ZoneAnswer{}
	var unnamed []backend.ZoneQuery
	var positions []int
	for i, query := range queries {
		match := zoneID.FindStringSubmatch(strings.TrimSpace(query.Wanted))
		if match == nil {
			unnamed, positions = append(unnamed, query), append(positions, i)
			continue
		}
		id := strings.ToUpper(match[1])
		if _, asked := byID[id]; !asked {
			byID[id] = a.zoneByID(ctx, id)
		}
		switch answers[i] = byID[id]; {
		case errors.Is(answers[i].Err, backend.Unreachable):
			return nil, answers[i].Err
		case answers[i].Err == nil && !record.Within(query.Name, answers[i].Zone.Name):
			answers[i].Err = backend.OutsideZone(query.Name, answers[i].Zone.Name, "spec.zone")
		}
	}
	found, err := a.list.Find(ctx, unnamed)
	if errors.Is(err, backend.Unreachable) {
		return nil, err
	}
	for i, position := range positions {
		if answers[position].Err = err; err == nil {
			answers[position] = found[i]
		}
	}
	return answers, nil
}

// zoneByID takes the zone's name from its first set, the apex, which needs no right beyond reading records.
func (a *account) zoneByID(ctx context.Context, id string) backend.ZoneAnswer {
	if name, known := a.zoneNames.Load(id); known {
		return backend.ZoneAnswer{Zone: backend.Zone{ID: id, Name: name.(string)}}
	}
	page, err := a.api.ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: &id, MaxItems: aws.Int32(1)})
	if err != nil {
		return backend.ZoneAnswer{Err: a.explain(err, "ListResourceRecordSets", id)}
	}
	if len(page.ResourceRecordSets) == 0 {
		return backend.ZoneAnswer{Err: backend.Failed.Errorf(backend.Unavailable, "Route 53 lists not even an SOA record for zone %s", id)}
	}
	name := nameOf(page.ResourceRecordSets[0].Name)
	a.zoneNames.Store(id, name)
	return backend.ZoneAnswer{Zone: backend.Zone{ID: id, Name: name}}
}

func (a *account) listZones(ctx context.Context) ([]backend.Zone, error) {
	var zones []backend.Zone
	for pages := route53.NewListHostedZonesPaginator(a.api, &route53.ListHostedZonesInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, a.explain(err, "ListHostedZones", "")
		}
		for _, zone := range page.HostedZones {
			zones = append(zones, backend.Zone{ID: strings.TrimPrefix(aws.ToString(zone.Id), "/hostedzone/"), Name: nameOf(zone.Name)})
		}
	}
	return zones, nil
}

// nameOf returns the canonical form of a name as Route 53 lists it, where * is \052.
func nameOf(listed *string) string { return record.Fold(record.Octal.Unescape(aws.ToString(listed))) }
