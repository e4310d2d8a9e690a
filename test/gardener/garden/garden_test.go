// Package garden_test has the real gardener-apiserver call an admission component, and gardenlet install our charts. It is
// apart from the conformance suite because it links that server, which takes minutes to compile.
package garden_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/install"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	gardenerenvtest "github.com/gardener/gardener/test/envtest"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/trellis-kit/trellis/internal/lab/assets"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/sandbox"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
)

const (
	project = "garden-dev"
	timeout = 2 * time.Minute
)

// validateShoot takes Gardener's internal type, as real admission components do, and reads from the garden.
func validateShoot(ctx context.Context, req webhook.Request[*core.Shoot]) error {
	var offer corev1.ConfigMap
	if err := actuator.Client(ctx).Get(ctx, client.ObjectKey{Namespace: req.Admission.Namespace, Name: "offer"}, &offer); err != nil {
		return err
	}
	if req.Old != nil && len(req.New.Spec.Provider.Workers) != len(req.Old.Spec.Provider.Workers) {
		return field.Forbidden(field.NewPath("spec", "provider", "workers"), "the pools are fixed")
	}
	if req.New.Spec.Region != offer.Data["region"] {
		return field.NotSupported(field.NewPath("spec", "region"), req.New.Spec.Region, []string{offer.Data["region"]})
	}
	return nil
}

