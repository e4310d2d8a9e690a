package conformance

import (
	"context"
	"fmt"
	"net"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/test/gardener/internal/crds"
)

// hookSite is one installation of the add-on, of which the webhooks are looked at.
type hookSite struct {
	*testenv.Seed
	// name is the registration's, and namespace the add-on's own.
	name, namespace, address, mode string
	process                        *gexec.Session
}

// hookRegistration has what either library sets of both configurations.
type hookRegistration struct {
	Mutating   admissionregistrationv1.MutatingWebhookConfiguration
	Validating admissionregistrationv1.ValidatingWebhookConfiguration
}

func (s *hookSite) run(lib library) {
	GinkgoHelper()
	if s.process != nil {
		kill(s.process)
	}
	host, port, _ := net.SplitHostPort(s.address)
	s.process = testenv.StartWithEnv([]string{"WEBHOOK_CONFIG_NAMESPACE=" + s.namespace}, addonBinaries[lib], chartFlags(
		"--kubeconfig="+s.Kubeconfig(), "--webhook-config-namespace="+s.namespace, "--webhook-config-mode="+s.mode, "--webhook-config-url="+s.address,
		"--webhook-config-server-host="+host, "--webhook-config-server-port="+port, "--webhook-config-service-port=443",
		"--webhook-config-cert-dir="+GinkgoT().TempDir())...)
}

func (s *hookSite) configurations() (*hookRegistration, []client.Object) {
	r := &hookRegistration{}
	r.Mutating.Name, r.Validating.Name = s.name, s.name
	return r, []client.Object{&r.Mutating, &r.Validating}
}

func (s *hookSite) registration(ctx context.Context) (*hookRegistration, error) {
	r, both := s.configurations()
	for _, obj := range both {
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
			return nil, err
		}
		obj.SetUID("")
		obj.SetGeneration(0)
		obj.SetResourceVersion("")
		obj.SetManagedFields(nil)
		obj.SetCreationTimestamp(metav1.Time{})
	}
	return r, nil
}

// registered waits until both configurations have a CA and an owner, which Gardener's library sets in either order.
func (s *hookSite) registered(ctx context.Context) (r *hookRegistration) {
	GinkgoHelper()
	whole := And(HaveField("OwnerReferences", HaveLen(1)), HaveField("Webhooks", ConsistOf(HaveField("ClientConfig.CABundle", Not(BeEmpty())))))
	Eventually(func() (_ *hookRegistration, err error) {
		r, err = s.registration(ctx)
		return r, err
	}, timeout).Should(And(HaveField("Mutating", whole), HaveField("Validating", whole)))
	return r
}

func (s *hookSite) unregister(ctx context.Context) {
	_, both := s.configurations()
	for _, obj := range both {
		Expect(client.IgnoreNotFound(s.Client.Delete(ctx, obj))).To(Succeed())
	}
}

// authorities returns the UID and the certificate of each CA.
func (s *hookSite) authorities(ctx context.Context) (found []string) {
	var list corev1.SecretList
	Expect(s.Client.List(ctx, &list, client.InNamespace(s.namespace), client.MatchingLabels{"name": "ca-addon-webhook"})).To(Succeed())
	for _, secret := range list.Items {
		found = append(found, fmt.Sprintf("%s %s", secret.UID, secret.Data["ca.crt"]))
	}
	return found
}

// hookSamples are Deployments as gardenlet would send them on each pass, with the variables that each must end with.
func hookSamples(namespace string) (samples []*appsv1.Deployment, want [][]corev1.EnvVar) {
	on, other := corev1.EnvVar{Name: "ADDON", Value: "on"}, corev1.EnvVar{Name: "OTHER", Value: "1"}
	for name, env := range map[string][2][]corev1.EnvVar{
		"kube-apiserver":                {{other}, {other, on}},
		"virtual-garden-kube-apiserver": {{{Name: "ADDON", Value: "off"}, other}, {on, other}},
		"kube-scheduler":                {{other}, {other}},
	} {
		d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		d.Spec.Template.Labels = map[string]string{"app": name}
		d.Spec.Selector = &metav1.LabelSelector{MatchLabels: d.Spec.Template.Labels}
		d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "vpn-client", Image: "vpn"}, {Name: "kube-apiserver", Image: "server", Env: env[0]}}
		samples, want = append(samples, d), append(want, env[1])
	}
	return samples, want
}

