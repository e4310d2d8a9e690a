package fleet_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// extension is a process on the hub, which calls itself "hub".
type extension struct {
	*gexec.Session
	metricsAddress string
}

func startExtension(ctx context.Context, name, namespace string, args ...string) *extension {
	GinkgoHelper()
	kubeconfig := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(os.WriteFile(kubeconfig, kubeconfigOf(documentedAccess(ctx, hub, name, namespace)), 0o600)).To(Succeed())
	free, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	Expect(free.Close()).To(Succeed())
	self, err := os.Executable()
	Expect(err).NotTo(HaveOccurred())
	if name != "plant" {
		args = append(args, "--namespace="+namespace)
	}
	e := &extension{metricsAddress: free.Addr().String()}
	e.Session = testenv.StartWithEnv([]string{asExtension + "=" + name}, self, append([]string{
		"--kubeconfig=" + kubeconfig, "--seed-name=hub", "--leader-election-namespace=" + namespace, "--log-format=text",
		"--health-bind-address=0", "--metrics-bind-address=" + e.metricsAddress,
	}, args...)...)
	return e
}

// metric returns the sum of the series that begin as the pattern says.
func (e *extension) metric(pattern string) (sum float64) {
	GinkgoHelper()
	var page []byte
	Eventually(func() error {
		resp, err := http.Get("http://" + e.metricsAddress + "/metrics")
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		page, err = io.ReadAll(resp.Body)
		return err
	}).Should(Succeed())
	for _, series := range regexp.MustCompile(`(?m)^`+pattern+`.* (\S+)$`).FindAllSubmatch(page, -1) {
		value, _ := strconv.ParseFloat(string(series[len(series)-1]), 64)
		sum += value
	}
	return sum
}

// expectOnlyReads waits until the extension has made so many more reads, with no write to any cluster between them.
// Leader election and events must be quiet.
func (e *extension) expectOnlyReads(count float64) {
	GinkgoHelper()
	const reads, writes = `rest_client_requests_total.*method="GET"`, `rest_client_requests_total.*method="(POST|PATCH|DELETE)"`
	Expect(e.metric(writes)).To(BeNumerically(">", 0))
	attempts := 0
	Eventually(func(g Gomega) {
		if attempts++; attempts > 3 { // The first may meet the end of earlier work.
			StopTrying("it keeps writing").Now()
		}
		written, read := e.metric(writes), e.metric(reads)
		Eventually(e.metric).WithArguments(reads).WithPolling(200 * time.Millisecond).Should(BeNumerically(">=", read+count))
		g.Expect(e.metric(writes)).To(Equal(written))
	}).Should(Succeed())
}

func (e *extension) stop() {
	GinkgoHelper()
	Eventually(e.Terminate()).Should(gexec.Exit(0))
}
