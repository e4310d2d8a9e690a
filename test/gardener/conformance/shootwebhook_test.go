package conformance

import (
	"context"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	shootwebhook "github.com/gardener/gardener/extensions/pkg/webhook/shoot"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// schemeOnly is as much of a manager as Gardener needs to describe a webhook.
type schemeOnly struct{ manager.Manager }

func (schemeOnly) GetScheme() *runtime.Scheme { return kubernetes.SeedScheme }
func (schemeOnly) GetClient() client.Client   { return nil }

type idleMutator struct{}

func (idleMutator) Mutate(context.Context, client.Object, client.Object) error { return nil }

var _ = Describe("A shoot webhook", func() {
	It("arrives through gardener-resource-manager, is called across a change of CA, and leaves", func(ctx context.Context) {
		s, home, port := newShoot(ctx), source.Namespace(ctx), freePort()
		startResourceManager(source, s.Name, destination) // That seed stands in for the shoot.
		apiServer := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.Name, Name: "api", Labels: map[string]string{"app": "kubernetes", "role": "apiserver"}}}
		apiServer.Spec.Containers = []corev1.Container{{Name: "api", Image: "api"}}
		Expect(source.Client.Create(ctx, apiServer)).To(Succeed())
		DeferCleanup(func(ctx context.Context) error { return source.Client.Delete(ctx, apiServer) })
		apiServer.Status.PodIP = "127.0.0.1"
		Expect(source.Client.Status().Update(ctx, apiServer)).To(Succeed())
		system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "system-", Labels: map[string]string{"gardener.cloud/purpose": "kube-system"}}}
		Expect(destination.Client.Create(ctx, system)).To(Succeed())

		testenv.StartWithEnv([]string{"KUBECONFIG=" + source.Kubeconfig()}, testenv.Build(ctx, "test/gardener/internal/shootwebhook"), chartFlags(
			"--webhook-config-mode=url", "--webhook-config-url=127.0.0.1:"+port, "--webhook-config-namespace="+home,
			"--webhook-config-server-host=127.0.0.1", "--webhook-config-server-port="+port)...)
		extension := extensionFlow(s, "namer", nil)
		deploy(ctx, extension)
		annotations := func() (map[string]string, error) {
			obj := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: system.Name, Name: "a"}}
			err := destination.Client.Create(ctx, obj, client.DryRunAll)
			return obj.Annotations, err
		}
		named := HaveKeyWithValue("example.test/shoot", s.Name)
		Eventually(annotations).Should(named)
		bundle := func() ([]byte, error) {
			config := &admissionregistrationv1.MutatingWebhookConfiguration{}
			if err := destination.Client.Get(ctx, client.ObjectKey{Name: "gardener-extension-namer-shoot"}, config); err != nil {
				return nil, err
			}
			return config.Webhooks[0].ClientConfig.CABundle, nil
		}
		first, err := bundle()
		Expect(err).NotTo(HaveOccurred())

		By("being just what Gardener's library would write")
		mr := &resourcesv1alpha1.ManagedResource{}
		key := client.ObjectKey{Namespace: s.Name, Name: "extension-namer-shoot-webhooks"}
		Expect(source.Client.Get(ctx, key, mr)).To(Succeed())
		ours := mr.DeepCopy()
		theirs, err := shootwebhook.New(schemeOnly{},
			shootwebhook.Args{Types: []extensionswebhook.Type{{Obj: &corev1.ConfigMap{}}}, Mutator: idleMutator{}})
		Expect(err).NotTo(HaveOccurred())
		_, configs, err := extensionswebhook.BuildWebhookConfigs([]*extensionswebhook.Webhook{theirs}, source.Client, home, "namer", false, 0, "url", "127.0.0.1:"+port, first, false)
		Expect(err).NotTo(HaveOccurred())
		Expect(shootwebhook.ReconcileWebhookConfig(ctx, source.Client, key.Namespace, key.Name, configs, &extensionscontroller.Cluster{Shoot: s.Shoot}, false)).To(Succeed())
		Expect(source.Client.Get(ctx, key, mr)).To(Succeed())
		ours.Spec.KeepObjects = nil // It means the same as false.
		Expect(mr.Spec).To(Equal(ours.Spec))
		Expect(mr.Labels).To(Equal(ours.Labels))

		By("getting a new CA before it is used")
		Expect(source.Client.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(home), client.MatchingLabels{"name": "ca-namer-webhook"})).To(Succeed())
		Eventually(func() ([]byte, error) {
			Expect(annotations()).To(named)
			return bundle()
		}).ShouldNot(ContainSubstring(string(first)))
		Expect(annotations()).To(named)

		destroy(ctx, extension)
		Expect(bundle()).Error().To(Satisfy(apierrors.IsNotFound))
	})
})