var _ = Describe("The add-on's webhooks", func() {
	var s *hookSite
	var seed *testenv.Seed
	BeforeEach(needAddon)
	// On a seed of their own nothing else is sent to them, least of all in the modes whose addresses lead nowhere.
	BeforeEach(specs.Once(func(ctx context.Context) {
		more, err := crds.ForResourceManager()
		Expect(err).NotTo(HaveOccurred())
		seed = testenv.StartSeed(ctx, slices.Concat(more, gardenerCRDs)...)
	}))
	BeforeEach(func(ctx context.Context) {
		s = &hookSite{Seed: seed, name: "gardener-extension-addon", namespace: seed.Namespace(ctx), address: testenv.FreeAddress(), mode: "url"}
		DeferCleanup(func(ctx context.Context) {
			kill(s.process)
			s.unregister(ctx)
		})
	})

	DescribeTable("keep their registration, their CA and each mutated object through a swap and back", func(ctx context.Context, first, second library) {
		shoot := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "shoot--a--", Labels: map[string]string{"extensions.gardener.cloud/addon": "true"}}}
		Expect(s.Client.Create(ctx, shoot)).To(Succeed())
		samples, want := hookSamples(shoot.Name)
		misspelt := &extensionsv1alpha1.Extension{ObjectMeta: metav1.ObjectMeta{Namespace: shoot.Name, Name: "addon"}}
		misspelt.Spec.Type, misspelt.Spec.ProviderConfig = "addon", &runtime.RawExtension{Raw: []byte(`{"greting":"Hi"}`)}
		awaitCalls := func() {
			GinkgoHelper()
			Eventually(func(g Gomega) {
				g.Expect(s.Client.Create(ctx, misspelt.DeepCopy(), client.DryRunAll)).To(MatchError(ContainSubstring("greting")))
				for i, sample := range samples {
					trial := sample.DeepCopy()
					g.Expect(client.IgnoreAlreadyExists(s.Client.Create(ctx, trial, client.DryRunAll))).To(Succeed())
					if trial.UID != "" {
						g.Expect(trial.Spec.Template.Spec.Containers[1].Env).To(Equal(want[i]))
					}
				}
			}, timeout).Should(Succeed())
		}

		s.run(first)
		registration, authorities := s.registered(ctx), s.authorities(ctx)
		Expect(authorities).To(HaveLen(1))
		awaitCalls()
		var stored []*appsv1.Deployment
		for _, sample := range samples {
			stored = append(stored, sample.DeepCopy())
			Expect(s.Client.Create(ctx, stored[len(stored)-1])).To(Succeed())
		}

		for _, lib := range []library{second, first} {
			By("swapping to " + string(lib))
			kill(s.process)
			// Once this is mended, the successor has looked at the registration.
			r, _ := s.configurations()
			Expect(s.Client.Patch(ctx, &r.Validating, client.RawPatch(types.JSONPatchType,
				[]byte(`[{"op":"replace","path":"/webhooks/0/timeoutSeconds","value":9}]`)))).To(Succeed())
			Expect(s.Client.Get(ctx, client.ObjectKeyFromObject(&r.Mutating), &r.Mutating)).To(Succeed())
			s.run(lib)
			Eventually(s.registration, timeout).WithContext(ctx).Should(BeComparableTo(registration))
			awaitCalls()

			for i, sample := range samples {
				again := sample.DeepCopy()
				Expect(s.Client.Update(ctx, again)).To(Succeed())
				Expect(again.Spec).To(BeComparableTo(stored[i].Spec))
				Expect(again.Generation).To(Equal(stored[i].Generation), "the pods of %s would restart", sample.Name)
			}
			Expect(s.registration(ctx)).To(BeComparableTo(registration))
			Expect(s.authorities(ctx)).To(Equal(authorities))
			if version := r.Mutating.ResourceVersion; lib == trellis {
				Expect(s.Client.Get(ctx, client.ObjectKeyFromObject(&r.Mutating), &r.Mutating)).To(Succeed())
				Expect(r.Mutating.ResourceVersion).To(Equal(version), "what is right is not written")
			}
		}
	},
		Entry("from Gardener's library", gardener, trellis),
		Entry("from Trellis", trellis, gardener),
	)

	DescribeTable("are registered from nothing as Gardener's library does it", func(ctx context.Context, mode string, inRuntime bool) {
		if s.mode = mode; inRuntime {
			s.name, s.namespace = s.name+"-runtime", "runtime-extension-addon"
			Expect(s.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}})).To(Succeed())
		}
		s.run(gardener)
		registration := s.registered(ctx)
		kill(s.process)
		s.unregister(ctx)
		s.run(trellis)
		Expect(s.registered(ctx)).To(BeComparableTo(registration))
	},
		Entry("in the mode service", "service", false),
		Entry("in the mode url-service, in the runtime cluster", "url-service", true),
	)
})
