package dns_test

import (
	"errors"
	"net"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
)

// closedAddress returns an address on loopback where nothing listens any more.
func closedAddress() []byte {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	Expect(listener.Close()).To(Succeed())
	return []byte(listener.Addr().String())
}

var _ = Describe("A removal", func() {
	var (
		w   *world
		s   *seed
		obj *dnsRecord
	)
	BeforeEach(func(ctx SpecContext) {
		w = onEmbedded()
		s, obj = w.seed("seed-a"), w.record("a", "A", "192.0.2.1")
		Expect(s.reconcile(ctx, obj)).To(Succeed())
	})
	down, up := func() { s.secrets["dns"]["server"] = closedAddress() }, func() { s.secrets["dns"] = w.Secret() }

	DescribeTable("finds the record of a first attempt that crashed, though the next one fails and the name changes", func(ctx SpecContext, next func(SpecContext)) {
		obj.Status = extensionsv1alpha1.DNSRecordStatus{DefaultStatus: extensionsv1alpha1.DefaultStatus{ObservedGeneration: 1}}
		obj.Annotations = s.InitialAnnotations(obj)
		down()
		Expect(s.reconcile(ctx, obj)).NotTo(Succeed())
		obj.Spec.Name = w.name("b")
		next(ctx)
		up()
		Expect(s.delete(ctx, obj)).To(Succeed())
		Expect(append(w.values("a", "A"), w.values("b", "A")...)).To(BeEmpty())
		Expect(w.values("_trellis-a.a", "TXT")).To(BeEmpty())
	},
		Entry("at once", func(SpecContext) {}),
		Entry("after a deletion that has to wait", func(ctx SpecContext) {
			Expect(s.delete(ctx, obj)).To(failWith(unavailable, w.name("a"), "trellis.dev/deletion-policy=orphan"))
		}),
		Entry("after the new name was made", func(ctx SpecContext) { up(); Expect(s.reconcile(ctx, obj)).To(Succeed()) }),
		Entry("after the new name was made elsewhere, while the first place was out of reach", func(ctx SpecContext) {
			elsewhere := onEmbedded()
			s.secrets["elsewhere"], obj.Spec.SecretRef.Name, obj.Spec.Name = elsewhere.Secret(), "elsewhere", elsewhere.name("b")
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(s.warnings).To(ConsistOf(SatisfyAll(HavePrefix("RecordMayBeLeft"), ContainSubstring(w.name("a")))))
		}),
	)

	It("takes no stranger's record for that of a first attempt, whatever the flags", func(ctx SpecContext) {
		for _, s := range []*seed{w.seedWith("seed-a", true, true), w.seedWith("seed-a", false, false)} {
			w.Put(w.name("www"), "A", "192.0.2.9")
			mistyped := w.record("www", "A", "192.0.2.1")
			mistyped.Annotations, mistyped.Status.ObservedGeneration = s.InitialAnnotations(mistyped), 1
			mistyped.Spec.Name = w.name("b")
			Expect(s.reconcile(ctx, mistyped)).To(Succeed())
			Expect(w.values("www", "A")).To(ConsistOf("192.0.2.9"))
		}
	})

	It("knows the record of a first attempt by its values when markers are off", func(ctx SpecContext) {
		s, obj = w.seedWith("seed-a", false, false), w.record("b", "A", "192.0.2.1")
		Expect(s.reconcile(ctx, obj.DeepCopy())).To(Succeed())
		obj.Annotations, obj.Status.ObservedGeneration = s.InitialAnnotations(obj), 1
		obj.Spec.Name = w.name("c")
		Expect(s.delete(ctx, obj)).To(Succeed())
		Expect(w.values("b", "A")).To(BeEmpty())
	})

	It("says what may be left when the Secret names a server that lacks the record", func(ctx SpecContext) {
		elsewhere := dnstest.StartEmbedded()
		DeferCleanup(elsewhere.Close)
		elsewhere.AddZone(w.zone)
		s.secrets["dns"] = elsewhere.Secret()
		Expect(s.delete(ctx, obj)).To(Succeed())
		Expect(s.warnings).To(ConsistOf(HavePrefix("RecordMayBeLeft: A record " + w.name("a"))))
	})

	It("needs no valid values", func(ctx SpecContext) {
		obj.Spec.Values = []string{"www"}
		Expect(s.delete(ctx, fromGit(obj))).To(Succeed())
		Expect(w.served(obj)).To(BeEmpty())
	})

	It("of markers takes those of every place, or names them", func(ctx SpecContext) {
		survivor := obj
		s.onSave = func(saved *dnsRecord) error { survivor = saved.DeepCopy(); return errors.New("crash") }
		obj.Spec.Name = w.name("b")
		Expect(s.reconcile(ctx, obj)).To(MatchError("crash"))
		Expect(w.seed("seed-a").reconcile(ctx, &dnsRecord{ObjectMeta: obj.ObjectMeta, Spec: obj.Spec})).To(Succeed())

		down()
		for _, obj := range []*dnsRecord{survivor, fromGit(obj)} {
			Expect(s.orphan(ctx, obj)).To(failWith(unavailable, "_trellis-a."+w.name("b")+" may remain"))
		}
		Expect(s.orphan(ctx, survivor)).To(MatchError(ContainSubstring("_trellis-a." + w.name("a"))))
		up()
		Expect(s.orphan(ctx, survivor)).To(Succeed())
		Expect(append(w.values("a", "A"), w.values("b", "A")...)).To(HaveLen(2))
		Expect(append(w.values("_trellis-a.a", "TXT"), w.values("_trellis-a.b", "TXT")...)).To(BeEmpty())
	})

	It("of a marker spares the one that another holder has just written", func(ctx SpecContext) {
		server := w.Service.(*dnstest.NameServer)
		server.OnWrite.Store(new(dnstest.Hook(func(wire []byte) []byte {
			defer GinkgoRecover()
			server.OnWrite.Store(nil)
			Expect(w.seed("seed-b").restore(ctx, fromGit(obj))).To(Succeed())
			return wire
		})))
		Expect(s.orphan(ctx, obj)).To(Succeed())
		Expect(w.marker(obj)).To(ConsistOf(ContainSubstring("seed-b")))
	})
})
