package record_test

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/miekg/dns"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/net/idna"
	"pgregory.net/rapid"

	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestRecord(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
	_ = flag.Set("rapid.nofailfile", "true")
	specs.Run(t, "record")
}

func spec(name, recordType string, values ...string) extensionsv1alpha1.DNSRecordSpec {
	return extensionsv1alpha1.DNSRecordSpec{Name: name, RecordType: extensionsv1alpha1.DNSRecordType(recordType), Values: values}
}

func numbered(count int, format string) []string {
	values := make([]string, count)
	for i := range values {
		values[i] = fmt.Sprintf(format, i)
	}
	return values
}

var _ = DescribeTable("what people type",
	func(typed extensionsv1alpha1.DNSRecordSpec, name string, values ...string) {
		Expect(record.FromSpec(typed)).To(SatisfyAll(HaveField("Name", name), HaveField("Values", values), HaveField("TTL", int64(120))))
	},
	Entry("upper case, except in text", spec("API.Example.com", "txt", "Hello"), "api.example.com", "Hello"),
	Entry("final dots", spec("a.example.com.", "CNAME", "T.example.com."), "a.example.com", "t.example.com"),
	Entry("an international name", spec("_x.Bücher。example", "CNAME", "bücher.example"), "_x.xn--bcher-kva.example", "xn--bcher-kva.example"),
	Entry("white space, except in text", spec("\u00a0a.example\n", "TXT", " x "), "a.example", " x "),
	Entry("long IPv6", spec("a.example", "AAAA", " 2001:0DB8:0:0:0:0:0:1\n"), "a.example", "2001:db8::1"),
	Entry("repeated and reordered values", spec("*.example", "A", "192.0.2.2", "192.0.2.1", "192.0.2.2"), "*.example", "192.0.2.1", "192.0.2.2"),
	Entry("one target twice", spec("s._domainkey.x", "CNAME", "t.x", "T.x."), "s._domainkey.x", "t.x"),
	Entry("one pair of quotes", spec("*.example", "TXT", `""a""`, `"`, `""`, `b"`), "*.example", "", `"`, `"a"`, `b"`),
	Entry("text as dig prints it", spec("a.x", "TXT", `"v=DKIM1; p=AAA" "BBB"`), "a.x", "v=DKIM1; p=AAABBB"),
	Entry("strings without a space", spec("a.x", "TXT", ` "a""b"	"c" `), "a.x", "abc"),
	Entry("text as a key generator writes it", spec("a.x", "TXT", "( \"v=DKIM1; \"\r\n\t  \"p=AAA\" )  ; ----- DKIM key\n"), "a.x", "v=DKIM1; p=AAA"),
	Entry("dig's escapes", spec("a.x", "TXT", `"say \"h\195\169\"\; \\\010"`), "a.x", "say \"hé\"; \\\n"),
	Entry("backslashes that are no escapes", spec("a.x", "TXT", `"C:\dir\\x"`, `a\065`), "a.x", `C:\dir\\x`, `a\065`),
	Entry("what a file or a YAML block adds", spec("a.x", "TXT", "a\n", "\ufeffa\r\n", "\"a\"\n\n"), "a.x", "a"),
	Entry("a target that is meant to have one label", spec("a.x", "CNAME", "localhost."), "a.x", "localhost"),
	Entry("MX", spec("a.x", "mx", "10 Mail.Bücher.example", " 010\tmail.xn--bcher-kva.example.\n"), "a.x", "10 mail.xn--bcher-kva.example."),
	Entry("a null MX", spec("*.x", "MX", "0 .", "00  ."), "*.x", "0 ."),
	Entry("SRV", spec("_s._tcp.x", "SRV", "0 0 0 .", "1 2 65535 S.x", "01 2 65535 s.x."), "_s._tcp.x", "0 0 0 .", "1 2 65535 s.x."),
	Entry("CAA", spec("a.x", "CAA", `0 ISSUE "Ca.test"`, `0  issue Ca.test`, `128 issue "a\; b=c"`, `0 issuewild ";"`, `0 issue ""`), "a.x",
		`0 issue ""`, `0 issue "Ca.test"`, `0 issuewild ";"`, `128 issue "a; b=c"`),
	Entry("NS", spec("a.x", "NS", "NS.Bücher.example.", "ns.xn--bcher-kva.example"), "a.x", "ns.xn--bcher-kva.example"),
)

