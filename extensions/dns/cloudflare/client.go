package cloudflare

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/libdns/cloudflare"
	"github.com/libdns/libdns"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// client mends what the library gets wrong: it escapes text as Go does and never unescapes it, lists only
// the first page of zones, and remembers a zone's ID after the zone has been made anew.
type client struct {
	token     string
	transport transport
	library   atomic.Pointer[cloudflare.Provider]
}

func newClient(token string, t transport) *client {
	c := &client{token: token, transport: t}
	c.forgetZoneIDs()
	return c
}

func (c *client) forgetZoneIDs() {
	c.library.Store(&cloudflare.Provider{APIToken: c.token, HTTPClient: c.transport})
}

func (c *client) ListZones(ctx context.Context) ([]libdns.Zone, error) {
	c.forgetZoneIDs()
	var all []libdns.Zone
	for page := 1; ; page++ {
		zones, err := c.library.Load().ListZones(withZonePage(ctx, page))
		if all = append(all, zones...); err != nil || len(zones) < zonesPerPage {
			return all, err
		}
	}
}

// storedText is a TXT record's content to the letter, which is how a deletion finds it.
type storedText string

func (c *client) GetRecords(ctx context.Context, zone string) ([]libdns.Record, error) {
	records, err := c.library.Load().GetRecords(ctx, record.Fold(zone))
	for i, r := range records {
		if txt, ok := r.(libdns.TXT); ok {
			quoted := `"` + txt.Text + `"` // The library has cut off the outer pair.
			txt.Text, txt.ProviderData = record.Decimal.Unquote(quoted), storedText(quoted)
			records[i] = txt
		}
	}
	return records, err
}

func (c *client) AppendRecords(ctx context.Context, zone string, records []libdns.Record) ([]libdns.Record, error) {
	return send(ctx, zone, records, c.library.Load().AppendRecords)
}

func (c *client) SetRecords(ctx context.Context, zone string, records []libdns.Record) ([]libdns.Record, error) {
	return send(ctx, zone, records, c.library.Load().SetRecords)
}

func (c *client) DeleteRecords(ctx context.Context, zone string, records []libdns.Record) ([]libdns.Record, error) {
	return send(ctx, zone, records, c.library.Load().DeleteRecords)
}

type libraryCall func(context.Context, string, []libdns.Record) ([]libdns.Record, error)

// send quotes text itself, because the library passes on untouched what is in quotes.
func send(ctx context.Context, zone string, records []libdns.Record, call libraryCall) ([]libdns.Record, error) {
	zone, records = record.Fold(zone), slices.Clone(records)
	for i, r := range records {
		// The library sends relative names, and Cloudflare would take such a one for complete: another record's.
		if name := r.RR().Name; record.Within(name, zone) {
			return nil, backend.Failed.Errorf(backend.Misconfigured, "spec.name has the zone's name %s twice at its end; write it once", zone)
		}
		if txt, ok := r.(libdns.TXT); ok {
			txt.Text = record.Decimal.Quote(txt.Text)
			if stored, wasRead := txt.ProviderData.(storedText); wasRead {
				txt.Text = string(stored)
			}
			records[i] = txt
		}
	}
	return call(ctx, zone, records)
}
