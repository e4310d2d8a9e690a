package webhook_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/atomicfile"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
)

const (
	// envProbe turns the test binary into an extension of that name, which spares the suite a build.
	envProbe = "PROBE"
	period   = 300 * time.Millisecond
	day      = 24 * time.Hour
)

type (
	configMapRequest = webhook.Request[*corev1.ConfigMap]
	extension        = *extensionsv1alpha1.Extension
)

var (
	seed *testenv.Seed
	// name is each spec's own: that of its extension, and of the namespace that holds its certificates and ConfigMaps.
	name      string
	clockFile string
)

func TestMain(m *testing.M) {
	if name := os.Getenv(envProbe); name != "" {
		runProbe(name)
		return
	}
	m.Run()
}

func TestWebhook(t *testing.T) { specs.Run(t, "Webhook") }

// shiftedClock is off by the duration in a file.
type shiftedClock string

func (c shiftedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

func (c shiftedClock) Now() time.Time {
	text, _ := os.ReadFile(string(c))
	shift, _ := time.ParseDuration(string(text))
	return time.Now().Add(shift)
}

func shiftClock(by time.Duration) {
	GinkgoHelper()
	Expect(atomicfile.Write(clockFile, strings.NewReader(by.String()))).To(Succeed())
}

// runProbe serves webhooks for the ConfigMaps of its namespace, and deploys one to the shoot of each Extension.
func runProbe(name string) {
	stamp := webhook.Mutate(func(ctx context.Context, req configMapRequest) error {
		if req.New.Data["panic"] != "" {
			panic("told to")
		}
		shoot, err := req.Cluster(ctx)
		req.New.Annotations = map[string]string{"stamp": "shoot=" + shoot.ShootName()}
		return err
	})
	guard := webhook.Validate(func(ctx context.Context, req webhook.Request[*note]) error {
		if req.Old != nil && req.Old.Text != req.New.Text {
			return field.Forbidden(field.NewPath("data", "text"), "it cannot be changed")
		} else if secret, ok := strings.CutPrefix(req.New.Text, "needs "); ok {
			_, err := actuator.Secret(ctx, corev1.SecretReference{Name: secret})
			return err
		}
		return nil
	})
	own := webhook.Labelled(corev1.LabelMetadataName, name)
	webhooks := []webhook.Webhook{
		{Name: "stamp-more", NamespaceSelector: own, Handlers: []webhook.Handler{stamp}},
		{Name: "stamp", Path: "webhooks/stamp", NamespaceSelector: own, Handlers: []webhook.Handler{stamp}},
		{Name: "guard", NamespaceSelector: own, Handlers: []webhook.Handler{guard}},
	}
	a := app.New(name)
	if err := addNote(a.Scheme()); err != nil {
		panic(err)
	}
	opts := webhook.Options{Period: period, Admission: os.Getenv("GARDEN_KUBECONFIG")+os.Getenv("SOURCE_CLUSTER") != ""}
	opts.SetClock(shiftedClock(os.Getenv("CLOCK")))
	if opts.Admission {
		webhook.ServeWith(a, opts, webhooks...)
		a.Main()
		return
	}
	opts.Build = func() ([]webhook.Webhook, error) { return []webhook.Webhook{webhook.ForShoot(stamp)}, nil }
	server := webhook.ServeWith(a, opts, webhooks...)
	deploy := func(ctx context.Context, _ logr.Logger, obj extension, _ *cluster.Cluster) error {
		resource, err := server.ShootResource(ctx, obj.Namespace)
		if err != nil {
			return err
		}
		return resource.Apply(ctx, obj.Namespace)
	}
	app.Serve(a, actuator.Funcs[extension]{ReconcileFunc: deploy, DeleteFunc: deploy, DryRun: true}, controller.Options{Types: []string{name}})
	a.Main()
}

var needSeed = specs.Once(func(ctx context.Context) {
	seed = testenv.StartSeed(ctx)
	Expect(resourcesv1alpha1.AddToScheme(seed.Client.Scheme())).To(Succeed())
})

func needName(ctx context.Context) {
	needSeed()
	name, clockFile = seed.Namespace(ctx), filepath.Join(GinkgoT().TempDir(), "clock")
}

// probe is a running replica.
type probe struct {
	*gexec.Session
	address, health string
}

// launch runs the probe in the mode url, at its own address. A flag in args overrides the default given here.
func launch(env []string, args ...string) probe {
	GinkgoHelper()
	self, err := os.Executable()
	Expect(err).NotTo(HaveOccurred())
	p := probe{address: testenv.FreeAddress(), health: testenv.FreeAddress()}
	p.Session = testenv.StartWithEnv(append([]string{envProbe + "=" + name, "CLOCK=" + clockFile, "GARDEN_KUBECONFIG=", "WEBHOOK_CONFIG_NAMESPACE="}, env...), self, slices.Concat([]string{
		"--kubeconfig=" + seed.Kubeconfig(), "--leader-election=false", "--leader-election-namespace=" + name, "--metrics-bind-address=0", "--health-bind-address=" + p.health,
		"--webhook-config-server-host=127.0.0.1", "--webhook-config-server-port=" + p.port(), "--webhook-drain-period=0",
		"--webhook-config-mode=url", "--webhook-config-url=" + p.address, "--webhook-config-namespace=" + name,
	}, args)...)
	return p
}

// start returns once the replica is ready.
func start(args ...string) probe {
	GinkgoHelper()
	p := launch(nil, args...)
	Eventually(p.readiness()).Should(Equal("ok"))
	return p
}

func (p probe) port() string {
	_, port, _ := net.SplitHostPort(p.address)
	return port
}

func (p probe) readiness() func() (string, error) { return testenv.Fetch(p.health, "/readyz") }

func (p probe) stop() {
	GinkgoHelper()
	Eventually(p.Terminate()).Should(gexec.Exit(0))
}

// openDoor returns a door to the seed, and the flag that leads through it.
func openDoor() (*testenv.Door, string) {
	GinkgoHelper()
	door, kubeconfig := testenv.OpenDoor(seed.Config()), filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	DeferCleanup(door.Close)
	Expect(os.WriteFile(kubeconfig, door.Kubeconfig(), 0o600)).To(Succeed())
	return door, "--kubeconfig=" + kubeconfig
}

// awaitPasses returns once the leader has read the configuration of that name several times more.
func awaitPasses(door *testenv.Door, configuration string) {
	GinkgoHelper()
	door.Forget()
	Eventually(func() int { return len(door.Requests(testenv.About("mutatingwebhookconfigurations/" + configuration))) }).Should(BeNumerically(">", 4))
}

func service() string { return "gardener-extension-" + name }

func configMap(text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: name, GenerateName: "c-"}, Data: map[string]string{"text": text}}
}

// callMutator fails unless the cluster has a ConfigMap mutated.
func callMutator(ctx context.Context, c client.Client) error {
	obj := configMap("")
	if err := c.Create(ctx, obj, client.DryRunAll); err != nil || obj.Annotations["stamp"] != "" {
		return err
	}
	return errors.New("it was not mutated")
}

func mutatingConfiguration(ctx context.Context) (*admissionregistrationv1.MutatingWebhookConfiguration, error) {
	return get(ctx, "", service(), &admissionregistrationv1.MutatingWebhookConfiguration{})
}

func get[T client.Object](ctx context.Context, namespace, name string, obj T) (none T, err error) {
	if err := seed.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, obj); err != nil {
		return none, err
	}
	return obj, nil
}

func secretsNamed(ctx context.Context, label string) ([]corev1.Secret, error) {
	var list corev1.SecretList
	err := seed.Client.List(ctx, &list, client.InNamespace(name), client.MatchingLabels{"name": fmt.Sprintf(label, name)})
	return list.Items, err
}

const (
	caSecrets     = "ca-%s-webhook"
	serverSecrets = "%s-webhook-server"
)

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
