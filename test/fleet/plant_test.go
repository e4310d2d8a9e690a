package fleet_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/operation"
)

func haveServer(status, reason, message string) types.GomegaMatcher {
	return haveCondition(v1alpha1.PlantAPIServerAvailable, status, reason, message)
}

func haveNodes(status, reason, message string) types.GomegaMatcher {
	return haveCondition(v1alpha1.PlantEveryNodeReady, status, reason, message)
}

func beAvailable() types.GomegaMatcher { return haveServer("True", "HealthzRequestSucceeded", "") }

func haveCloud(cloud, region string) types.GomegaMatcher {
	return HaveField("Status.ClusterInfo", HaveValue(HaveField("Cloud", v1alpha1.CloudInfo{Type: cloud, Region: region})))
}

func newNode(name, providerID string, labels map[string]string, conditions ...corev1.NodeCondition) *corev1.Node {
	node := &corev1.Node{ObjectMeta: named("", name), Spec: corev1.NodeSpec{ProviderID: providerID}, Status: corev1.NodeStatus{Conditions: conditions}}
	node.Labels = labels
	return node
}

var nodeReady = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue}

func addNodes(ctx context.Context, nodes ...*corev1.Node) {
	DeferCleanup(func(ctx SpecContext) error { return east.Client.DeleteAllOf(ctx, &corev1.Node{}) })
	for _, node := range nodes {
		create(ctx, east, node)
	}
}

