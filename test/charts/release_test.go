package charts_test

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// release is an installed chart of an extension.
type release struct {
	// name is also the chart's, and main the package of its binary.
	name, chart, main string
	// own is the release's namespace, and tenant the one for its objects.
	own, tenant string
	pod         corev1.PodTemplateSpec

	process *gexec.Session
	metrics string
}

func newRelease(ctx context.Context, extension string) *release {
	own := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "system-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}}
	Expect(hub.Client.Create(ctx, own)).To(Succeed())
	return &release{
		name: "trellis-" + extension, chart: chartPath(extension), main: "extensions/" + extension + "/cmd/trellis-" + extension,
		own: own.Name, tenant: hub.Namespace(ctx),
	}
}

// needSeedPriority makes the class that gardenlet would have made.
func needSeedPriority(ctx context.Context) {
	GinkgoHelper()
	Expect(client.IgnoreAlreadyExists(hub.Client.Create(ctx, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "gardener-system-900"}}))).To(Succeed())
}

// install also has the API server judge the pod, which no controller here would create.
func (r *release) install(ctx context.Context, values ...string) {
	GinkgoHelper()
	helm("upgrade", "--install", r.name, r.chart, "--namespace="+r.own, "--set="+strings.Join(append(values, "monitoring.enabled=true"), ","))
	deployment := &appsv1.Deployment{}
	Expect(hub.Client.Get(ctx, client.ObjectKey{Namespace: r.own, Name: r.name}, deployment)).To(Succeed())
	r.pod = deployment.Spec.Template
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: r.own, Name: "trial"}, Spec: r.pod.Spec}
	Eventually(func() error { return hub.Client.Create(ctx, pod, client.DryRunAll) }).Should(Succeed())
}

// run starts the binary with the pod's arguments and its ServiceAccount's token, and waits for its probes.
func (r *release) run(ctx context.Context) {
	GinkgoHelper()
	Eventually(r.may).WithContext(ctx).WithArguments("create", "coordination.k8s.io", "leases", r.own).Should(BeTrue())
	container, health := r.pod.Spec.Containers[0], testenv.FreeAddress()
	r.metrics = testenv.FreeAddress()
	r.process = testenv.Start(testenv.Build(ctx, r.main),
		slices.Concat(container.Args, []string{"--kubeconfig=" + r.kubeconfig(ctx), "--metrics-bind-address=" + r.metrics, "--health-bind-address=" + health})...)
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		Eventually(testenv.Fetch(health, probe.HTTPGet.Path)).Should(Equal("ok"))
	}
}

func (r *release) kubeconfig(ctx context.Context) string {
	account, token := &corev1.ServiceAccount{}, &authenticationv1.TokenRequest{}
	account.Namespace, account.Name = r.own, r.pod.Spec.ServiceAccountName
	Expect(hub.Client.SubResource("token").Create(ctx, account, token)).To(Succeed())
	config, err := clientcmd.LoadFromFile(hub.Kubeconfig())
	Expect(err).NotTo(HaveOccurred())
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: token.Status.Token}
	path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(clientcmd.WriteToFile(*config, path)).To(Succeed())
	return path
}

func (r *release) may(ctx context.Context, verb, group, resource, namespace string) (bool, error) {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "system:serviceaccount:" + r.own + ":" + r.pod.Spec.ServiceAccountName,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: resource, Namespace: namespace},
	}}
	err := hub.Client.Create(ctx, review)
	return review.Status.Allowed, err
}

func (r *release) awaitWarning(ctx context.Context) {
	GinkgoHelper()
	Eventually(func() ([]eventsv1.Event, error) {
		events := &eventsv1.EventList{}
		err := hub.Client.List(ctx, events, client.InNamespace(r.tenant))
		return events.Items, err
	}).Should(ContainElement(HaveField("Type", corev1.EventTypeWarning)))
}

// finish checks what can only be seen after some work, and stops the binary.
func (r *release) finish(ctx context.Context) {
	GinkgoHelper()
	r.expectAlertMetrics()
	for _, verb := range []string{"create", "update", "delete"} {
		Expect(r.may(ctx, verb, "", "secrets", r.tenant)).To(BeFalse(), "it may %s Secrets", verb)
	}
	Eventually(r.process.Terminate()).Should(gexec.Exit(0))
	Expect(string(r.process.Err.Contents())).NotTo(MatchRegexp("(?i)forbidden"))
}

// selector matches a metric with the labels that an alert filters on, besides those that Prometheus adds.
var selector = regexp.MustCompile(`(\w+)\{job="[^"]*",\s+namespace="[^"]*"(?:,\s+(\w+)=)?`)

func (r *release) expectAlertMetrics() {
	GinkgoHelper()
	manifest := helm("get", "manifest", r.name, "--namespace="+r.own)
	page, err := testenv.Fetch(r.metrics, "/metrics")()
	Expect(err).NotTo(HaveOccurred())
	named := selector.FindAllStringSubmatch(manifest, -1)
	Expect(len(named)).To(BeNumerically(">=", strings.Count(manifest, "- alert:")))
	for _, match := range named {
		if match[1] == "trellis_backend_up" || match[1] == "trellis_health_conditions" {
			continue // They come with a backend or a health check. The suite of incidents sees their alerts fire.
		}
		Expect(page).To(MatchRegexp(`(?m)^%s\{.*%s`, match[1], match[2]), "an alert names %s", match[0])
	}
}
