package record_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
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
	Entry("white space, except in text", spec("\u00a0a.example\n", "TXT", " x\n"), "a.example", " x\n"),
	Entry("long IPv6", spec("a.example", "AAAA", " 2001:0DB8:0:0:0:0:0:1\n"), "a.example", "2001:db8::1"),
	Entry("repeated and reordered values", spec("*.example", "A", "192.0.2.2", "192.0.2.1", "192.0.2.2"), "*.example", "192.0.2.1", "192.0.2.2"),
	Entry("one target twice", spec("s._domainkey.x", "CNAME", "t.x", "T.x."), "s._domainkey.x", "t.x"),
	Entry("one pair of quotes", spec("*.example", "TXT", `""a""`, `"`, `""`, `b"`), "*.example", "", `"`, `"a"`, `b"`),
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
			holder := record.Holder{Seed: rapid.String().Draw(t, "seed") + " name=other", Namespace: "team", Name: "a"}
			read, isMarker := record.HolderOf(holder.Marker("m"))
			NewWithT(t).Expect(isMarker).To(BeTrue())
			NewWithT(t).Expect(read).To(Equal(holder))
		})
	})
})