// With this period, every check is owed to a change.
var _ = Describe("trellis-plant", Ordered, ContinueOnFailure, func() {
	var (
		namespace string
		access    *rest.Config
		secret    *corev1.Secret
		running   *extension
	)
	BeforeAll(func(ctx SpecContext) {
		access = documentedAccess(ctx, east, "plant", "")
		running = startExtension(ctx, "plant", hub.Namespace(ctx), "--health-check-period=1h", "--remote-timeout=1m")
	})
	BeforeEach(func(ctx SpecContext) {
		namespace = hub.Namespace(ctx)
		secret = create(ctx, hub, newKubeconfig(namespace, "edge", access))
	})

	It("describes a cluster from the nodes that have the data, also in kubectl's columns", func(ctx SpecContext) {
		addNodes(ctx,
			newNode("a", "no-scheme", map[string]string{corev1.LabelTopologyZone: "eu-west-1a"}, nodeReady),
			newNode("b", "aws:///i-1", map[string]string{corev1.LabelFailureDomainBetaRegion: "old"}, nodeReady),
			newNode("c", "gce://p/z/c", map[string]string{corev1.LabelTopologyRegion: "eu-west-1"}, nodeReady,
				corev1.NodeCondition{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse}, corev1.NodeCondition{Type: "Other", Status: corev1.ConditionTrue}))
		plant := create(ctx, hub, example[*v1alpha1.Plant]("plant/plant.yaml", namespace))

		await(ctx, hub, plant, beReady(), beAvailable(), haveNodes("True", "EveryNodeReady", ""), HaveField("Status.ObservedGeneration", int64(1)))
		Expect(kubectl("get", "plants", "-n", namespace)).To(MatchRegexp(
			`NAME +APISERVER +NODES +CLOUD +REGION +VERSION +STATUS +AGE\nedge +True +True +aws +eu-west-1 +v1\.\d+\S* +Succeeded`))
	})

	It("does not take a cluster without nodes for healthy", func(ctx SpecContext) {
		await(ctx, hub, create(ctx, hub, newPlant(namespace, "empty", "edge")), beAvailable(), haveNodes("False", "NoNodes", ""), haveCloud("<unknown>", "<unknown>"))
	})

	DescribeTable("names the first unhealthy node", func(ctx SpecContext, fault string, conditions ...corev1.NodeCondition) {
		addNodes(ctx, newNode("a", "", nil, nodeReady), newNode("b", "", nil, conditions...), newNode("c", "", nil))
		await(ctx, hub, create(ctx, hub, newPlant(namespace, "sick", "edge")), haveNodes("False", "NodesUnhealthy", "Node b has "+fault+". Unhealthy nodes: 2 of 3."))
	},
		Entry(nil, "no condition Ready"),
		Entry("not ready", "Ready=Unknown (NodeStatusUnknown)", corev1.NodeCondition{Type: "Ready", Status: "Unknown", Reason: "NodeStatusUnknown"}),
		Entry("disk", "DiskPressure=True", nodeReady, corev1.NodeCondition{Type: "DiskPressure", Status: "True"}),
		Entry("memory", "MemoryPressure=Unknown", nodeReady, corev1.NodeCondition{Type: "MemoryPressure", Status: "Unknown"}),
		Entry("PIDs", "PIDPressure=True", nodeReady, corev1.NodeCondition{Type: "PIDPressure", Status: "True"}),
		Entry("network", "NetworkUnavailable=True", nodeReady, corev1.NodeCondition{Type: "NetworkUnavailable", Status: "True"}),
	)

	It("reads past the first page of nodes", func(ctx SpecContext) {
		addNodes(ctx, newNode("z", "", nil))
		for i := range 250 {
			create(ctx, east, newNode(fmt.Sprint("n", i), "", nil, nodeReady))
		}
		await(ctx, hub, create(ctx, hub, newPlant(namespace, "large", "edge")), haveNodes("False", "NodesUnhealthy", "1 of 251"))
	})

	It("refuses more nodes than it has asked for, and a /healthz that goes on", func(ctx SpecContext) {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/healthz" {
				fmt.Fprint(w, strings.Repeat("ok", 1<<20))
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"apiVersion":"v1","kind":"NodeList","items":[{}%s]}`, strings.Repeat(",{}", 10_000))
		}))
		DeferCleanup(server.Close)
		config := &rest.Config{Host: server.URL, BearerToken: "unchecked"}
		config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		create(ctx, hub, newKubeconfig(namespace, "flood", config))
		await(ctx, hub, create(ctx, hub, newPlant(namespace, "flood", "flood")), haveNodes("Unknown", "ConditionCheckError", "not a page of nodes"),
			haveServer("False", "HealthzRequestFailed", "longer than the limit of 1 MiB"))
	})

	It("wakes every user of a changed Secret, keeps others' conditions, and shows no credential", func(ctx SpecContext) {
		plants := []*v1alpha1.Plant{create(ctx, hub, newPlant(namespace, "one", "edge")), create(ctx, hub, newPlant(namespace, "two", "edge"))}
		all := func(matchers ...types.GomegaMatcher) {
			GinkgoHelper()
			for _, plant := range plants {
				Expect(fmt.Sprint(await(ctx, hub, plant, matchers...).Status)).NotTo(ContainSubstring("expired-token"))
			}
		}
		checked := await(ctx, hub, plants[0], beAvailable())
		actuator.SetCondition(checked, gardencorev1beta1.Condition{Type: "Audited", Status: "True", Reason: "Elsewhere"})
		Expect(hub.Client.Status().Update(ctx, checked)).To(Succeed())

		expired := rest.CopyConfig(access)
		expired.BearerToken = "expired-token"
		setKubeconfig(ctx, secret, kubeconfigOf(expired))
		all(haveServer("False", "HealthzRequestError", "401 Unauthorized. [ERR_INFRA_UNAUTHENTICATED]"), haveNodes("Unknown", "ConditionCheckError", "Unauthorized"))

		setKubeconfig(ctx, secret, []byte("users: [{name: me, user: {token: expired-token, exec: {command: login}}}]"))
		all(failWith("users[me].exec"), haveServer("Unknown", "ConditionCheckError", "users[me].exec"), haveNodes("Unknown", "ConditionCheckError", "exec"))

		setKubeconfig(ctx, secret, kubeconfigOf(access))
		all(beReady(), beAvailable())
		await(ctx, hub, plants[0], haveCondition("Audited", "True", "Elsewhere", ""))
		Expect(string(running.Err.Contents())).NotTo(ContainSubstring("expired-token"))
	})

	It("holds a Secret until its last user goes or names another", func(ctx SpecContext) {
		one, two := create(ctx, hub, newPlant(namespace, "one", "edge")), create(ctx, hub, newPlant(namespace, "two", "edge"))
		await(ctx, hub, one, beReady())
		await(ctx, hub, two, beReady())
		remove(ctx, hub, secret)
		remove(ctx, hub, one)
		awaitGone(ctx, hub, one)
		await(ctx, hub, secret, HaveField("Finalizers", ConsistOf("trellis.dev/plant")))

		edit(ctx, hub, two, "spec: {secretRef: {name: other}}")
		awaitGone(ctx, hub, secret)
	})

	It("lets a Plant go whose Secret is absent, with its spec frozen meanwhile", func(ctx SpecContext) {
		plant := newPlant(namespace, "lost", "absent")
		plant.Finalizers = []string{"example.test/hold"}
		await(ctx, hub, create(ctx, hub, plant), failWith("create the Secret"), haveServer("Unknown", "ConditionCheckError", `"absent" not found`))
		remove(ctx, hub, plant)
		deleted := await(ctx, hub, plant, HaveField("Finalizers", ConsistOf("example.test/hold")))

		deleted.Spec.SecretRef.Name = "edge"
		Expect(hub.Client.Update(ctx, deleted)).To(MatchError(ContainSubstring("cannot change while it is being deleted")))
		edit(ctx, hub, plant, "metadata: {finalizers: null}")
		awaitGone(ctx, hub, plant)
	})

	It("closes the connection of a Plant that went without a Delete", func(ctx SpecContext) {
		relay := east.Relay()
		setKubeconfig(ctx, secret, kubeconfigOf(via(relay.URL(), access)))
		plant := await(ctx, hub, create(ctx, hub, newPlant(namespace, "dropped", "edge")), beAvailable())
		Expect(relay.Connections()).To(BeNumerically(">", 0))

		edit(ctx, hub, plant, `metadata: {finalizers: null, annotations: {trellis.dev/paused: "true"}}`)
		remove(ctx, hub, plant)
		Eventually(relay.Connections).Should(BeZero())
	})

	It("stops checking a migrated Plant, and checks a restored one", func(ctx SpecContext) {
		plant := await(ctx, hub, create(ctx, hub, newPlant(namespace, "moving", "edge")), beAvailable())
		Expect(operation.Request(ctx, hub.Client, plant, operation.Migrate)).To(Succeed())
		await(ctx, hub, plant, haveServer("Unknown", "NotWatched", ""), HaveField("Finalizers", BeEmpty()))
		Expect(operation.Request(ctx, hub.Client, plant, operation.Restore)).To(Succeed())
		await(ctx, hub, plant, beReady(), beAvailable())
	})

	It("shows by itself that a cluster died, hangs or is back, and writes only then", func(ctx SpecContext) {
		timed := startExtension(ctx, "plant", namespace, "--health-check-period=1s", "--worker-name=timed", "--leader-election=false")
		addNodes(ctx, newNode("a", "aws:///i-1", map[string]string{corev1.LabelTopologyZone: "eu-west-1a"}, nodeReady))
		relay := east.Relay()
		watch := func(name string, config *rest.Config) *v1alpha1.Plant {
			create(ctx, hub, newKubeconfig(namespace, name, config))
			plant := newPlant(namespace, name, name)
			plant.Labels = map[string]string{operation.LabelWorkerName: "timed"}
			return create(ctx, hub, plant)
		}
		mortal, silent := watch("mortal", via(relay.URL(), access)), watch("silent", silentCluster(afterSpec))
		await(ctx, hub, mortal, beAvailable(), haveNodes("True", "EveryNodeReady", ""))
		await(ctx, hub, silent, haveServer("False", "HealthzRequestFailed", "no answer within 500ms"), haveNodes("Unknown", "ConditionCheckError", "timed out"))

		relay.Cut()
		await(ctx, hub, mortal, haveServer("False", "HealthzRequestFailed", ""), haveNodes("Unknown", "ConditionCheckError", ""), haveCloud("aws", "eu-west-1a"))
		timed.expectOnlyReads(12)

		relay.Mend()
		await(ctx, hub, mortal, beAvailable(), haveNodes("True", "EveryNodeReady", ""))
	})
})
