package garden_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	gardenletconfig "github.com/gardener/gardener/pkg/apis/config/gardenlet/v1alpha1"
	gardencorev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	seedprometheus "github.com/gardener/gardener/pkg/component/observability/monitoring/prometheus/seed"
	"github.com/gardener/gardener/pkg/gardenlet/controller/controllerinstallation/controllerinstallation"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/lab/tether"
	"github.com/trellis-kit/trellis/pkg/sandbox"
	"github.com/trellis-kit/trellis/test/gardener/internal/crds"
	"github.com/trellis-kit/trellis/test/gardener/internal/tools"
)

const seedName = "north"

func testInstallation(t *testing.T, garden client.Client) {
	g, ctx := NewWithT(t), t.Context()
	g.SetDefaultEventuallyTimeout(timeout)
	g.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	dist := makeDist(t)
	seed := startSeed(t, garden)

	for name, types := range map[string]string{"trellis-dns": "rfc2136,cloudflare-dns", "trellis-cni": "cilium,calico,flannel"} {
		var extension unstructured.Unstructured
		decode(t, filepath.Join(dist, "gardener-operator-"+name+".yaml"), &extension)
		g.Expect(seed.Create(ctx, &extension, client.FieldValidation("Strict"))).To(Succeed(), "the CRD of gardener-operator is the judge")

		deployment, registration := &gardencorev1.ControllerDeployment{}, &gardencorev1beta1.ControllerRegistration{}
		decode(t, filepath.Join(dist, "gardener-"+name+".yaml"), deployment, registration)
		// gardener-controller-manager would make this, once a shoot needs one of the types.
		installation := &gardencorev1beta1.ControllerInstallation{
			ObjectMeta: metav1.ObjectMeta{Name: name + "-x1", Annotations: registration.Annotations},
			Spec: gardencorev1beta1.ControllerInstallationSpec{
				RegistrationRef: corev1.ObjectReference{Name: name}, DeploymentRef: &corev1.ObjectReference{Name: name}, SeedRef: &corev1.ObjectReference{Name: seedName},
			},
		}
		for _, obj := range []client.Object{deployment, registration, installation} {
			g.Expect(garden.Create(ctx, obj)).To(Succeed())
		}
		g.Eventually(func() ([]gardencorev1beta1.Condition, error) {
			err := garden.Get(ctx, client.ObjectKeyFromObject(installation), installation)
			return installation.Status.Conditions, err
		}).Should(ContainElement(And(HaveField("Type", gardencorev1beta1.ControllerInstallationValid), HaveField("Status", gardencorev1beta1.ConditionTrue))))

		resource := &resourcesv1alpha1.ManagedResource{}
		g.Eventually(func() ([]gardencorev1beta1.Condition, error) {
			err := seed.Get(ctx, client.ObjectKey{Namespace: "garden", Name: installation.Name}, resource)
			return resource.Status.Conditions, err
		}).Should(ContainElement(And(HaveField("Type", resourcesv1alpha1.ResourcesApplied), HaveField("Status", gardencorev1beta1.ConditionTrue))))

		namespace, installed, role := "extension-"+installation.Name, &appsv1.Deployment{}, &rbacv1.ClusterRole{}
		roleKey := client.ObjectKey{Name: name + ":" + namespace}
		g.Eventually(seed.Get).WithArguments(ctx, client.ObjectKey{Namespace: namespace, Name: name}, installed).Should(Succeed())
		g.Eventually(seed.Get).WithArguments(ctx, roleKey, role).Should(Succeed())
		pod := installed.Spec.Template
		g.Expect(pod.Spec.Containers).To(ConsistOf(And(
			HaveField("Image", "registry.example.test/"+name+":v1.2.3"),
			HaveField("Args", ContainElements("--types="+types, "--seed-name="+seedName, "--gardener-version=v1.155.2", "--heartbeat-namespace="+namespace)))))
		trial := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "trial"}, Spec: pod.Spec}
		g.Eventually(seed.Create).WithArguments(ctx, trial, client.DryRunAll).Should(Succeed(), "the namespace enforces the level restricted")
		expectScraped(g, namespace, pod)

		g.Expect(garden.Delete(ctx, installation)).To(Succeed())
		g.Eventually(func() bool { // It is deleted in the foreground, and no garbage collector runs here to finish that.
			err := seed.Get(ctx, client.ObjectKeyFromObject(installed), installed)
			return apierrors.IsNotFound(err) || installed.DeletionTimestamp != nil
		}).Should(BeTrue())
		g.Eventually(seed.Get).WithArguments(ctx, roleKey, role).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
	}
}

