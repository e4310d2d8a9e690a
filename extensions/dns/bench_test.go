package dns_test

import (
	"context"
	"errors"
	"os/exec"
	"testing"
	"time"

	miekg "github.com/miekg/dns"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/extensions/dns/internal/updater"
	"github.com/trellis-kit/trellis/extensions/dns/rfc2136"
	"github.com/trellis-kit/trellis/extensions/dns/route53"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

const benchRecords = 2000

// BenchmarkBIND compares the backend to itself with one update a message. It also gives the rates of bare
// updates, which have no prerequisite and no marker, and of the whole actuator, which looks up each record's zone.
func BenchmarkBIND(b *testing.B) {
	server := benchBIND(b)
	opened, err := backend.SpecOf(rfc2136.Provider()).Open(b.Context(), backend.Config{Secret: server.DirectSecret()})
	Expect(err).NotTo(HaveOccurred())
	fresh := func() *world { return newWorld(server, rfc2136.Provider()) }
	spent := map[string]time.Duration{}
	for b.Loop() {
		spent["bare"] += sendBare(server, fresh())
		spent["unbatched"] += keepAll(b.Context(), unbatched{opened}, fresh())
		spent["batched"] += keepAll(b.Context(), opened, fresh())

		w := fresh()
		s, objects := w.seed("seed-a"), w.records(benchRecords)
		s.secrets["dns"] = server.DirectSecret()
		spent["actuator"] += timed(func() { Expect(errors.Join(atOnce(b.Context(), objects, s.reconcile)...)).To(Succeed()) })
		server.Reset()
	}
	b.ReportMetric(0, "ns/op")
	for way, total := range spent {
		b.ReportMetric(benchRecords*float64(b.N)/total.Seconds(), way+"/s")
	}
	b.ReportMetric(spent["unbatched"].Seconds()/spent["batched"].Seconds(), "x-unbatched")
}

type unbatched struct{ backend.Backend }

func (u unbatched) Traits() backend.Traits {
	traits := u.Backend.Traits()
	traits.MaxBatch = 1
	return traits
}

// keepAll creates records with their markers in a known zone.
func keepAll(ctx context.Context, in backend.Backend, w *world) time.Duration {
	u, objects := updater.New(in), w.records(benchRecords)
	keep := func(ctx context.Context, obj *dnsRecord) error {
		name := obj.Spec.Name
		_, err := u.Ensure(ctx, backend.Zone{ID: w.zoneID, Name: w.zone}, updater.Request{
			Slot:     backend.Slot{Name: name, Type: record.A, MarkerName: record.MarkerName(name, record.A)},
			Sets:     []record.Set{{Name: name, Type: record.A, TTL: 120, Values: obj.Spec.Values}},
			Claim:    updater.Claim{Holder: record.Holder{Seed: "seed-a", Namespace: obj.Namespace, Name: obj.Name}},
			Expected: true,
		})
		return err
	}
	spent := timed(func() { Expect(errors.Join(atOnce(ctx, objects, keep)...)).To(Succeed()) })
	Expect(w.values("r1999", "A")).To(HaveLen(1))
	return spent
}

// sendBare replaces one set a message, over one connection.
func sendBare(server *dnstest.NameServer, w *world) time.Duration {
	secret := server.DirectSecret()
	key := string(secret["tsigKeyName"])
	client := miekg.Client{Net: "tcp", Timeout: time.Minute, TsigSecret: map[string]string{key: string(secret["tsigSecret"])}}
	conn, err := client.Dial(string(secret["server"]))
	Expect(err).NotTo(HaveOccurred())
	defer conn.Close()
	var updates []*miekg.Msg
	for _, obj := range w.records(benchRecords) {
		rr, err := miekg.NewRR(obj.Spec.Name + ". 120 A " + obj.Spec.Values[0])
		Expect(err).NotTo(HaveOccurred())
		update := new(miekg.Msg).SetUpdate(w.zoneID)
		update.RemoveRRset([]miekg.RR{rr})
		update.Insert([]miekg.RR{rr})
		updates = append(updates, update)
	}
	return timed(func() {
		for _, update := range updates {
			// A Conn of its own, because the library would chain each signature to the last.
			reply, _, err := client.ExchangeWithConn(update.SetTsig(key, miekg.HmacSHA256, 300, time.Now().Unix()), &miekg.Conn{Conn: conn.Conn})
			Expect(err).NotTo(HaveOccurred())
			Expect(reply.Rcode).To(BeZero())
		}
	})
}

// BenchmarkRoute53 counts API calls, reads included, at the default request rate. Without batches each
// step would take at least one call a record.
func BenchmarkRoute53(b *testing.B) {
	fake := benchRoute53(b)
	calls := map[string]int{}
	for b.Loop() {
		w := newWorld(fake, route53.Provider())
		s, objects := w.seed("seed-a"), w.records(benchRecords)
		for _, step := range []string{"create", "resync", "update", "delete"} {
			before, do := fake.Calls(""), s.reconcile
			switch step {
			case "update":
				setValues(objects, "192.0.2.2")
			case "delete":
				do = s.delete
			}
			Expect(errors.Join(atOnce(b.Context(), objects, do)...)).To(Succeed())
			calls[step] += fake.Calls("") - before
		}
	}
	b.ReportMetric(0, "ns/op")
	for step, count := range calls {
		b.ReportMetric(float64(count)/float64(b.N), "calls/"+step)
	}
}

func benchRoute53(b *testing.B) *dnstest.Route53 {
	b.Helper()
	RegisterTestingT(b)
	fake := dnstest.StartRoute53()
	b.Cleanup(fake.Close)
	for name, value := range dnstest.AWSEnv(fake.URL) {
		b.Setenv(name, value)
	}
	return fake
}

func benchBIND(b *testing.B) *dnstest.NameServer {
	b.Helper()
	RegisterTestingT(b)
	named, err := exec.LookPath("named")
	if err != nil {
		b.Skip("named is not on PATH; install it with: apt-get install bind9")
	}
	server := dnstest.StartBIND(named)
	b.Cleanup(func() { Expect(server.Close()).To(Succeed()) })
	return server
}

func setValues(objects []*dnsRecord, values ...string) {
	for _, obj := range objects {
		obj.Spec.Values = values
	}
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}
