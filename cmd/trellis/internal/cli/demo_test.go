package cli_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/miekg/dns"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// dnsEditor returns a function that replaces the demo's record behind its back,
// with the key that the seed holds.
func dnsEditor(ctx context.Context, kubeconfig string) func(addresses ...string) {
	GinkgoHelper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	c, err := client.New(config, client.Options{})
	Expect(err).NotTo(HaveOccurred())
	var secret corev1.Secret
	Expect(c.Get(ctx, client.ObjectKey{Namespace: "default", Name: "dns-credentials"}, &secret)).To(Succeed())
	keyName := string(secret.Data["tsigKeyName"])
	sender := dns.Client{Net: "tcp", Timeout: time.Minute, TsigSecret: map[string]string{keyName: string(secret.Data["tsigSecret"])}}

	return func(addresses ...string) {
		GinkgoHelper()
		update := new(dns.Msg).SetUpdate("example.test.")
		update.RemoveRRset([]dns.RR{&dns.A{Hdr: dns.RR_Header{Name: "www.example.test.", Rrtype: dns.TypeA}}})
		for _, address := range addresses {
			rr, err := dns.NewRR("www.example.test. 120 A " + address)
			Expect(err).NotTo(HaveOccurred())
			update.Insert([]dns.RR{rr})
		}
		reply, _, err := sender.ExchangeContext(ctx, update.SetTsig(keyName, dns.HmacSHA256, 300, time.Now().Unix()), string(secret.Data["server"]))
		Expect(err).NotTo(HaveOccurred())
		Expect(reply.Rcode).To(Equal(dns.RcodeSuccess))
	}
}

var _ = Describe("trellis demo", func() {
	BeforeEach(needBinary)

	It("creates, updates, moves and deletes a record, and leaves nothing behind", func() {
		r := start(nil, trellis, "demo")

		Eventually(r).Should(gexec.Exit())
		Expect(r.ExitCode()).To(BeZero(), r.stderr())
		story := []string{
			"seed-a  lastOperation: Create Succeeded", "www.example.test is 192.0.2.1",
			"seed-a  lastOperation: Reconcile Succeeded", "www.example.test is 192.0.2.2",
			"seed-a  lastOperation: Migrate Succeeded", "seed-b  lastOperation: Restore Succeeded",
			"0 wrong, 0 missing", "www.example.test is gone",
		}
		Expect(r.stdout()).To(MatchRegexp("(?s)" + strings.Join(story, ".*")))
		r.expectNothingLeft()
	})

	It("fails if DNS was wrong or silent during the move, though all ends well", func(ctx SpecContext) {
		pipe := filepath.Join(GinkgoT().TempDir(), "keyboard")
		Expect(syscall.Mkfifo(pipe, 0o600)).To(Succeed())
		keyboard, err := os.OpenFile(pipe, os.O_RDWR, 0)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(keyboard.Close)
		r := start(nil, "sh", "-c", `exec "$0" demo --step <"$1"`, trellis, pipe)
		setRecord := dnsEditor(ctx, r.await(`export KUBECONFIG=(.*)\n`))

		Expect(keyboard.WriteString("\n\n\n")).Error().NotTo(HaveOccurred())
		r.await(`4\. Restore`)
		setRecord("192.0.2.66")
		r.await(`wrong answer: \[192.0.2.66\]`)
		setRecord()
		r.await("missing answer")
		setRecord("192.0.2.2")
		Expect(keyboard.WriteString("\n\n")).Error().NotTo(HaveOccurred())

		Eventually(r).Should(gexec.Exit(1))
		Expect(r.stdout()).To(ContainSubstring("Restore Succeeded"))
		Expect(r.stderr()).To(MatchRegexp(`trellis: of \d+ DNS answers during the move, [1-9]\d* were wrong and [1-9]\d* were missing\n$`))
		r.expectNothingLeft()
	})
})
