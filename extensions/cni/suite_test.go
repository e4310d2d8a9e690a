package cni_test

import (
	"context"
	"net/http"
	"os"
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/extensions/cni"
	"github.com/trellis-kit/trellis/extensions/cni/internal/cnitest"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/app"
)

const (
	testChart    = "testdata/chart"
	calicoChart  = "testdata/calico"
	flannelChart = "testdata/flannel"
	// asExtension makes the test binary be trellis-cni, which spares linking Helm a second time.
	asExtension = "TRELLIS_TEST_AS_CNI"

	misconfigured   = gardencorev1beta1.ErrorConfigurationProblem
	healthy         = gardencorev1beta1.ShootSystemComponentsHealthy
	initialValues   = "trellis.dev/initial-cni-values"
	allowUnsafe     = "trellis.dev/allow-unsafe-cni-change"
	adopt           = "trellis.dev/adopt"
	holdAt          = "trellis.dev/cni-revision"
	settingsApplied = "SettingsApplied"
)

type network = extensionsv1alpha1.Network

var (
	// One server plays both. As a seed it gives the extension only the permissions of the example.
	seed, shoot *testenv.Seed
	// door is the extension's only way to the shoot.
	door       *testenv.Door
	repository *cnitest.Repository
)

func TestMain(m *testing.M) {
	if os.Getenv(asExtension) == "" {
		os.Exit(m.Run())
	}
	a := app.New("trellis-cni")
	cni.Register(a)
	a.Main()
}

func TestCNI(t *testing.T) { specs.Run(t, "CNI") }

var needServer = specs.Once(func(ctx context.Context) {
	shoot = testenv.StartSeed(ctx)
	seed = shoot
	repository = cnitest.StartRepository()
	specs.Cleanup(repository.Close)
	for _, version := range []string{"1.16.0", "1.17.0", "1.18.0", "1.19.0-rc.1", "1.21.0"} {
		repository.Publish(testChart, "cilium", version)
	}
	repository.Publish(flannelChart, "flannel", "v0.28.0")
	repository.Publish(flannelChart, "flannel", "v0.28.1")
	repository.Publish(calicoChart, "tigera-operator", "v3.29.0")
})

// needShoot gives the spec an empty one. Its clean-up comes after the spec's own, when no extension runs any more.
func needShoot() {
	needServer()
	door = testenv.OpenDoor(shoot.Config())
	DeferCleanup(door.Close)
	DeferCleanup(emptyShoot)
}

func patchesOf(resource string) testenv.Match {
	return func(r testenv.Request) bool {
		return r.Method == http.MethodPatch && strings.Contains(r.Path, "/"+resource+"/")
	}
}

// chartFlags sets every type's repository, so that no test reaches for upstream's.
func chartFlags(url string) []string {
	return []string{"--chart-repository=cilium=" + url, "--chart-repository=calico=" + url, "--chart-repository=flannel=" + url}
}

// newNetwork takes its providerConfig as YAML.
func newNetwork(cniType, providerConfig string) *network {
	obj := &network{
		ObjectMeta: metav1.ObjectMeta{Name: "network", Annotations: map[string]string{}},
		Spec: extensionsv1alpha1.NetworkSpec{
			DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: cniType}, PodCIDR: "100.96.0.0/11", ServiceCIDR: "100.64.0.0/13",
		},
	}
	if providerConfig != "" {
		obj.Spec.ProviderConfig = &runtime.RawExtension{Raw: must(yaml.YAMLToJSON([]byte(providerConfig)))}
	}
	return obj
}

func cilium(providerConfig string) *network { return newNetwork("cilium", providerConfig) }

func annotated(obj *network, key, value string) *network {
	obj.Annotations[key] = value
	return obj
}

func kubeconfigSecret(name string, kubeconfig []byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{"kubeconfig": kubeconfig}}
}

func create(ctx context.Context, c client.Client, obj client.Object) {
	GinkgoHelper()
	Expect(c.Create(ctx, obj)).To(Succeed())
}

func must[T any](value T, err error) T {
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return value
}
