package webhook_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/manifests"
	"github.com/trellis-kit/trellis/internal/testenv"
)

// newShoot returns the namespace of a shoot that has the probe's Extension.
func newShoot(ctx context.Context) string {
	GinkgoHelper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "shoot--a--", Labels: map[string]string{"gardener.cloud/role": "shoot"}}}
	Expect(seed.Client.Create(ctx, namespace)).To(Succeed())
	Expect(seed.Client.Create(ctx, clusterOf(namespace.Name, namespace.Name))).To(Succeed())
	obj := &extensionsv1alpha1.Extension{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "probe"}}
	obj.Spec.Type = name
	Expect(seed.Client.Create(ctx, obj)).To(Succeed())
	return namespace.Name
}

func shootResource(ctx context.Context, namespace string) (*resourcesv1alpha1.ManagedResource, error) {
	return get(ctx, namespace, "extension-"+name+"-shoot-webhooks", &resourcesv1alpha1.ManagedResource{})
}

// shootConfiguration returns what the ManagedResource of a shoot holds.
func shootConfiguration(ctx context.Context, namespace string) (*admissionregistrationv1.MutatingWebhookConfiguration, error) {
	config, secret := &admissionregistrationv1.MutatingWebhookConfiguration{}, &corev1.Secret{}
	mr, err := shootResource(ctx, namespace)
	if err != nil {
		return nil, err
	}
	if err := seed.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: mr.Spec.SecretRefs[0].Name}, secret); err != nil {
		return nil, err
	}
	objects, err := manifests.Decode(secret.Data)
	if len(objects) == 0 {
		return config, err
	}
	return config, runtime.DefaultUnstructuredConverter.FromUnstructured(objects[0].Object, config)
}

// call does as an API server does for which the URL's host has the probe's address.
func (p probe) call(ctx context.Context, entry admissionregistrationv1.MutatingWebhook) *admissionv1.AdmissionResponse {
	GinkgoHelper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(entry.ClientConfig.CABundle)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, network, p.address)
	}}
	review := admissionv1.AdmissionReview{Request: new(requestFor("ConfigMap", "kube-system", "{}").AdmissionRequest)}
	review.APIVersion = "admission.k8s.io/v1"
	req := must(http.NewRequestWithContext(ctx, http.MethodPost, *entry.ClientConfig.URL, bytes.NewReader(must(json.Marshal(review)))))
	req.Header.Set("Content-Type", "application/json")
	response, err := transport.RoundTrip(req)
	Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	Expect(json.NewDecoder(response.Body).Decode(&review)).To(Succeed())
	return review.Response
}

// expectCalls has a cluster call the mutator and the validator.
func expectCalls(ctx context.Context, c client.Client) {
	GinkgoHelper()
	Eventually(callMutator).WithArguments(ctx, c).Should(Succeed())
	obj := configMap("first")
	Expect(c.Create(ctx, obj)).To(Succeed())
	obj.Data["text"] = "second"
	Eventually(func() error { return c.Update(ctx, obj, client.DryRunAll) }).Should(MatchError(ContainSubstring("denied the request: data.text: Forbidden")))
}

func entryNames(config *admissionregistrationv1.MutatingWebhookConfiguration) (names []string) {
	for _, entry := range config.Webhooks {
		names = append(names, strings.TrimSuffix(entry.Name, "."+name+".extensions.gardener.cloud"))
	}
	return names
}

