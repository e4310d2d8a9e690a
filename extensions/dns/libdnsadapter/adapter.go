// Package libdnsadapter serves DNSRecords through any provider of github.com/libdns.
//
// libdns has no transactions and no conditional writes, so this gives less than the other backends. Ownership is
// checked just before a write, not with it: two seeds that write in the same moment can both succeed. A change is
// several calls, and a failure between them shows until the retry. And every read lists the whole zone.
package libdnsadapter

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/libdns/libdns"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// Client is a libdns provider. If it is a libdns.ZoneLister too, spec.zone is optional.
// Its errors may carry codes from [actuator.WithCodes].
type Client interface {
	libdns.RecordGetter
	libdns.RecordAppender
	libdns.RecordSetter
	libdns.RecordDeleter
}

// Config is what a DNSRecord says of how to reach the service. Records with equal Configs share a [Client].
type Config struct {
	// Secret is the data of the Secret in spec.secretRef, trimmed.
	Secret map[string]string
	// Region is spec.region, or empty.
	Region string
}

// Provider returns a provider of the given spec.type, for [dns.Register]. Open should not call the service;
// its error is reported as a configuration problem.
func Provider(specType string, open func(Config) (Client, error)) dns.Provider {
	return backend.NewProvider(backend.Spec{Type: specType, Open: func(_ context.Context, config backend.Config) (backend.Backend, error) {
		secret := make(map[string]string, len(config.Secret))
		for key := range config.Secret {
			secret[key] = config.Get(key)
		}
		client, err := open(Config{Secret: secret, Region: config.Region})
		if err != nil {
			return nil, backend.Failed.Errorf(backend.Misconfigured, "%w", err)
		}
		s := &service{client: client}
		s.zones.List = s.listZones
		s.lister, _ = client.(libdns.ZoneLister)
		return s, nil
	}})
}

type service struct {
	client Client
	// lister is nil if the provider cannot list zones.
	lister libdns.ZoneLister
	zones  backend.ZoneList
}

// Traits keeps batches small: they share a read, but each write is a call of its own.
func (*service) Traits() backend.Traits {
	return backend.Traits{MaxBatch: 32, Patience: 15 * time.Second}
}

func (s *service) FindZones(ctx context.Context, queries []backend.ZoneQuery) ([]backend.ZoneAnswer, error) {
	if s.lister != nil {
		return s.zones.Find(ctx, queries)
	}
	answers := make([]backend.ZoneAnswer, len(queries))
	for i, query := range queries {
		named, err := backend.NamedZone(query)
		if err == nil && named == "" {
			err = backend.NoZone.Errorf(backend.Misconfigured, "spec.zone is missing, and this provider cannot list zones; set it to the zone's name")
		}
		answers[i] = backend.ZoneAnswer{Zone: zoneNamed(named), Err: err}
	}
	return answers, nil
}

func (s *service) listZones(ctx context.Context) ([]backend.Zone, error) {
	listed, err := s.lister.ListZones(ctx)
	zones := make([]backend.Zone, len(listed))
	for i, zone := range listed {
		zones[i] = zoneNamed(record.Fold(zone.Name))
	}
	return zones, explain(err)
}

func zoneNamed(name string) backend.Zone { return backend.Zone{ID: name + ".", Name: name} }

// explain gives a code to an error that has none.
func explain(err error) error {
	if err == nil || len(actuator.Codes(err)) > 0 {
		return err
	}
	kind := backend.Failed
	if _, silent := errors.AsType[net.Error](err); silent {
		kind = backend.Unreachable
	}
	return kind.Errorf(backend.Unavailable, "calling the DNS provider: %w", err)
}
