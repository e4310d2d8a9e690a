package conformance

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

const shootResourceManagerConfig = `
apiVersion: resourcemanager.config.gardener.cloud/v1alpha1
kind: ResourceManagerConfiguration
logLevel: error
sourceClientConnection: {namespaces: [%s]}
targetClientConnection: {}
leaderElection: {leaderElect: false}
server:
  webhooks: {bindAddress: 127.0.0.1, port: %s, tls: {serverCertDir: %q}}
  healthProbes: {bindAddress: 127.0.0.1, port: %s}
  metrics: {bindAddress: 127.0.0.1, port: %s}
controllers:
  tokenRequestor: {enabled: true}
`

var (
	// shootServer is the API server of the shoots that have a resource manager.
	shootServer   *testenv.Seed
	addonBinaries map[library]string

	needShootServer = specs.Once(func(ctx context.Context) { shootServer = testenv.StartSeed(ctx) })
	needAddon       = specs.Once(func(ctx context.Context) {
		addonBinaries = map[library]string{trellis: testenv.Build(ctx, "example/addon"), gardener: testenv.Build(ctx, "test/gardener/addon")}
	})
)

// startResourceManager starts the one that serves a shoot's namespace.
func startResourceManager(seed *testenv.Seed, namespace string, target *testenv.Seed) *gexec.Session {
	GinkgoHelper()
	certificate, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil) // It wants one even without webhooks.
	Expect(err).NotTo(HaveOccurred())
	dir := GinkgoT().TempDir()
	for name, content := range map[string][]byte{
		"tls.crt": certificate, "tls.key": key, "config.yaml": fmt.Appendf(nil, shootResourceManagerConfig, namespace, freePort(), dir, freePort(), freePort()),
	} {
		Expect(os.WriteFile(filepath.Join(dir, name), content, 0o600)).To(Succeed())
	}
	env := []string{"KUBECONFIG=" + seed.Kubeconfig(), "TARGET_KUBECONFIG=" + target.Kubeconfig()}
	return testenv.StartWithEnv(env, resourceManagerBinary, "--config="+filepath.Join(dir, "config.yaml"))
}

// site is a shoot on one seed, with its resource manager and an add-on whose requests pass a door.
type site struct {
	shoot
	door                   *testenv.Door
	resourceManager, addon *gexec.Session
}

func newSite(s shoot, lib library) *site {
	GinkgoHelper()
	here := &site{shoot: s, door: testenv.OpenDoor(s.seed.Config()), resourceManager: startResourceManager(s.seed, s.Name, shootServer)}
	DeferCleanup(here.door.Close)
	here.serveWith(lib)
	return here
}

// serveWith replaces the add-on's process.
func (s *site) serveWith(lib library) {
	GinkgoHelper()
	if s.addon != nil {
		kill(s.addon)
	}
	s.addon = startAddon(lib, s.door, time.Second)
}

// startAddon starts one without webhooks. Only that on Trellis checks health.
func startAddon(lib library, door *testenv.Door, healthPeriod time.Duration) *gexec.Session {
	GinkgoHelper()
	kubeconfig := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(os.WriteFile(kubeconfig, door.Kubeconfig(), 0o600)).To(Succeed())
	flags := chartFlags("--disable-webhooks=*")
	if lib == trellis {
		flags = append(flags, "--health-check-period="+healthPeriod.String())
	}
	return testenv.StartWithEnv([]string{"KUBECONFIG=" + kubeconfig}, addonBinaries[lib], flags...)
}

func (s shoot) greeting(text string) flow {
	return extensionFlow(s, "addon", &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"greeting":%q}`, text)})
}

// greet returns once the resource manager has applied the greeting. Gardener's add-on does not wait for that.
func (s *site) greet(ctx context.Context, text string) {
	GinkgoHelper()
	deploy(ctx, s.greeting(text))
	s.awaitApplied(ctx)
}

func (s *site) awaitApplied(ctx context.Context) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		mr := s.managedResource(ctx)
		g.Expect(mr.Status.ObservedGeneration).To(Equal(mr.Generation))
		g.Expect(mr.Status.Conditions).To(ContainElement(And(HaveField("Type", resourcesv1alpha1.ResourcesApplied), HaveField("Status", gardencorev1beta1.ConditionTrue))))
	}).Should(Succeed())
}

func (s *site) managedResources(ctx context.Context) []resourcesv1alpha1.ManagedResource {
	GinkgoHelper()
	list := &resourcesv1alpha1.ManagedResourceList{}
	Expect(s.seed.Client.List(ctx, list, client.InNamespace(s.Name))).To(Succeed())
	return list.Items
}

func (s *site) managedResource(ctx context.Context) *resourcesv1alpha1.ManagedResource {
	GinkgoHelper()
	all := s.managedResources(ctx)
	Expect(all).To(HaveLen(1))
	return &all[0]
}

func (s *site) secrets(ctx context.Context, opts ...client.ListOption) []corev1.Secret {
	GinkgoHelper()
	list := &corev1.SecretList{}
	Expect(s.seed.Client.List(ctx, list, append(opts, client.InNamespace(s.Name))...)).To(Succeed())
	return list.Items
}

// accessSecret waits for its token.
func (s *site) accessSecret(ctx context.Context) *corev1.Secret {
	GinkgoHelper()
	secret := &corev1.Secret{}
	Eventually(func() (map[string][]byte, error) {
		err := s.seed.Client.Get(ctx, client.ObjectKey{Namespace: s.Name, Name: "shoot-access-addon"}, secret)
		return secret.Data, err
	}).Should(HaveKey("token"))
	return secret
}

// rotate begins a rotation of the shoot's CAs, or takes it to another phase.
func (s *site) rotate(ctx context.Context, phase gardencorev1beta1.CredentialsRotationPhase) {
	GinkgoHelper()
	if phase == gardencorev1beta1.RotationPreparing {
		rotation := &gardencorev1beta1.CARotation{LastInitiationTime: new(metav1.Now())}
		s.Status.Credentials = &gardencorev1beta1.ShootCredentials{Rotation: &gardencorev1beta1.ShootCredentialsRotation{CertificateAuthorities: rotation}}
	}
	s.Status.Credentials.Rotation.CertificateAuthorities.Phase = phase
	s.sync(ctx)
}

func (s *site) arrive(ctx context.Context, state *gardencorev1beta1.ShootState, text string) {
	GinkgoHelper()
	s.restoreSecrets(ctx, state)
	restore(ctx, s.greeting(text), state)
	s.awaitApplied(ctx)
}

// besidesStatus matches the add-on's writes in the namespace, apart from those to the Extension itself.
func (s *site) besidesStatus(r testenv.Request) bool {
	return testenv.Writes(r) && strings.Contains(r.Path, "/namespaces/"+s.Name+"/") && !strings.Contains(r.Path, "/extensions/"+s.Name)
}
