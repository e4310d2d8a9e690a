package dns_test

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/libdns/libdns"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/libdnsadapter"
)

// plainZone is a libdns provider that does just what the interfaces say, and cannot list zones.
type plainZone struct {
	records []libdns.Record
	fail    func()
}

func (z *plainZone) GetRecords(context.Context, string) ([]libdns.Record, error) {
	z.fail()
	return slices.Clone(z.records), nil
}

func (z *plainZone) AppendRecords(_ context.Context, _ string, records []libdns.Record) ([]libdns.Record, error) {
	z.records = append(z.records, records...)
	return records, nil
}

func (z *plainZone) SetRecords(ctx context.Context, zone string, records []libdns.Record) ([]libdns.Record, error) {
	_, _ = z.DeleteRecords(ctx, zone, []libdns.Record{libdns.RR{Name: records[0].RR().Name, Type: records[0].RR().Type}})
	return z.AppendRecords(ctx, zone, records)
}

func (z *plainZone) DeleteRecords(_ context.Context, _ string, patterns []libdns.Record) (deleted []libdns.Record, _ error) {
	for _, pattern := range patterns {
		z.records = slices.DeleteFunc(z.records, func(r libdns.Record) bool {
			want, have := pattern.RR(), r.RR()
			matches := want.Name == have.Name && want.Type == have.Type && (want.Data == "" || want.Data == have.Data)
			if matches {
				deleted = append(deleted, r)
			}
			return matches
		})
	}
	return deleted, nil
}

var _ = Describe("The libdns adapter", func() {
	var (
		zone *plainZone
		s    *seed
		obj  *dnsRecord
	)
	BeforeEach(func() {
		zone = &plainZone{fail: func() {}}
		provider := libdnsadapter.Provider("plain", func(config libdnsadapter.Config) (libdnsadapter.Client, error) {
			if config.Secret["password"] != "right" {
				return nil, errors.New("key password is wrong")
			}
			return zone, nil
		})
		s = &seed{Actuator: dns.NewActuator(true, false, provider), name: "seed-a", secrets: map[string]map[string][]byte{"dns": {"password": []byte("right\n")}}}
		obj = (&world{provider: provider, zone: "example.test"}).record("@", "TXT", "", "kept")
		obj.Spec.Zone = new("Example.test")
	})

	It("keeps the siblings of an empty text that goes, and tells a TTL of zero from the default", func(ctx SpecContext) {
		obj.Spec.TTL = new(int64(0))
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		obj.Spec.Values = []string{"kept"}
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		Expect(zone.records).To(ConsistOf(libdns.TXT{Name: "@", TTL: time.Nanosecond, Text: "kept"}, HaveField("Name", "_trellis-txt")))
	})

	It("asks for spec.zone and a good Secret", func(ctx SpecContext) {
		obj.Spec.Zone = nil
		Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "spec.zone is missing"))
		s.secrets["dns"]["password"] = nil
		Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "key password"))
	})

	It("survives a panic in the provider", func(ctx SpecContext) {
		zone.fail = func() { panic("nil page") }
		Expect(s.reconcile(ctx, obj)).To(MatchError(ContainSubstring("nil page")))
		zone.fail = func() {}
		Expect(s.reconcile(ctx, obj)).To(Succeed())
	})
})
