package dns_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	miekg "github.com/miekg/dns"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/extensions/dns/rfc2136"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

func (w *world) server() *dnstest.NameServer { return w.Service.(*dnstest.NameServer) }

func (w *world) dump() []string { return w.server().Dump(w.zone) }

// allow lets the key change only these types.
func (w *world) allow(types ...string) {
	w.server().Configure(w.zone, dnstest.ZoneOptions{Types: types})
}

const liveZone = `$TTL 300
@ A 192.0.2.1
@ MX 10 Mail
@ MX 20 Backup.One.Example.
@ TXT "v=spf1 " "mx -all"
@ CAA 0 issue "ca.test; account=\"7\""
Mail 60 AAAA 2001:db8::25
WWW CNAME Web.Two.Example.
* A 192.0.2.1
apps A 192.0.2.1
*.apps CNAME lb.apps
lb.apps A 192.0.2.2
s._domainkey TXT "v=DKIM1; p=AAA" "BBB"
twins TXT "Hello"
twins TXT "hello"
_sip._tcp SRV 10 5 5060 Mail
Sub 3600 NS NS1.Three.Example.
Sub 3600 NS ns2.four.Example.
nomail MX 0 .
`

// importZone returns objects that ask for just what a zone file has.
func (w *world) importZone(text string) []*dnsRecord {
	objects := map[string]*dnsRecord{}
	parser := miekg.NewZoneParser(strings.NewReader(text), w.zoneID, "")
	for rr, ok := parser.Next(); ok; rr, ok = parser.Next() {
		name, recordType := record.Fold(rr.Header().Name), miekg.TypeToString[rr.Header().Rrtype]
		obj := objects[name+recordType]
		if obj == nil {
			obj = w.record(fmt.Sprint("r", len(objects)), recordType)
			obj.Spec.Name, obj.Spec.TTL, obj.Annotations = name, new(int64(rr.Header().Ttl)), map[string]string{"trellis.dev/adopt": "if-equal"}
			objects[name+recordType] = obj
		}
		obj.Spec.Values = append(obj.Spec.Values, record.Typed(recordType, record.ValueOf(rr)))
	}
	return slices.Collect(maps.Values(objects))
}

