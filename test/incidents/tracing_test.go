package incidents_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/tracing"
)

// leak puts a credential wherever a careless provider would.
func leak(ctx context.Context) error {
	secret, err := actuator.Secret(ctx, corev1.SecretReference{Name: "leaky"})
	if err != nil {
		return err
	}
	password := string(secret.Data["password"])
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://user:only-in-login@%s/keys/%s?q=only-in-query", secret.Data["host"], password), nil)
	resp, err := (&http.Client{Transport: tracing.Transport(nil)}).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return fmt.Errorf("%s is refused", password)
}

var receiver string

// The receiver is not under test, so it is spared the race detector, which would make a first build much slower.
var needReceiver = specs.Once(func(ctx context.Context) {
	receiver = testenv.Root("bin/test/otlpsink")
	output, err := exec.CommandContext(ctx, "go", "-C", testenv.Root("hack/otlpsink"), "build", "-ldflags=-s -w", "-o", receiver).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)
})

type span struct {
	Name, Trace, ID, Parent, Failure string
	Resource, Attributes             map[string]any
}

var _ = Describe("Tracing, into the OpenTelemetry Collector's receiver", func() {
	var (
		t                        tenant
		sink                     *gexec.Session
		httpAddress, grpcAddress string
	)
	BeforeEach(func(ctx context.Context) {
		needSeed()
		t, httpAddress, grpcAddress = tenant(seed.Namespace(ctx)), testenv.FreeAddress(), testenv.FreeAddress()
		needReceiver()
		sink = testenv.Start(receiver, httpAddress, grpcAddress)
		Eventually(sink.Err).Should(gbytes.Say("listening"))
	})

	// traceOf returns the span of the first operation on an object, and all of its trace.
	traceOf := func(name string) (root span, all []span) {
		GinkgoHelper()
		Eventually(func() bool {
			all = nil
			for line := range strings.Lines(string(sink.Out.Contents())) {
				if s := (span{}); json.Unmarshal([]byte(line), &s) == nil {
					all = append(all, s)
				}
			}
			i := slices.IndexFunc(all, func(s span) bool { return s.Attributes["trellis.name"] == name })
			if i >= 0 {
				root = all[i]
			}
			return i >= 0
		}).Should(BeTrue())
		Expect(all).NotTo(ContainElement(And(HaveField("Parent", ""), HaveField("Attributes", Not(HaveKey("trellis.operation"))))), "only operations begin traces")
		return root, slices.DeleteFunc(all, func(s span) bool { return s.Trace != root.Trace })
	}
	// Without an election a clean stop leaves no Lease for other specs to find.
	stop := func(e extension) { Eventually(e.Terminate()).Should(gexec.Exit(0)) }

	It("gives an operation of trellis-dns a span with its requests below, and sends it at a stop", func(ctx context.Context) {
		zone := testenv.StartOwnerZone()
		dns := startExtension([]string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + httpAddress, "OTEL_BSP_SCHEDULE_DELAY=3600000", "OTEL_RESOURCE_ATTRIBUTES=seed=north"},
			testenv.Build(ctx, "extensions/dns/cmd/trellis-dns"), "--types=rfc2136", "--leader-election=false", "--worker-name=traced")
		record := t.record("traced", "rfc2136", "dns")
		record.Labels = map[string]string{operation.LabelWorkerName: "traced"}
		create(ctx, t.secret("dns", zone.SecretData()))
		createReady(ctx, record)
		stop(dns)

		root, all := traceOf("traced")
		Expect(root).To(And(HaveField("Name", "create DNSRecord"), HaveField("Parent", ""), HaveField("Attributes", HaveKeyWithValue("trellis.result", "succeeded")),
			HaveField("Resource", And(HaveKeyWithValue("service.name", "trellis-dns"), HaveKeyWithValue("seed", "north")))))
		Expect(all).To(ContainElements(
			And(HaveField("Name", "PATCH"), HaveField("Parent", root.ID), HaveField("Attributes", HaveKeyWithValue("url.path", HaveSuffix("/dnsrecords/traced/status")))),
			And(HaveField("Name", "keep record"), HaveField("Parent", root.ID)),
			And(HaveField("Name", "DNS UPDATE"), HaveField("Attributes", HaveKeyWithValue("server.address", zone.Addr())))))
		Expect(string(dns.Err.Contents())).To(MatchRegexp(`Operation succeeded.*"trace_id":"` + root.Trace))
		Expect(string(sink.Out.Contents())).NotTo(ContainSubstring(string(zone.SecretData()["tsigSecret"])))
	})

	It("masks credentials, over gRPC too", func(ctx context.Context) {
		backend := httptest.NewServer(http.NotFoundHandler())
		DeferCleanup(backend.Close)
		provider := startExtension([]string{
			providerType + "=traced", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://" + grpcAddress, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_BSP_SCHEDULE_DELAY=50", "OTEL_SERVICE_NAME=renamed",
		}, self(), "--leader-election=false")
		create(ctx, t.secret("leaky", map[string][]byte{"password": []byte("open-sesame"), "host": []byte(backend.Listener.Addr().String())}), t.extension("leaky", "traced"))

		root, all := traceOf("leaky")
		Expect(root).To(And(HaveField("Failure", "[redacted] is refused"), HaveField("Resource", HaveKeyWithValue("service.name", "renamed"))))
		Expect(all).To(ContainElement(And(HaveField("Parent", root.ID), HaveField("Failure", "Not Found"),
			HaveField("Attributes", And(HaveKeyWithValue("url.path", "/keys/[redacted]"), HaveKeyWithValue("http.response.status_code", 404.0))))))
		stop(provider)
		Expect(string(sink.Out.Contents())).NotTo(MatchRegexp("open-sesame|only-in"))
	})

	It("works and stops as ever while the receiver is away", func(ctx context.Context) {
		provider := startExtension([]string{providerType + "=unheard", "OTEL_EXPORTER_OTLP_ENDPOINT=http://" + testenv.FreeAddress()}, self(), "--leader-election=false")
		createReady(ctx, t.extension("fine", "unheard"))
		stop(provider)
		Expect(provider.Err).To(gbytes.Say("Tracing has failed"))
	})
})
