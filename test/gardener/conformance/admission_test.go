package conformance

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/component/gardener/resourcemanager"
	"github.com/gardener/gardener/pkg/utils/secrets"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/test/gardener/internal/tools"
)

const resourceManagerConfig = `
apiVersion: resourcemanager.config.gardener.cloud/v1alpha1
kind: ResourceManagerConfiguration
logLevel: error
targetClientConnection: {}
leaderElection: {leaderElect: false}
server:
  webhooks: {bindAddress: 127.0.0.1, port: %s, tls: {serverCertDir: %q}}
  healthProbes: {bindAddress: 127.0.0.1, port: %s}
  metrics: {bindAddress: 127.0.0.1, port: %s}
controllers: {resourceClass: seed}
webhooks:
  crdDeletionProtection: {enabled: true}
  extensionValidation: {enabled: true}
`

// buildTool returns the path of a tool that go.mod names.
func buildTool(ctx context.Context, name string) string {
	GinkgoHelper()
	path, err := tools.Build(ctx, name)
	Expect(err).NotTo(HaveOccurred())
	return path
}

func freePort() string {
	GinkgoHelper()
	_, port, err := net.SplitHostPort(testenv.FreeAddress())
	Expect(err).NotTo(HaveOccurred())
	return port
}

// startAdmission gives a seed the webhooks of gardener-resource-manager, by the rules that gardenlet registers.
func startAdmission(ctx context.Context, seed *testenv.Seed) {
	GinkgoHelper()
	authority, err := (&secrets.CertificateSecretConfig{Name: "ca", CommonName: "ca", CertType: secrets.CACert}).GenerateCertificate()
	Expect(err).NotTo(HaveOccurred())
	server, err := (&secrets.CertificateSecretConfig{
		Name: "server", CommonName: "server", CertType: secrets.ServerCert, SigningCA: authority, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}).GenerateCertificate()
	Expect(err).NotTo(HaveOccurred())
	dir, port, health := GinkgoT().TempDir(), freePort(), freePort()
	for name, content := range map[string][]byte{
		"tls.crt": server.CertificatePEM, "tls.key": server.PrivateKeyPEM,
		"config.yaml": fmt.Appendf(nil, resourceManagerConfig, port, dir, health, freePort()),
	} {
		Expect(os.WriteFile(filepath.Join(dir, name), content, 0o600)).To(Succeed())
	}
	testenv.StartWithEnv([]string{"KUBECONFIG=" + seed.Kubeconfig(), "TARGET_KUBECONFIG=" + seed.Kubeconfig()}, resourceManagerBinary, "--config="+filepath.Join(dir, "config.yaml"))

	byURL := func(_ *corev1.Secret, path string) admissionregistrationv1.WebhookClientConfig {
		return admissionregistrationv1.WebhookClientConfig{URL: new("https://127.0.0.1:" + port + path), CABundle: authority.CertificatePEM}
	}
	Expect(seed.Client.Create(ctx, &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "gardener-resource-manager"},
		Webhooks: slices.Concat(
			resourcemanager.NewCRDDeletionProtectionValidatingWebhooks(nil, byURL),
			resourcemanager.NewExtensionValidationValidatingWebhooks(nil, byURL)),
	})).To(Succeed())
}

// awaitAdmission returns once the webhooks refuse what the CRD alone would take.
func awaitAdmission(ctx context.Context, seed *testenv.Seed) {
	GinkgoHelper()
	Eventually(func() error {
		untyped := &extensionsv1alpha1.Extension{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "untyped"}}
		return seed.Client.Create(ctx, untyped, client.DryRunAll)
	}).Should(MatchError(ContainSubstring("denied the request")))
}
