package dns_test

import (
	"context"
	"errors"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// planAndApply returns a plan, having seen that it wrote nothing, that the real call did as it said, and that no plan is left.
func (s *seed) planAndApply(ctx context.Context, w *world, obj *dnsRecord, apply func(context.Context, *dnsRecord) error) []actuator.Change {
	GinkgoHelper()
	s.reported()
	before, writes, onSave := admit(obj).DeepCopy(), w.Writes(), s.onSave
	s.onSave = func(*dnsRecord) error { return errors.New("a plan has saved status") }
	plan, err := s.plan(ctx, obj)
	s.onSave = onSave
	Expect(err).NotTo(HaveOccurred())
	Expect(w.Writes()).To(Equal(writes))
	Expect(obj).To(Equal(before))
	Expect(s.reported()).To(BeEmpty())

	Expect(apply(ctx, obj)).To(Succeed())
	Expect(s.reported()).To(Equal(plan))
	Expect(s.plan(ctx, obj)).To(BeEmpty())
	return plan
}

var _ = DescribeTableSubtree("Plans and reports on", func(start func() *world) {
	var (
		w   *world
		s   *seed
		obj *dnsRecord
	)
	BeforeEach(func() {
		w = start()
		s, obj = w.seed("seed-a"), w.record("a", "A", "192.0.2.1")
	})

	It("agree on each step of a record's life", func(ctx SpecContext) {
		step := func() []actuator.Change { GinkgoHelper(); return s.planAndApply(ctx, w, obj, s.reconcile) }
		a, b := w.name("a"), w.name("b")
		Expect(step()).To(HaveExactElements(actuator.Change{Action: "create", Target: "A " + a, After: "TTL 120\n192.0.2.1"}))

		obj.Spec.Values, obj.Spec.TTL = []string{"192.0.2.2", "192.0.2.1"}, new(int64(300))
		const both = "TTL 300\n192.0.2.1\n192.0.2.2"
		Expect(step()).To(HaveExactElements(actuator.Change{Action: "update", Target: "A " + a, Before: "TTL 120\n192.0.2.1", After: both}))

		w.Put(a, "A", "192.0.2.9")
		Expect(step()).To(HaveExactElements(actuator.Change{
			Action: "update", Target: "A " + a, Before: "TTL 600\n192.0.2.9", After: both, Disruption: "1 value is no longer served",
		}))

		w.Put("_trellis-a."+a, "TXT")
		Expect(step()).To(HaveExactElements(actuator.Change{Action: "adopt", Target: "A " + a, Before: both, After: both + "\n(its lost ownership marker is put back)"}))

		obj.Spec.Name = b
		Expect(step()).To(HaveExactElements(
			actuator.Change{Action: "create", Target: "A " + b, After: both},
			actuator.Change{Action: "delete", Target: "A " + a, Before: both, Disruption: a + " no longer answers for type A"}))

		obj.Spec.RecordType, obj.Spec.Values = "CNAME", []string{"t.other.test"}
		Expect(step()).To(HaveExactElements(
			SatisfyAll(HaveField("Action", actuator.ChangeDelete), HaveField("Before", both)), HaveField("Target", "CNAME "+b)))

		s, obj = w.seed("seed-b"), moved(obj)
		Expect(s.plan(ctx, obj)).Error().To(failWith(misconfigured, "conflict", "seed-a"))
		obj.Status.LastOperation = &gardencorev1beta1.LastOperation{Type: "Restore"}
		Expect(s.planAndApply(ctx, w, obj, s.restore)).To(HaveExactElements(SatisfyAll(
			HaveField("Action", actuator.ChangeAdopt), HaveField("After", ContainSubstring(`taken over from DNSRecord team/a on seed "seed-a"`)))))

		Expect(s.delete(ctx, obj)).To(Succeed())
		Expect(s.reported()).To(HaveExactElements(SatisfyAll(HaveField("Action", actuator.ChangeDelete), HaveField("Before", "TTL 300\nt.other.test"))))
		Expect(s.warnings).To(BeEmpty())
	})

	It("fail alike where a CNAME meets other data, and show that", func(ctx SpecContext) {
		w.Put(w.name("a"), "CNAME", "foreign.test.")
		w.Put(w.name("b"), "MX", "10 foreign.test.")
		for _, obj := range []*dnsRecord{obj, w.record("b", "CNAME", "t.other.test")} {
			_, err := s.plan(ctx, obj)
			Expect(err).To(failWith(misconfigured, "conflict", "foreign.test", obj.Spec.Values[0]))
			Expect(s.reconcile(ctx, obj)).To(MatchError(err.Error()))
		}
	})
}, services)

var _ = DescribeTable("A plan knows whether a CNAME can stand at the apex on", func(ctx SpecContext, start func() *world, can bool) {
	w := start()
	w.Put(w.zone, "MX", "10 m.other.test.")
	s, obj := w.seed("seed-a"), w.record("@", "CNAME", "t.other.test")
	_, err := s.plan(ctx, obj)
	Expect(err == nil).To(Equal(can))
	Expect(s.reconcile(ctx, obj) == nil).To(Equal(can))
}, Entry("Cloudflare", onCloudflare, true), Entry("Route 53", onRoute53, false), Entry("BIND", onBIND, false))

var _ = It("Plans of many objects share their reads", func(ctx SpecContext) {
	w := onRoute53()
	s, fake := w.seed("seed-a"), w.Service.(*dnstest.Route53)
	Expect(errors.Join(atOnce(ctx, w.records(200), func(ctx context.Context, obj *dnsRecord) error {
		_, err := s.plan(ctx, obj)
		return err
	})...)).To(Succeed())
	Expect(fake.Calls("ListResourceRecordSets")).To(BeNumerically("<", 100))
})

var _ = Describe("A report", func() {
	It("has what was done before a later step failed", func(ctx SpecContext) {
		w := onEmbedded()
		s, obj, server := w.seed("seed-a"), w.record("a", "TXT", `"a\010\255"`), w.Service.(*dnstest.NameServer)
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		s.reported()
		obj.Spec.Name = w.name("b")
		writes := w.Writes()
		server.OnReply.Store(new(dnstest.Hook(func(wire []byte) []byte {
			if w.Writes() > writes+1 {
				return nil
			}
			return wire
		})))

		Expect(s.reconcile(ctx, obj)).To(failWith(unavailable, "removing TXT record"))
		Expect(s.reported()).To(HaveExactElements(HaveField("Target", "TXT "+w.name("b"))))
		Expect(s.warnings).To(ConsistOf(SatisfyAll(HavePrefix("ChangeUnconfirmed"), HaveSuffix(`TTL 120, "a\010\255"`))))
	})
})
