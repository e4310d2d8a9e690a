package dns_test

import (
	"fmt"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/extensions/dns/internal/updater"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

var ifEqual = map[string]string{"trellis.dev/adopt": " If-Equal"}

const registryEntry = "heritage=external-dns,external-dns/owner=prod-1,external-dns/resource=ingress/shop/web"

// existing puts a set into the zone by hand, and returns the DNSRecord that an import would make of it.
func (w *world) existing(relative, recordType string, values ...string) *dnsRecord {
	w.Put(w.name(relative), recordType, values...)
	obj := w.record(relative, recordType, values...)
	obj.Annotations, obj.Spec.TTL = ifEqual, new(int64(600))
	return obj
}

var _ = DescribeTableSubtree("A zone in use on", func(start func() *world) {
	var (
		w *world
		s *seed
	)
	BeforeEach(func() {
		w = start()
		s = w.seed("seed-a")
	})

	It("is adopted, released and adopted again, and stays as it was", func(ctx SpecContext) {
		for _, obj := range []*dnsRecord{
			w.existing("a", "A", "192.0.2.1", "192.0.2.2"), w.existing("c", "CNAME", "t.other.test."), w.existing("@", "TXT", "v=spf1 -all"),
			w.existing("@", "MX", "10 m.other.test."), w.existing("_s._tcp", "SRV", "1 2 3 s.other.test."), w.existing("@", "CAA", `0 issue "ca.test"`),
			w.existing("child", "NS", "ns.other.test."), w.existing("*.w", "AAAA", "2001:db8::1"),
		} {
			served := func() dnstest.Records { return w.Get(obj.Spec.Name, string(obj.Spec.RecordType)) }
			before := served()
			Expect(before.Values).NotTo(BeEmpty())
			for _, s := range []*seed{s, w.seed("seed-b")} {
				obj = fromGit(obj)
				Expect(s.planAndApply(ctx, w, obj, s.reconcile)).To(HaveExactElements(HaveField("Action", actuator.ChangeAdopt)))
				Expect(w.marker(obj)).To(ConsistOf(ContainSubstring(s.name)))
				Expect(s.orphan(ctx, obj)).To(Succeed())
				Expect(w.marker(obj)).To(BeEmpty())
				Expect(served()).To(Equal(before))
				Expect(s.reported()).To(BeEmpty())
			}
		}
	})

	It("stays when the holder from before an adoption is deleted after a release", func(ctx SpecContext) {
		former, successor := w.record("a", "A", "192.0.2.1"), w.record("a", "A", "192.0.2.1")
		successor.Name, successor.Annotations = "successor", ifEqual
		Expect(s.reconcile(ctx, former)).To(Succeed())
		Expect(s.reconcile(ctx, successor)).To(Succeed())
		Expect(s.reconcile(ctx, former)).To(failWith(misconfigured, "team/successor"))
		Expect(s.orphan(ctx, successor)).To(Succeed())

		Expect(s.reconcile(ctx, former)).To(failWith(misconfigured, "no ownership marker"))
		Expect(s.delete(ctx, former)).To(Succeed())
		Expect(w.values("a", "A")).To(ConsistOf("192.0.2.1"))
	})

	It("loses no record behind a new delegation", func(ctx SpecContext) {
		w.Put(w.name("www"), "A", "192.0.2.1")
		Expect(s.reconcile(ctx, w.record("www", "NS", "ns.other.test"))).To(failWith(misconfigured, "conflict"))
		Expect(w.values("www", "NS")).To(BeEmpty())
	})

	It("shows both sides of a conflict, and keeps the values that an adoption drops", func(ctx SpecContext) {
		obj := w.existing("pool", "A", "192.0.2.1", "192.0.2.2", "192.0.2.3")
		all := obj.Spec.Values
		obj.Annotations, obj.Spec.Values, obj.Spec.TTL = nil, all[:1], nil
		writes := w.Writes()
		Expect(s.reconcile(ctx, obj)).To(MatchError(MatchRegexp(
			`has 192.0.2.1, 192.0.2.2, 192.0.2.3 \(TTL 600\); the spec asks for 192.0.2.1 \(TTL 120\).*adopt=if-equal.*adopt=true overwrites.* lose 192.0.2.2, 192.0.2.3\.`)))

		obj.Annotations = ifEqual
		for _, s := range []*seed{s, w.seedWith("seed-a", true, true), w.seedWith("seed-a", false, false)} {
			obj.Spec.Values = all[:1]
			Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "conflict", "192.0.2.3"))
			obj.Spec.Values = all
			Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "Only the TTL differs", "spec.ttl to 600"))
			Expect(s.delete(ctx, fromGit(obj))).To(Succeed())
		}
		Expect(w.served(obj)).To(Equal(all))
		Expect(w.Writes()).To(BeNumerically("<=", writes+1), "only the first, which is sent unread")

		obj.Annotations, obj.Spec.Values = adopt, all[:1]
		Expect(s.planAndApply(ctx, w, obj, s.reconcile)).To(HaveExactElements(actuator.Change{
			Action: "update", Target: "A " + obj.Spec.Name, Disruption: "2 values are no longer served",
			Before: "TTL 600\n192.0.2.1\n192.0.2.2\n192.0.2.3", After: "TTL 120\n192.0.2.1\n(adopted: it had no ownership marker)",
		}))
	})

	It("lets if-equal create, and take another holder's record once", func(ctx SpecContext) {
		first, second := w.record("a", "A", "192.0.2.1"), w.record("a", "A", "192.0.2.2")
		first.Annotations, second.Annotations, second.Name = ifEqual, ifEqual, "second"
		Expect(s.reconcile(ctx, first)).To(Succeed())
		Expect(s.reconcile(ctx, second)).To(failWith(misconfigured, "team/a", "192.0.2.1", "192.0.2.2"))
		second.Spec.Values = first.Spec.Values
		Expect(s.reconcile(ctx, second)).To(Succeed())
		Expect(s.reconcile(ctx, first)).To(failWith(misconfigured, "team/second", "acts once"))

		Expect(s.orphan(ctx, first.DeepCopy())).To(Succeed())
		Expect(w.marker(first)).To(ConsistOf(ContainSubstring("name=second ")), "only the holder takes its marker off")
		first.Annotations = adopt
		Expect(s.reconcile(ctx, first)).To(Succeed())

		w.Put(w.name("_trellis-a.a"), "TXT", "trellis/v2 name=later")
		Expect(s.reconcile(ctx, fromGit(second))).To(failWith(misconfigured, "format"))
		Expect(w.seedWith("seed-a", false, true).orphan(ctx, first)).To(Succeed())
		Expect(w.marker(first)).To(HaveLen(1))
	})

	It("leaves to external-dns what its registry claims, unless told to take it", func(ctx SpecContext) {
		eager := w.seedWith("seed-a", true, true)
		for entry, obj := range map[string]*dnsRecord{
			"old":                w.existing("old", "A", "192.0.2.1"),
			"cname-new":          w.existing("new", "CNAME", "t.other.test."),
			"external-dns-a-pre": w.existing("pre", "A", "192.0.2.1"),
			"a-wildcard.w":       w.existing("*.w", "A", "192.0.2.1"),
			"@":                  w.existing("@", "A", "192.0.2.1"),
			"text":               w.existing("text", "TXT", registryEntry),
		} {
			w.Put(w.name(entry), "TXT", registryEntry)
			Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, `held by external-dns, with the owner ID "prod-1"`, "TXT "+w.name(entry)))
			obj.Annotations = nil
			Expect(eager.reconcile(ctx, obj)).To(failWith(misconfigured, "external-dns"))
			Expect(eager.delete(ctx, fromGit(obj))).To(Succeed())
			Expect(w.served(obj)).To(HaveLen(1))
			obj.Annotations = adopt
			Expect(s.reconcile(ctx, obj)).To(Succeed())
		}
		w.Put(w.name("aaaa-other"), "TXT", registryEntry)
		Expect(s.reconcile(ctx, w.existing("other", "A", "192.0.2.1"))).To(Succeed(), "the entry is for another type")
	})
}, services)

