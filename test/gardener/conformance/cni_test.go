package conformance

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing/fstest"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/testenv"
)

const cniNamespace = "kube-flannel"

// chartVersions are those of a small chart whose one ConfigMap holds the key.
var chartVersions = map[string]string{first: "0.28.1", second: "0.28.2"}

var _ = Describe("trellis-cni", Ordered, ContinueOnFailure, func() {
	// workload is the cluster of every shoot in turn.
	var workload *testenv.Seed

	BeforeAll(func(ctx context.Context) {
		binary := testenv.Build(ctx, "extensions/cni/cmd/trellis-cni")
		workload = testenv.StartSeed(ctx)
		repository := httptest.NewServer(http.HandlerFunc(serveCharts))
		DeferCleanup(repository.Close)
		for _, seed := range []*testenv.Seed{source, destination} {
			testenv.Start(binary, chartFlags("--kubeconfig="+seed.Kubeconfig(), "--types=flannel", "--chart-repository=flannel="+repository.URL)...)
		}
	})

	AfterEach(func(ctx context.Context) { // A force deletion abandons the release.
		for _, kind := range []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}} {
			Expect(workload.Client.DeleteAllOf(ctx, kind, client.InNamespace(cniNamespace))).To(Succeed())
		}
	})

	itFollowsGardenlet(extensionsv1alpha1.NetworkResource, particulars{}, func(context.Context, shoot) subject {
		var revoked bool
		return subject{
			flow: func(s shoot, want string) flow {
				s.grantAccess(GinkgoT().Context(), workload, revoked)
				config := fmt.Appendf(nil, `{"version":%q,"uninstallOnDelete":true}`, chartVersions[want])
				return networkFlow(s, "flannel", &runtime.RawExtension{Raw: config})
			},
			backend: func(ctx context.Context) string {
				installed := &corev1.ConfigMap{}
				Expect(client.IgnoreNotFound(workload.Client.Get(ctx, client.ObjectKey{Namespace: cniNamespace, Name: "installed"}, installed))).To(Succeed())
				return installed.Data["address"]
			},
			code:   gardencorev1beta1.ErrorConfigurationProblem,
			refuse: func(refused bool) { revoked = refused },
		}
	})
})

// grantAccess writes the Secret through which extensions reach the shoot.
func (s shoot) grantAccess(ctx context.Context, workload *testenv.Seed, revoked bool) {
	GinkgoHelper()
	config, err := clientcmd.LoadFromFile(workload.Kubeconfig())
	Expect(err).NotTo(HaveOccurred())
	if revoked {
		config.AuthInfos[config.CurrentContext] = &clientcmdapi.AuthInfo{Token: "a-token-that-has-expired"}
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Name, Name: constants.SecretNameGardenerInternal}}
	Expect(controllerutil.CreateOrPatch(ctx, s.seed.Client, secret, func() error {
		kubeconfig, err := clientcmd.Write(*config)
		secret.Data = map[string][]byte{"kubeconfig": kubeconfig}
		return err
	})).Error().NotTo(HaveOccurred())
}

// serveCharts is a Helm repository.
func serveCharts(w http.ResponseWriter, r *http.Request) {
	defer GinkgoRecover()
	file := path.Base(r.URL.Path)
	if file == "index.yaml" {
		fmt.Fprintln(w, "entries:\n  flannel:")
		for address, version := range chartVersions {
			fmt.Fprintf(w, "  - {version: %s, urls: [%s.tgz]}\n", version, address)
		}
		return
	}
	address := strings.TrimSuffix(file, ".tgz")
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	Expect(archive.AddFS(fstest.MapFS{
		"flannel/Chart.yaml":               {Data: fmt.Appendf(nil, "{apiVersion: v2, name: flannel, version: %s}", chartVersions[address])},
		"flannel/templates/installed.yaml": {Data: fmt.Appendf(nil, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: installed}\ndata: {address: %q}", address)},
	})).To(Succeed())
	Expect(archive.Close()).To(Succeed())
	Expect(compressed.Close()).To(Succeed())
}