// expectScraped holds a pod against the rule by which a seed's Prometheus keeps the targets of extensions.
func expectScraped(g Gomega, namespace string, pod corev1.PodTemplateSpec) {
	discovered := map[string]string{"__meta_kubernetes_namespace": namespace}
	for key, value := range pod.Annotations {
		discovered["__meta_kubernetes_pod_annotation_"+strings.NewReplacer(".", "_", "/", "_").Replace(key)] = value
	}
	monitor := seedprometheus.CentralPodMonitors()[0]
	keep := monitor.Spec.PodMetricsEndpoints[0].RelabelConfigs[0]
	g.Expect(monitor.Name + " " + keep.Action).To(Equal("extensions keep"))
	var values []string
	for _, label := range keep.SourceLabels {
		values = append(values, discovered[string(label)])
	}
	g.Expect(strings.Join(values, ";")).To(MatchRegexp("^(?:" + keep.Regex + ")$"))
	g.Expect(pod.Annotations).To(HaveKeyWithValue("prometheus.io/port", fmt.Sprint(pod.Spec.Containers[0].Ports[0].ContainerPort)))
}

func makeDist(t *testing.T) string {
	if _, err := exec.LookPath("helm"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("helm is not on PATH; install it with: micromamba install -c conda-forge kubernetes-helm")
	}
	dir, script := t.TempDir(), exec.CommandContext(t.Context(), "../../../hack/dist", "charts")
	script.Env = append(os.Environ(), "DIST="+dir, "VERSION=v1.2.3", "IMAGE_REGISTRY=registry.example.test", "PUSH=false", "DNS_TYPES=", "CNI_TYPES=")
	output, err := script.CombinedOutput()
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), "%s", output)
	return dir
}

func decode(t *testing.T, path string, objects ...client.Object) {
	g := NewWithT(t)
	text, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	documents := strings.Split(string(text), "\n---\n")
	g.Expect(documents).To(HaveLen(len(objects)))
	for i, document := range documents {
		g.Expect(yaml.UnmarshalStrict([]byte(document), objects[i])).To(Succeed())
	}
}

// startSeed returns a cluster that is registered in the garden, with gardenlet's controller and the resource manager.
func startSeed(t *testing.T, garden client.Client) client.Client {
	g, ctx := NewWithT(t), t.Context()
	more, err := crds.ForOperator()
	g.Expect(err).NotTo(HaveOccurred())
	cluster, err := sandbox.StartSeed(ctx, sandbox.Options{CRDs: more})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cluster.Stop()).To(Succeed()) })
	clients, err := kubernetes.NewWithConfig(kubernetes.WithRESTConfig(cluster.Config()), kubernetes.WithDisabledCachedClient(),
		kubernetes.WithClientOptions(client.Options{Scheme: kubernetes.SeedScheme}))
	g.Expect(err).NotTo(HaveOccurred())
	for _, c := range []client.Client{garden, clients.Client()} {
		g.Expect(c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "garden"}})).To(Succeed())
	}
	g.Expect(clients.Client().Create(ctx, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "gardener-system-900"}})).To(Succeed())

	seed := &gardencorev1beta1.Seed{}
	g.Expect(yaml.UnmarshalStrict([]byte(seedManifest), seed)).To(Succeed())
	g.Expect(garden.Create(ctx, seed)).To(Succeed())
	seed.Status.ClusterIdentity = new(seedName)
	g.Expect(garden.Status().Update(ctx, seed)).To(Succeed())
	startResourceManager(t, cluster.Kubeconfig())
	startGardenlet(t, clients)
	return clients.Client()
}