var _ = Describe("A zone in use", func() {
	It("gives a conflict of bounded size", func(ctx SpecContext) {
		w := onEmbedded()
		var values []string
		for i := range 60 {
			values = append(values, fmt.Sprintf("%0250d", i))
		}
		obj := w.existing("t", "TXT", values...)
		obj.Spec.Values = []string{strings.Repeat("\xff", 4000)}
		Expect(w.seed("seed-a").reconcile(ctx, obj)).To(MatchError(MatchRegexp(`^[ -~]{1,900}and 58 more[ -~]{1,900}$`)))
	})

	It("has external-dns's entries found at the apex, and under the operator's settings", func(ctx SpecContext) {
		w := onEmbedded()
		s := w.seed("seed-a")
		s.LookForEntries(updater.Registry{Prefixes: []string{"%{record_type}-.", "Own."}, Suffixes: []string{"-%{record_type}", "-x"}, Wildcards: []string{"all"}})
		for entry, name := range map[string]string{"aaaa-": "@", "own.aaaa-a": "a", "b-aaaa": "b", "aaaa-c-x": "c", "aaaa-all.d": "*.d", "aaaa-*.e": "*.e"} {
			w.Put(w.name(entry), "TXT", registryEntry)
			Expect(s.reconcile(ctx, w.existing(name, "AAAA", "2001:db8::1"))).To(failWith(misconfigured, "external-dns"), entry)
		}
	})

	It("keeps the garden's records for a rebuilt runtime cluster, and from the one that it replaces", func(ctx SpecContext) {
		w := onEmbedded()
		old, rebuilt, obj := w.seed("uid-1"), w.seed("uid-2"), w.record("api", "A", "192.0.2.1")
		obj.Spec.Class = new(extensionsv1alpha1.ExtensionClassGarden)
		Expect(old.reconcile(ctx, obj)).To(Succeed())
		again, other := fromGit(obj), fromGit(obj)
		again.Spec.Values, other.Name = []string{"192.0.2.2"}, "other"

		Expect(rebuilt.reconcile(ctx, other)).To(failWith(misconfigured, "conflict"))
		Expect(rebuilt.reconcile(ctx, again)).To(Succeed())
		Expect(old.reconcile(ctx, obj)).To(failWith(misconfigured, "uid-2"))
		Expect(old.delete(ctx, obj)).To(Succeed())
		Expect(w.served(obj)).To(ConsistOf("192.0.2.2"))
	})
})
