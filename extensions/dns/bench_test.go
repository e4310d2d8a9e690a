package dns_test

import (
	"errors"
	"os/exec"
	"testing"
	"time"

	miekg "github.com/miekg/dns"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/extensions/dns/rfc2136"
	"github.com/trellis-kit/trellis/extensions/dns/route53"
)

const benchRecords = 2000

// BenchmarkBIND compares the actuator, with its zone look-ups and markers, to bare updates sent one a message.
func BenchmarkBIND(b *testing.B) {
	server := benchBIND(b)
	var single, created, updated time.Duration
	for b.Loop() {
		single += oneAMessage(server, newWorld(server, rfc2136.Provider()))

		w := newWorld(server, rfc2136.Provider())
		s, objects := w.seed("seed-a"), w.records(benchRecords)
		s.secrets["dns"] = server.DirectSecret()
		reconcileAll := func() { Expect(errors.Join(atOnce(b.Context(), objects, s.reconcile)...)).To(Succeed()) }
		created += timed(reconcileAll)
		setValues(objects, "192.0.2.2")
		updated += timed(reconcileAll)
		Expect(w.values("r1999", "A")).To(ConsistOf("192.0.2.2"))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(benchRecords*float64(b.N)/single.Seconds(), "single/s")
	b.ReportMetric(single.Seconds()/created.Seconds(), "x-faster-create")
	b.ReportMetric(single.Seconds()/updated.Seconds(), "x-faster-update")
}

// oneAMessage replaces sets over one connection, with no prerequisite and no marker.
func oneAMessage(server *dnstest.NameServer, w *world) time.Duration {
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
	RegisterTestingT(b)
	fake := dnstest.StartRoute53()
	b.Cleanup(fake.Close)
	for name, value := range dnstest.AWSEnv(fake.URL) {
		b.Setenv(name, value)
	}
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
