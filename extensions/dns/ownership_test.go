package dns_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

var adopt = map[string]string{"trellis.dev/adopt": "true"}

var _ = DescribeTableSubtree("Ownership on", func(start func() *world) {
	var (
		w           *world
		a, b        *seed
		mine, rival *dnsRecord
	)
	BeforeEach(func() {
		w = start()
		a, b = w.seed("seed-a"), w.seed("seed-b")
		mine, rival = w.record("a", "A", "192.0.2.1"), w.record("a", "A", "192.0.2.2")
		rival.Name = "rival"
	})
	served := func() []string { return w.values("a", "A") }
	marker := func() []string { return w.values("_trellis-a.a", "TXT") }

	Context("with someone else's unmarked record", func() {
		BeforeEach(func() { w.Put(w.name("a"), "A", "192.0.2.9") })

		It("neither changes nor deletes it", func(ctx SpecContext) {
			for range 2 {
				Expect(a.reconcile(ctx, mine)).To(SatisfyAll(failWith(misconfigured, "conflict", "no ownership marker", "trellis.dev/adopt"), MatchError(actuator.ErrMadeNothing)))
			}
			Expect(a.restore(ctx, mine)).To(failWith(misconfigured, "conflict"))
			Expect(a.delete(ctx, mine)).To(Succeed())
			Expect(served()).To(ConsistOf("192.0.2.9"))
			Expect(marker()).To(BeEmpty())
		})

		It("adopts it under --adopt-unmarked, but never a marked one", func(ctx SpecContext) {
			eager := w.seedWith("seed-a", true, true)
			Expect(eager.reconcile(ctx, mine)).To(Succeed())
			Expect(eager.reconcile(ctx, rival)).To(failWith(misconfigured, "team/a"))
			Expect(served()).To(ConsistOf("192.0.2.1"))
		})

		It("adopts it if status shows that the object made it, even after a failed first try", func(ctx SpecContext) {
			mine.Status.Zone = &w.zoneID
			mine.Status.State = &runtime.RawExtension{Raw: []byte(`{"format":7,"places":"another extension's"}`)}
			a.secrets = nil
			Expect(a.reconcile(ctx, mine)).To(SatisfyAll(HaveOccurred(), Not(MatchError(actuator.ErrMadeNothing))))
			Expect(w.seed("seed-a").reconcile(ctx, mine)).To(Succeed())
			Expect(served()).To(ConsistOf("192.0.2.1"))
			Expect(marker()).To(HaveLen(1))
		})

		It("deletes it if status shows that the object made it", func(ctx SpecContext) {
			mine.Status.Conditions = []gardencorev1beta1.Condition{{Type: "Created", Status: "True"}}
			Expect(a.delete(ctx, mine)).To(Succeed())
			Expect(served()).To(BeEmpty())
		})

		It("overwrites and deletes it when markers are off, and leaves none", func(ctx SpecContext) {
			blind := w.seedWith("seed-a", false, false)
			Expect(blind.reconcile(ctx, mine)).To(Succeed())
			Expect(blind.reconcile(ctx, rival)).To(Succeed())
			Expect(served()).To(ConsistOf("192.0.2.2"))
			Expect(marker()).To(BeEmpty())

			Expect(a.reconcile(ctx, rival)).To(Succeed(), "markers are turned on again")
			Expect(blind.delete(ctx, mine)).To(Succeed())
			Expect(append(served(), marker()...)).To(BeEmpty())
		})
	})

	Context("with a record of ours", func() {
		BeforeEach(func(ctx SpecContext) { Expect(a.reconcile(ctx, mine)).To(Succeed()) })

		It("names seed, namespace, name and epoch in the marker", func() {
			Expect(marker()).To(ConsistOf(MatchRegexp(`^trellis/v1 seed=seed-a namespace=team name=a epoch=\d{13}$`)))
		})

		It("tells a second DNSRecord who holds it, and deleting that one removes nothing", func(ctx SpecContext) {
			Expect(a.reconcile(ctx, rival)).To(failWith(misconfigured, "conflict", "team/a", "seed-a"))
			Expect(a.restore(ctx, rival)).To(failWith(misconfigured, "conflict", "team/a"))
			Expect(a.delete(ctx, rival.DeepCopy())).To(Succeed())
			Expect(served()).To(ConsistOf("192.0.2.1"))

			Expect(a.delete(ctx, mine)).To(Succeed())
			Expect(a.reconcile(ctx, rival)).To(Succeed())
		})

		It("is kept by a cluster that is rebuilt from Git, and by no other", func(ctx SpecContext) {
			Expect(w.seed("seed-a").reconcile(ctx, fromGit(mine))).To(Succeed())
			Expect(b.reconcile(ctx, moved(mine))).To(failWith(misconfigured, "seed-a"))
			Expect(b.delete(ctx, moved(mine))).To(Succeed())
			Expect(served()).To(HaveLen(1))

			Expect(w.seed("seed-a").delete(ctx, fromGit(mine))).To(Succeed())
			Expect(served()).To(BeEmpty())
		})

		It("is taken by the adopt annotation, once", func(ctx SpecContext) {
			rival.Annotations = adopt
			Expect(b.reconcile(ctx, rival)).To(Succeed())
			Expect(served()).To(ConsistOf("192.0.2.2"))
			mine.Annotations = adopt
			Expect(a.reconcile(ctx, mine)).To(Succeed())
			Expect(b.reconcile(ctx, rival)).To(failWith(misconfigured, "team/a"))
			Expect(served()).To(ConsistOf("192.0.2.1"))

			rival.Annotations = nil
			Expect(b.reconcile(ctx, rival)).NotTo(Succeed())
			rival.Annotations = adopt
			Expect(b.reconcile(ctx, rival)).To(Succeed(), "the annotation was set anew")
		})

		It("moves with a restore, after which the old seed can neither write nor delete", func(ctx SpecContext) {
			arrived := moved(mine)
			arrived.Spec.Values = []string{"192.0.2.3"}
			Expect(b.restore(ctx, arrived)).To(Succeed())

			late := mine.DeepCopy()
			late.Spec.Values = []string{"192.0.2.4"}
			Expect(a.reconcile(ctx, late)).To(failWith(misconfigured, "seed-b"))
			Expect(a.delete(ctx, mine)).To(Succeed())
			Expect(served()).To(ConsistOf("192.0.2.3"))
			Expect(b.delete(ctx, arrived)).To(Succeed())
			Expect(append(served(), marker()...)).To(BeEmpty())
		})

		It("is deleted by an object whose restore is still due, unless a third seed has it by then", func(ctx SpecContext) {
			Expect(w.seed("seed-c").restore(ctx, moved(mine))).To(Succeed())
			arrived := toRestore(moved(mine))
			Expect(b.delete(ctx, arrived.DeepCopy())).To(Succeed())
			Expect(served()).To(HaveLen(1))

			Expect(a.restore(ctx, fromGit(mine))).To(Succeed())
			Expect(b.delete(ctx, toRestore(arrived))).To(Succeed())
			Expect(served()).To(BeEmpty())
		})

		It("is given up when someone else has replaced both record and marker", func(ctx SpecContext) {
			w.Put(w.name("a"), "A", "192.0.2.9")
			for _, markers := range [][]string{{"trellis/v2 seed=seed-a namespace=team name=a"}, nil} {
				w.Put(w.name("_trellis-a.a"), "TXT", markers...)
				Expect(a.reconcile(ctx, mine)).To(failWith(misconfigured, "conflict"))
				Expect(a.delete(ctx, mine.DeepCopy())).To(Succeed())
				Expect(served()).To(ConsistOf("192.0.2.9"))
			}
		})

		It("refuses the state of a later version", func(ctx SpecContext) {
			mine.Status.State.Raw = []byte(`{"format":"dns.trellis.dev/v2"}`)
			Expect(a.delete(ctx, mine)).To(MatchError(ContainSubstring("later version")))
			Expect(served()).To(HaveLen(1))
		})
	})

	It("restores a text with a new value, with no state and no help from the old seed", func(ctx SpecContext) {
		owner := w.record("owner", "TXT", "seed-a")
		Expect(a.reconcile(ctx, owner)).To(Succeed())
		Expect(b.restore(ctx, w.record("owner", "TXT", "seed-b"))).To(Succeed())
		Expect(a.reconcile(ctx, owner)).To(failWith(misconfigured, "conflict", "seed-b"))
		Expect(w.values("owner", "TXT")).To(ConsistOf("seed-b"))
	})

	It("lets exactly one of many simultaneous claims win", func(ctx SpecContext) {
		var claims []*dnsRecord
		for i := range 8 {
			claims = append(claims, w.record("a", "A", fmt.Sprintf("192.0.2.%d", i)))
			claims[i].Name = fmt.Sprintf("claim-%d", i)
		}
		outcomes := atOnce(ctx, claims, a.reconcile)
		winner := slices.Index(outcomes, nil)
		Expect(served()).To(Equal(claims[winner].Spec.Values))
		Expect(slices.Delete(outcomes, winner, winner+1)).To(HaveEach(failWith(misconfigured, fmt.Sprintf("team/claim-%d", winner))))
	})

	It("marks records at the apex, beside one another, at and under a wildcard, and with the longest name", func(ctx SpecContext) {
		longest := strings.Repeat(strings.Repeat("x", 59)+".", 3) + strings.Repeat("y", 72-len(w.zone))
		for _, objects := range [][]*dnsRecord{
			{w.record("*.w", "A", "192.0.2.1"), w.record("*.w", "TXT", "wild"), w.record("*.c", "CNAME", "t.other.test")},
			{
				w.record("@", "A", "192.0.2.2"), w.record("@", "TXT", "apex"), w.record("w", "A", "192.0.2.3"), w.record("x.w", "A", "192.0.2.4"),
				w.record("x.c", "A", "192.0.2.5"), w.record("y.c", "CNAME", "u.other.test"), w.record(longest, "TXT", "long"),
			},
		} {
			for i, obj := range objects {
				obj.Name = fmt.Sprintf("%d-of-%d", i, len(objects))
				obj.Status.LastError = &gardencorev1beta1.LastError{} // A retry reads before it writes.
			}
			Expect(errors.Join(atOnce(ctx, objects, a.reconcile)...)).To(Succeed())
			writes := w.Writes()
			Expect(errors.Join(atOnce(ctx, objects, a.reconcile)...)).To(Succeed())
			Expect(w.Writes()).To(Equal(writes))
			for _, obj := range objects {
				Expect(w.Get(obj.Spec.Name, string(obj.Spec.RecordType)).Values).To(Equal(obj.Spec.Values))
				Expect(b.reconcile(ctx, fromGit(obj))).To(failWith(misconfigured, "team/"+obj.Name))
			}
		}
	})
}, services)
