package zonefile_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/zonefile"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestZonefile(t *testing.T) { specs.Run(t, "Zone files") }

const (
	samplePath = "testdata/example.zone"
	head       = "$ORIGIN example.test.\n$TTL 60\n"
)

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func sample() string { return string(must(os.ReadFile(samplePath))) }

func imported(text string) zonefile.Import {
	GinkgoHelper()
	return must(zonefile.Read(strings.NewReader(text), "")).Import(zonefile.Options{Type: zonefile.DefaultType, Secret: "dns", Namespace: "team"})
}

func objectsOf(result zonefile.Import) (objects []extensionsv1alpha1.DNSRecord) {
	GinkgoHelper()
	for document := range bytes.SplitSeq(result.YAML, []byte("\n---\n")) {
		if len(document) > 0 {
			var obj extensionsv1alpha1.DNSRecord
			Expect(yaml.UnmarshalStrict(document, &obj)).To(Succeed())
			objects = append(objects, obj)
		}
	}
	Expect(objects).To(HaveLen(result.Count))
	return objects
}

// setsOf is what the extension would make of the manifests.
func setsOf(result zonefile.Import) (sets []string) {
	GinkgoHelper()
	for _, obj := range objectsOf(result) {
		s := must(record.FromSpec(obj.Spec))
		sets = append(sets, fmt.Sprintf("%s %d %s %q", strings.TrimSuffix(s.Name, ".example.test"), s.TTL, s.Type, s.Values))
	}
	return sets
}

func output(program, hint string, args ...string) string {
	GinkgoHelper()
	cmd := exec.Command(testenv.RequireProgram(program, "apt-get install "+hint), args...)
	cmd.Stderr = GinkgoWriter
	return string(must(cmd.Output()))
}

