package app_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
)

var _ = Describe("A running App", func() {
	BeforeEach(needNamespace)

	It("serves objects, probes and metrics, logs JSON, and stops cleanly on SIGTERM", func(ctx SpecContext) {
		metrics, health, pprof := testenv.FreeAddress(), testenv.FreeAddress(), testenv.FreeAddress()
		probe := start("--metrics-bind-address="+metrics, "--health-bind-address="+health, "--pprof-bind-address="+pprof)

		Eventually(stateOf(ctx, create(ctx, "a"))).Should(Equal("Create/Succeeded"))

		system := &corev1.Namespace{}
		Expect(seed.Client.Get(ctx, client.ObjectKey{Name: "kube-system"}, system)).To(Succeed())
		Eventually(probe).Should(gbytes.Say("begin a on %s\n", system.UID))
		Eventually(testenv.Fetch(health, "/healthz")).Should(Equal("ok"))
		Eventually(testenv.Fetch(health, "/readyz")).Should(Equal("ok"))
		Eventually(testenv.Fetch(pprof, "/debug/pprof/")).Should(ContainSubstring("goroutine"))
		Eventually(testenv.Fetch(metrics, "/metrics")).Should(ContainSubstring(
			`trellis_operations_total{kind="Extension",operation="create",result="succeeded",type="` + namespace + `"} 1`))
		leases := &coordinationv1.LeaseList{}
		Expect(seed.Client.List(ctx, leases, client.InNamespace(namespace))).To(Succeed())
		Expect(leases.Items).To(ConsistOf(HaveField("Name", "probe-leader-election")))

		Eventually(probe.Terminate()).Should(gexec.Exit(0))
		for line := range strings.Lines(string(probe.Err.Contents())) {
			Expect(json.Valid([]byte(line))).To(BeTrue(), line)
		}
	})

	It("takes the flags of a Gardener chart, and keeps the heartbeat", func(ctx SpecContext) {
		probe := start("--gardener-version=v1.155.2", "--heartbeat-namespace="+namespace, "--heartbeat-renew-interval-seconds=1",
			"--disable-controllers=healthcheck", "--webhook-config-server-port=10250", "--disable-webhooks=", "--log-format=text",
			"--healthcheck-max-concurrent-reconciles=5")
		lease := &coordinationv1.Lease{}
		renewal := func() (coordinationv1.LeaseSpec, error) {
			err := seed.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "gardener-extension-heartbeat"}, lease)
			return *lease.Spec.DeepCopy(), err
		}

		Eventually(renewal).Should(HaveField("HolderIdentity", HaveValue(Equal("probe"))))
		Eventually(renewal).Should(HaveField("RenewTime.Time", BeTemporally(">", lease.Spec.RenewTime.Time)))
		Expect(probe.Err).To(gbytes.Say(`\tINFO\tStarting\t`))
	})

	It("takes its health workers and its deadline from flags", func(ctx SpecContext) {
		metrics := testenv.FreeAddress()
		start("--metrics-bind-address="+metrics, "--poll", "--healthcheck-max-concurrent-reconciles=7", "--operation-deadline=1ms")
		Eventually(testenv.Fetch(metrics, "/metrics")).Should(ContainSubstring(`max_concurrent_reconciles{controller="extension-healthcheck"} 7`))
		Eventually(stateOf(ctx, create(ctx, "a"))).Should(Equal("Create/Error"))
	})

	It("knows a controller by each of its names", func() {
		metrics := testenv.FreeAddress()
		start("--metrics-bind-address="+metrics, "--controllers=probe_controller,healthcheck,heartbeat", "--lifecycle-max-concurrent-reconciles=9")
		Eventually(testenv.Fetch(metrics, "/metrics")).Should(ContainSubstring(`max_concurrent_reconciles{controller="extension"} 9`))
	})

	It("spares an actuator that keeps the manager's client a conflict with its own writes", func(ctx SpecContext) {
		probe := start("--patch-when-shown")
		create(ctx, "a")
		Eventually(probe).Should(gbytes.Say(`patched`))
		Expect(said(probe)()).To(ContainSubstring("patched: <nil>"))
	})

	It("works with a client that reads its own writes", func(ctx SpecContext) {
		probe := start("--read-your-writes", "--patch-when-shown")
		create(ctx, "a")
		Eventually(probe).Should(gbytes.Say(`patched`))
		Expect(said(probe)()).To(ContainSubstring("patched: <nil>"))
	})

	It("keeps managed fields for a provider that takes the cache's transform away", func(ctx SpecContext) {
		probe := start("--managers")
		create(ctx, "a")
		Eventually(probe).Should(gbytes.Say(`managers: [1-9] <nil>`))
	})

	DescribeTable("asks the API server for", func(flag, encoding string) {
		door, encodings := testenv.OpenDoor(seed.Config()), make(chan string, 1)
		DeferCleanup(door.Close)
		door.Disturb(1, testenv.About("extensions"), func(req *http.Request, send testenv.Send) (*http.Response, error) {
			encodings <- req.Header.Get("Accept-Encoding")
			return send()
		})
		kubeconfig := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		Expect(os.WriteFile(kubeconfig, door.Kubeconfig(), 0o600)).To(Succeed())
		start("--kubeconfig="+kubeconfig, flag)
		Eventually(encodings).Should(Receive(Equal(encoding)))
	},
		Entry("lists that are not compressed", "--plan-all=false", ""),
		Entry("compressed lists in a plan, which may run far away", "--plan-all", "gzip"),
	)

	It("acts only where DNS names it as the owner", func(ctx SpecContext) {
		zone := testenv.StartOwnerZone()
		zone.Publish("south")
		Expect(seed.Client.Create(ctx, zone.Record(namespace))).To(Succeed())
		obj := create(ctx, "a")
		probe := start("--seed-name=north", "--owner-check", "--owner-dns-server="+zone.Addr(), "--owner-check-period=4s")

		Eventually(stateOf(ctx, obj)).Should(Equal("Create/Error"))
		Expect(probe).NotTo(gbytes.Say("begin"))
		zone.Publish("north")
		Eventually(stateOf(ctx, obj)).Should(Equal("Create/Succeeded"))
	})

	It("serves only the types that it is told to, under the name that it is given", func(ctx SpecContext) {
		ignored := create(ctx, "ignored")
		served := create(ctx, "served", func(obj extension) { obj.Spec.Type += "-b" })
		probe := start("--types="+namespace+"-b", "--seed-name=north", "--max-concurrent-reconciles=1")

		Eventually(stateOf(ctx, served)).Should(Equal("Create/Succeeded"))
		Eventually(probe).Should(gbytes.Say("begin served on north"))
		Expect(stateOf(ctx, ignored)()).To(BeEmpty(), "the one worker would have come to it first")
	})
})