const seedManifest = `
metadata: {name: ` + seedName + `}
spec:
  provider: {type: cloud, region: north}
  networks: {pods: 100.96.0.0/11, services: 100.64.0.0/13}
  ingress: {domain: ingress.example.test, controller: {kind: nginx}}
  dns:
    provider: {type: rfc2136, credentialsRef: &dns {apiVersion: v1, kind: Secret, namespace: garden, name: dns}}
    internal: {type: rfc2136, domain: internal.example.test, credentialsRef: *dns}
`

func startGardenlet(t *testing.T, seed kubernetes.Interface) {
	g := NewWithT(t)
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("GARDEN_KUBECONFIG"))
	g.Expect(err).NotTo(HaveOccurred())
	mgr, err := manager.New(config, manager.Options{
		Scheme: kubernetes.GardenScheme, Metrics: metricsserver.Options{BindAddress: "0"},
		NewClient: func(config *rest.Config, _ client.Options) (client.Client, error) { // Its predicate drops what a cache lacks.
			return client.New(config, client.Options{Scheme: kubernetes.GardenScheme})
		},
	})
	g.Expect(err).NotTo(HaveOccurred())
	reconciler := &controllerinstallation.Reconciler{SeedClientSet: seed, Identity: &gardencorev1beta1.Gardener{Version: "v1.155.2"}, GardenClusterIdentity: "garden"}
	gardenletconfig.SetObjectDefaults_GardenletConfiguration(&reconciler.Config)
	g.Expect(reconciler.AddToManager(t.Context(), mgr, mgr)).To(Succeed())
	ended := make(chan error)
	go func() { ended <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { g.Expect(<-ended).To(Or(Succeed(), MatchError(context.Canceled))) })
}

const resourceManagerConfig = `
apiVersion: resourcemanager.config.gardener.cloud/v1alpha1
kind: ResourceManagerConfiguration
logLevel: error
targetClientConnection: {}
leaderElection: {leaderElect: false}
controllers: {resourceClass: seed}
server:
  webhooks: {bindAddress: 127.0.0.1, port: %d, tls: {serverCertDir: %q}}
  healthProbes: {bindAddress: 127.0.0.1, port: %d}
  metrics: {bindAddress: 127.0.0.1, port: %d}
`

func startResourceManager(t *testing.T, kubeconfig string) {
	g, dir := NewWithT(t), t.TempDir()
	freePort := func() int {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		g.Expect(err).NotTo(HaveOccurred())
		defer listener.Close()
		return listener.Addr().(*net.TCPAddr).Port
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	g.Expect(err).NotTo(HaveOccurred())
	config := fmt.Appendf(nil, resourceManagerConfig, freePort(), dir, freePort(), freePort())
	for name, content := range map[string][]byte{"tls.crt": certificate, "tls.key": key, "config.yaml": config} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), content, 0o600)).To(Succeed())
	}
	program, err := tools.Build(t.Context(), "gardener-resource-manager")
	g.Expect(err).NotTo(HaveOccurred())
	leash, err := tether.New()
	g.Expect(err).NotTo(HaveOccurred())
	cmd := leash.Command(program, "--config="+filepath.Join(dir, "config.yaml"))
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "TARGET_KUBECONFIG="+kubeconfig)
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	g.Expect(cmd.Start()).To(Succeed())
	t.Cleanup(func() {
		leash.Cut()
		_ = cmd.Wait() // It has been killed.
		g.Expect(leash.Close()).To(Succeed())
	})
}
