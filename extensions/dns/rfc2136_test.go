package dns_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	miekg "github.com/miekg/dns"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

var _ = DescribeTableSubtree("RFC 2136 on", func(start func() *world) {
	var (
		w      *world
		server *dnstest.NameServer
		s      *seed
		obj    *dnsRecord
	)
	BeforeEach(func() {
		w = start()
		server, s, obj = w.Service.(*dnstest.NameServer), w.seed("seed-a"), w.record("a", "A", "192.0.2.1")
	})

	It("reads the other spelling of the Secret's keys, however it is typed", func(ctx SpecContext) {
		plain := w.Secret()
		s.secrets["dns"] = map[string][]byte{
			"Server": plain["server"], "Zone": []byte(strings.ToUpper(w.zone)), "TSIGSecret": plain["tsigSecret"],
			"TSIGKeyName": []byte("Trellis"), "TSIGSecretAlgorithm": []byte("HMAC-SHA256"),
		}
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		Expect(obj.Status.Zone).To(HaveValue(Equal(w.zone + ".")))

		s.secrets["dns"]["Zone"] = []byte("other.test.")
		Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "key Zone"))
	})

	It("names the key of the Secret that is wrong", func(ctx SpecContext) {
		for _, wrong := range []struct {
			key, value string
			outcome    OmegaMatcher
		}{
			{"tsigKeyName", "other", failWith(unauthenticated, "tsigKeyName")},
			{"tsigSecret", "d3Jvbmc=", failWith(unauthenticated, "tsigSecret")},
			{"tsigSecret", "not base64!", failWith(misconfigured, "tsigSecret", "base64")},
			{"algorithm", "hmac-md5", failWith(misconfigured, "algorithm", "hmac-sha256")},
			{"server", "dns://127.0.0.1", failWith(misconfigured, "key server")},
		} {
			s.secrets["dns"] = w.Secret()
			s.secrets["dns"][wrong.key] = []byte(wrong.value)
			Expect(s.reconcile(ctx, obj)).To(wrong.outcome)
		}
	})

	It("reports what the server would take without ever serving it", func(ctx SpecContext) {
		early := w.record("early.child", "A", "192.0.2.1")
		Expect(s.reconcile(ctx, early)).To(Succeed())
		w.Put(w.name("child"), "NS", "ns.other.test.")
		w.AddZone(w.name("hosted"))
		inParent := w.record("x.hosted", "A", "192.0.2.1")
		inParent.Spec.Zone = &w.zone

		Expect(s.reconcile(ctx, w.record("x.child", "A", "192.0.2.1"))).To(failWith(misconfigured, "delegation"))
		Expect(s.reconcile(ctx, early)).To(failWith(misconfigured, "delegation"))
		Expect(s.reconcile(ctx, inParent)).To(failWith(misconfigured, "spec.zone", w.name("hosted")))
		Expect(s.reconcile(ctx, w.record("@", "CNAME", "t.other.test"))).To(failWith(misconfigured, "CNAME"))
	})

	It("follows its name into a zone that is split off", func(ctx SpecContext) {
		obj = w.record("x.hosted", "A", "192.0.2.1")
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		w.Put(obj.Spec.Name, "A")
		w.Put("_trellis-a."+obj.Spec.Name, "TXT")
		child := w.AddZone(w.name("hosted"))

		Eventually(s.reconcile).WithArguments(ctx, obj).Should(Succeed())
		Expect(obj.Status.Zone).To(HaveValue(Equal(child)))
		Expect(w.values("x.hosted", "A")).To(ConsistOf("192.0.2.1"))
		Expect(s.delete(ctx, obj)).To(Succeed())
		Expect(w.values("x.hosted", "A")).To(BeEmpty())
	})

	It("finds the zone of a CNAME, not that of its target", func(ctx SpecContext) {
		otherZone, _ := w.newZone()
		obj = w.record("c", "CNAME", otherZone)
		for range 2 {
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(obj.Status.Zone).To(HaveValue(Equal(w.zoneID)))
		}
	})

	It("changes no answer with its markers, and sends no update at all for a resync", func(ctx SpecContext) {
		wildcard, below := w.record("*.w", "A", "192.0.2.1"), w.record("x.w", "A", "192.0.2.2")
		Expect(errors.Join(s.reconcile(ctx, wildcard), s.reconcile(ctx, below))).To(Succeed())
		updates := server.Updates()
		Expect(errors.Join(s.reconcile(ctx, wildcard), s.reconcile(ctx, below))).To(Succeed())
		Expect(server.Updates()).To(Equal(updates))
		Expect(w.values("y.w", "A")).To(ConsistOf("192.0.2.1"))
		Expect(append(w.values("x.w", "TXT"), w.values("y.w", "TXT")...)).To(BeEmpty())

		Expect(s.delete(ctx, below)).To(Succeed())
		Expect(w.values("x.w", "A")).To(ConsistOf("192.0.2.1"))
	})

	It("swaps a record with a CNAME, and back, in one message each", func(ctx SpecContext) {
		for i, next := range []*dnsRecord{w.record("a", "A", "192.0.2.1"), w.record("a", "CNAME", "t.other.test"), w.record("a", "TXT", "hello")} {
			obj.Spec = next.Spec
			writes := w.Writes()
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(w.Writes()-writes).To(Equal(1), "step %d", i)
			Expect(w.values("a", string(obj.Spec.RecordType))).To(Equal(obj.Spec.Values))
		}
	})

	Describe("when something happens while the update is on its way", func() {
		meanwhile := func(event func()) {
			server.OnWrite.Store(new(dnstest.Hook(func(wire []byte) []byte {
				defer GinkgoRecover()
				server.OnWrite.Store(nil)
				event()
				return wire
			})))
		}

		It("has the server refuse the old seed's write and delete", func(ctx SpecContext) {
			takeOver := func() { Expect(w.seed("seed-b").restore(ctx, w.record("a", "A", "192.0.2.2"))).To(Succeed()) }
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			obj.Spec.Values = []string{"192.0.2.3"}
			meanwhile(takeOver)
			Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "seed-b"))
			Expect(w.values("a", "A")).To(ConsistOf("192.0.2.2"))

			Expect(s.restore(ctx, toRestore(obj))).To(Succeed())
			meanwhile(takeOver)
			Expect(s.delete(ctx, obj)).To(Succeed())
			Expect(w.values("a", "A")).To(ConsistOf("192.0.2.2"))
		})

		It("does not take a new CNAME or delegation for success", func(ctx SpecContext) {
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			obj.Spec.Values = []string{"192.0.2.3"}
			meanwhile(func() { w.Put(w.name("a"), "A"); w.Put(w.name("a"), "CNAME", "foreign.test.") })
			Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "CNAME"))

			meanwhile(func() { w.Put(w.name("child"), "NS", "ns.other.test.") })
			Expect(s.reconcile(ctx, w.record("x.y.child", "A", "192.0.2.1"))).To(failWith(misconfigured, "delegation"))
		})
	})

	Describe("replies", func() {
		It("does not leak a record whose reply was lost", func(ctx SpecContext) {
			server.OnReply.Store(new(dnstest.Hook(func([]byte) []byte { return nil })))
			Expect(s.reconcile(ctx, obj)).To(SatisfyAll(failWith(unavailable), Not(MatchError(actuator.ErrMadeNothing))))
			Expect(w.values("a", "A")).To(HaveLen(1))

			server.OnReply.Store(nil)
			obj.Spec.Name = w.name("renamed")
			Expect(s.delete(ctx, obj)).To(Succeed())
			Expect(w.values("a", "A")).To(BeEmpty())
		})

		It("sends an update again if a used connection is cut, and does not take its refusal for the first one's", func(ctx SpecContext) {
			server.OnReply.Store(new(dnstest.Hook(func([]byte) []byte { server.OnReply.Store(nil); return nil })))
			Expect(s.reconcile(ctx, obj)).To(SatisfyAll(failWith(unavailable), Not(MatchError(actuator.ErrMadeNothing))))
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(w.values("a", "A")).To(HaveLen(1))
		})

		It("trusts none that lacks its signature or was altered", func(ctx SpecContext) {
			for phrase, alter := range map[string]dnstest.Hook{
				"without a TSIG": func(wire []byte) []byte {
					var reply miekg.Msg
					_ = reply.Unpack(wire)
					reply.Extra = nil
					wire, _ = reply.Pack()
					return wire
				},
				"wrong TSIG": func(wire []byte) []byte {
					wire[3] = wire[3]&0xf0 | miekg.RcodeNotAuth // "No such zone" would end a deletion.
					return wire
				},
			} {
				server.OnReply.Store(nil)
				Expect(s.reconcile(ctx, obj)).To(Succeed())
				server.OnReply.Store(&alter)
				Expect(s.delete(ctx, obj.DeepCopy())).To(failWith(unauthenticated, phrase))
			}
		})
	})

	It("sends 600 records in few messages", func(ctx SpecContext) {
		writes := w.Writes()
		Expect(errors.Join(atOnce(ctx, w.records(600), s.reconcile)...)).To(Succeed())
		Expect(w.Writes() - writes).To(BeNumerically("<", 300))
		for i := 0; i < 600; i += 37 {
			Expect(w.values(fmt.Sprintf("r%d", i), "A")).To(HaveLen(1))
		}
	})

	It("splits what one message cannot carry, and takes the largest sets", func(ctx SpecContext) {
		objects := w.records(12)
		for i := range objects {
			objects[i] = w.record(objects[i].Name, "TXT")
			for j := range 100 {
				objects[i].Spec.Values = append(objects[i].Spec.Values, fmt.Sprintf("%0160d", j))
			}
		}
		Expect(errors.Join(atOnce(ctx, objects, s.reconcile)...)).To(Succeed())
		Expect(errors.Join(atOnce(ctx, objects, s.reconcile)...)).To(Succeed())
		Expect(w.values("r11", "TXT")).To(Equal(objects[11].Spec.Values))
	})
}, nameServers)

