package cni_test

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// The extension runs as a process here, against a real API server, with only the permissions of the example.
var _ = Describe("trellis-cni", Ordered, ContinueOnFailure, func() {
	var kubeconfig, namespace string
	var obj *network

	BeforeAll(func(ctx SpecContext) {
		needServer()
		role, token := &rbacv1.ClusterRole{}, &authenticationv1.TokenRequest{}
		Expect(yaml.UnmarshalStrict(must(os.ReadFile(testenv.Root("example/cni/rbac.yaml"))), role)).To(Succeed())
		user := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: seed.Namespace(ctx), Name: role.Name}}
		for _, obj := range []client.Object{role, user, &rbacv1.ClusterRoleBinding{
			ObjectMeta: role.ObjectMeta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
			Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: user.Namespace, Name: user.Name}},
		}} {
			create(ctx, seed.Client, obj)
		}
		Expect(seed.Client.SubResource("token").Create(ctx, user, token)).To(Succeed())
		kubeconfig = filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		Expect(os.WriteFile(kubeconfig, testenv.Kubeconfig(seed.Config().Host, seed.Config().CAData, token.Status.Token), 0o600)).To(Succeed())
	})
	BeforeEach(needShoot)
	BeforeEach(func(ctx SpecContext) { namespace = seed.Namespace(ctx) })

	// Each spec is a shard of its own, so that it does not serve the Networks that others have left.
	start := func(charts string, flags ...string) *gexec.Session {
		session := testenv.StartWithEnv([]string{asExtension + "=1"}, must(os.Executable()), slices.Concat(chartFlags(charts), flags, []string{
			"--kubeconfig=" + kubeconfig, "--worker-name=" + namespace, "--leader-election=false", "--metrics-bind-address=0", "--health-bind-address=0",
		})...)
		DeferCleanup(func() { Expect(string(session.Err.Contents())).NotTo(ContainSubstring("is forbidden")) })
		return session
	}
	add := func(ctx context.Context, objects ...client.Object) {
		for _, added := range objects {
			added.SetNamespace(namespace)
			added.SetLabels(map[string]string{"trellis.dev/worker-name": namespace})
			create(ctx, seed.Client, added)
		}
	}
	latest := func(ctx context.Context) (*network, error) {
		now := &network{}
		return now, seed.Client.Get(ctx, client.ObjectKeyFromObject(obj), now)
	}
	patch := func(ctx context.Context, target client.Object, change string) {
		Expect(seed.Client.Patch(ctx, target, client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte(change)))))).To(Succeed())
	}
	beReady := Satisfy(func(now *network) bool {
		ready := actuator.Condition(now, actuator.ConditionReady)
		return ready != nil && ready.Status == gardencorev1beta1.ConditionTrue && now.Status.ObservedGeneration == now.Generation
	})
	// killAtAgent kills the extension when it is about to write the DaemonSet, with other objects written already.
	killAtAgent := func(session *gexec.Session) {
		door.Disturb(testenv.Always, patchesOf("daemonsets"), func(req *http.Request, send testenv.Send) (*http.Response, error) {
			if req.URL.Query().Has("dryRun") {
				return send()
			}
			<-session.Kill().Exited
			return testenv.Hang(req, send)
		})
	}

	It("serves a Network as gardenlet writes it, and follows the Cluster", func(ctx SpecContext) {
		start(repository.HTTP(), "--gardener-version=v1.155.2", "--resync-period=0")
		described := &gardencorev1beta1.Shoot{TypeMeta: metav1.TypeMeta{APIVersion: "core.gardener.cloud/v1beta1", Kind: "Shoot"}}
		described.Spec.Kubernetes.KubeProxy = &gardencorev1beta1.KubeProxyConfig{Enabled: new(false)}
		described.Status.AdvertisedAddresses = []gardencorev1beta1.ShootAdvertisedAddress{{Name: "external", URL: "https://api.example.com"}}
		cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
		cluster.Spec.Shoot.Raw, cluster.Spec.CloudProfile.Raw = must(json.Marshal(described)), []byte("{}")
		create(ctx, seed.Client, cluster)
		patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, "metadata: {labels: {gardener.cloud/role: shoot}}")
		obj = annotated(cilium(""), "gardener.cloud/operation", "reconcile")
		obj.Spec.IPFamilies = []extensionsv1alpha1.IPFamily{"IPv4"}
		add(ctx, obj)
		Eventually(ctx, latest).Should(HaveField("Status.LastOperation.Description", ContainSubstring("no Secret gardener-internal or gardener")))

		add(ctx, kubeconfigSecret("gardener-internal", door.Kubeconfig()))
		Eventually(ctx, latest).Should(And(beReady, HaveField("Status.IPFamilies", obj.Spec.IPFamilies)))
		Expect(applied("k8sServiceHost")).To(Equal("api.example.com"))

		patch(ctx, cluster, `spec: {shoot: {status: {advertisedAddresses: [{name: external, url: "https://moved.example.com:6443"}]}}}`)
		Eventually(applied).WithArguments("k8sServiceHost").Should(Equal("moved.example.com"))
		Eventually(revisions).Should(Equal([]string{"1 superseded", "2 deployed"}))
	})

	It("recovers from being killed in an install and in an upgrade, on plain Kubernetes and from a registry", func(ctx SpecContext) {
		run := func() *gexec.Session { return start(repository.OCI(), "--ignore-operation-annotation") }
		first := run()
		killAtAgent(first)
		obj = annotated(cilium("{kubeconfigSecretName: mine, version: 1.17.0, uninstallOnDelete: true}"), initialValues, "debug: true")
		add(ctx, kubeconfigSecret("mine", door.Kubeconfig()), obj)
		Eventually(first).Should(gexec.Exit())
		Expect(revisions()).To(Equal([]string{"1 pending-install"}))
		Expect(latest(ctx)).NotTo(beReady)
		accountUID := account.get().GetUID()

		door.Mend()
		second := run()
		Eventually(ctx, latest).Should(And(beReady, HaveField("Annotations", Not(HaveKey(initialValues)))))
		Expect(revisions()).To(Equal([]string{"1 superseded", "2 deployed"}))
		Expect(chartThings).To(HaveEach(Satisfy(thing.exists)))
		Expect(applied("debug")).To(BeTrue())
		agentUID := agent.get().GetUID()

		killAtAgent(second)
		patch(ctx, obj, "spec: {providerConfig: {version: 1.18.0}}")
		Eventually(second).Should(gexec.Exit())
		Expect(revisions()).To(ContainElement("3 pending-upgrade"))
		Expect(latest(ctx)).NotTo(beReady)

		door.Mend()
		setOwnerValues("debug: false")
		run()
		Eventually(ctx, latest).Should(beReady)
		Expect(revisions()).To(Equal([]string{"1 superseded", "2 superseded", "3 failed", "4 deployed"}))
		Expect(applied("debug")).To(BeFalse())
		Expect([]types.UID{account.get().GetUID(), agent.get().GetUID()}).To(Equal([]types.UID{accountUID, agentUID}))

		Expect(seed.Client.Delete(ctx, obj)).To(Succeed())
		Eventually(func() error { _, err := latest(ctx); return err }).Should(Satisfy(apierrors.IsNotFound))
		Expect(revisions()).To(BeEmpty())
	})
})