func defaultShoot(_ context.Context, req webhook.Request[*gardencorev1beta1.Shoot]) error {
	req.New.Spec.Extensions[0].ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"greeting":"Hello"}`)}
	return nil
}

// A process can start gardener-apiserver only once, so the tests share it.
func TestGarden(t *testing.T) {
	garden := startGarden(t)
	t.Run("gardenlet installs what make dist writes", func(t *testing.T) { testInstallation(t, garden) })
	t.Run("gardener-apiserver calls an admission component", func(t *testing.T) { testAdmission(t, garden) })
}

func testAdmission(t *testing.T, garden client.Client) {
	g, ctx := NewWithT(t), t.Context()
	for _, obj := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "extension-addon"}},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: project}},
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: project, Name: "offer"}, Data: map[string]string{"region": "north"}},
	} {
		g.Expect(garden.Create(ctx, obj)).To(Succeed())
	}
	startAdmission(t)

	g.Eventually(func() error { return garden.Create(ctx, newShoot("south", "addon"), client.DryRunAll) }, timeout, 100*time.Millisecond).Should(And(
		MatchError(apierrors.IsForbidden, "IsForbidden"),
		MatchError(ContainSubstring(`"validator.admission-addon.extensions.gardener.cloud" denied the request: spec.region: Unsupported value: "south"`)),
	))
	g.Expect(garden.Create(ctx, newShoot("south", "other"))).To(Succeed(), "Gardener labels only the Shoots that use the extension")

	shoot := newShoot("north", "addon")
	g.Eventually(func() (*runtime.RawExtension, error) {
		shoot = newShoot("north", "addon")
		err := garden.Create(ctx, shoot)
		return shoot.Spec.Extensions[0].ProviderConfig, err
	}, timeout, 100*time.Millisecond).Should(HaveField("Raw", MatchJSON(`{"greeting":"Hello"}`)))

	shoot.Spec.Provider.Workers = append(shoot.Spec.Provider.Workers, newPool("second"))
	g.Expect(garden.Update(ctx, shoot)).To(MatchError(ContainSubstring("spec.provider.workers: Forbidden: the pools are fixed")))

	var certificates corev1.SecretList
	g.Expect(garden.List(ctx, &certificates, client.HasLabels{"manager-identity"})).To(Succeed())
	g.Expect(certificates.Items).To(BeEmpty(), "certificates stay in the runtime cluster")
}

// startGarden starts kube-apiserver with gardener-apiserver behind it, and names them in $GARDEN_KUBECONFIG.
func startGarden(t *testing.T) client.Client {
	g := NewWithT(t)
	programs, err := assets.Find(t.Context(), io.Discard)
	g.Expect(err).NotTo(HaveOccurred())
	env := &gardenerenvtest.GardenerTestEnvironment{
		UseExistingGardener: new(false),
		Environment:         &envtest.Environment{UseExistingCluster: new(false), BinaryAssetsDirectory: programs, ControlPlaneStartTimeout: timeout},
		// These want a CloudProfile, credentials, a project and registered extensions.
		GardenerAPIServer: &gardenerenvtest.GardenerAPIServer{Args: []string{
			"--disable-admission-plugins=ResourceReferenceManager,ExtensionValidator,ShootQuotaValidator,ShootValidator,ShootTolerationRestriction,ShootDNS,ShootMutator",
		}},
	}
	env.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	t.Cleanup(func() { g.Expect(env.Stop()).To(Succeed()) })
	config, err := env.Start()
	g.Expect(err).NotTo(HaveOccurred())
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	g.Expect(os.WriteFile(kubeconfig, env.KubeConfig, 0o600)).To(Succeed())
	t.Setenv("GARDEN_KUBECONFIG", kubeconfig)
	garden, err := client.New(config, client.Options{Scheme: kubernetes.GardenScheme})
	g.Expect(err).NotTo(HaveOccurred())
	return garden
}

// startAdmission runs the component on a runtime cluster of its own.
func startAdmission(t *testing.T) {
	g := NewWithT(t)
	home, err := sandbox.StartSeed(t.Context(), sandbox.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(home.Stop()).To(Succeed()) })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	address := listener.Addr().String()
	host, port, err := net.SplitHostPort(address)
	g.Expect(errors.Join(err, listener.Close())).To(Succeed())

	a, users := app.New("admission-addon"), webhook.GardenObjects("extensions", "addon")
	install.Install(a.Scheme())
	webhook.ServeWith(a, webhook.Options{Admission: true},
		webhook.Webhook{Name: "validator", ObjectSelector: users, Handlers: []webhook.Handler{webhook.Validate(validateShoot)}},
		webhook.Webhook{Name: "mutator", ObjectSelector: users, Handlers: []webhook.Handler{webhook.Mutate(defaultShoot)}})
	ended := make(chan struct{})
	t.Cleanup(func() { <-ended })
	go func() {
		defer close(ended)
		if err := a.Run(t.Context(), []string{
			"--kubeconfig=" + home.Kubeconfig(), "--leader-election=false", "--metrics-bind-address=0", "--health-bind-address=0",
			"--webhook-config-mode=url", "--webhook-config-url=" + address, "--webhook-config-server-host=" + host, "--webhook-config-server-port=" + port,
			"--webhook-config-namespace=default", "--webhook-config-owner-namespace=extension-addon", "--webhook-drain-period=0",
		}); err != nil {
			t.Error(err)
		}
	}()
}

func newShoot(region, extension string) *gardencorev1beta1.Shoot {
	shoot := &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: project, GenerateName: "s-"}}
	spec := &shoot.Spec
	spec.Region, spec.Extensions = region, []gardencorev1beta1.Extension{{Type: extension}}
	spec.Kubernetes.Version, spec.CredentialsBindingName = "1.34.2", new("account")
	spec.CloudProfile = &gardencorev1beta1.CloudProfileReference{Kind: "CloudProfile", Name: "cloud"}
	spec.Networking = &gardencorev1beta1.Networking{Type: new("cilium")}
	spec.Provider.Type, spec.Provider.Workers = "cloud", []gardencorev1beta1.Worker{newPool("first")}
	return shoot
}

func newPool(name string) gardencorev1beta1.Worker {
	pool := gardencorev1beta1.Worker{Name: name, Minimum: 1, Maximum: 2}
	pool.Machine.Type, pool.Machine.Image = "small", &gardencorev1beta1.ShootMachineImage{Name: "linux", Version: new("1.0.0")}
	return pool
}
