package incidents_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/testenv"
)

func kubeconfig(edit func(*clientcmdapi.Config)) []byte {
	config := must(clientcmd.LoadFromFile(seed.Kubeconfig()))
	edit(config)
	return must(clientcmd.Write(*config))
}

var _ = Describe("A night", Ordered, ContinueOnFailure, func() {
	var (
		t                       tenant
		in                      string
		dns, plant, cloud, gone extension
		zone, other             testenv.OwnerZone
		edge                    *testenv.Relay
	)

	BeforeAll(func(ctx context.Context) {
		needSeed()
		t, zone, other, edge = tenant(seed.Namespace(ctx)), testenv.StartOwnerZone(), testenv.StartOwnerZone(), seed.Relay()
		in = " -n " + t.String()
		dns = startExtension(nil, testenv.Build(ctx, "extensions/dns/cmd/trellis-dns"), "--types=rfc2136", "--backend-check-period=200ms", "--ignore-operation-annotation")
		plant = startExtension(nil, testenv.Build(ctx, "extensions/plant/cmd/trellis-plant"), "--health-check-period=3s")
		cloud, gone = startProvider("cloud", "--operation-timeout=10m"), startProvider("gone")
		startProvider("unscraped")
		create(ctx, t.secret("dns", zone.SecretData()), t.secret("other", other.SecretData()),
			&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}, Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}},
			t.secret("edge", map[string][]byte{"kubeconfig": kubeconfig(func(c *clientcmdapi.Config) { c.Clusters["seed-a"].Server = edge.URL() })}))
		createReady(ctx, t.record("www", "rfc2136", "dns"), t.record("elsewhere", "rfc2136", "other"), t.plant("edge"),
			t.extension("fine", "cloud"), t.extension("stuck", "cloud"), t.extension("orphaned", "gone"))
	})

	It("begins with nothing to report", func() {
		soon("status" + in).Should(prints(0, `dnsrecord/www +rfc2136 +Create +Succeeded +100% +\w+ +<none> +\w+ +www.example.test\n`, `plant/edge .* Healthy +\w+ +v1\.\S+\n`))
		soon("status --failing" + in).Should(And(prints(0, "^$"), HaveField("Err", ContainSubstring("No trouble among the 6 objects"))))
		soon("doctor" + in).Should(prints(0, `^([\w ]+: ok\n){9}$`))
		Expect(trellis("explain dnsrecord/www" + in)).To(prints(0, "shows no trouble", "Nothing is due. It is checked for drift every 30m", "served by trellis-dns .*which is alive", "Next step: none"))
	})

	It("shows the version of a CNI that runs, not the one that is asked for", func(ctx context.Context) {
		network := &extensionsv1alpha1.Network{ObjectMeta: tenant(seed.Namespace(ctx)).meta("cni")}
		network.Spec.Type, network.Spec.ProviderConfig = "cilium", &runtime.RawExtension{Raw: []byte(`{"version":"1.18.12"}`)}
		create(ctx, network)
		network.Status.ProviderStatus = &runtime.RawExtension{Raw: []byte(`{"version":"1.17.3"}`)}
		Expect(seed.Client.Status().Update(ctx, network)).To(Succeed())
		Expect(trellis("status -n " + network.Namespace)).To(prints(0, `network/cni +cilium .* 1\.17\.3 `))
	})

	It("shows a dead cluster's Plant as unhealthy", func() {
		edge.Cut()
		soon("status plant/edge" + in).Should(prints(0, `Unhealthy .* APIServerAvailable is False: \w`))
	})

	It("shows a DNS server that is down though nothing is due, on its records alone and with no write to them", func(ctx context.Context) {
		watch := startTrellis("status dnsrecord --failing --watch" + in)
		record := t.record("www", "", "")
		patch(ctx, record, "{}")
		before := record.ResourceVersion
		Expect(zone.Close()).To(Succeed())

		Eventually(watch).Should(gbytes.Say(`dnsrecord/www .* Unhealthy .* the rfc2136 backend ` + zone.Addr() + ` does not answer`))
		Expect(string(watch.Out.Contents())).NotTo(ContainSubstring("elsewhere"))
		patch(ctx, record, "{}")
		Expect(record.ResourceVersion).To(Equal(before))
	})

	It("shows an uninstalled extension on its objects", func() {
		Eventually(gone.Terminate()).Should(gexec.Exit(0))
		Expect(trellis("status extension/orphaned" + in)).To(prints(0, `Succeeded .* Unknown .* the extension provider-gone is not running`))
	})

	It("tells each cause from the others", func(ctx context.Context) {
		for _, name := range []string{"polled", "mute", "hung", "terminal", "failing-a", "failing-b"} {
			create(ctx, t.extension(name, "cloud"))
		}
		create(ctx, t.record("typo", "RFC2136", "dns"), t.extension("hung-in-poll", "unscraped"))
		Expect(seed.Client.Delete(ctx, t.extension("stuck", ""))).To(Succeed())
		group := func(heading string, rows ...string) string {
			return `(?m)^` + heading + `.*\nNAME .*\n` + strings.Join(rows, `.*\n`) + `.*\n(\n|\z)`
		}
		soon("status --failing --patience 2s" + in).Should(And(HaveField("Out", Not(ContainSubstring("fine"))), prints(1,
			group(`Polling, 2 objects`, "extension/mute", `extension/polled .* 40% .* Waiting for the load balancer`),
			group(`CallRunning, 2 objects`, "extension/hung ", "extension/hung-in-poll .* 70% "),
			group(`TerminalError, 1 object: .*ERR_CONFIGURATION_PROBLEM`, `extension/terminal .* not tried again; .*no such \\x1b\[2J size`),
			group(`Failing, 2 objects: .*ERR_INFRA_QUOTA_EXCEEDED`, "extension/failing-a", "extension/failing-b"),
			group(`Failing, 1 object: .*MADE_UP`, "extension/stuck .* being deleted; .*still in use"),
			group(`NotServed, 1 object: .*"RFC2136"; trellis-dns serves "rfc2136"`, "dnsrecord/typo"),
			group(`BackendDown, 1 object`, "dnsrecord/www"),
			group(`ExtensionDown, 1 object`, "extension/orphaned"),
			group(`Unhealthy, 1 object: .*APIServerAvailable`, "plant/edge"))))

		var list struct {
			Items []struct{ Name, Trouble string }
		}
		Expect(yaml.Unmarshal([]byte(trellis("status extensions --failing --patience 1h -o json"+in).Out), &list)).To(Succeed())
		Expect(list.Items).To(And(HaveLen(5), ContainElement(HaveField("Trouble", "TerminalError")), Not(ContainElement(HaveField("Name", "polled")))))
	})

	DescribeTable("explains", func(object string, sentences ...string) {
		soon("explain --patience 1s " + object + in).Should(prints(0, sentences...))
	},
		Entry(nil, "extension/terminal", "Create is due, because the last Create has not succeeded", "The error is terminal", `Warning CreateFailed: .*\\x1b`, `\n  trellis reconcile extension/terminal -n \S+ --wait\n$`),
		Entry(nil, "extension/failing-a", `no room for failing-a \[ERR_INFRA_QUOTA_EXCEEDED\]`, `not terminal. The next try comes within \dm\d+s\.`, "Written by incidents"),
		Entry(nil, "extension/hung", `began \w+ ago, and has not returned. Its deadline is 10m`, `kubectl logs`),
		Entry(nil, "extension/hung-in-poll", `at 70%: Waiting for the disk\nA call of the provider began \w+ ago, and has not returned`),
		Entry(nil, "extension/polled", `in progress for \w+, and is polled. The provider says, at 40%: Waiting for the load balancer`),
		Entry(nil, "extension/stuck", `Delete is due, because the object was deleted`, `leave standing what it made:\n  trellis release extension/stuck`),
		Entry(nil, "extension/orphaned", `provider-gone .*which is not running: its Lease default/provider-gone-leader-election`),
		Entry(nil, "dnsrecord/www", `Nothing is due`, `Its backend 127\S+ has not answered`),
		Entry(nil, "plant/edge", `APIServerAvailable has been False`),
	)

	It("explains a hold by the extension's own rules, with commands that lift it", func(ctx context.Context) {
		follow := func(sentences ...string) {
			GinkgoHelper()
			told := trellis("explain extension/fine" + in)
			Expect(told).To(prints(0, sentences...))
			Expect(trellis(regexp.MustCompile(`\n  trellis (.*)\n$`).FindStringSubmatch(told.Out)[1])).To(prints(0))
		}
		fine := t.extension("fine", "")
		patch(ctx, fine, `{"metadata":{"annotations":{"trellis.dev/paused":"true"}},"spec":{"providerConfig":{"size":2}}}`)
		var list struct{ Items []struct{ Since time.Time } }
		Expect(yaml.Unmarshal([]byte(trellis("status extension/fine -o json"+in).Out), &list)).To(Succeed())
		Expect(list.Items).To(ConsistOf(HaveField("Since", BeTemporally(">", fine.Status.LastOperation.LastUpdateTime.Time))), "the wait began with the edit")
		follow("It is held: paused")
		follow("It is held: spec changed but not requested")
		Expect(trellis("explain extension/fine" + in)).To(prints(0, "shows no trouble"))

		patch(ctx, t.record("elsewhere", "", ""), `{"metadata":{"annotations":{"trellis.dev/paused":"true"}},"spec":{"ttl":77}}`)
		Expect(trellis("explain dnsrecord/elsewhere" + in)).To(prints(0, "Reconcile is due, because the spec has changed"))
		Expect(trellis("resume dnsrecord/elsewhere" + in)).To(prints(0))
		soon("explain dnsrecord/elsewhere" + in).Should(prints(0, `Normal Changed: .*77`))
	})

	It("shows several contexts, though one is dead", func() {
		path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		Expect(os.WriteFile(path, kubeconfig(func(c *clientcmdapi.Config) {
			c.Contexts["twin"], c.Contexts["dead"], c.Clusters["dead"] = c.Contexts["seed-a"], c.Contexts["seed-a"].DeepCopy(), c.Clusters["seed-a"].DeepCopy()
			c.Contexts["dead"].Cluster, c.Clusters["dead"].Server = "dead", "https://"+testenv.FreeAddress()
		}), 0o600)).To(Succeed())
		line, table := "status extension/fine --kubeconfig "+path+in, `^CONTEXT +NAME .*\nseed-a +extension/fine .*\ntwin +extension/fine .*\n$`
		Expect(trellis(line + " --context seed-a --context twin")).To(prints(0, table))
		Expect(trellis(line + " --context seed-a,twin,seed-a")).To(prints(0, table))
		Expect(trellis(line + " --all-contexts")).To(And(prints(1, table), HaveField("Err", ContainSubstring("in dead: "))))
	})

	It("has the doctor find what is not served, dead or stuck", func() {
		Expect(trellis("doctor" + in)).To(prints(1,
			`Leases: 1 problem\n  - The extension provider-gone is not running.*\n.*kubectl delete lease provider-gone-leader-election -n default`,
			`dnsrecord/typo in \S+: .*"RFC2136"; trellis-dns serves "rfc2136"`, `Backends: 1 problem`, `The deletion of extension/stuck .* is stuck`, `Overlaps: ok`))
	})

	It("has a real Prometheus raise another alert for each cause, and answer every query of the dashboard", func(ctx context.Context) {
		tamper(ctx, other, "elsewhere.example.test.")
		patch(ctx, t.secret("other", nil), `{"stringData":{"touched":"to bring the resync forward"}}`)
		impatient := startProvider("impatient", "--operation-timeout=1s")
		create(ctx, t.extension("hung-past-deadline", "impatient"))
		prometheus := startPrometheus(map[string]extension{"dns": dns, "plant": plant, "cloud": cloud, "impatient": impatient, "gone": gone})

		Eventually(prometheus.query).WithArguments(`ALERTS{alertstate="firing", namespace="system", job!="impatient"}`, "job", "alertname", "code", "condition", "backend").
			WithPolling(time.Second).Should(ConsistOf(
			"gone TrellisNoLeader", "dns TrellisBackendDown "+zone.Addr(), "plant TrellisObjectsUnhealthy APIServerAvailable", "plant TrellisObjectsUnhealthy EveryNodeReady",
			"cloud TrellisOperationStuck", "cloud TrellisCallHung", "cloud TrellisDeletionStuck", "cloud TrellisTerminalErrors ERR_CONFIGURATION_PROBLEM",
			"cloud TrellisObjectsFailing ERR_INFRA_QUOTA_EXCEEDED", "cloud TrellisObjectsFailing other"))
		for query, want := range map[string][]string{
			`ALERTS{alertname="TrellisCallIgnoresDeadline"}`:                {"impatient"},
			`trellis_drift_repairs_total == 1`:                              {"dns"},
			`trellis_backend_up{type="kubernetes"} == 0`:                    {"plant"},
			`trellis_backend_up == 1`:                                       {"dns"},
			`trellis_objects_failing{code="ERR_INFRA_QUOTA_EXCEEDED"} == 2`: {"cloud"},
			`trellis_build_info{version!=""}`:                               {"dns", "plant", "cloud", "impatient"},
		} {
			Eventually(prometheus.query).WithArguments(query, "job").Should(ConsistOf(want), query)
		}
		soon("explain extension/hung-past-deadline" + in).Should(prints(0, "in trouble for .*: a call of the provider ignores its deadline", "timed out after 1s", "next try has to wait"))
		for _, query := range dashboardQueries() {
			Eventually(prometheus.query).WithArguments(query).ShouldNot(BeEmpty(), query)
		}

		By("and clear them as the causes go")
		edge.Mend()
		Expect(trellis("release extension polled mute terminal failing-a failing-b stuck --patience 1m" + in)).To(prints(0))
		Eventually(prometheus.query).WithArguments(`ALERTS{job=~"cloud|plant"}`, "alertname").WithPolling(time.Second).Should(ConsistOf("TrellisCallHung"))
	})

	It("still shows the extension as missing once its Lease is gone too", func(ctx context.Context) {
		Expect(seed.Client.Delete(ctx, lease("provider-gone-leader-election"))).To(Succeed())
		create(ctx, lease("stranger-leader-election"))
		DeferCleanup(seed.Client.Delete, lease("stranger-leader-election"))
		Expect(trellis("status extension/orphaned --failing" + in)).To(prints(1, `NotServed, 1 object: no extension says that it serves the kind Extension of type "gone"`))

		By("unless it may be of a release that announces nothing")
		create(ctx, lease("provider-gone-leader-election"))
		DeferCleanup(seed.Client.Delete, lease("provider-gone-leader-election"))
		Expect(trellis("status extension/orphaned --failing" + in)).To(prints(0))
	})
})
