package dns_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/libdns/cloudflare"
	"github.com/libdns/libdns"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/extensions/dns/libdnsadapter"
)

// plainZone is a libdns provider that does just what the interfaces say, and cannot list zones.
type plainZone struct {
	records []libdns.Record
	fail    func()
}

func (z *plainZone) GetRecords(context.Context, string) ([]libdns.Record, error) {
	z.fail()
	return append(slices.Clone(z.records), nil), nil // The gap stands for a record that it cannot parse.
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
	specOf := func(name, recordType string, values ...string) *dnsRecord {
		obj := (&world{provider: libdnsadapter.Provider("plain", nil), zone: "example.test"}).record(name, recordType, values...)
		obj.Spec.Zone = new("Example.test")
		return obj
	}
	BeforeEach(func() {
		zone = &plainZone{fail: func() {}}
		provider := libdnsadapter.Provider("plain", func(config libdnsadapter.Config) (libdnsadapter.Client, error) {
			if config.Secret["password"] != "right" {
				return nil, errors.New("key password is wrong")
			}
			return zone, nil
		})
		s = &seed{Actuator: dns.NewActuator(true, false, provider), name: "seed-a", secrets: map[string]map[string][]byte{"dns": {"password": []byte("right\n")}}}
		obj = specOf("@", "TXT", "", "kept")
	})

	It("keeps the siblings of an empty text that goes, and tells a TTL of zero from the default", func(ctx SpecContext) {
		obj.Spec.TTL = new(int64(0))
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		obj.Spec.Values = []string{"kept"}
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		Expect(zone.records).To(ConsistOf(libdns.TXT{Name: "@", TTL: time.Nanosecond, Text: "kept"}, HaveField("Name", "_trellis-txt")))
	})

	It("gives the provider each type in its own struct, and knows it again", func(ctx SpecContext) {
		const ttl = 2 * time.Minute
		for _, want := range []libdns.Record{
			libdns.MX{Name: "@", TTL: ttl, Preference: 10, Target: "mail.other.test."}, libdns.NS{Name: "child", TTL: ttl, Target: "ns.other.test."},
			libdns.SRV{Service: "sip", Transport: "tcp", Name: "@", TTL: ttl, Priority: 1, Weight: 2, Port: 3, Target: "sip.other.test."},
			libdns.CAA{Name: "@", TTL: ttl, Tag: "issue", Value: "ca.test; id=1"},
		} {
			obj := specOf(want.RR().Name, want.RR().Type, want.RR().Data)
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(zone.records).To(ConsistOf(BeAssignableToTypeOf(libdns.TXT{}), want))
			Expect(s.plan(ctx, obj)).To(BeEmpty())
			Expect(s.delete(ctx, obj)).To(Succeed())
			Expect(zone.records).To(BeEmpty())
		}
	})

	It("adopts and releases a record without writing it, among records that it cannot read", func(ctx SpecContext) {
		zone.records = []libdns.Record{
			libdns.RR{Name: "c", Type: "CNAME", TTL: 2 * time.Minute, Data: "T.other.test"}, libdns.RR{Name: "c", Type: "RRSIG"}, libdns.RR{Name: "c", Type: "NSEC"},
			libdns.RR{Name: "@", Type: "NAPTR", Data: "?"}, libdns.RR{Name: "m", Type: "MX", Data: "none"}, libdns.SRV{},
		}
		before := slices.Clone(zone.records)
		obj = specOf("c", "CNAME", "t.other.test")
		obj.Annotations = ifEqual
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		Expect(zone.records).To(HaveLen(len(before) + 1))
		Expect(s.orphan(ctx, obj)).To(Succeed())
		Expect(zone.records).To(Equal(before))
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

// toFake sends what is meant for Cloudflare to the fake.
type toFake struct{ *dnstest.Cloudflare }

func (f toFake) Do(req *http.Request) (*http.Response, error) {
	req.URL.Path = strings.TrimPrefix(req.URL.Path, "/client/v4")
	return dnstest.InMemory(f.Server).Do(req)
}

var _ = It("The libdns adapter drives a published provider", func(ctx SpecContext) {
	fake := dnstest.StartCloudflare()
	DeferCleanup(fake.Close)
	w := newWorld(fake, libdnsadapter.Provider("published", func(config libdnsadapter.Config) (libdnsadapter.Client, error) {
		return &cloudflare.Provider{APIToken: config.Secret["apiToken"], HTTPClient: toFake{fake}}, nil
	}))
	s, obj := w.seed("seed-a"), w.record("a", "A")
	for _, values := range [][]string{{"192.0.2.1"}, {"192.0.2.2"}, {"192.0.2.2", "192.0.2.3"}, {"192.0.2.4"}} {
		obj.Spec.Values = values
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		Expect(w.served(obj)).To(Equal(values))
	}
	Expect(s.delete(ctx, obj)).To(Succeed())
	Expect(append(w.served(obj), w.marker(obj)...)).To(BeEmpty())

	Expect(s.reconcile(ctx, obj)).To(Succeed())
	w.RemoveZone(w.zone)
	Expect(s.delete(ctx, obj)).To(Succeed())
})