var _ = Describe("On a real API server, the webhooks", func() {
	BeforeEach(needName)

	It("are called by URL, with the Cluster, and go on after a panic", func(ctx context.Context) {
		start()
		expectCalls(ctx, seed.Client)
		obj := configMap("")
		obj.Data["panic"] = "yes"
		Expect(seed.Client.Create(ctx, obj)).To(MatchError(ContainSubstring("denied the request: the webhook panicked: told to")))
		Expect(seed.Client.Create(ctx, clusterOf(name, "new"))).To(Succeed())
		obj = configMap("")
		Expect(seed.Client.Create(ctx, obj)).To(Succeed())
		Expect(obj.Annotations).To(HaveKeyWithValue("stamp", "shoot=new"))
	})

	It("are called with a throwaway CA if there is no namespace", func(ctx context.Context) {
		start("--webhook-config-namespace=")
		expectCalls(ctx, seed.Client)
		Expect(secretsNamed(ctx, caSecrets)).To(BeEmpty())
	})

	It("are called through a Service, registered as Gardener does, and then left alone", func(ctx context.Context) {
		Expect(seed.Client.Create(ctx, &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: service()},
			Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"},
		})).To(Succeed())
		door, through := openDoor()
		p := start("--webhook-config-mode=", "--webhook-config-service-port=", through)
		expectCalls(ctx, seed.Client)

		config := must(mutatingConfiguration(ctx))
		Expect(config.Labels).To(Equal(map[string]string{"remediation.webhook.shoot.gardener.cloud/exclude": "true"}))
		Expect(config.OwnerReferences).To(ConsistOf(And(HaveField("Name", name), HaveField("Controller", HaveValue(BeTrue())), HaveField("BlockOwnerDeletion", HaveValue(BeFalse())))))
		Expect(entryNames(config)).To(Equal([]string{"stamp", "stamp-more"}))
		entry := config.Webhooks[0]
		Expect(entry.ClientConfig.Service).To(Equal(&admissionregistrationv1.ServiceReference{
			Namespace: name, Name: service(), Path: new("/webhooks/stamp"), Port: new(int32(must(strconv.Atoi(p.port())))),
		}))
		entry.Name, entry.ClientConfig, entry.NamespaceSelector = "", admissionregistrationv1.WebhookClientConfig{}, nil
		Expect(json.Marshal(entry)).To(MatchJSON(`{"name":"","clientConfig":{},"objectSelector":{},"failurePolicy":"Fail","matchPolicy":"Exact","sideEffects":"None",
			"timeoutSeconds":10,"admissionReviewVersions":["v1","v1beta1"],"reinvocationPolicy":"Never",
			"rules":[{"operations":["CREATE","UPDATE"],"apiGroups":[""],"apiVersions":["v1"],"resources":["configmaps"],"scope":"*"}]}`))

		awaitPasses(door, service())
		Expect(door.Requests(func(r testenv.Request) bool { return testenv.Writes(r) && !strings.Contains(r.Path, "/leases") })).To(BeEmpty())

		By("coming back after a deletion")
		Expect(seed.Client.Delete(ctx, config)).To(Succeed())
		Eventually(mutatingConfiguration).WithContext(ctx).Should(HaveField("Webhooks", config.Webhooks))
	})

	It("have a certificate for the URL of the mode url-service", func(ctx context.Context) {
		p := start("--webhook-config-mode=url-service", "--webhook-config-service-port=443")
		Eventually(mutatingConfiguration).WithContext(ctx).ShouldNot(BeNil())
		entry := must(mutatingConfiguration(ctx)).Webhooks[0]
		Expect(entry.ClientConfig.URL).To(HaveValue(Equal("https://" + service() + "." + name + ":443/webhooks/stamp")))
		Expect(p.call(ctx, entry).Patch).To(ContainSubstring("stamp"))
	})

	DescribeTable("of an admission component are called by the garden and read from it, and keep the rest at home", func(ctx context.Context, bySource bool) {
		garden := testenv.StartSeed(ctx)
		for _, obj := range []client.Object{
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "extension-a"}},
			&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "there"}},
		} {
			Expect(garden.Client.Create(ctx, obj)).To(Succeed())
		}
		env, args := []string{"GARDEN_KUBECONFIG=" + garden.Kubeconfig()}, []string{"--leader-election", "--webhook-config-owner-namespace=extension-a"}
		if bySource {
			env, args = []string{"SOURCE_CLUSTER=enabled", "SOURCE_KUBECONFIG=" + seed.Kubeconfig()}, append(args, "--kubeconfig="+garden.Kubeconfig())
		}
		p := launch(env, args...)
		expectCalls(ctx, garden.Client)
		Expect(garden.Client.Create(ctx, configMap("needs there"))).To(Succeed())
		Expect(garden.Client.Create(ctx, configMap("needs absent"))).To(MatchError(ContainSubstring("not found")))
		Expect(mutatingConfiguration(ctx)).Error().To(Satisfy(apierrors.IsNotFound))
		Expect(secretsNamed(ctx, caSecrets)).To(HaveLen(1))
		Expect(seed.Client.Get(ctx, client.ObjectKey{Namespace: name, Name: name + "-leader-election"}, &coordinationv1.Lease{})).To(Succeed())

		By("leaving the garden when they are all disabled")
		p.stop()
		launch(env, append(args, "--disable-webhooks=*", "--webhook-config-url="+p.address)...)
		Eventually(func() error { return garden.Client.Create(ctx, configMap("needs absent")) }).Should(Succeed())
	},
		Entry("with GARDEN_KUBECONFIG", false),
		Entry("with SOURCE_CLUSTER, under which --kubeconfig is the garden's", true),
	)

	It("of an admission component refuse an empty kubeconfig for the garden", func() {
		file := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		Expect(os.WriteFile(file, nil, 0o600)).To(Succeed())
		p := launch([]string{"GARDEN_KUBECONFIG=" + file + "\n"})
		Eventually(p.Session).Should(gexec.Exit(1))
		Expect(string(p.Err.Contents())).To(ContainSubstring("GARDEN_KUBECONFIG names %s, which cannot be used: it has no current-context", file))
	})

	Describe("given a configuration that was there first", func() {
		var first *admissionregistrationv1.MutatingWebhookConfiguration

		BeforeEach(func() {
			first = &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: service(), Labels: map[string]string{"team": "a"}}}
			for _, entry := range []string{"foreign.example.test", "former." + name + ".extensions.gardener.cloud"} {
				first.Webhooks = append(first.Webhooks, admissionregistrationv1.MutatingWebhook{
					Name: entry, ClientConfig: admissionregistrationv1.WebhookClientConfig{URL: new("https://127.0.0.1:1/")},
					SideEffects: new(admissionregistrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
				})
			}
		})

		It("change only their own entries, and take those away when they are disabled", func(ctx context.Context) {
			Expect(seed.Client.Create(ctx, first)).To(Succeed())
			shoot := newShoot(ctx)
			p := start()
			Eventually(mutatingConfiguration).WithContext(ctx).Should(WithTransform(entryNames, Equal([]string{"stamp", "stamp-more", "foreign.example.test"})))
			Eventually(p.Err).Should(gbytes.Say(`"before":\["former\..* at https://127.0.0.1:1/"`))
			Eventually(shootConfiguration).WithArguments(ctx, shoot).Should(HaveField("Webhooks", HaveLen(1)))
			expectCalls(ctx, seed.Client)
			p.stop()

			p = start("--disable-webhooks=stamp, Guard,shoot")
			Eventually(mutatingConfiguration).WithContext(ctx).Should(WithTransform(entryNames, Equal([]string{"stamp-more", "foreign.example.test"})))
			Eventually(seed.Client.Get).WithArguments(ctx, client.ObjectKeyFromObject(first), &admissionregistrationv1.ValidatingWebhookConfiguration{}).Should(Satisfy(apierrors.IsNotFound))
			Eventually(shootConfiguration).WithArguments(ctx, shoot).Should(HaveField("Webhooks", BeEmpty()))
			p.stop()

			By("leaving those of another address to whoever serves them")
			door, through := openDoor()
			other := start("--disable-webhooks=*", through)
			awaitPasses(door, service())
			Expect(mutatingConfiguration(ctx)).To(HaveField("Webhooks", HaveLen(2)))
			other.stop()

			start("--disable-webhooks=*", "--webhook-config-url="+p.address)
			Eventually(mutatingConfiguration).WithContext(ctx).Should(And(HaveField("Webhooks", first.Webhooks[:1]), HaveField("Labels", HaveKey("team"))))
		})

		It("do not start against cert-manager", func(ctx context.Context) {
			first.Annotations = map[string]string{"cert-manager.io/inject-ca-from": "a/b"}
			Expect(seed.Client.Create(ctx, first)).To(Succeed())
			p := launch(nil)
			Eventually(p.Session).Should(gexec.Exit(1))
			Expect(p.Err).To(gbytes.Say("remove its annotation cert-manager.io/inject-ca-from"))
			Expect(secretsNamed(ctx, caSecrets)).To(BeEmpty())
		})
	})

	It("reach a shoot in a ManagedResource, and know it by its API server's address", func(ctx context.Context) {
		shoot, other := newShoot(ctx), newShoot(ctx)
		p := start("--webhook-config-mode=service")
		Eventually(shootConfiguration).WithArguments(ctx, shoot).Should(HaveField("Name", service()+"-shoot"))
		entry := must(shootConfiguration(ctx, shoot)).Webhooks[0]
		Expect(entry.FailurePolicy).To(HaveValue(Equal(admissionregistrationv1.Ignore)))
		Expect(entry.ClientConfig.URL).To(HaveValue(Equal("https://" + service() + "." + name + ":" + p.port() + "/shoot")))
		Expect(shootResource(ctx, shoot)).To(And(HaveField("Spec.Class", BeNil()), HaveField("Spec.InjectLabels", BeEmpty())))
		Expect(p.call(ctx, entry).Result.Message).To(ContainSubstring("has the address 127.0.0.1"))

		addAPIServer := func(namespace string, phase corev1.PodPhase) {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "api-", Labels: map[string]string{"app": "kubernetes", "role": "apiserver"}}}
			pod.Spec.Containers = []corev1.Container{{Name: "a", Image: "a"}}
			Expect(seed.Client.Create(ctx, pod)).To(Succeed())
			DeferCleanup(func(ctx context.Context) error { return seed.Client.Delete(ctx, pod) })
			pod.Status.Phase, pod.Status.PodIP = phase, "127.0.0.1"
			Expect(seed.Client.Status().Update(ctx, pod)).To(Succeed())
		}
		addAPIServer(other, corev1.PodFailed)
		addAPIServer(shoot, corev1.PodRunning)
		Eventually(p.call).WithArguments(ctx, entry).Should(HaveField("Patch", ContainSubstring("shoot="+shoot)))
		addAPIServer(other, corev1.PodRunning)
		Eventually(p.call).WithArguments(ctx, entry).Should(HaveField("Result.Message", ContainSubstring("2 shoots")))

		By("leaving them standing in a process that serves none")
		p.stop()
		plan := launch(nil, "--webhook-config-mode=", "--webhook-config-url=", "--webhook-config-namespace=", "--plan-all")
		Eventually(plan.Session).Should(gexec.Exit(0))

		By("leaving it to the seed's copy in a runtime cluster")
		door, through := openDoor()
		launch([]string{"WEBHOOK_CONFIG_NAMESPACE=runtime-extension-a"}, through)
		awaitPasses(door, service()+"-runtime")
		Expect(shootConfiguration(ctx, shoot)).To(HaveField("Webhooks", ConsistOf(entry)))
		Expect(secretsNamed(ctx, "ca-%s-runtime-webhook")).To(HaveLen(1))
	})

	It("for shoots join the seed's in a self-hosted shoot", func(ctx context.Context) {
		p := start("--self-hosted-shoot-cluster", "--disable-webhooks=stamp-more")
		Eventually(mutatingConfiguration).WithContext(ctx).Should(WithTransform(entryNames, Equal([]string{"shoot", "stamp"})))
		entry := must(mutatingConfiguration(ctx)).Webhooks[0]
		Expect(entry.FailurePolicy).To(HaveValue(Equal(admissionregistrationv1.Ignore)))
		Expect(p.call(ctx, entry).Result.Message).To(ContainSubstring("the Cluster kube-system"))
	})

	It("are neither served nor registered by a plan, which shows those for the shoot", func(ctx context.Context) {
		manifest := filepath.Join(GinkgoT().TempDir(), "extension.json")
		Expect(os.WriteFile(manifest, []byte(`{"apiVersion":"extensions.gardener.cloud/v1alpha1","kind":"Extension",
			"metadata":{"namespace":"`+name+`","name":"a"},"spec":{"type":"`+name+`"}}`), 0o600)).To(Succeed())
		p := launch(nil, "--plan="+manifest)
		Eventually(p.Session).Should(gexec.Exit(1))
		Expect(p.Out).To(gbytes.Say(service() + "-shoot"))
		Expect(mutatingConfiguration(ctx)).Error().To(Satisfy(apierrors.IsNotFound))
		Expect(secretsNamed(ctx, caSecrets)).To(BeEmpty())
	})

	It("say that they are not served if no flag gives their address", func(ctx context.Context) {
		p := start("--webhook-config-mode=", "--webhook-config-url=", "--webhook-config-namespace=")
		Expect(p.Err).To(gbytes.Say("Serving no webhooks"))
		Expect(mutatingConfiguration(ctx)).Error().To(Satisfy(apierrors.IsNotFound))
	})

	It("name the flag of a port that is taken", func(ctx context.Context) {
		taken := must(net.Listen("tcp", "127.0.0.1:0"))
		defer taken.Close()
		p := launch(nil, "--webhook-config-namespace=", "--webhook-config-server-port="+probe{address: taken.Addr().String()}.port())
		Eventually(p.Session).Should(gexec.Exit(1))
		Expect(p.Err).To(gbytes.Say("address already in use; check --webhook-config-server-port"))
		Expect(mutatingConfiguration(ctx)).Error().To(Satisfy(apierrors.IsNotFound))
	})
})
