package dns_test

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

var _ = DescribeTableSubtree("Records on", func(start func() *world) {
	var (
		w *world
		s *seed
	)
	BeforeEach(func() {
		w = start()
		s = w.seed("seed-a")
	})

	It("creates, updates and deletes each type", func(ctx SpecContext) {
		for recordType, values := range map[string][2][]string{
			"A":     {{"192.0.2.1", "192.0.2.2"}, {"192.0.2.2", "192.0.2.3"}},
			"AAAA":  {{"2001:db8::1"}, {"2001:db8::1", "2001:db8::2"}},
			"CNAME": {{"one.other.test"}, {"two.other.test"}},
			"TXT":   {{"", "Hello", "hello"}, {"hello"}},
			"MX":    {{"10 one.other.test.", "20 two.other.test."}, {"0 ."}},
			"SRV":   {{"1 2 80 one.other.test."}, {"1 2 443 one.other.test.", "1 2 80 one.other.test."}},
			"CAA":   {{`0 issue "ca.test; account=A 1"`, `0 issuewild ";"`}, {`128 iodef "mailto:a@other.test"`}},
			"NS":    {{"one.other.test", "two.other.test"}, {"two.other.test"}},
		} {
			name := cmp.Or(map[string]string{"SRV": "_s._tcp.a"}[recordType], "a")
			obj := w.record(name, recordType, values[0]...)
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(w.Get(w.name(name), recordType)).To(Equal(dnstest.Records{TTL: 120, Values: values[0]}))
			Expect(w.marker(obj)).To(HaveLen(1))
			Expect(s.plan(ctx, obj)).To(BeEmpty())
			Expect(obj.Status.Zone).To(HaveValue(Equal(w.zoneID)))

			obj.Spec.Values = values[1]
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			obj.Spec.TTL = new(int64(3600))
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(w.Get(w.name(name), recordType)).To(Equal(dnstest.Records{TTL: 3600, Values: values[1]}))

			Expect(s.delete(ctx, obj)).To(Succeed())
			Expect(w.values(name, recordType)).To(BeEmpty())
			Expect(w.marker(obj)).To(BeEmpty())
			Expect(s.delete(ctx, obj)).To(Succeed())
		}
	})

	It("neither changes nor deletes the zone's own NS records, even with markers off", func(ctx SpecContext) {
		before, writes := w.values("@", "NS"), w.Writes()
		for _, s := range []*seed{s, w.seedWith("seed-a", false, true)} {
			obj := w.record("@", "NS", "ns.other.test")
			obj.Annotations = adopt
			Expect(s.reconcile(ctx, obj)).To(SatisfyAll(failWith(misconfigured, "spec.name", "apex"), MatchError(actuator.ErrMadeNothing)))
			Expect(s.delete(ctx, fromGit(obj))).To(Succeed())
		}
		Expect(w.Writes()).To(Equal(writes))
		Expect(w.values("@", "NS")).To(Equal(before))
	})

	It("writes once for all spellings of a record", func(ctx SpecContext) {
		for _, spellings := range [][2]*dnsRecord{
			{w.record("API", "A", "192.0.2.2", "192.0.2.1"), w.record(" api", "A", "192.0.2.1 ", "192.0.2.2", "192.0.2.1")},
			{w.record("bücher", "AAAA", "2001:0DB8:0:0:0:0:0:1"), w.record("xn--bcher-kva", "AAAA", "2001:db8::1")},
			{w.record("c", "CNAME", w.name("T")), w.record("c", "CNAME", w.name("t")+".")},
			{w.record("s._domainkey", "TXT", `"hello"`), w.record("s._domainkey", "TXT", "hello")},
		} {
			obj := spellings[0]
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			writes := w.Writes()
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			obj.Spec = spellings[1].Spec
			obj.Spec.Name += ".\n"
			obj.Spec.Zone = new(strings.ToUpper(w.zone))
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(w.Writes()).To(Equal(writes), obj.Name)
		}
		Expect(w.values("api", "A")).To(ConsistOf("192.0.2.1", "192.0.2.2"))
		Expect(w.values("xn--bcher-kva", "AAAA")).To(ConsistOf("2001:db8::1"))
		Expect(w.values("c", "CNAME")).To(ConsistOf(w.name("t")))
		Expect(w.values("s._domainkey", "TXT")).To(ConsistOf("hello"))
	})

	It("keeps text byte for byte, and knows it again", func(ctx SpecContext) {
		obj := w.record("t", "TXT")
		check := func(g Gomega, text string) {
			obj.Spec.Values = []string{record.Typed(record.TXT, text)}
			g.Expect(s.reconcile(ctx, obj)).To(Succeed())
			g.Expect(w.values("t", "TXT")).To(ConsistOf(text))
			writes := w.Writes()
			g.Expect(s.reconcile(ctx, obj)).To(Succeed())
			g.Expect(w.Writes()).To(Equal(writes))
		}
		for _, text := range []string{"hello", `say "hi" \`, strings.Repeat("x", 300), strings.Repeat("x", 254) + "é", `\065`, `a" "b`, " <&>\t\n"} {
			check(Default, text)
		}
		awkward := rapid.OneOf(rapid.Byte(), rapid.SampledFrom([]byte(`"\ 01;`)))
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			padding := strings.Repeat("x", rapid.SampledFrom([]int{0, 250}).Draw(t, "padding"))
			check(NewWithT(t), padding+string(rapid.SliceOfN(awkward, 0, 300).Draw(t, "text")))
		})
		Expect(s.delete(ctx, obj)).To(Succeed())
		Expect(w.values("t", "TXT")).To(BeEmpty())
	})

	It("repairs what was edited or deleted by hand", func(ctx SpecContext) {
		obj := w.record("a", "A", "192.0.2.1")
		Expect(s.reconcile(ctx, obj)).To(Succeed())
		marker := w.values("_trellis-a.a", "TXT")
		for _, edit := range []func(){
			func() { w.Put(w.name("a"), "A", "192.0.2.1", "192.0.2.9") },
			func() { w.Put(w.name("a"), "A", "192.0.2.1") }, // Only the TTL differs.
			func() { w.Put(w.name("a"), "A") },
			func() { w.Put(w.name("_trellis-a.a"), "TXT") },
			func() { w.Put(w.name("a"), "A"); w.Put(w.name("_trellis-a.a"), "TXT") },
		} {
			edit()
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(w.Get(w.name("a"), "A")).To(Equal(dnstest.Records{TTL: 120, Values: []string{"192.0.2.1"}}))
			Expect(w.values("_trellis-a.a", "TXT")).To(Equal(marker))
		}
	})

	It("fails only the records that meet a CNAME, or are one among other data", func(ctx SpecContext) {
		w.Put(w.name("r7"), "CNAME", "foreign.test.")
		w.Put(w.name("r8"), "TXT", "foreign")
		objects := w.records(20)
		objects[8] = w.record("r8", "CNAME", "t.other.test")

		for i, err := range atOnce(ctx, objects, s.reconcile) {
			if i == 7 || i == 8 {
				Expect(err).To(SatisfyAll(failWith(misconfigured, "conflict", "CNAME", objects[i].Spec.Name), MatchError(actuator.ErrMadeNothing)))
			} else {
				Expect(err).NotTo(HaveOccurred())
				Expect(w.values(objects[i].Name, "A")).To(ConsistOf("192.0.2.1"))
			}
		}
		Expect(append(w.values("_trellis-a.r7", "TXT"), w.values("_trellis-cname.r8", "TXT")...)).To(BeEmpty())
		Expect(errors.Join(atOnce(ctx, objects, s.delete)...)).To(Succeed())
		Expect(append(w.values("r7", "CNAME"), w.values("r8", "TXT")...)).To(ConsistOf("foreign.test", "foreign"))
		Expect(w.values("r9", "A")).To(BeEmpty())
	})

	Describe("zones", func() {
		It("takes the longest that matches, by label", func(ctx SpecContext) {
			childID := w.AddZone(w.name("child"))
			for relative, id := range map[string]string{"_acme-challenge.api": w.zoneID, "x.child": childID, "child": childID, "notchild": w.zoneID} {
				obj := w.record(relative, "TXT", "hello")
				Expect(s.reconcile(ctx, obj)).To(Succeed())
				Expect(obj.Status.Zone).To(HaveValue(Equal(id)), relative)
				Expect(w.values(relative, "TXT")).To(ConsistOf("hello"))
			}
		})

		It("reports a name outside all zones, lets it be deleted, and heals once there is a zone", func(ctx SpecContext) {
			obj := w.record("a", "A", "192.0.2.1")
			obj.Spec.Name = "a.not" + w.zone + "."
			s.InitialAnnotations(admit(obj)) // So the process knows that its first call is the first.
			Expect(s.reconcile(ctx, obj)).To(SatisfyAll(failWith(misconfigured, "spec.name", "zone"), MatchError(actuator.ErrMadeNothing)))
			Expect(s.delete(ctx, obj)).To(Succeed())

			w.AddZone("not" + w.zone)
			Expect(s.reconcile(ctx, obj)).To(Succeed())
		})

		It("refuses a name outside spec.zone", func(ctx SpecContext) {
			obj := w.record("a", "A", "192.0.2.1")
			_, otherID := w.newZone()
			obj.Spec.Zone = &otherID
			writes := w.Writes()
			Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "spec.zone", "is not in zone"))
			Expect(w.Writes()).To(Equal(writes))
		})

		It("finishes a deletion after the zone has gone, and says what may be left", func(ctx SpecContext) {
			obj := w.record("a", "A", "192.0.2.1")
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			inherited := fromGit(obj)
			inherited.Status.Zone = &w.zoneID
			w.RemoveZone(w.zone)
			for _, obj := range []*dnsRecord{obj, inherited} {
				s.warnings = nil
				err := s.delete(ctx, obj)
				if strings.Contains(CurrentSpecReport().FullText(), "Knot") { // It does not sign that answer, which so proves nothing.
					Expect(err).To(failWith(misconfigured, "no zone", "trellis.dev/deletion-policy=orphan"))
					continue
				}
				Expect(err).To(Succeed())
				Expect(s.warnings).To(ConsistOf(SatisfyAll(HavePrefix("RecordMayBeLeft: A record"), ContainSubstring(w.name("a")))))
			}
		})
	})

	Describe("a changed spec", func() {
		It("leaves no old record behind", func(ctx SpecContext) {
			otherZone, otherID := w.newZone()
			obj := w.record("a", "A", "192.0.2.1")
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			for _, next := range []*dnsRecord{
				w.record("b", "A", "192.0.2.1"), w.record("b", "CNAME", "t.other.test"), w.record("b", "TXT", "hello"), w.record("b", "AAAA", "2001:db8::1"),
				(&world{provider: w.provider, zone: otherZone}).record("b", "AAAA", "2001:db8::1"),
			} {
				old := obj.Spec
				obj.Spec = next.Spec
				Expect(s.reconcile(ctx, obj)).To(Succeed())
				Expect(w.Get(obj.Spec.Name, string(obj.Spec.RecordType)).Values).To(Equal(obj.Spec.Values))
				Expect(w.Get(old.Name, string(old.RecordType)).Values).To(BeEmpty())
				Expect(w.Get(fmt.Sprintf("_trellis-%s.%s", strings.ToLower(string(old.RecordType)), old.Name), "TXT").Values).To(BeEmpty())
			}
			Expect(obj.Status.Zone).To(HaveValue(Equal(otherID)))
		})

		It("keeps the old record if a CNAME cannot take its place, and swaps them once it can", func(ctx SpecContext) {
			obj := w.record("a", "A", "192.0.2.1")
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			w.Put(w.name("a"), "TXT", "foreign")
			obj.Spec.RecordType, obj.Spec.Values = "CNAME", []string{"t.other.test"}
			Expect(s.reconcile(ctx, obj)).To(failWith(misconfigured, "conflict", "CNAME"))
			Expect(w.values("a", "A")).To(ConsistOf("192.0.2.1"))

			w.Put(w.name("a"), "TXT")
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			Expect(w.values("a", "CNAME")).To(ConsistOf("t.other.test"))
		})

		It("finishes a swap with a CNAME after a crash on either side of the write", func(ctx SpecContext) {
			obj := w.record("a", "CNAME", "t.other.test")
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			obj.Spec.RecordType, obj.Spec.Values = "A", []string{"192.0.2.1"}
			s.onSave = func(*dnsRecord) error { return errors.New("crash") }
			Expect(s.reconcile(ctx, obj)).To(MatchError("crash"))
			for range 2 {
				Expect(s.reconcile(ctx, obj.DeepCopy())).To(Succeed())
				Expect(w.values("a", "A")).To(ConsistOf("192.0.2.1"))
				Expect(w.values("_trellis-cname.a", "TXT")).To(BeEmpty())
			}
		})

		It("finds the new record again after a crash and another change", func(ctx SpecContext) {
			obj := w.record("a", "A", "192.0.2.1")
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			survivor := obj.DeepCopy()
			s.onSave = func(saved *dnsRecord) error { survivor = saved.DeepCopy(); return nil }
			obj.Spec.Name = w.name("b")
			Expect(s.reconcile(ctx, obj)).To(Succeed())

			survivor.Spec.Name = w.name("c")
			Expect(s.reconcile(ctx, survivor)).To(Succeed())
			Expect(w.values("b", "A")).To(BeEmpty())
			Expect(w.values("c", "A")).To(HaveLen(1))
		})

		It("keeps the old record while the new one cannot be had, and deletes it with the object", func(ctx SpecContext) {
			w.Put(w.name("b"), "A", "192.0.2.9")
			obj := w.record("a", "A", "192.0.2.1")
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			obj.Spec.Name = w.name("b")
			Expect(s.reconcile(ctx, obj)).To(SatisfyAll(failWith(misconfigured, "conflict"), Not(MatchError(actuator.ErrMadeNothing))))
			Expect(w.values("a", "A")).To(HaveLen(1))

			obj.Spec.Name = "not a name"
			Expect(s.delete(ctx, obj)).To(Succeed())
			Expect(w.values("a", "A")).To(BeEmpty())
			Expect(w.values("b", "A")).To(ConsistOf("192.0.2.9"))
		})

		It("deletes with the new Secret when the old one has gone", func(ctx SpecContext) {
			obj := w.record("a", "A", "192.0.2.1")
			Expect(s.reconcile(ctx, obj)).To(Succeed())
			obj.Spec.SecretRef.Name = "rotated"
			Expect(s.Inputs(obj, nil)).To(ContainElements(HaveField("Name", "dns"), HaveField("Name", "rotated")))
			s.secrets = map[string]map[string][]byte{"rotated": w.Secret()}
			Expect(s.delete(ctx, obj)).To(Succeed())
			Expect(w.values("a", "A")).To(BeEmpty())
		})
	})

	Describe("the Secret", func() {
		It("may have white space and a byte order mark around its values", func(ctx SpecContext) {
			for key, value := range s.secrets["dns"] {
				s.secrets["dns"][key] = fmt.Appendf(nil, "\ufeff %s\r\n", value)
			}
			Expect(s.reconcile(ctx, w.record("a", "A", "192.0.2.1"))).To(Succeed())
		})

		It("may be in UTF-16, as PowerShell writes it", func(ctx SpecContext) {
			for key, value := range s.secrets["dns"] {
				wide := []byte{0xff, 0xfe}
				for _, c := range append(value, '\r', '\n') {
					wide = append(wide, c, 0)
				}
				s.secrets["dns"][key] = wide
			}
			Expect(s.reconcile(ctx, w.record("a", "A", "192.0.2.1"))).To(Succeed())
		})

		It("is told which key it lacks", func(ctx SpecContext) {
			for key := range w.Secret() {
				s.secrets["dns"] = w.Secret()
				delete(s.secrets["dns"], key)
				Expect(s.reconcile(ctx, w.record("a", "A", "192.0.2.1"))).To(SatisfyAll(
					failWith(misconfigured, "spec.secretRef", "key "+key, "missing"), MatchError(actuator.ErrMadeNothing)))
			}
		})

		It("changes nothing while its credential is wrong, and heals", func(ctx SpecContext) {
			const wrong = "d3JvbmctY3JlZGVudGlhbA=="
			key := map[string]string{"rfc2136": "tsigSecret", "aws-route53": "secretAccessKey", "cloudflare-dns": "apiToken"}[w.provider.Type()]
			s.secrets["dns"][key] = []byte(wrong)
			obj := w.record("a", "A", "192.0.2.1")
			Expect(s.reconcile(ctx, obj)).To(SatisfyAll(failWith(unauthenticated, key), Not(MatchError(ContainSubstring(wrong)))))
			Expect(w.values("a", "A")).To(BeEmpty())

			s.secrets["dns"] = w.Secret()
			Expect(s.reconcile(ctx, obj)).To(Succeed())
		})
	})
}, services)