var _ = DescribeTableSubtree("RFC 2136 in a zone that is in use, on", func(start func() *world) {
	var (
		w *world
		s *seed
	)
	BeforeEach(func() {
		w = start()
		s = w.seed("seed-a")
	})

	It("plans, adopts and releases 50 records without touching one", func(ctx SpecContext) {
		text := liveZone
		for i := strings.Count(text, "\n"); i <= 50; i++ {
			text += fmt.Sprintf("Host%d A 192.0.2.1\n", i)
		}
		w.server().Load(w.zone, text)
		before, objects := w.dump(), w.importZone(text)
		w.server().OnWrite.Store(new(dnstest.Hook(func(wire []byte) []byte {
			defer GinkgoRecover()
			var update miekg.Msg
			Expect(update.Unpack(wire)).To(Succeed())
			Expect(update.Ns).To(HaveEach(HaveField("Header().Name", HavePrefix("_trellis-"))))
			return wire
		})))
		plan := func(ctx context.Context, obj *dnsRecord) error { _, err := s.plan(ctx, obj); return err }
		Expect(errors.Join(atOnce(ctx, objects, plan)...)).To(Succeed())
		Expect(w.dump()).To(Equal(before))

		Expect(errors.Join(atOnce(ctx, objects, s.reconcile)...)).To(Succeed())
		Expect(w.dump()).To(SatisfyAll(ContainElements(before), HaveLen(len(before)+len(objects))))
		writes := w.Writes()
		Expect(errors.Join(atOnce(ctx, objects, s.reconcile)...)).To(Succeed())
		Expect(w.Writes()).To(Equal(writes))
		Expect(errors.Join(atOnce(ctx, objects, s.orphan)...)).To(Succeed())
		Expect(w.dump()).To(Equal(before))
	})

	It("reads records that look like a wildcard's answers with queries alone", func(ctx SpecContext) {
		w.server().Load(w.zone, "$TTL 120\n@ A 192.0.2.1\n* A 192.0.2.1\nwww A 192.0.2.1\nx.y A 192.0.2.1\n*.x.y A 192.0.2.1\n")
		updates := w.server().Updates()
		for _, name := range []string{"@", "*", "www", "x.y", "*.x.y"} {
			_, err := s.plan(ctx, w.record(name, "A", "192.0.2.1"))
			Expect(err).To(MatchError(backend.Conflict), name)
		}
		Expect(w.server().Updates()).To(Equal(updates))
		Expect(s.plan(ctx, w.record("new", "A", "192.0.2.1"))).To(HaveLen(1))
	})

	It("serves a wildcard CNAME to a name below itself, and CNAMEs that loop", func(ctx SpecContext) {
		empty := w.dump()
		objects := []*dnsRecord{
			w.record("*.apps", "CNAME", w.name("lb.apps")), w.record("x.apps", "TXT", "x"), w.record("y.apps", "CNAME", w.name("z.apps")),
			w.record("ping", "CNAME", w.name("pong")), w.record("pong", "CNAME", w.name("ping")), w.record("lb.apps", "A", "192.0.2.1"),
		}
		for i, obj := range objects {
			Expect(s.plan(ctx, obj)).To(HaveLen(1), obj.Name)
			Expect(s.reconcile(ctx, obj)).To(Succeed(), obj.Name)
			Expect(errors.Join(atOnce(ctx, objects[:i+1], s.reconcile)...)).To(Succeed(), obj.Name)
		}
		Expect(w.values("lb.apps", "A")).To(ConsistOf("192.0.2.1"))
		Expect(s.reconcile(ctx, w.record("ping", "A", "192.0.2.1"))).To(failWith(misconfigured, "CNAME"))
		for _, obj := range slices.Backward(objects) {
			Expect(s.delete(ctx, obj)).To(Succeed(), obj.Name)
		}
		Expect(w.dump()).To(Equal(empty))
	})

	It("leaves alone what another seed writes just before the read-back", func(ctx SpecContext) {
		w.server().OnReply.Store(new(dnstest.Hook(func(wire []byte) []byte {
			defer GinkgoRecover()
			w.server().OnReply.Store(nil)
			Expect(w.seed("seed-b").restore(ctx, w.record("a", "A", "192.0.2.1"))).To(Succeed())
			return wire
		})))
		Expect(s.reconcile(ctx, w.record("a", "A", "192.0.2.1"))).To(failWith(unavailable, "someone else"))
		Expect(w.dump()).To(ContainElements(ContainSubstring("192.0.2.1"), ContainSubstring("seed-b")))
	})

	Describe("a delegation", func() {
		var obj *dnsRecord
		BeforeEach(func() { obj = w.record("sub", "NS", "ns1.other.test.") })
		parentHas := func() []string {
			return slices.DeleteFunc(w.dump(), func(line string) bool { return !strings.HasPrefix(line, w.name("sub")+".") })
		}

		It("is kept in the parent zone, also where the server has the child", func(ctx SpecContext) {
			for _, hosted := range []bool{false, true} {
				if hosted {
					w.AddZone(w.name("sub"))
				}
				for _, target := range []string{"ns1.other.test.", "ns2.other.test."} {
					obj.Spec.Values = []string{target}
					Expect(s.reconcile(ctx, obj)).To(Succeed())
					Expect(parentHas()).To(ConsistOf(HaveSuffix("120 IN NS " + target)))
				}
				Expect(obj.Status.Zone).To(HaveValue(Equal(w.zoneID)))
				Expect(w.seed("seed-a").plan(ctx, obj)).To(BeEmpty())
				Expect(s.delete(ctx, obj)).To(Succeed())
				Expect(w.dump()).To(HaveLen(1))
			}
			Expect(w.values("sub", "NS")).To(ConsistOf("localhost"))
			Expect(s.reconcile(ctx, w.record("@", "NS", "ns1.other.test."))).To(failWith(misconfigured, "apex"))
		})

		It("hides no record at or below its name, apart from glue", func(ctx SpecContext) {
			w.Put(w.name("*"), "TXT", "wild")
			for _, name := range []string{"sub", "x.y.sub"} {
				w.Put(w.name(name), "A", "192.0.2.1")
				Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "would hide"), name)
				w.Put(w.name(name), "A")
			}
			w.Put(w.name("ns.sub"), "A", "192.0.2.1")
			obj.Spec.Values = []string{w.name("ns.sub")}
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(s.reconcile(ctx, w.record("other", "NS", "ns1.other.test."))).To(Succeed())
		})

		It("takes the place of a CNAME, and stays when another type is asked for", func(ctx SpecContext) {
			for _, recordType := range []string{"CNAME", "NS"} {
				obj.Spec = w.record("sub", recordType, "t.other.test").Spec
				Expect(s.reconcile(ctx, obj)).To(Succeed())
				Expect(parentHas()).To(ConsistOf(HaveSuffix(recordType + " t.other.test.")))
			}
			obj.Spec.RecordType = "CNAME"
			Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "delegation"))
			Expect(w.values("sub", "NS")).To(HaveLen(1))
		})
	})
}, nameServers)

