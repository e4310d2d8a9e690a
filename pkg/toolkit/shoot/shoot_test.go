package shoot_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/shoot"
)

func TestShoot(t *testing.T) { specs.Run(t, "shoot") }

// seed also stands in for the shoot and the garden.
var seed *testenv.Seed

var needSeed = specs.Once(func(ctx context.Context) { seed = testenv.StartSeed(ctx) })

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

var _ = Describe("On a real server", func() {
	var (
		ctx       context.Context
		namespace string
		traffic   *testenv.Traffic
	)
	BeforeEach(needSeed)
	BeforeEach(func() {
		traffic = &testenv.Traffic{}
		config := seed.Config()
		config.Wrap(traffic.Wrap)
		namespace = seed.Namespace(context.Background())
		ctx = actuator.WithScope(context.Background(), actuator.Scope{Client: must(client.New(config, client.Options{Scheme: testenv.Scheme()}))}) //nolint:fatcontext // Each spec starts with a new one.
	})
	meta := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

	Describe("an access secret", func() {
		const renewal = "serviceaccount.resources.gardener.cloud/token-renew-timestamp"
		access := shoot.Access{Name: "addon"}
		read := func() *corev1.Secret {
			secret := &corev1.Secret{ObjectMeta: meta("shoot-access-addon")}
			Expect(seed.Client.Get(ctx, client.ObjectKeyFromObject(secret), secret)).To(Succeed())
			return secret
		}
		grant := func(token string) {
			secret := read()
			secret.Data, secret.Annotations[renewal] = map[string][]byte{"token": []byte(token)}, token
			Expect(seed.Client.Update(ctx, secret)).To(Succeed())
		}

		It("is written once, and deleted once", func() {
			pod := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "addon", Image: "addon"}}}}
			pod.Labels = map[string]string{}
			Expect(connect(ctx, namespace, nil, pod)).To(Succeed())
			grant("first")
			Expect(connect(ctx, namespace, nil, pod)).To(Succeed())
			Expect(access.Delete(ctx, namespace)).To(Succeed())
			Expect(access.Delete(ctx, namespace)).To(Succeed())
			Expect(traffic.Requests(testenv.Writes)).To(HaveExactElements(HaveField("Method", http.MethodPost), HaveField("Method", http.MethodDelete)))
			Expect(seed.Client.Create(ctx, &corev1.PodTemplate{ObjectMeta: meta("addon"), Template: *pod})).To(Succeed())
		})

		It("keeps a token that arrives during a change", func() {
			Expect(seed.Client.Create(ctx, &corev1.Secret{ObjectMeta: meta("shoot-access-addon"), StringData: map[string]string{"kubeconfig": "x"}})).To(Succeed())
			traffic.Disturb(1, testenv.Writes, testenv.Precede(func() {
				secret := read()
				secret.Data["token"], secret.Annotations = []byte("fresh"), map[string]string{renewal: "fresh"}
				Expect(seed.Client.Update(ctx, secret)).To(Succeed())
			}))
			Expect(shoot.Access{Name: "addon", TokenLifetime: time.Hour}.Apply(ctx, namespace)).To(Succeed())
			Expect(read().Data).To(Equal(map[string][]byte{"token": []byte("fresh")}))
			Expect(read().Annotations).To(And(HaveKeyWithValue(renewal, "fresh"), ContainElement("1h0m0s")))
			Expect(access.Apply(ctx, namespace)).To(Succeed())
			Expect(read().Annotations).NotTo(ContainElement("1h0m0s"))
		})

		DescribeTable("is refused", func(bad shoot.Access, complaint string) {
			Expect(bad.Apply(ctx, namespace)).To(MatchError(ContainSubstring(complaint)))
			Expect(traffic.Requests(testenv.Writes)).To(BeEmpty())
		},
			Entry("without a name", shoot.Access{}, "its Name"),
			Entry("for an account that cannot be", shoot.Access{Name: "a", ServiceAccount: "A b"}, `ServiceAccount "A b"`),
			Entry("in a namespace that cannot be", shoot.Access{Name: "a", ServiceAccountNamespace: "a.b"}, "ServiceAccountNamespace"),
			Entry("with a lifetime that no server grants", shoot.Access{Name: "a", TokenLifetime: 12}, "give 10m0s or more"),
		)
	})

	tokenOf := func(name string) string {
		account, request := &corev1.ServiceAccount{ObjectMeta: meta(name)}, &authenticationv1.TokenRequest{}
		Expect(seed.Client.Create(ctx, account)).To(Succeed())
		Expect(seed.Client.SubResource("token").Create(ctx, account, request)).To(Succeed())
		return request.Status.Token
	}
	whoIs := func(c client.Client) string {
		review := &authenticationv1.SelfSubjectReview{}
		Expect(c.Create(ctx, review)).To(Succeed())
		return review.Status.UserInfo.Username
	}

	Describe("a shoot's client", func() {
		var (
			a   *counter
			obj *extensionsv1alpha1.Extension
		)
		BeforeEach(func() {
			a, obj = &counter{}, &extensionsv1alpha1.Extension{ObjectMeta: meta("a")}
			DeferCleanup(func() { a.clients.Release(obj) })
		})
		store := func(name string, kubeconfig []byte) {
			secret := &corev1.Secret{ObjectMeta: meta(name), Data: map[string][]byte{"kubeconfig": kubeconfig}}
			Expect(client.IgnoreNotFound(seed.Client.Delete(ctx, secret))).To(Succeed())
			Expect(seed.Client.Create(ctx, secret)).To(Succeed())
		}
		as := func(account string) []byte {
			return testenv.Kubeconfig(seed.Config().Host, seed.Config().CAData, tokenOf(account))
		}

		It("takes the internal kubeconfig if there is one, unless told otherwise, and follows its changes", func() {
			_, err := a.clients.For(ctx, obj)
			Expect(err).To(MatchError(ContainSubstring("no Secret gardener-internal or gardener")))
			Expect(actuator.Codes(err)).To(BeEmpty())
			for _, step := range [][2]string{{"gardener", "outside"}, {"gardener-internal", "inside"}, {"gardener-internal", "renewed"}} {
				store(step[0], as(step[1]))
				Expect(whoIs(must(a.clients.For(ctx, obj)))).To(HaveSuffix(step[1]))
			}
			GinkgoT().Setenv("GARDENER_SHOOT_CLIENT", "external")
			Expect(whoIs(must(a.clients.For(ctx, obj)))).To(HaveSuffix("outside"))
		})

		It("is shared, and outlives another kind's object of the same name", func() {
			store("gardener", must(os.ReadFile(seed.Kubeconfig())))
			worker, first := &extensionsv1alpha1.Worker{ObjectMeta: obj.ObjectMeta}, must(a.clients.Remote(ctx, obj))
			Expect(a.clients.Remote(ctx, worker)).To(BeIdenticalTo(first))
			a.clients.Release(worker)
			Expect(first.Client().List(ctx, &extensionsv1alpha1.WorkerList{})).To(Succeed())
			Expect(a.namespaces(ctx, obj)).To(BeNumerically(">", 1))
			a.clients.Release(obj)
			Expect(first.Client().List(ctx, &corev1.NamespaceList{})).NotTo(Succeed())
		})

		It("keeps to its limits", func() {
			a.clients.REST = shoot.RESTOptions{QPS: new(float32(0.0001)), Burst: new(int32(5))}
			store("gardener", must(os.ReadFile(seed.Kubeconfig())))
			bounded, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			Expect(a.namespaces(bounded, obj)).To(BeNumerically(">", 1))
			Eventually(func() error { _, err := a.namespaces(bounded, obj); return err }).Should(MatchError(ContainSubstring("rate limiter")))
		})
	})

	Describe("the garden's client", func() {
		var file string
		BeforeEach(func() {
			file = filepath.Join(GinkgoT().TempDir(), "kubeconfig")
			GinkgoT().Setenv("GARDEN_KUBECONFIG", file)
		})

		It("reads its token from a file beside the kubeconfig, and is kept", func() {
			for name, content := range map[string][]byte{"token": []byte(tokenOf("extension") + "\n"), "ca.crt": seed.Config().CAData, "kubeconfig": fmt.Appendf(nil, `
current-context: garden
contexts: [{name: garden, context: {cluster: garden, user: me}}]
clusters: [{name: garden, cluster: {server: %q, certificate-authority: ca.crt}}]
users: [{name: me, user: {tokenFile: token}}]`, seed.Config().Host)} {
				Expect(os.WriteFile(filepath.Join(filepath.Dir(file), name), content, 0o600)).To(Succeed())
			}
			var clients shoot.Clients
			garden := must(clients.Garden(ctx))
			Expect(whoIs(garden)).To(HaveSuffix(":extension"))
			Expect(clients.Garden(ctx)).To(BeIdenticalTo(garden))
		})

		It("writes nothing in a plan", func() {
			GinkgoT().Setenv("GARDEN_KUBECONFIG", seed.Kubeconfig())
			garden, plan := must(new(shoot.Clients).Garden(ctx)), &writes.Log{Dry: true}
			Expect(garden.Create(plan.Into(ctx), &corev1.ConfigMap{ObjectMeta: meta("planned")})).To(Succeed())
			Expect(plan.Writes()).To(HaveLen(1))
			Expect(garden.Create(ctx, &corev1.ConfigMap{ObjectMeta: meta("planned")})).To(Succeed())
		})

		It("says what is wrong with the variable or the file", func() {
			Expect(shoot.GardenConfig()).Error().To(MatchError(And(ContainSubstring(file), ContainSubstring("no such file"))))
			Expect(os.WriteFile(file, nil, 0o600)).To(Succeed())
			Expect(shoot.GardenConfig()).Error().To(MatchError(ContainSubstring("no current-context")))
			GinkgoT().Setenv("GARDEN_KUBECONFIG", "")
			Expect(shoot.GardenConfig()).Error().To(MatchError(ContainSubstring("GARDEN_KUBECONFIG is not set")))
		})
	})
})

var _ = It("Mount names a container that is missing, and leaves the pod as it was", func() {
	pod := &corev1.PodSpec{Containers: []corev1.Container{{Name: "a"}}}
	before := pod.DeepCopy()
	Expect(shoot.Access{Name: "addon"}.Mount(pod, nil, "a", "b")).To(MatchError(ContainSubstring(`no container "b"`)))
	Expect(pod).To(Equal(before))
})

var _ = It("AllowFrom without ports closes the Service, and does not open every port", func() {
	service := &corev1.Service{}
	shoot.AllowFrom(service, "all-scrape-targets", 8080)
	Expect(service.Annotations).To(HaveLen(1))
	shoot.AllowFrom(service, "all-scrape-targets")
	Expect(service.Annotations).To(BeEmpty())
})
