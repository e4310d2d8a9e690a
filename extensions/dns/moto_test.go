package dns_test

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/extensions/dns/route53"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

var moto *dnstest.Moto

var needMoto = specs.Once(func(context.Context) {
	program := testenv.RequireProgram(cmp.Or(os.Getenv("MOTO_SERVER"), "moto_server"), "pip install moto flask flask-cors")
	moto = dnstest.AwaitMoto(testenv.Start(program, "-H", "127.0.0.1", "-p", "0").Err.Contents)
})

func onMoto() *world {
	needMoto()
	for name, value := range dnstest.AWSEnv(moto.URL) {
		GinkgoT().Setenv(name, value)
	}
	return newWorld(moto, route53.Provider(), "--route53-qps=-1")
}

// moto checks no credential and no value, lets a CREATE duplicate a set, and can apply half a batch. So what rests
// on a refusal is left to the fake. So is conformance: moto may refuse to create anew what it once had.
var _ = Describe("Route 53 on moto", func() {
	var (
		w    *world
		a, b *seed
	)
	BeforeEach(func() {
		w = onMoto()
		a, b = w.seed("seed-a"), w.seed("seed-b")
	})

	DescribeTable("creates, repairs, updates and deletes", func(ctx SpecContext, name, recordType string, first, second []string) {
		empty, obj := moto.Sets(w.zone), w.record(name, recordType, first...)
		Expect(a.planAndApply(ctx, w, obj, a.reconcile)).To(ConsistOf(HaveField("Action", actuator.ChangeCreate)))
		Expect(w.Get(obj.Spec.Name, recordType)).To(Equal(dnstest.Records{TTL: 120, Values: first}))
		writes := w.Writes()
		Expect(a.reconcile(ctx, obj)).To(Succeed())
		Expect(w.Writes()).To(Equal(writes))

		w.Put(obj.Spec.Name, recordType, second...)
		Expect(a.reconcile(ctx, obj)).To(Succeed())
		Expect(w.served(obj)).To(Equal(first))
		obj.Spec.Values, obj.Spec.TTL = second, new(int64(60))
		Expect(a.reconcile(ctx, obj)).To(Succeed())
		Expect(w.Get(obj.Spec.Name, recordType)).To(Equal(dnstest.Records{TTL: 60, Values: second}))
		Expect(a.delete(ctx, obj)).To(Succeed())
		Expect(moto.Sets(w.zone)).To(Equal(empty))
	},
		Entry("A", "a", "A", []string{"192.0.2.1", "192.0.2.2"}, []string{"192.0.2.3"}),
		Entry("AAAA", "*.w", "AAAA", []string{"2001:db8::1"}, []string{"2001:db8::2"}),
		Entry("CNAME", "c", "CNAME", []string{"one.other.test"}, []string{"two.other.test"}),
		Entry("TXT", "@", "TXT", []string{"", `say "hi" \ é` + strings.Repeat("x", 300)}, []string{"hello"}),
		Entry("MX", "@", "MX", []string{"10 one.other.test.", "20 two.other.test."}, []string{"0 ."}),
		Entry("SRV", "_s._tcp", "SRV", []string{"1 2 80 one.other.test."}, []string{"1 2 443 one.other.test."}),
		Entry("CAA", "@", "CAA", []string{`0 issue "ca.test; id=1"`}, []string{`128 iodef "mailto:a@other.test"`}),
		Entry("NS", "child", "NS", []string{"one.other.test", "two.other.test"}, []string{"two.other.test"}),
	)

	It("adopts and releases a zone in use, which ends as it began", func(ctx SpecContext) {
		objects := []*dnsRecord{
			w.existing("a", "A", "192.0.2.1", "192.0.2.2"), w.existing("c", "CNAME", "t.other.test."), w.existing("@", "TXT", "v=spf1 -all"),
			w.existing("@", "MX", "10 m.other.test."), w.existing("_s._tcp", "SRV", "1 2 3 s.other.test."), w.existing("@", "CAA", `0 issue "ca.test"`),
			w.existing("child", "NS", "ns.other.test."), w.existing("*.w", "AAAA", "2001:db8::1"),
		}
		before := moto.Sets(w.zone)
		Expect(a.reconcile(ctx, w.record("a", "A", "192.0.2.1"))).To(failWith(misconfigured, "conflict", "192.0.2.2"))
		Expect(atOnce(ctx, objects, a.reconcile)).To(HaveEach(Succeed()))
		Expect(moto.Sets(w.zone)).To(HaveLen(len(before) + len(objects)))
		Expect(atOnce(ctx, objects, a.orphan)).To(HaveEach(Succeed()))
		Expect(moto.Sets(w.zone)).To(Equal(before))
	})

	It("puts a delegation into the zone above the child's", func(ctx SpecContext) {
		w.AddZone(w.name("child"))
		obj := w.record("child", "NS", "ns.other.test")
		Expect(a.reconcile(ctx, obj)).To(Succeed())
		Expect(obj.Status.Zone).To(HaveValue(Equal(w.zoneID)))
	})

	It("assumes a role, and makes an alias", func(ctx SpecContext) {
		a.secrets["dns"] = map[string][]byte{"roleARN": []byte("arn:aws:iam::123456789012:role/dns"), "token": []byte("any-token")}
		Expect(a.reconcile(ctx, w.record("lb", "CNAME", "x.eu-west-1.elb.amazonaws.com"))).To(Succeed())
		Expect(moto.Sets(w.zone)).To(ContainElement(HaveField("AliasTarget", HaveValue(HaveField("DNSName", HaveValue(Equal("x.eu-west-1.elb.amazonaws.com.")))))))
	})

	It("hands over more records than a page holds", func(ctx SpecContext) {
		empty, objects := moto.Sets(w.zone), w.records(400)
		objects[1].Spec.Zone = &w.zoneID
		Expect(errors.Join(atOnce(ctx, objects, a.reconcile)...)).To(Succeed())
		writes := w.Writes()
		Expect(errors.Join(atOnce(ctx, objects, a.reconcile)...)).To(Succeed())
		Expect(w.Writes()).To(Equal(writes))

		Expect(b.reconcile(ctx, fromGit(objects[0]))).To(failWith(misconfigured, "seed-a"))
		for i := range objects {
			objects[i] = moved(objects[i])
		}
		objects[0].Spec.Values = []string{"192.0.2.2"}
		Expect(errors.Join(atOnce(ctx, objects, b.restore)...)).To(Succeed())
		Expect(moto.Sets(w.zone)).To(HaveLen(len(empty) + 2*len(objects)))
		Expect(append(w.served(objects[0]), w.marker(objects[399])...)).To(ConsistOf("192.0.2.2", ContainSubstring("seed-b")))
		Expect(errors.Join(atOnce(ctx, objects, b.delete)...)).To(Succeed())
		Expect(moto.Sets(w.zone)).To(Equal(empty))
	})

	It("swaps a record with a CNAME in one request", func(ctx SpecContext) {
		obj := w.record("a", "A", "192.0.2.1")
		Expect(a.reconcile(ctx, obj)).To(Succeed())
		writes := w.Writes()
		obj.Spec = w.record("a", "CNAME", "t.other.test").Spec
		Expect(a.reconcile(ctx, obj)).To(Succeed())
		Expect(append(w.served(obj), w.values("a", "A")...)).To(ConsistOf("t.other.test"))
		Expect(w.Writes()).To(Equal(writes + 1))
	})
})