var _ = DescribeTableSubtree("RFC 2136 with a key of few rights, on", func(start func() *world) {
	var (
		w *world
		s *seed
	)
	BeforeEach(func() {
		w = start()
		s = w.seed("seed-a")
	})

	It("fails the records that it may not make, and only those, and leaves no half of one", func(ctx SpecContext) {
		w.allow("A", "TXT")
		objects := append(w.records(30), w.record("v6", "AAAA", "2001:db8::1"))
		objects[20], objects[30] = objects[30], objects[20]
		outcomes := atOnce(ctx, objects, s.reconcile)
		Expect(outcomes[20]).To(failWith(unauthorized, "AAAA "+w.name("v6")))
		Expect(errors.Join(slices.Delete(outcomes, 20, 21)...)).To(Succeed())
		Expect(s.reported()).To(HaveLen(30))

		w.allow("A")
		Expect(s.reconcile(ctx, w.record("a", "A", "192.0.2.1"))).To(failWith(unauthorized, "TXT _trellis-a."+w.name("a")))
		Expect(w.dump()).To(HaveLen(1 + 2*30))
	})

	It("reports each change and deletion that is not made, and keeps record and marker", func(ctx SpecContext) {
		obj, text := w.record("a", "A", "192.0.2.1"), w.record("t", "TXT", "hello")
		Expect(errors.Join(s.reconcile(ctx, obj), s.reconcile(ctx, text))).To(Succeed())
		before := w.dump()
		w.allow("TXT")
		for _, change := range []func(*dnsRecord){
			func(obj *dnsRecord) { obj.Spec.Values = []string{"192.0.2.2"} },
			func(obj *dnsRecord) { obj.Spec.TTL = new(int64(7)) },
		} {
			changed := obj.DeepCopy()
			change(changed)
			Expect(s.reconcile(ctx, changed)).To(failWith(unauthorized, "A "+w.name("a")))
		}
		Expect(s.delete(ctx, obj.DeepCopy())).To(failWith(unauthorized, "deletion-policy=orphan"))
		Expect(w.dump()).To(Equal(before))

		w.allow("A", "TXT")
		obj.Spec.RecordType, obj.Spec.Values = "CNAME", []string{"t.other.test"}
		Expect(s.reconcile(ctx, obj)).To(MatchError(ContainSubstring("CNAME " + w.name("a"))))
		w.allow("A")
		text.Spec.Values = []string{"HELLO"}
		Expect(s.reconcile(ctx, text)).To(failWith(unauthorized, "TXT "+w.name("t")))
		Expect(w.dump()).To(Equal(before))
	})

	It("swaps an address with a CNAME", func(ctx SpecContext) {
		w.allow("A", "CNAME", "TXT")
		obj := w.record("a", "A", "192.0.2.1")
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		obj.Spec.RecordType, obj.Spec.Values = "CNAME", []string{"t.other.test"}
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		Expect(w.dump()).To(SatisfyAll(HaveLen(3), ContainElement(HaveSuffix("CNAME t.other.test."))))
	})
}, realServers)

