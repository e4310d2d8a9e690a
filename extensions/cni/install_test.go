package cni_test

import (
	"context"
	"fmt"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	chartcommon "helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
)

const noCleanup = "shoot.gardener.cloud/no-cleanup"

var _ = Describe("Installing", func() {
	BeforeEach(needShoot)

	It("keeps the rules for every actuator", func() {
		actuatortest.Conformance(GinkgoT(), actuatortest.Suite[*network]{
			NewActuator: func(ctx context.Context, _ client.Client) actuator.Actuator[*network] { return plain.actuator(ctx) },
			Object:      cilium("{version: 1.17.0, uninstallOnDelete: true}"),
			Change:      func(obj *network) { obj.Spec = cilium("{version: 1.18.0, uninstallOnDelete: true}").Spec },
			Options:     plain.options(),
			Observe: func(context.Context, client.Client) (actuatortest.World, error) {
				world := actuatortest.World{}
				for _, t := range chartThings {
					if t.exists() {
						world[t.kind] = t.get().GetResourceVersion()
					}
				}
				for _, record := range records() {
					world[record.Name] = record.Labels["status"]
				}
				return world, nil
			},
		})
	})

	It("succeeds without nodes, and reports the workloads as they become ready", func() {
		h := gardener.install(cilium(""))
		Expect(h).To(haveHealth("Progressing", "DaemonSet kube-system/cilium has no node to run on"))
		uid := agent.get().GetUID()

		agent.patch("status: {observedGeneration: 1, desiredNumberScheduled: 2, numberReady: 1, updatedNumberScheduled: 2}")
		Expect(h.Advance(3 * period)).To(And(beReady(), haveHealth("False", "has 1 of 2 pods ready")))
		markReady()
		Expect(h.Advance(period)).To(haveHealth("True", "ready"))
		Expect(agent.get().GetUID()).To(Equal(uid))
		Expect(h.Apply(cilium("version: 1.17.0"))).To(haveHealth("Progressing", "is being rolled out"))
	})

	It("labels all that it makes in a shoot as Gardener expects", func() {
		gardener.install(annotated(cilium(""), initialValues, "hooks: true"))
		for _, t := range append(chartThings, setupJob, ownerLayer) {
			Expect(t.get().GetLabels()).To(HaveKeyWithValue(noCleanup, "true"), t.kind)
		}
		for _, t := range []thing{agent, operator, setupJob} {
			Expect(t.field("spec.template.metadata.labels")).To(And(
				HaveKeyWithValue(noCleanup, "true"),
				HaveKeyWithValue("networking.gardener.cloud/to-apiserver", "allowed"),
				HaveKeyWithValue("networking.gardener.cloud/to-dns", "allowed"),
				HaveKeyWithValue("networking.gardener.cloud/to-public-networks", "allowed"),
			), t.kind)
		}
		critical := HaveKeyWithValue("node.gardener.cloud/critical-component", "true")
		Expect([]any{agent.get().GetLabels(), agent.field("spec.template.metadata.labels")}).To(HaveEach(critical))
		Expect(operator.field("spec.template.metadata.labels")).NotTo(critical)
		Expect(operator.field("spec.template.spec.tolerations")).To(ConsistOf(HaveKeyWithValue("key", "node.gardener.cloud/critical-components-not-ready")))
		Expect(records()[0].Labels).To(And(HaveKeyWithValue("trellis.dev/managed-by", "trellis-cni"), HaveKeyWithValue("trellis.dev/type", "cni")))
	})

	It("makes a release that the helm command reads, and undoes what that command changes", func() {
		h := plain.install(cilium(""))
		Expect(agent.get().GetLabels()).NotTo(HaveKey(noCleanup))
		Expect(helm("list", "--selector=trellis.dev/type=cni", "--output=json")).To(And(
			ContainSubstring(`"chart":"cilium-1.18.0"`), ContainSubstring(`"status":"deployed"`)))
		Expect(helm("get", "values", "cilium")).To(ContainSubstring("- 100.96.0.0/11"))

		helm("upgrade", "cilium", testChart, "--reuse-values", "--set=operator.replicas=3", "--force-conflicts")
		Expect(h.Advance(period)).To(beReady())
		Expect(operator.field("spec.replicas")).To(BeEquivalentTo(1))
	})

	It("rolls nothing back when a write fails, keeps the history short, and finishes later", func() {
		door.Disturb(testenv.Always, patchesOf("deployments"), testenv.Refuse(http.StatusForbidden))
		h := plain.apply(cilium(""))
		uid := agent.get().GetUID()
		for len(h.Calls()) < 7 {
			h.Advance(period / 300)
		}
		Expect(h).To(And(haveError("Forbidden"), haveHealth("False", "has failed")))
		Expect(revisions()).To(And(HaveLen(5), HaveEach(HaveSuffix("failed"))))

		door.Mend()
		Expect(h.Settle()).To(beReady())
		Expect(revisions()).To(And(HaveLen(5), ContainElement(HaveSuffix("deployed"))))
		Expect(agent.get().GetUID()).To(Equal(uid))
	})

	It("finishes an install whose connection was cut", func() {
		door.Disturb(1, patchesOf("daemonsets"), func(req *http.Request, send testenv.Send) (*http.Response, error) {
			refuseAll(http.StatusBadGateway)
			door.CloseClientConnections()
			return testenv.Hang(req, send)
		})
		h := plain.apply(cilium(""))
		Expect(h).NotTo(beReady())
		Expect(revisions()).To(Equal([]string{"1 pending-install"}))

		door.Mend()
		Expect(h.Settle()).To(beReady())
		Expect(revisions()).To(Equal([]string{"1 superseded", "2 deployed"}))
		Expect(chartThings).To(HaveEach(Satisfy(thing.exists)))
	})

	It("does not wait for a hook after an upgrade, and runs it again until it passes", func() {
		h := setup{healthPeriod: period / 10}.install(cilium(""))
		setOwnerValues("hooks: true")
		Expect(h.Advance(period)).To(beReady())
		markReady()
		for range 3 {
			h.Restart() // It resyncs, so that a health check comes next.
			uid := setupJob.get().GetUID()
			timeOut(setupJob)
			Expect(h.Advance(period / 10)).To(haveHealth("False", "Job kube-system/cilium-setup has failed"))
			Expect(h.Advance(period)).To(beReady())
			Expect(setupJob.get().GetUID()).NotTo(Equal(uid))
		}
		complete(setupJob)
		Expect(h.Advance(period)).To(And(beReady(), haveHealth("True", "")))
		Expect(revisions()).To(Equal([]string{"1 superseded", "2 deployed"}))

		setupJob.delete()
		h.Advance(period)
		Expect(setupJob.exists()).To(BeFalse())
	})

	It("applies Calico's CRDs from either place, in a privileged namespace, and restores a deleted one", func() {
		crd := func(version string) []byte {
			return fmt.Appendf(nil, `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "pools.example.com"},
				"spec": {"group": "example.com", "scope": "Cluster", "names": {"kind": "Pool", "plural": "pools"}, "versions": [{"name": "v1",
				"served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "description": %q}}}]}}`, version)
		}
		onlyTemplate := func(text []byte) func(*chart.Chart) {
			return func(c *chart.Chart) { c.Templates = []*chartcommon.File{{Name: "templates/only.yaml", Data: text}} }
		}
		pool := onlyTemplate([]byte("{apiVersion: example.com/v1, kind: Pool, metadata: {name: default}}"))
		repository.Publish(testChart, "tigera-operator", "v3.31.0", pool, func(c *chart.Chart) {
			c.Files = []*chartcommon.File{{Name: "crds/pools.yaml", Data: crd("old")}}
		})
		repository.Publish(testChart, "tigera-operator", "v3.32.0", pool)
		repository.Publish(testChart, "crd.projectcalico.org.v1", "v3.32.0", onlyTemplate(crd("new")))
		definition, made := thing{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "pools.example.com"}, thing{"example.com/v1", "Pool", "", "default"}

		foreign := &unstructured.Unstructured{}
		Expect(foreign.UnmarshalJSON(crd("another's"))).To(Succeed())
		create(context.Background(), shoot.Client, foreign)
		h := plain.apply(newNetwork("calico", "version: 3.31.0"))
		Expect(h).To(haveError("pools.example.com was not made by Trellis", misconfigured))
		Expect(fmt.Sprint(definition.field("spec.versions"))).To(ContainSubstring("description:another's"))

		Expect(h.Edit(annotate(adopt, "true"))).To(beReady())
		Expect(h).To(haveHealth("Progressing", "DaemonSet calico-system/calico-node does not exist"))
		Expect(thing{"v1", "Namespace", "", "tigera-operator"}.get().GetLabels()).To(HaveKeyWithValue("pod-security.kubernetes.io/enforce", "privileged"))
		Expect(h.Apply(newNetwork("calico", "version: v3.32.0"))).To(beReady())
		Expect(fmt.Sprint(definition.field("spec.versions"))).To(ContainSubstring("description:new"))

		definition.delete()
		Eventually(definition.exists).Should(BeFalse())
		Eventually(func() *harness { return h.Advance(period) }).Should(beReady())
		Expect(made.exists()).To(BeTrue())
	})
})

