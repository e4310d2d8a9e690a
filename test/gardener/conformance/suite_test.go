package conformance

import (
	"context"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/gardener/gardener/pkg/client/kubernetes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/internal/lab/dnsserver"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/cloud"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/test/gardener/internal/crds"
)

const (
	interval = 50 * time.Millisecond
	timeout  = time.Minute

	zone = "example.test"
	// cloudType is served on both seeds, for every kind, throughout the suite.
	cloudType = "any-cloud"
)

var (
	gardenerCRDs []*apiextensionsv1.CustomResourceDefinition
	// Shoots start on the source seed, and some move to the destination.
	source, destination *testenv.Seed

	nameserver *dnsserver.Server
	theCloud   *cloud.Cloud
	cloudURL   string

	dnsBinary, providerBinary, resourceManagerBinary string
)

func TestConformance(t *testing.T) {
	log.SetLogger(GinkgoLogr)
	SetDefaultEventuallyPollingInterval(interval)
	specs.Run(t, "Gardener conformance")
}

var _ = BeforeSuite(func(ctx context.Context) {
	dnsBinary = testenv.Build(ctx, "extensions/dns/cmd/trellis-dns")
	providerBinary = testenv.Build(ctx, "test/gardener/internal/provider")
	resourceManagerBinary = buildTool(ctx, "gardener-resource-manager")

	var err error
	gardenerCRDs, err = crds.Load()
	Expect(err).NotTo(HaveOccurred())
	more, err := crds.ForResourceManager()
	Expect(err).NotTo(HaveOccurred())
	seeds := testenv.StartSeeds(ctx, 2, append(more, gardenerCRDs...)...)
	source, destination = seeds[0], seeds[1]

	nameserver, err = dnsserver.Start(zone)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(nameserver.Close)
	theCloud = cloud.New()
	server := httptest.NewServer(theCloud)
	DeferCleanup(server.Close)
	cloudURL = server.URL

	for _, seed := range seeds {
		seed.Client, err = client.NewWithWatch(seed.Config(), client.Options{Scheme: kubernetes.SeedScheme})
		Expect(err).NotTo(HaveOccurred())
		startProvider(trellis, cloudType, seed.Kubeconfig())
		startAdmission(ctx, seed)
	}
	for _, seed := range seeds {
		awaitAdmission(ctx, seed)
	}
})

// library is what a provider is built on.
type library string

const (
	gardener library = "Gardener"
	trellis  library = "Trellis"
)

// startProvider starts the cloud's actuator, which is the same on both libraries.
func startProvider(lib library, specType, kubeconfig string, flags ...string) *gexec.Session {
	GinkgoHelper()
	env := []string{"LIBRARY=" + string(lib), "TYPE=" + specType, "CLOUD=" + cloudURL, "KUBECONFIG=" + kubeconfig}
	return testenv.StartWithEnv(env, providerBinary, chartFlags(flags...)...)
}

// chartFlags are what a chart that gardenlet has installed passes, but for ports and the leader's Lease.
func chartFlags(more ...string) []string {
	return append([]string{"--gardener-version=v1.155.2", "--ignore-operation-annotation=false", "--extension-classes=shoot",
		"--leader-election=false", "--metrics-bind-address=0", "--health-bind-address=0"}, more...)
}

// kill ends a process as a crash would.
func kill(process *gexec.Session) {
	GinkgoHelper()
	Eventually(process.Kill()).Should(gexec.Exit())
}