var _ = Describe("An import", func() {
	It("asks for exactly what the zone has", func() {
		result := imported(sample())
		Expect(setsOf(result)).To(Equal([]string{
			`example.test 600 CAA ["0 issue \"letsencrypt.org; validationmethods=dns-01\""]`,
			`example.test 600 MX ["10 mail.example.test." "20 mail.example.net."]`,
			`example.test 600 TXT ["v=spf1 -all"]`,
			`s1._domainkey 3600 TXT ["v=DKIM1; p=AAABBB"]`,
			`_sip._tcp 3600 SRV ["10 5 5060 mail.example.test."]`,
			`api 3600 A ["192.0.2.1"]`,
			`*.apps 0 CNAME ["www.example.test"]`,
			`host011 3600 A ["192.0.2.1"]`,
			`host012 3600 A ["192.0.2.2"]`,
			`one.lab 3600 A ["192.0.2.101"]`,
			`mail 300 A ["192.0.2.25"]`,
			`mail 300 AAAA ["2001:db8::25"]`,
			`moved 20 A ["192.0.2.1" "192.0.2.2"]`,
			`mx1 60 MX ["10 host1.example.test."]`,
			`mx3 60 MX ["10 host3.example.test."]`,
			`ns 600 A ["192.0.2.53"]`,
			`odd 3600 TXT ["" " yes: [no] #x " "\"quoted\"" "no" "say \"hi\"\\é\xff\n"]`,
			`pool 10 A ["192.0.2.1" "192.0.2.2"]`,
			`sub 3600 NS ["ns.example.net" "ns.sub.example.test"]`,
			`sip.tcp 3600 SRV ["0 0 0 ."]`,
			`text1 3600 TXT ["$ A 1"]`,
			`www 3600 CNAME ["example.test"]`,
		}))
		Expect(result.Notes).To(ContainElements(
			ContainSubstring("A pool.example.test (line 17): its records have several TTLs; BIND serves 10"),
			ContainSubstring("TXT s1._domainkey.example.test (line 24): its strings are joined")))
	})

	It("writes manifests that neither change nor destroy anything", func() {
		Expect(imported(head + "www A 192.0.2.1").YAML).To(MatchYAML(`
apiVersion: extensions.gardener.cloud/v1alpha1
kind: DNSRecord
metadata:
  name: www.example.test-a
  namespace: team
  labels: {trellis.dev/imported-from: example.test}
  annotations: {trellis.dev/adopt: if-equal, trellis.dev/deletion-policy: orphan}
spec: {type: rfc2136, secretRef: {name: dns}, zone: example.test, name: www.example.test, recordType: A, ttl: 60, values: [192.0.2.1]}`))
	})

	It("leaves the zone's ID to a cloud", func() {
		result := must(zonefile.Read(strings.NewReader("www 60 A 192.0.2.1"), "example.test")).Import(zonefile.Options{Type: "aws-route53"})
		Expect(objectsOf(result)).To(ConsistOf(HaveField("Spec.Zone", BeNil())))
	})

	DescribeTable("reads the file as BIND does, and the same from what BIND writes", func(style string) {
		compiled := output("named-compilezone", "bind9", "-i", "none", "-s", style, "-o", "-", "example.test", samplePath)
		Expect(string(imported(compiled).YAML)).To(Equal(string(imported(sample()).YAML)))
	}, Entry("in full", "full"), Entry("with relative names", "relative"))

	It("reads a signed zone as the plain one", func() {
		dir := GinkgoT().TempDir()
		output("dnssec-keygen", "bind9", "-K", dir, "-a", "ED25519", "-f", "KSK", "example.test")
		signed := filepath.Join(dir, "signed")
		output("dnssec-signzone", "bind9", "-S", "-z", "-K", dir, "-d", dir, "-3", "-", "-o", "example.test", "-f", signed, samplePath)
		result := imported(string(must(os.ReadFile(signed))))
		Expect(string(result.YAML)).To(Equal(string(imported(sample()).YAML)))
		Expect(result.Notes).To(ContainElements(HavePrefix("Skipped every RRSIG"), HavePrefix("Skipped DNSKEY")))
	})

	DescribeTable("gives the same result for a file", func(change func(string) string) {
		Expect(imported(change(sample()))).To(Equal(imported(sample())))
	},
		Entry("with CRLF", strings.NewReplacer("\n", "\r\n").Replace),
		Entry("with CR", strings.NewReplacer("\n", "\r").Replace),
		Entry("with no last line end", strings.TrimSpace),
		Entry("with a BOM", func(text string) string { return "\ufeff" + text }),
		Entry("in UTF-16", func(text string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
		}),
		Entry("whose SOA alone names the zone", strings.NewReplacer("$ORIGIN example.test.\n@", "\nexample.test.").Replace),
	)

	It("gives names that are valid, differ, and do not depend on the rest of the zone", func() {
		long := strings.Repeat(strings.Repeat("x", 59)+".", 3) + strings.Repeat("y", 59)
		names := []string{"a.b", "a-b", "a_b", "_a.b", "a._b", "_._", "-", "*", "wildcard", long + "1", long + "2"}
		var alone []string
		for _, name := range names {
			objects := objectsOf(imported(head + name + " TXT x"))
			Expect(objects).To(HaveLen(1))
			Expect(validation.IsDNS1123Subdomain(objects[0].Name)).To(BeEmpty())
			Expect(alone).NotTo(ContainElement(objects[0].Name))
			alone = append(alone, objects[0].Name)
		}
		Expect(alone).To(ContainElements("a.b.example.test-txt", "wildcard.example.test-txt", HavePrefix("wildcard.example.test-txt-")))
		Expect(objectsOf(imported(head + strings.Join(names, " TXT x\n") + " TXT x"))).To(HaveEach(HaveField("Name", BeElementOf(alone))))
		Expect(validation.IsValidLabelValue(imported("$ORIGIN _" + long + ".\nx 1 TXT x").Selector["trellis.dev/imported-from"])).To(BeEmpty())
	})

	const heritage = ` TXT "heritage=external-dns,external-dns/owner=default"`
	DescribeTable("skips, and says why", func(lines, note string, kept ...string) {
		result := imported(head + "keep A 192.0.2.1\n" + lines)
		Expect(result.Notes).To(ContainElement(MatchRegexp(note)))
		var names []string
		for _, obj := range objectsOf(result) {
			names = append(names, strings.Replace(obj.Name, ".example.test", "", 1))
		}
		Expect(names).To(ConsistOf(append(kept, "keep-a")))
	},
		Entry("the SOA, twice as in a transfer", "@ SOA a b 1 2 3 4 5\n@ SOA a b 1 2 3 4 5", `^Skipped SOA example.test \(line 4\): it belongs to the zone`),
		Entry("the apex's NS", "@ NS keep", "NS example.test .*belongs to the zone"),
		Entry("dig's TSIG", "key. 0 ANY TSIG hmac-sha256. 1 300 32 (\n AAAA= ) 7 NOERROR 0", "every TSIG.*signs the transfer"),
		Entry("other types", "x PTR keep\nx WKS 192.0.2.1 6 25\nx TYPE999 \\# 0", "WKS x.example.test .*cannot have this type"),
		Entry("what a delegation hides", "sub NS ns.sub\nsub TXT x\nsub DS 1 13 2 AA\nns.sub A 192.0.2.1\nx.sub NS keep", "A ns.sub.*sub.example.test is delegated", "sub-ns"),
		Entry("what a DNAME hides", "old DNAME example.net.\nold TXT x\nx.old A 192.0.2.1", "A x.old.*the DNAME at old.example.test"),
		Entry("another zone's name", "notexample.test. A 192.0.2.1", "outside the zone example.test"),
		Entry("a marker, but not what an earlier import holds", `_trellis-a.keep TXT "trellis/v1 seed=s namespace=team name=keep.example.test-a"`, "marker of Trellis"),
		Entry("what another DNSRecord holds", "x A 192.0.2.1\n"+`_trellis-a.x TXT "trellis/v1 seed=s namespace=n name=web"`, "A x.*DNSRecord n/web .* holds it"),
		Entry("what external-dns claims by name", "x A 192.0.2.1\nx"+heritage, "A x.*external-dns claims it"),
		Entry("what it claims by type", "x A 192.0.2.1\nx MX 1 keep\na-x"+heritage, "A x.*external-dns claims it", "x-mx"),
		Entry("what it claims with a prefix", "x CNAME keep\nreg.cname-x"+heritage, "CNAME x.*external-dns claims it"),
		Entry("what it claims with a suffix", "*.x A 192.0.2.1\na-any-reg.x"+heritage, `A \*.x.*external-dns claims it`),
		Entry("what it claims at the apex", "@ A 192.0.2.1\na-"+heritage, "A example.test .*external-dns claims it"),
		Entry("an entry of its without a record", "a-old.keep"+heritage, "a record that was not found"),
		Entry("a name that would be refused", `a\032b A 192.0.2.1`, "would be refused, as spec.name"),
		Entry("a set that would be refused", "$GENERATE 1-101 x A 192.0.2.$", "the limit is 100"),
	)

	DescribeTable("refuses, with line and cure", func(text, message string) {
		Expect(zonefile.Read(strings.NewReader(text), "")).Error().To(MatchError(MatchRegexp(message)))
	},
		Entry("$INCLUDE", head+"$include other.zone", `^line 3: \$INCLUDE .*named-compilezone`),
		Entry("a bad address", head+"x TXT (\n a )\ny A 192.0.2.256", `^line 5: bad A A: "192.0.2.256"; correct`),
		Entry("a mistyped type", head+"x AA 192.0.2.1", `^line 3: "AA" is not a record type`),
		Entry("a line that is cut short", head+"x 60 IN", "^line 3: the record has no type"),
		Entry("no-break spaces", head+"x\u00a0A\u00a0192.0.2.1", "^line 3: .*no-break spaces"),
		Entry("no data", head+"x A", "^line 3: the A record has no data"),
		Entry("no TTL", "x.example.test. IN A 192.0.2.1", `^line 1: .*\$TTL 3600`),
		Entry("a bad TTL", "$TTL soon", "^line 1: .*soon"),
		Entry("an open quote", head+"x TXT \"a\ny TXT \"b", "^line 3: a quote is not closed"),
		Entry("an open parenthesis", head+"x TXT ( a\ny TXT b", `^line 3: a \( is not closed`),
		Entry("a relative name without a zone", "@ 60 SOA a b 1 2 3 4 5", "^line 1: .*--zone example.com"),
		Entry("no zone at all", "x.example.test. 60 A 192.0.2.1", "--zone example.com"),
		Entry("two zones", head+"@ SOA a b 1 2 3 4 5\nsub SOA a b 1 2 3 4 5", "^line 4: .*one zone at a time"),
		Entry("a failed transfer", "; <<>> DiG\n; Transfer failed.\n", "the transfer failed"),
		Entry("nothing", "; comment\n", "no records"),
		Entry("BIND's raw format", "\x00\x00\x00\x02", "-f raw"),
		Entry("too many records", head+"$GENERATE 0-65535 a$ TXT x\n$GENERATE 0-65535 b$ TXT x", "^line 4: .*limit of 100000 records"),
		Entry("too much generated text", head+"$GENERATE 0-65535 a$ TXT "+strings.Repeat("${0,250}", 200), "^line 3: .*32 MiB"),
	)

	It("refuses a file past the limit", func() {
		Expect(zonefile.Read(bytes.NewReader(make([]byte, 33<<20)), "")).Error().To(MatchError(ContainSubstring("limit of 32 MiB")))
	})
})