var _ = Describe("What is in the cluster already", func() {
	BeforeEach(needShoot)

	It("names an object in the way, and succeeds by itself once that has gone", func() {
		account.create()
		h := plain.apply(cilium("")).Advance(period / 20)
		Expect(len(h.Calls())).To(BeNumerically(">", 5))
		Expect(h).To(And(haveError(`ServiceAccount "cilium" in namespace "kube-system" exists`, misconfigured), haveError(adopt)))
		Expect(revisions()).To(BeEmpty())

		account.delete()
		Expect(h.Settle()).To(beReady())
	})

	It("adopts such an object when told to", func() {
		account.create()
		uid := account.get().GetUID()
		Expect(plain.apply(cilium("")).Edit(annotate(adopt, "true"))).To(beReady())
		Expect(account.get().GetUID()).To(Equal(uid))
	})

	It("takes over another's release only when told to, and keeps its values", func() {
		helm("install", "cilium", testChart, "--set=mine=kept,ipam.operator.clusterPoolIPv4PodCIDRList={100.96.0.0/11}")
		h := plain.apply(cilium("uninstallOnDelete: true"))
		Expect(h).To(haveError("was not made by Trellis", misconfigured))
		Expect(h.Delete()).To(beGone())
		Expect(revisions()).To(Equal([]string{"1 deployed"}))

		plain.install(annotated(cilium(""), adopt, "true"))
		Expect(applied("mine")).To(Equal("kept"))
		Expect(ownerValues()).To(ContainSubstring("mine: kept"))
	})

	It("lowers a namespace's Pod Security level only when told to", func() {
		const level = "pod-security.kubernetes.io/enforce"
		namespace := thing{"v1", "Namespace", "", "kube-flannel"}
		createAll(namespace.name, "")
		namespace.patch("metadata: {labels: {" + level + ": baseline, trellis.dev/managed-by: null}}")
		DeferCleanup(namespace.patch, "metadata: {labels: {"+level+": privileged}}")

		h := plain.apply(newNetwork("flannel", ""))
		Expect(h).To(haveError("Namespace kube-flannel enforces the Pod Security level baseline", misconfigured))
		Expect(h.Edit(annotate(adopt, "if-equal"))).To(haveError("would update Namespace kube-flannel", misconfigured))
		expectNoRealWrite()

		Expect(h.Edit(annotate(adopt, "true"))).To(beReady())
		Expect(namespace.get().GetLabels()).To(HaveKeyWithValue(level, "privileged"))
	})

	It("overwrites in an upgrade the CRDs that the CNI's operator has made, but those of an installer only when told to", func() {
		crd := func(kind, description string) string {
			return fmt.Sprintf(`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "%[1]ss.operator.tigera.io"},
				"spec": {"group": "operator.tigera.io", "scope": "Cluster", "names": {"kind": "%[1]s", "plural": "%[1]ss"}, "versions": [{"name": "v1",
				"served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "description": %[2]q}}}]}}`, kind, description)
		}
		repository.Publish(calicoChart, "tigera-operator", "v3.28.0", func(c *chart.Chart) {
			c.Files = append(c.Files, &chartcommon.File{Name: "crds/more.yaml", Data: []byte(crd("tier", "ours") + "\n---\n" + crd("rule", "ours"))})
		})
		h := plain.install(newNetwork("calico", "version: 3.29.0"))
		operated := &unstructured.Unstructured{}
		Expect(operated.UnmarshalJSON([]byte(crd("tier", "the operator's")))).To(Succeed())
		create(context.Background(), client.WithFieldOwner(shoot.Client, "operator"), operated)
		createAll("kube-system", crd("rule", "another's"))
		shared := thing{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "rules.operator.tigera.io"}

		Expect(h.Apply(newNetwork("calico", "version: 3.28.0"))).To(haveError("rules.operator.tigera.io was not made by Trellis", misconfigured))
		Expect(fmt.Sprint(shared.field("spec.versions"))).To(ContainSubstring("description:another's"))
		Expect(h.Edit(annotate(adopt, "true"))).To(beReady())
		Expect(fmt.Sprint(shared.field("spec.versions"))).To(ContainSubstring("description:ours"))
	})

	It("keeps a release's history when it adopts if equal, and later shows which of those revisions go", func() {
		for range 5 {
			helm("upgrade", "--install", "cilium", testChart, samePool)
		}
		h := plain.install(annotated(cilium(""), adopt, "if-equal"))
		Expect(revisions()).To(HaveLen(6))

		next := cilium("values: {operator: {replicas: 2}}")
		Expect(planOf(h, next)).To(ContainElement(beChange("delete Helm's records of the revisions 2, 3")))
		Expect(h.Apply(next)).To(beReady())
		Expect(revisions()).To(ConsistOf("1 superseded", "4 superseded", "5 superseded", "6 superseded", "7 deployed"))
	})

	It("refuses, before any change, to adopt if equal a history that Helm could not read at once", func() {
		for range 21 {
			helm("upgrade", "--install", "cilium", testChart, samePool, "--history-max=0")
		}
		h := plain.apply(annotated(cilium(""), adopt, "if-equal"))
		Expect(h).To(haveError("has 21 revisions, more than the limit of 20", misconfigured))
		expectNoRealWrite()
		Expect(h.Edit(annotate(adopt, "true"))).To(beReady())
	})

	It("does not guess the pod CIDR of a release that it adopts", func() {
		helm("install", "cilium", testChart, "--set=ipv4.enabled=false")
		h := plain.apply(annotated(cilium(""), adopt, "true"))
		Expect(h).To(haveError("does not name its pod CIDRs", misconfigured))
		Expect(h.Edit(annotate(allowUnsafe, "true"))).To(beReady())
	})

	It("refuses objects that a ManagedResource holds, even when told to adopt", func() {
		const held = "metadata: {annotations: {resources.gardener.cloud/origin: 'seed:shoot/networking'}}"
		config.create()
		config.patch(held)
		h := gardener.apply(annotated(cilium(""), adopt, "true"))
		Expect(h).To(haveError("ConfigMap kube-system/cilium-config is held by Gardener's ManagedResource seed:shoot/networking", misconfigured))
		Expect(door.Requests(testenv.Writes)).To(BeEmpty())

		config.delete()
		Expect(h.Settle()).To(beReady())
		agent.patch(held)
		Expect(h.Advance(period)).To(haveError("DaemonSet kube-system/cilium is held"))
		Expect(gardener.apply(newNetwork("flannel", ""))).To(haveError("DaemonSet kube-system/cilium is held"))
	})
})
