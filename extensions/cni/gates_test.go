package cni_test

import (
	"context"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
)

const (
	hibernated   = "{spec: {hibernation: {enabled: true}}, status: {hibernated: true}}"
	beingDeleted = "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}"
)

func refuseAll(code int) { door.Disturb(testenv.Always, testenv.All, testenv.Refuse(code)) }

var _ = Describe("Reaching the shoot", func() {
	BeforeEach(needShoot)

	It("prefers gardener-internal, and waits without an error while its server is down", func(ctx SpecContext) {
		closed := testenv.OpenDoor(shoot.Config())
		closed.Close()
		internal := kubeconfigSecret("gardener-internal", closed.Kubeconfig())
		h := setup{shoot: "{}", objects: []client.Object{internal, kubeconfigSecret("gardener", door.Kubeconfig())}}.apply(cilium(""))
		Expect(h).To(beWaitingFor("API server is not up"))
		Expect(door.Requests(testenv.All)).To(BeEmpty())

		refuseAll(http.StatusInternalServerError)
		internal.Namespace = h.Object().Namespace
		Expect(h.Client().Delete(ctx, internal)).To(Succeed())
		Expect(h.Advance(0)).To(beWaitingFor("API server is not ready"))
		door.Mend()
		Expect(h.Settle()).To(beReady())
	})

	It("waits for a server that never answers, and tells the framework that it timed out", func() {
		door.Disturb(testenv.Always, testenv.All, testenv.Hang)
		h := setup{flags: []string{"--remote-timeout=200ms"}}.apply(cilium(""))
		Expect(h).To(beWaitingFor("timed out"))
		Expect(h.Calls()[0].Err).To(MatchError(context.DeadlineExceeded))
	})

	It("reports credentials that are refused", func() {
		refuseAll(http.StatusUnauthorized)
		Expect(gardener.apply(cilium(""))).To(haveError("kubeconfig does not work", misconfigured))
	})

	It("lets providerConfig name a Secret only on plain Kubernetes", func() {
		obj := cilium("kubeconfigSecretName: gardener")
		Expect(gardener.apply(obj)).To(haveError("kubeconfigSecretName is not allowed", misconfigured))
		Expect(plain.apply(cilium("kubeconfigSecretName: other"))).To(haveError("the Secret other does not exist", misconfigured))
		Expect(door.Requests(testenv.All)).To(BeEmpty())
	})

	It("waits for the address that replacing kube-proxy needs", func() {
		const noProxy = "spec: {kubernetes: {kubeProxy: {enabled: false}}}"
		h := setup{shoot: noProxy}.apply(cilium(""))
		Expect(h).To(beWaitingFor("advertise the address"))
		Expect(describeShoot(h, noProxy+"\nstatus: {advertisedAddresses: [{name: internal, url: 'https://api.example.com'}]}")).To(beReady())
		Expect(applied("kubeProxyReplacement")).To(Equal("true"))
	})

	It("succeeds without a word to a hibernated shoot, and catches up when it wakes", func() {
		h := setup{shoot: hibernated}.install(cilium("uninstallOnDelete: true")).Advance(2 * period)
		Expect(h.Object().Status.IPFamilies).To(HaveLen(1))
		Expect(door.Requests(testenv.All)).To(BeEmpty())

		Expect(describeShoot(h, "status: {hibernated: true}")).To(beReady())
		Expect(revisions()).To(HaveLen(1))
		door.Forget()
		Expect(describeShoot(h, "spec: {hibernation: {enabled: true}}").Advance(period).Delete()).To(beGone())
		Expect(door.Requests(testenv.All)).To(BeEmpty())
	})

	It("repairs nothing in a shoot that is being deleted", func() {
		h := describeShoot(gardener.install(cilium("")), beingDeleted)
		account.delete()
		Expect(h.Advance(2 * period)).To(beReady())
		Expect(account.exists()).To(BeFalse())
	})
})

var _ = Describe("A legacy installation", func() {
	BeforeEach(needShoot)

	It("is deleted once the chart is at hand, and the install waits until it has gone", func(ctx SpecContext) {
		legacy := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "addon", Finalizers: []string{"example.com/addon"}}}
		foreign := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "addon"}}
		forCalico := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "calico"}}
		reread := func(h *harness, obj client.Object) client.Object {
			Expect(h.Client().Get(ctx, client.ObjectKeyFromObject(obj), obj)).To(Succeed())
			return obj
		}
		h := setup{
			objects: []client.Object{kubeconfigSecret("gardener", door.Kubeconfig()), legacy, foreign, forCalico},
			flags:   []string{"--legacy-object=cilium=ConfigMap/addon", "--legacy-object=cilium=Unknown.example.com/addon", "--legacy-object=calico=ConfigMap/calico"},
		}.apply(cilium("version: 1.18.9"))
		Expect(h).To(haveError("cannot be had"))
		Expect(h.Apply(annotated(cilium(""), initialValues, "refuse: no good"))).To(haveError("no good", misconfigured))
		Expect(reread(h, legacy).GetDeletionTimestamp()).To(BeNil())

		Expect(h.Edit(annotate(initialValues, "{}")).Advance(period / 20)).To(beWaitingFor("legacy installation to go: ConfigMap/addon"))
		Expect(door.Requests(testenv.Writes)).To(BeEmpty())
		reread(h, legacy).SetFinalizers(nil)
		Expect(h.Client().Update(ctx, legacy)).To(Succeed())
		Expect(h.Settle()).To(beReady())
		Expect([]client.Object{reread(h, foreign), reread(h, forCalico)}).To(HaveEach(HaveField("GetDeletionTimestamp()", BeNil())))
	})

	It("is deleted although it holds a release of our name", func() {
		helm("install", "cilium", testChart)
		legacy := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "addon"}}
		h := setup{
			objects: []client.Object{kubeconfigSecret("gardener", door.Kubeconfig()), legacy},
			flags:   []string{"--legacy-object=cilium=ConfigMap/addon"},
		}.apply(cilium(""))
		Expect(h).To(beWaitingFor("to go: the Helm release kube-system/cilium"))
		helm("uninstall", "cilium")
		Expect(h.Settle()).To(beReady())
	})
})