var _ = Describe("RFC 2136", func() {
	It("tells a refusal by BIND's policy, and fails that record alone", func(ctx SpecContext) {
		w := onBIND()
		outcomes := atOnce(ctx, append(w.records(30), w.record("denied", "A", "192.0.2.1")), w.seed("seed-a").reconcile)
		Expect(errors.Join(outcomes[:30]...)).To(Succeed())
		Expect(outcomes[30]).To(SatisfyAll(failWith(unauthorized, "update policy", w.name("denied")), MatchError(actuator.ErrMadeNothing)))
	})

	It("does not take a zone that it may no longer query for one that has gone", func(ctx SpecContext) {
		w := onBIND()
		s, obj := w.seed("seed-a"), w.record("a", "A", "192.0.2.1")
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		sharedBIND().Configure(w.zone, dnstest.ZoneOptions{BIND: "allow-query { none; };"})
		for range 2 {
			Expect(s.delete(ctx, obj)).To(failWith(unauthorized, "allow-query"))
		}
		w.RemoveZone(w.zone)
		Eventually(ctx, s.delete).WithArguments(obj).Should(Succeed())
	})

	It("keeps a TTL of zero", func(ctx SpecContext) {
		w := onBIND()
		obj := w.record("a", "A", "192.0.2.1")
		obj.Spec.TTL = new(int64(0))
		Expect(w.seed("seed-a").reconcile(ctx, obj)).To(Succeed())
		Expect(w.Get(w.name("a"), "A")).To(Equal(dnstest.Records{TTL: 0, Values: obj.Spec.Values}))
	})

	It("lets a server that never answers hold one batch of workers, and no other zone", func(ctx SpecContext) {
		w := onEmbedded()
		s := w.seed("seed-a")
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(silent.Close)
		s.secrets["dead"] = w.Secret()
		s.secrets["dead"]["server"] = []byte(silent.Addr().String())
		stuck := w.records(301)
		for _, obj := range stuck {
			obj.Spec.SecretRef.Name = "dead"
		}
		firstCtx, giveUp := context.WithCancel(ctx)
		defer giveUp()
		first := make(chan error, 1)
		go func() { first <- s.reconcile(firstCtx, stuck[0]) }()
		conn, err := silent.Accept()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(conn.Close)

		Expect(s.reconcile(ctx, w.record("healthy", "A", "192.0.2.1"))).To(Succeed())
		outcomes := atOnce(ctx, stuck[1:], func(ctx context.Context, obj *dnsRecord) error { return s.callOnce(ctx, obj, s.Reconcile) })
		Expect(outcomes).To(HaveEach(BeAssignableToTypeOf(&actuator.InProgressError{})))
		finished := stuck[1]
		finished.Status.LastOperation = &gardencorev1beta1.LastOperation{State: gardencorev1beta1.LastOperationStateSucceeded}
		Expect(s.callOnce(ctx, finished, s.Reconcile)).To(BeAssignableToTypeOf(&actuator.RepeatAfterError{}), "a resync stays Ready")
		finished.Generation++
		Expect(s.callOnce(ctx, finished, s.Reconcile)).To(BeAssignableToTypeOf(&actuator.InProgressError{}))
		Expect(first).NotTo(Receive())
		giveUp()
		Eventually(first).Should(Receive(MatchError(context.Canceled)))
	}, SpecTimeout(time.Minute))
})
