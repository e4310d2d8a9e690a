package app_test

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func expectOneLine(probe *gexec.Session, code int, pattern string) {
	GinkgoHelper()
	Eventually(probe).Should(gexec.Exit(code))
	Expect(string(probe.Err.Contents())).To(MatchRegexp(`^probe: .*` + pattern + `.*\n$`))
}

// serveExtensions takes the kind Extension off the API server, or puts it back.
func serveExtensions(ctx context.Context, served bool) {
	GinkgoHelper()
	crd := &apiextensionsv1.CustomResourceDefinition{}
	Expect(seed.Client.Get(ctx, client.ObjectKey{Name: "extensions.extensions.gardener.cloud"}, crd)).To(Succeed())
	crd.Spec.Versions[0].Served = served
	Expect(seed.Client.Update(ctx, crd)).To(Succeed())
	Eventually(func() (bool, error) {
		lists, err := discovery.NewDiscoveryClientForConfigOrDie(seed.Config()).ServerPreferredResources()
		for _, list := range lists {
			for _, resource := range list.APIResources {
				if resource.Kind == "Extension" {
					return true, err
				}
			}
		}
		return false, err
	}).Should(Equal(served))
}

var _ = Describe("Start-up", func() {
	BeforeEach(needNamespace)

	DescribeTable("prints and exits", func(flag, pattern string) {
		probe := start(flag, "--kubeconfig=none")
		Eventually(probe).Should(gexec.Exit(0))
		Expect(string(probe.Out.Contents())).To(MatchRegexp(pattern))
	},
		Entry("the version", "--version", `^probe \S+`),
		Entry("the flags, the author's among them", "--help", `(?s)--block.*--extension-max-concurrent-reconciles.*--seed-name`),
	)

	DescribeTable("ends with one line for a bad flag", func(args, pattern string) {
		expectOneLine(start(strings.Fields(args)...), 2, pattern)
	},
		Entry(nil, "--fast", `unknown flag: --fast \(see --help\)`),
		Entry(nil, "--leader-election false", `--leader-election=false`),
		Entry(nil, "--log-level=loud", `--log-level does not know "loud"; choose from: debug`),
		Entry(nil, "--types=other", `--types does not know "other"; choose from: test-`),
		Entry(nil, "--max-concurrent-reconciles=0", `must be at least 1`),
		Entry(nil, "--healthcheck-max-concurrent-reconciles=many", `"many" is not a number of workers`),
		Entry(nil, "--operation-deadline=-1s", `must not be negative`),
		Entry(nil, "--resync-period=5", `--resync-period.*missing unit`),
		Entry(nil, "--resync-period=https://me:secret@example.test", `"https://\*\*\*@example.test" for .* "https://\*\*\*@`),
		Entry(nil, "--worker-name=Shard_1", `--worker-name="Shard_1" is not a valid name`),
		Entry(nil, "--metrics-bind-address=8080", `use HOST:PORT`),
		Entry(nil, "--owner-dns-server=127.0.0.1", `add --owner-check`),
		Entry(nil, "--owner-check --owner-dns-server=udp://127.0.0.1", `use HOST or HOST:PORT`),
		Entry(nil, "--controllers=dnsrecord", `--controllers does not know "dnsrecord"; choose from: extension, healthcheck, heartbeat, lifecycle, probe_controller`),
		Entry(nil, "--lifecycle-max-concurrent-reconciles=-1", `--lifecycle-max-concurrent-reconciles must be at least 1`),
	)

	It("ends with one line for a kubeconfig that cannot be read", func() {
		path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		expectOneLine(start("--kubeconfig="+path), 1, "check --kubeconfig")
		Expect(os.WriteFile(path, []byte("clusters: ["), 0o600)).To(Succeed())
		expectOneLine(start("--kubeconfig="+path), 1, "check --kubeconfig")
	})

	It("ends with one line for an API server that is away", func() {
		relay := seed.Relay()
		relay.Cut()
		expectOneLine(start("--master="+relay.URL()), 1, relay.URL()+" cannot be reached")
	})

	It("ends with one line for a port in use", func() {
		taken, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(taken.Close)
		expectOneLine(start("--health-bind-address="+taken.Addr().String()), 1, "free ports")
	})

	It("ends with one line for a missing CRD", func(ctx SpecContext) {
		serveExtensions(ctx, false)
		DeferCleanup(serveExtensions, true)
		expectOneLine(start(), 1, `Extension.* is not installed; run: trellis crds`)
	})
})