var _ = Describe("Letting go", func() {
	BeforeEach(needShoot)

	It("moves without a write to the shoot, and deletes without a word to it, whatever providerConfig holds", func() {
		h := gardener.install(cilium(""))
		account.delete()
		door.Forget()
		Expect(h.Migrate()).To(actuatortest.HaveLastOperation("Migrate", "Succeeded"))
		Expect(door.Requests(testenv.All)).To(BeEmpty())
		Expect(h.Restore(h.Object())).To(beReady())
		Expect(h.Object().Status.IPFamilies).To(HaveLen(1))
		Expect(door.Requests(testenv.Writes)).To(BeEmpty())

		h.Apply(cilium("nonsense: true"))
		door.Forget()
		Expect(h.Delete()).To(beGone())
		Expect(door.Requests(testenv.All)).To(BeEmpty())
	})

	It("holds the finalizer while access is denied, and uninstalls afterwards", func() {
		h := plain.install(annotated(cilium("uninstallOnDelete: true"), initialValues, "hooks: true"))
		refuseAll(http.StatusForbidden)
		Expect(h.Delete()).To(haveError("Forbidden"))

		door.Mend()
		Expect(h.Settle()).To(beGone())
		Expect(append(chartThings, setupJob, cleanupJob)).NotTo(ContainElement(Satisfy(thing.exists)))
		Expect(revisions()).To(BeEmpty())
		Expect(ownerValues()).To(Equal("hooks: true"))
	})

	It("waits for the chart's clean-up where there is a node to run it", func() {
		node.create()
		h := plain.install(annotated(cilium("uninstallOnDelete: true"), initialValues, "hooks: true")).Delete()
		Expect(h).To(beWaitingFor("clean-up Job kube-system/cilium-cleanup"))
		timeOut(cleanupJob)
		Expect(h.Restart()).To(haveError("has failed, and is started again"))
		Expect(agent.exists()).To(BeTrue())

		complete(cleanupJob)
		Expect(h.Settle()).To(beGone())
		Expect([]thing{agent, cleanupJob}).NotTo(ContainElement(Satisfy(thing.exists)))
	})

	It("leaves the CNI running under the policy orphan, without our labels, to be adopted again", func() {
		const managedBy = "trellis.dev/managed-by"
		h := plain.install(cilium("{version: 1.17.0, uninstallOnDelete: true}")).Apply(cilium("{version: 1.18.0, uninstallOnDelete: true}"))
		version, generation := agent.get().GetResourceVersion(), agent.get().GetGeneration()
		Expect(h.Edit(annotate("trellis.dev/deletion-policy", "orphan")).Delete()).To(beGone())
		Expect(agent.get().GetResourceVersion()).To(Equal(version))
		Expect(records()).To(And(HaveLen(2), HaveEach(HaveField("Labels", Not(HaveKey(managedBy))))))
		Expect(thing{"v1", "ConfigMap", "kube-system", "trellis-cilium-values"}.get().GetLabels()).To(BeEmpty())

		Expect(plain.apply(cilium(""))).To(haveError("has been let go", misconfigured))
		h = plain.install(annotated(cilium("uninstallOnDelete: true"), adopt, "if-equal"))
		Expect(agent.get().GetGeneration()).To(Equal(generation))
		Expect(h.Edit(annotate(adopt, "false"))).To(beReady())
		Expect(h.Delete()).To(beGone())
		Expect(agent.exists()).To(BeFalse())
	})

	It("takes our labels off Calico's CRDs when it lets go of Calico, and not of the CNI beside it", func() {
		crd := thing{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "installations.operator.tigera.io"}
		DeferCleanup(thing{"v1", "ConfigMap", "kube-system", "trellis-calico-values"}.delete) // It loses the label by which it would be cleaned up.
		calico := plain.install(newNetwork("calico", "version: 3.29.0"))
		beside := plain.install(annotated(cilium(""), allowUnsafe, "true"))
		Expect(beside.Edit(annotate("trellis.dev/deletion-policy", "orphan")).Delete()).To(beGone())
		Expect(crd.get().GetLabels()).To(HaveKey("trellis.dev/managed-by"))
		Expect(calico.Edit(annotate("trellis.dev/deletion-policy", "orphan")).Delete()).To(beGone())
		Expect(crd.get().GetLabels()).To(BeEmpty())
	})

	It("gives up on a shoot that is down only if that is being deleted, or by force", func() {
		refuseAll(http.StatusServiceUnavailable)
		obj := cilium("uninstallOnDelete: true")
		h := gardener.apply(obj).Delete()
		Expect(h).To(haveError("force-delete"))
		Expect(describeShoot(h, beingDeleted)).To(beGone())

		h = gardener.apply(obj).Edit(annotate("trellis.dev/force-delete", "true"))
		door.Forget()
		Expect(h.Delete()).To(beGone())
		Expect(door.Requests(testenv.All)).To(BeEmpty())
	})
})
