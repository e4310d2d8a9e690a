package cloudflare

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const zonesPerPage = 50

type listedZone struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Status string `json:"status"`
}

func (a *account) FindZones(ctx context.Context, queries []backend.ZoneQuery) ([]backend.ZoneAnswer, error) {
	return a.list.Find(ctx, queries)
}

// listZones gives each zone its name as its ID. Of two with one name, as during a move between accounts,
// the active one counts.
func (a *account) listZones(ctx context.Context) ([]backend.Zone, error) {
	listed, err := listAll[listedZone](ctx, a.api, a.api.base.JoinPath("zones"), url.Values{}, zonesPerPage)
	ids := map[string]string{}
	for _, zone := range listed {
		if name := record.Fold(zone.Name); ids[name] == "" || zone.Status == "active" {
			ids[name] = zone.ID
		}
	}
	var zones []backend.Zone
	for name, id := range ids {
		a.zoneIDs.Store(name, id)
		zones = append(zones, backend.Zone{ID: name + ".", Name: name})
	}
	return zones, err
}

// recordsURL returns the URL of a zone's records.
func (a *account) recordsURL(ctx context.Context, zone backend.Zone) (*url.URL, error) {
	if _, known := a.zoneIDs.Load(zone.Name); !known {
		if err := a.list.Recheck(ctx, zone); err != nil {
			return nil, err
		}
	}
	id, _ := a.zoneIDs.Load(zone.Name)
	return a.api.base.JoinPath("zones", url.PathEscape(id.(string)), "dns_records"), nil
}

// readError looks whether the zone has gone, for which Cloudflare has several errors, none of them for that alone.
func (a *account) readError(ctx context.Context, zone backend.Zone, err error) error {
	codes := actuator.Codes(err)
	if !errors.Is(err, backend.ErrNotSent) || errors.Is(err, backend.Unreachable) || len(codes) == 0 || slices.Contains(codes, backend.Throttled) {
		return err
	}
	if gone := a.list.Recheck(ctx, zone); errors.Is(gone, backend.NoZone) {
		return gone
	}
	return err
}