var _ = DescribeTable("what is refused",
	func(typed extensionsv1alpha1.DNSRecordSpec, field, cure string) {
		Expect(record.FromSpec(typed)).Error().To(MatchError(SatisfyAll(HavePrefix(field+" "), ContainSubstring(cure))))
	},
	Entry("no name", spec("@", "A", "192.0.2.1"), "spec.name", "full name"),
	Entry("an inner space", spec("a b.example", "A", "192.0.2.1"), "spec.name", "space"),
	Entry("an inner *", spec("a.*.example", "A", "192.0.2.1"), "spec.name", "first label"),
	Entry("an empty label", spec("a..example", "A", "192.0.2.1"), "spec.name", "extra dot"),
	Entry("a long label", spec(strings.Repeat("x", 64)+".example", "A", "192.0.2.1"), "spec.name", "63"),
	Entry("a long name", spec(strings.Repeat("x.", 126)+"xx", "A", "192.0.2.1"), "spec.name", "253"),
	Entry("a URL", spec("https://a.example", "A", "192.0.2.1"), "spec.name", "no scheme"),
	Entry("a marker's name", spec("_Trellis-a.x.example", "TXT", "x"), "spec.name", "ownership markers"),
	Entry("another type", spec("a.example", "PTR", "x"), "spec.recordType", "CAA or NS"),
	Entry("no value", spec("a.example", "A"), "spec.values", "at least one"),
	Entry("IPv6 in an A record", spec("a.example", "A", "192.0.2.1", "2001:db8::1"), "spec.values[1]", "AAAA"),
	Entry("IPv4 in an AAAA record", spec("a.example", "AAAA", "192.0.2.1"), "spec.values[0]", "recordType to A"),
	Entry("IPv4 in IPv6 form", spec("a.example", "AAAA", "::ffff:192.0.2.1"), "spec.values[0]", "write 192.0.2.1"),
	Entry("leading zeros", spec("a.example", "A", "010.0.0.1"), "spec.values[0]", "leading zeros"),
	Entry("a CIDR", spec("a.example", "A", "192.0.2.0/24"), "spec.values[0]", "prefix length"),
	Entry("an interface", spec("a.example", "AAAA", "2001:db8::1%eth0"), "spec.values[0]", "interface"),
	Entry("two targets", spec("a.example", "CNAME", "b.example", "c.example"), "spec.values", "exactly one"),
	Entry("an address as target", spec("a.example", "CNAME", "192.0.2.1"), "spec.values[0]", "A or AAAA"),
	Entry("a wildcard as target", spec("a.example", "CNAME", "*.example"), "spec.values[0]", "one name"),
	Entry("itself as target", spec("a.example", "CNAME", "A.example."), "spec.values[0]", "own name"),
	Entry("a relative target", spec("a.example", "CNAME", "www"), "spec.values[0]", "www.example.com"),
	Entry("the origin as target", spec("a.example", "CNAME", "@"), "spec.values[0]", "full name"),
	Entry("an address with a dot as target", spec("a.example", "CNAME", "192.0.2.1."), "spec.values[0]", "A or AAAA"),
	Entry("text over two lines", spec("a.example", "TXT", "a\nb\n"), "spec.values[0]", "join the lines"),
	Entry("quoted text over two lines", spec("a.example", "TXT", "\"a\r\nb\""), "spec.values[0]", "join the lines"),
	Entry("an octal escape", spec("a.example", "TXT", `"\303\251"`), "spec.values[0]", "decimal"),
	Entry("an MX without preference", spec("a.example", "MX", "mail.example"), "spec.values[0]", "a preference and a host"),
	Entry("an empty MX", spec("a.example", "MX", " "), "spec.values[0]", "but has 0"),
	Entry("a preference out of range", spec("a.example", "MX", "65536 m.example"), "spec.values[0]", "preference, which must be a number from 0 to 65535"),
	Entry("an address as mail server", spec("a.example", "MX", "10 192.0.2.1."), "spec.values[0]", "A or AAAA record"),
	Entry("a relative mail server", spec("a.example", "MX", "10 mail"), "spec.values[0]", "mail.example.com"),
	Entry("a mail server of one label", spec("a.example", "MX", "10 mail."), "spec.values[0]", "full name"),
	Entry("the origin as mail server", spec("a.example", "MX", "10 @"), "spec.values[0]", "full name"),
	Entry("a null MX with a preference", spec("a.example", "MX", "10 ."), "spec.values[0]", `"0 ."`),
	Entry("a null MX beside another", spec("a.example", "MX", "0 .", "10 m.example"), "spec.values", "null MX"),
	Entry("a comment", spec("a.example", "MX", "10 m.example ; old"), "spec.values[0]", "comment"),
	Entry("two records in one value", spec("a.example", "MX", "10 m.example\n20 n.example"), "spec.values[0]", "value of its own"),
	Entry("the generic notation", spec("a.example", "MX", `\# 3 000000`), "spec.values[0]", "generic"),
	Entry("an SRV without weight", spec("_s._tcp.example", "SRV", "1 80 s.example"), "spec.values[0]", "priority, weight, port and host"),
	Entry("a negative port", spec("_s._tcp.example", "SRV", "1 1 -1 s.example"), "spec.values[0]", "as its port"),
	Entry("a wildcard as host", spec("_s._tcp.example", "SRV", "1 1 1 *.example"), "spec.values[0]", "one host"),
	Entry("CAA flags out of range", spec("a.example", "CAA", `256 issue "ca.test"`), "spec.values[0]", "0 to 255"),
	Entry("a CAA without value", spec("a.example", "CAA", "0 issue"), "spec.values[0]", "quoted value"),
	Entry("a CAA with two values", spec("a.example", "CAA", `0 issue "a" "b"`), "spec.values[0]", "one value"),
	Entry("a CAA with an open quote", spec("a.example", "CAA", `0 issue "a`), "spec.values[0]", "one value"),
	Entry("a CAA with a bare semicolon", spec("a.example", "CAA", `0 issue ;`), "spec.values[0]", "outside quotes"),
	Entry("a bad CAA tag", spec("a.example", "CAA", `0 issue-wild "a"`), "spec.values[0]", "issuewild"),
	Entry("curly quotes in a CAA", spec("a.example", "CAA", "0 issue “ca.test”"), "spec.values[0]", "straight quotes"),
	Entry("an address as name server", spec("a.example", "NS", "2001:db8::1"), "spec.values[0]", "A or AAAA record"),
	Entry("a relative name server", spec("a.example", "NS", "ns1"), "spec.values[0]", "full name"),
	Entry("a wildcard NS", spec("*.example", "NS", "ns.example"), "spec.name", "one subdomain"),
	Entry("the NS of spec.zone itself", extensionsv1alpha1.DNSRecordSpec{Name: "a.example", Zone: new("A.example."), RecordType: "NS", Values: []string{"ns.example"}},
		"spec.name", "apex"),
	Entry("too many values", spec("a.example", "A", numbered(101, "192.0.2.%d")...), "spec.values", "100"),
	Entry("too long a text", spec("a.example", "TXT", strings.Repeat("x", 4001)), "spec.values[0]", "4000"),
	Entry("too much text", spec("a.example", "TXT", numbered(5, "%04000d")...), "spec.values", "16000"),
	Entry("a negative TTL", extensionsv1alpha1.DNSRecordSpec{Name: "a.example", RecordType: "A", TTL: new(int64(-1))}, "spec.ttl", "0 to"),
)

