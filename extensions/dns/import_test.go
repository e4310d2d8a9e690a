package dns_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// importedZone has 50 records in 45 sets, of every type that a DNSRecord can have.
const importedZone = `$TTL 3600
@ A 192.0.2.1
@ AAAA 2001:db8::1
@ MX 10 mail
@ MX 20 mail.example.net.
@ TXT "v=spf1 mx -all"
@ TXT "site-verification=a b"
@ CAA 0 issue "letsencrypt.org; validationmethods=dns-01"
@ CAA 128 iodef "mailto:Security@example.test"
mail 300 A 192.0.2.25
WWW 0 CNAME Mail
*.apps CNAME mail
*.apps2 A 192.0.2.2
pool 60 A 192.0.2.3
pool 60 A 192.0.2.4
_sip._tcp SRV 10 5 5060 mail
_imap._tcp SRV 0 0 0 .
s1._domainkey TXT "v=DKIM1; p=AAA" "BBB"
odd TXT "say \"hi\"\\ \195\169\255\010"
sub NS ns.example.net.
sub NS ns.example.org.
$GENERATE 1-30 host$ A 198.51.100.$
`

var _ = Describe("A zone that is in use", func() {
	It("is imported, planned with no change, adopted and released, and ends as it began", func(ctx SpecContext) {
		server, dig := sharedBIND(), testenv.RequireProgram("dig", "apt-get install bind9-dnsutils")
		w, api := onShared(server, false), testenv.StartSeed(ctx)
		server.Load(w.zone, importedZone)
		key, namespace, dir := server.DirectSecret(), api.Namespace(ctx), GinkgoT().TempDir()
		Expect(api.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "dns"}, Data: key})).To(Succeed())

		env := []string{"KUBECONFIG=" + api.Kubeconfig()}
		trellis, extension := testenv.Build(ctx, "cmd/trellis"), testenv.Build(ctx, "extensions/dns/cmd/trellis-dns")
		run := func(program string, args ...string) string {
			GinkgoHelper()
			session := testenv.StartWithEnv(env, program, args...).Wait()
			Expect(session).To(gexec.Exit(0))
			return string(session.Out.Contents())
		}
		save := func(name, text string) string {
			Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
			return filepath.Join(dir, name)
		}
		host, port, err := net.SplitHostPort(string(key["server"]))
		Expect(err).NotTo(HaveOccurred())
		transfer := func() string {
			return run(dig, "-r", "-y", fmt.Sprintf("hmac-sha256:%s:%s", key["tsigKeyName"], key["tsigSecret"]), "@"+host, "-p", port, w.zone, "AXFR")
		}

		before := transfer()
		Expect(len(recordsIn(before))).To(BeNumerically(">", 50))
		manifests := save("records.yaml", run(trellis, "dns", "import", "-n", namespace, save("zone", before)))
		run(extension, "--plan="+manifests, "--seed-name=here")
		Expect(recordsIn(transfer())).To(Equal(recordsIn(before)))

		testenv.StartWithEnv(env, extension, "--seed-name=here", "--leader-election=false", "--health-bind-address=0", "--metrics-bind-address=0")
		run(api.Kubectl(), "apply", "--cache-dir="+dir, "-f", manifests)
		objects := func(ctx context.Context) []dnsRecord {
			var list extensionsv1alpha1.DNSRecordList
			Expect(api.Client.List(ctx, &list, client.InNamespace(namespace))).To(Succeed())
			return list.Items
		}
		types := map[extensionsv1alpha1.DNSRecordType]bool{}
		for _, obj := range objects(ctx) {
			Expect(operation.Wait(ctx, api.Client, &obj)).To(Succeed(), obj.Name)
			types[obj.Spec.RecordType] = true
		}
		Expect(types).To(HaveLen(8))
		adopted := recordsIn(transfer())
		Expect(adopted).To(HaveLen(len(recordsIn(before)) + len(objects(ctx))))
		Expect(slices.DeleteFunc(adopted, func(line string) bool { return strings.HasPrefix(line, "_trellis-") })).To(Equal(recordsIn(before)))
		Expect(os.ReadFile(manifests)).To(BeEquivalentTo(run(trellis, "dns", "import", "-n", namespace, save("zone", transfer()))))

		Expect(run(trellis, "release", "-n", namespace, "-l", "trellis.dev/imported-from="+w.zone, "--patience=2m")).To(MatchRegexp(`^(\S+ released\n)+$`))
		Expect(objects(ctx)).To(BeEmpty())
		Expect(recordsIn(transfer())).To(Equal(recordsIn(before)))
	})
})

var soaSerial = regexp.MustCompile(`( SOA \S+ \S+) \d+`)

// recordsIn returns the records that dig has printed, sorted and without the serial.
func recordsIn(transfer string) (records []string) {
	for line := range strings.Lines(transfer) {
		if line = strings.Join(strings.Fields(line), " "); line != "" && line[0] != ';' && !strings.Contains(line, " ANY TSIG ") {
			records = append(records, soaSerial.ReplaceAllString(line, "$1"))
		}
	}
	slices.Sort(records)
	return records
}