var _ = Describe("RFC 2136", func() {
	DescribeTable("keeps the record if one of a type without a name keeps its CNAME out", func(ctx SpecContext, start func() *world) {
		w := start()
		s, obj := w.seed("seed-a"), w.record("a", "A", "192.0.2.1")
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		w.server().Load(w.zone, `a 60 TYPE1234 \# 1 00`)
		before := w.dump()
		obj.Spec.RecordType, obj.Spec.Values = "CNAME", []string{"t.other.test"}
		Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "CNAME", "rare type"))
		Expect(w.dump()).To(Equal(before))
	}, Entry("BIND", onBIND), Entry("signed BIND", onSignedBIND), Entry("signed Knot", onSignedKnot))

	It("names the check of BIND's that a record fails", func(ctx SpecContext) {
		w := onBIND()
		s := w.seed("seed-a")
		w.Put(w.name("alias"), "CNAME", "t.other.test.")
		early := w.record("@", "MX", "10 "+w.name("mail")+".")
		for obj, phrase := range map[*dnsRecord]string{
			w.record("_x", "A", "192.0.2.1"):                   "spec.name " + w.name("_x") + " is not a host name",
			w.record("_x", "MX", "10 mail.other.test."):        "spec.name " + w.name("_x") + " is not a host name",
			w.record("_s._tcp", "SRV", "1 1 1 _x.other.test."): "_x.other.test is not a host name",
			w.record("sub", "NS", "_x.other.test."):            "_x.other.test is not a host name",
			w.record("m", "MX", "10 "+w.name("alias")+"."):     "is a CNAME",
			early: "has no address yet",
		} {
			Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, phrase))
		}
		w.Put(w.name("mail"), "AAAA", "2001:db8::25")
		Expect(s.reconcile(ctx, early)).To(Succeed())
	})

	It("keeps a delegation to a zone on the same server without a zone transfer", func(ctx SpecContext) {
		w := onBIND()
		w.server().Configure(w.zone, dnstest.ZoneOptions{BIND: "allow-transfer { none; };"})
		w.AddZone(w.name("sub"))
		s, obj := w.seed("seed-a"), w.record("sub", "NS", "ns1.other.test.")
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		Expect(s.plan(ctx, obj)).To(BeEmpty())

		restarted := w.seed("seed-a")
		Expect(restarted.plan(ctx, obj)).To(ConsistOf(WithTransform(func(c actuator.Change) string { return fmt.Sprint(c) }, ContainSubstring("transfer"))))
		Expect(restarted.delete(ctx, obj)).To(Succeed())
		w.allow()
		Expect(w.dump()).To(HaveLen(1))
	})

	It("takes Knot's unsigned word for a missing zone neither as a deletion nor against other names", func(ctx SpecContext) {
		w := onKnot()
		s, objects := w.seed("seed-a"), w.records(20)
		objects[10].Spec.Name = "a.unknown.test"
		outcomes := atOnce(ctx, objects, s.reconcile)
		Expect(outcomes[10]).To(failWith(misconfigured, "no zone for a.unknown.test"))
		Expect(errors.Join(slices.Delete(outcomes, 10, 11)...)).To(Succeed())

		w.RemoveZone(w.zone)
		Expect(s.delete(ctx, objects[0])).To(failWith(misconfigured, "no zone", "trellis.dev/deletion-policy=orphan"))
	})

	It("says whether a failed update can have reached the server", func(ctx SpecContext) {
		server := dnstest.StartEmbedded()
		zone := backend.Zone{ID: server.AddZone("example.test"), Name: "example.test"}
		apply := func() error {
			opened, err := backend.SpecOf(rfc2136.Provider()).Open(ctx, backend.Config{Secret: server.Secret()})
			Expect(err).NotTo(HaveOccurred())
			set := record.Set{Name: "a.example.test", Type: record.A, Values: []string{"192.0.2.1"}}
			return opened.Apply(ctx, zone, []backend.Change{{Slot: backend.Slot{Name: set.Name, Type: set.Type}, Sets: []record.Set{set}}})
		}
		server.OnReply.Store(new(dnstest.Hook(func([]byte) []byte { return nil })))
		Expect(apply()).To(SatisfyAll(MatchError(backend.Unreachable), Not(MatchError(backend.ErrNotSent))))
		Expect(server.Close()).To(Succeed())
		Expect(apply()).To(SatisfyAll(MatchError(backend.Unreachable), MatchError(backend.ErrNotSent)))
	})
})
