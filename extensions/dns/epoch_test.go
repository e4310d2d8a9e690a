package dns_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

// toRestore requests a restore, later than all that has happened so far.
func toRestore(obj *dnsRecord) *dnsRecord {
	obj.Annotations = map[string]string{"gardener.cloud/operation": "restore", "gardener.cloud/timestamp": tick().Format(time.RFC3339)}
	return obj
}

var _ = DescribeTableSubtree("Copies of one DNSRecord in several clusters, on", func(start func() *world) {
	var (
		w     *world
		a, b  *seed
		first *dnsRecord
	)
	BeforeEach(func(ctx SpecContext) {
		w = start()
		a, b, first = w.seed("seed-a"), w.seed("seed-b"), w.record("a", "A", "192.0.2.1")
		Expect(a.reconcile(ctx, first)).To(Succeed())
	})
	superseded := failWith(misconfigured, "conflict", "a successor", "clock", "trellis.dev/adopt")
	restore := func(ctx context.Context, s *seed, obj *dnsRecord) *dnsRecord {
		GinkgoHelper()
		Expect(s.restore(ctx, toRestore(obj))).To(Succeed())
		obj.Annotations = nil
		return obj
	}
	// expectPowerless tries each call on the object as it is, and then a deletion after all of them.
	expectPowerless := func(ctx context.Context, s *seed, obj *dnsRecord, refusal OmegaMatcher) {
		GinkgoHelper()
		held := w.marker(obj)
		Expect(s.delete(ctx, obj.DeepCopy())).To(Succeed())
		Expect(s.orphan(ctx, obj.DeepCopy())).To(Succeed())
		Expect(s.reconcile(ctx, obj.DeepCopy())).To(refusal)
		Expect(s.restore(ctx, obj)).To(refusal)
		Expect(s.restore(ctx, obj)).To(refusal)
		Expect(s.delete(ctx, obj)).To(Succeed())
		Expect(w.marker(obj)).To(And(HaveLen(1), Equal(held)))
		Expect(w.served(obj)).To(HaveLen(1))
	}

	DescribeTable("a target that returns after a rollback neither takes nor deletes the record", func(ctx SpecContext, hadTaken, inPlace bool) {
		target := toRestore(moved(first))
		if hadTaken {
			Expect(b.restore(ctx, target.DeepCopy())).To(Succeed())
		}
		if !inPlace {
			first = moved(first)
		}
		restore(ctx, a, first)

		expectPowerless(ctx, b, target, superseded)
		Expect(b.warnings).To(ContainElement(HavePrefix("LeftToSuccessor")))
		Expect(a.reconcile(ctx, first)).To(Succeed())
		Expect(a.delete(ctx, first)).To(Succeed())
		Expect(append(w.served(first), w.marker(first)...)).To(BeEmpty())
	},
		Entry("if it died before its write", false, false), Entry("if it died after it", true, false),
		Entry("if the source's own object is restored", false, true), Entry("if that has to take the marker back", true, true),
	)

	It("the later of two twins holds the record, and deleting the first leaves it", func(ctx SpecContext) {
		twin, second := w.seed("seed-a"), fromGit(first)
		Expect(twin.plan(ctx, second)).To(ConsistOf(HaveField("Action", actuator.ChangeAdopt)))
		Expect(twin.reconcile(ctx, second)).To(Succeed())
		expectPowerless(ctx, a, first, superseded)
		Expect(twin.reconcile(ctx, second)).To(Succeed())
	})

	It("a former holder removes its own places, and none of its successor's", func(ctx SpecContext) {
		twin, second, renamed := w.seed("seed-a"), fromGit(first), first.DeepCopy()
		Expect(twin.reconcile(ctx, second)).To(Succeed())
		renamed.Spec.RecordType, renamed.Spec.Values = "CNAME", []string{"t.other.test"}
		Expect(a.reconcile(ctx, renamed.DeepCopy())).NotTo(Succeed())
		renamed.Spec.Name = w.name("b")
		Expect(a.reconcile(ctx, renamed)).To(Succeed())
		Expect(a.delete(ctx, renamed)).To(Succeed())
		Expect(w.served(renamed)).To(BeEmpty())
		Expect(w.served(second)).To(HaveLen(1))

		second.Spec.Name = w.name("c")
		Expect(twin.reconcile(ctx, second)).To(Succeed())
		Expect(a.reconcile(ctx, first)).To(Succeed(), "nobody holds the old name")
		Expect(a.delete(ctx, first)).To(Succeed())
		Expect(w.served(first)).To(BeEmpty())
		Expect(w.served(second)).To(HaveLen(1))
	})

	It("what a successor has let go is not the former holder's again", func(ctx SpecContext) {
		twin, second := w.seed("seed-a"), fromGit(first)
		Expect(twin.reconcile(ctx, second)).To(Succeed())
		Expect(a.reconcile(ctx, first)).To(superseded)
		Expect(twin.orphan(ctx, second)).To(Succeed())
		Expect(w.seedWith("seed-a", true, true).delete(ctx, first.DeepCopy())).To(Succeed())
		Expect(a.reconcile(ctx, first)).To(failWith(misconfigured, "no ownership marker"))
		Expect(a.delete(ctx, first)).To(Succeed())
		Expect(w.served(first)).To(HaveLen(1))
	})

	It("of two restores with one epoch, only the first acts", func(ctx SpecContext) {
		back, other := moved(first), moved(first)
		other.Annotations = toRestore(back).Annotations
		Expect(a.restore(ctx, back)).To(Succeed())
		expectPowerless(ctx, b, other, failWith(misconfigured, "conflict", "seed-a"))
	})

	DescribeTable("adopting overtakes a fast clock, even through a crash", func(ctx SpecContext, how string) {
		fast := fromGit(first)
		fast.CreationTimestamp = metav1.NewTime(time.Now().Add(time.Hour))
		Expect(a.reconcile(ctx, fast)).To(Succeed())
		first.Annotations = map[string]string{"trellis.dev/adopt": how}
		Expect(a.plan(ctx, first)).To(HaveLen(1))
		a.onSave = func(*dnsRecord) error { return errors.New("the API server is down") }
		Expect(a.reconcile(ctx, first.DeepCopy())).NotTo(Succeed())
		Expect(a.reconcile(ctx, fast)).To(Succeed())

		var saved *dnsRecord
		a.onSave = func(obj *dnsRecord) error { saved = obj.DeepCopy(); return nil }
		Expect(a.reconcile(ctx, first)).To(Succeed())
		expectPowerless(ctx, a, fast, superseded)
		saved.Annotations = nil
		Expect(a.delete(ctx, saved)).To(Succeed())
		Expect(w.served(first)).To(BeEmpty())
	}, Entry(nil, "true"), Entry(nil, "if-equal"))

	It("if-equal overtakes no successor whose record differs", func(ctx SpecContext) {
		second := fromGit(first)
		second.Spec.Values = []string{"192.0.2.2"}
		Expect(a.reconcile(ctx, second)).To(Succeed())
		first.Annotations = map[string]string{"trellis.dev/adopt": "if-equal"}
		expectPowerless(ctx, a, first, superseded)
	})

	It("an epoch that cannot be read makes the marker a stranger's", func(ctx SpecContext) {
		for _, epoch := range []string{"soon", "-1", "9223372036854775807"} {
			w.Put(w.name("_trellis-a.a"), "TXT", "trellis/v1 seed=seed-a namespace=team name=a epoch="+epoch)
			expectPowerless(ctx, a, first.DeepCopy(), failWith(misconfigured, "format"))
		}
	})

	Context("with the first release's marker and state", func() {
		const released = "trellis/v1 seed=seed-a namespace=team name=a"
		dated := ConsistOf(HavePrefix(released + " epoch="))
		BeforeEach(func() {
			w.Put(w.name("_trellis-a.a"), "TXT", released)
			var state map[string]json.RawMessage
			Expect(json.Unmarshal(first.Status.State.Raw, &state)).To(Succeed())
			delete(state, "epoch")
			first.Status.State.Raw, _ = json.Marshal(state)
			a.reported()
		})

		It("the holder plans and changes nothing until it has to write anyway", func(ctx SpecContext) {
			writes, state := w.Writes(), slices.Clone(first.Status.State.Raw)
			for range 2 {
				Expect(a.plan(ctx, first)).To(BeEmpty())
				Expect(a.reconcile(ctx, first)).To(Succeed())
			}
			Expect(w.Writes()).To(Equal(writes))
			Expect(first.Status.State.Raw).To(MatchJSON(state))

			first.Spec.Values = []string{"192.0.2.2"}
			Expect(a.reconcile(ctx, first)).To(Succeed())
			Expect(w.marker(first)).To(dated)
			Expect(a.reported()).To(ConsistOf(HaveField("After", "TTL 120\n192.0.2.2")))
		})

		It("the holder deletes its record", func(ctx SpecContext) {
			Expect(a.delete(ctx, first)).To(Succeed())
			Expect(append(w.served(first), w.marker(first)...)).To(BeEmpty())
		})

		It("a twin claims the record", func(ctx SpecContext) {
			Expect(w.seed("seed-a").reconcile(ctx, fromGit(first))).To(Succeed())
			Expect(w.marker(first)).To(dated)
			expectPowerless(ctx, a, first, superseded)
		})

		It("a rollback claims the record", func(ctx SpecContext) {
			target := toRestore(moved(first))
			restore(ctx, a, first)
			Expect(w.marker(first)).To(dated)
			expectPowerless(ctx, b, target, superseded)
		})
	})
}, Entry("the embedded server", onEmbedded), Entry("BIND", onBIND), Entry("Route 53", onRoute53), Entry("Cloudflare", onCloudflare))