var _ = Describe("properties", func() {
	labels := rapid.SliceOfN(rapid.StringMatching(`[a-zäéж0-9]{1,12}|_[a-z]{1,8}|[a-z]{40,63}`), 1, 3)

	It("gives every spelling of a name the same form, which is final", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			clean := rapid.SampledFrom([]string{"", "*."}).Draw(t, "wildcard") + strings.Join(labels.Draw(t, "labels"), ".")
			want, err := idna.Punycode.ToASCII(clean)
			g := NewWithT(t)
			g.Expect(err).NotTo(HaveOccurred())
			for _, typed := range []string{clean, want, strings.ToUpper(clean), strings.ToUpper(want) + ".", " " + clean + ".\r\n"} {
				g.Expect(record.Name(typed)).To(Equal(want))
			}
		})
	})

	It("takes any text for a name, or says why not", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			if name, err := record.Name(rapid.OneOf(rapid.String(), rapid.StringMatching(`[aZß．ª⒈*_.-]{1,6}`)).Draw(t, "typed")); err == nil {
				NewWithT(t).Expect(name).To(MatchRegexp(`^(\*|[a-z0-9_-]{1,63})(\.[a-z0-9_-]{1,63})*$`))
				NewWithT(t).Expect(record.Name(name)).To(Equal(name))
			}
		})
	})

	It("reads back any text that it has quoted", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			text := strings.Repeat(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")), rapid.IntRange(1, 60).Draw(t, "times"))
			for _, base := range []record.Base{record.Decimal, record.Octal} {
				NewWithT(t).Expect(base.Unquote(base.Quote(text))).To(Equal(text))
			}
		})
	})

	It("gives back any text that it has spelled for a spec, in characters that can be seen", func() {
		pieces := rapid.SampledFrom([]string{`"`, `" "`, `\`, "010", "\n", " ", "(", ")", ";", "é", "\xff", "\ufeff", "a", strings.Repeat("x", 254)})
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			text := strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "pieces"), "")
			typed := record.Typed(record.TXT, text)
			NewWithT(t).Expect(typed).To(MatchRegexp(`^[ -~é]+$`))
			NewWithT(t).Expect(record.FromSpec(spec("a.x", "TXT", typed))).To(HaveField("Values", ConsistOf(text)))
		})
	})

	It("takes any text for a value with fields, or says why not, and finds it unchanged after a trip over the wire", func() {
		words := rapid.SampledFrom([]string{"0", "1", "issue", "A.x", ".", `"`, `"a; b"`, `"\"\."`, `""`, "(", ")", `\`, "$INCLUDE", "é"})
		starts := map[string]string{record.MX: "0 ", record.SRV: "1 2 3 ", record.CAA: "0 Issue "}
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			g, rest := NewWithT(t), strings.Join(rapid.SliceOfN(words, 1, 2).Draw(t, "words"), " ")
			for recordType, start := range starts {
				set, err := record.FromSpec(spec("a.x", recordType, start+rest))
				if err != nil {
					g.Expect(err).To(MatchError(HavePrefix("spec.values[0] ")))
					continue
				}
				wire, err := (&dns.Msg{Answer: set.Records()}).Pack()
				var read dns.Msg
				g.Expect(errors.Join(err, read.Unpack(wire))).To(Succeed())
				g.Expect(set.Values).To(ConsistOf(record.ValueOf(read.Answer[0])))
				g.Expect(record.FromSpec(spec("a.x", recordType, record.Typed(recordType, set.Values[0])))).To(Equal(set))
			}
		})
	})

	It("puts the marker of a delegation outside it, on a valid name of its own", func() {
		markers := map[string]bool{}
		for _, tail := range []string{".example", strings.Repeat(".abcdefghi", 24)} {
			for _, first := range []string{"a", "b", "ab", strings.Repeat("x", 12), strings.Repeat("x", 52), strings.Repeat("x", 63)} {
				if name := first + tail; len(name) <= 253 {
					marker := record.MarkerName(name, record.NS)
					Expect(record.Name(marker)).To(Equal(marker))
					Expect(record.Within(record.Parent(name), record.Parent(marker))).To(BeTrue())
					Expect(markers).NotTo(HaveKey(marker))
					markers[marker] = true
				}
			}
		}
		Expect(markers).To(HaveKey("_trellis-ns-a.example"))
	})

	It("puts a marker on a valid name of its own, whose parent exists anyway", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			tail := strings.Repeat(".abcdefghi", rapid.SampledFrom([]int{1, 24, 25}).Draw(t, "depth"))
			markers := map[string]bool{}
			for _, name := range []string{"*" + tail, "a" + tail, "b" + tail, tail[1:]} {
				for _, recordType := range []string{record.A, record.CNAME} {
					marker := record.MarkerName(name, recordType)
					markers[marker] = true
					NewWithT(t).Expect(record.Name(marker)).To(Equal(marker))
					NewWithT(t).Expect(record.Within(name, record.Parent(marker))).To(BeTrue())
				}
			}
			NewWithT(t).Expect(markers).To(HaveLen(8))
		})
	})

	It("reads back any holder from its marker", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			holder := record.Holder{Seed: rapid.String().Draw(t, "seed") + " name=other", Namespace: "team", Name: "a", Epoch: rapid.Int64Range(0, 1<<53).Draw(t, "epoch")}
			read, isMarker := record.HolderOf(holder.Marker("m"))
			NewWithT(t).Expect(isMarker).To(BeTrue())
			NewWithT(t).Expect(read).To(Equal(holder))
		})
	})
})
