// Package incidents_test stages what goes wrong at night, with real processes, and looks at it as an operator would.
package incidents_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
	trellisv1alpha1 "github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/tracing"
)

// providerType turns the test binary into a provider for that spec.type.
const providerType = "INCIDENTS_PROVIDER"

func TestMain(m *testing.M) {
	if specType := os.Getenv(providerType); specType != "" {
		a := app.New("provider-" + specType)
		app.Serve(a, actuator.Funcs[*extensionsv1alpha1.Extension]{ReconcileFunc: behave, DeleteFunc: behave}, controller.Options{Types: []string{specType}, MinBackoff: 5 * time.Minute})
		tracing.Enable(a)
		a.Main()
		return
	}
	m.Run()
}

// behave does as the object's name says.
func behave(ctx context.Context, _ logr.Logger, obj *extensionsv1alpha1.Extension, _ *cluster.Cluster) error {
	switch {
	case obj.Name == "polled":
		return actuator.InProgress(40, "Waiting for the load balancer", 100*time.Millisecond)
	case obj.Name == "mute":
		return actuator.InProgress(0, "", 100*time.Millisecond)
	case obj.Name == "hung-in-poll" && obj.Status.LastOperation.Progress < 70:
		return actuator.InProgress(70, "Waiting for the disk", 100*time.Millisecond)
	case strings.HasPrefix(obj.Name, "hung"):
		select {}
	case obj.Name == "leaky":
		return leak(ctx)
	case obj.Name == "terminal":
		return actuator.Terminal(actuator.WithCodes(errors.New("no such \x1b[2J size"), "ERR_CONFIGURATION_PROBLEM"))
	case strings.HasPrefix(obj.Name, "failing"):
		return actuator.WithCodes(errors.New("no room for "+obj.Name), "ERR_INFRA_QUOTA_EXCEEDED")
	case obj.Name == "stuck" && obj.DeletionTimestamp != nil:
		return actuator.WithCodes(errors.New("still in use"), "MADE_UP")
	}
	return nil
}

func TestIncidents(t *testing.T) { specs.Run(t, "Incidents") }

var (
	seed   *testenv.Seed
	binary string
)

var needSeed = specs.Once(func(ctx context.Context) {
	seed, binary = testenv.StartSeed(ctx), testenv.Build(ctx, "cmd/trellis")
	Expect(trellisv1alpha1.AddToScheme(seed.Client.Scheme())).To(Succeed())
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// outcome is how a command ended.
type outcome struct {
	Out, Err string
	Status   int
}

func startTrellis(line string) *gexec.Session {
	return testenv.StartWithEnv([]string{"KUBECONFIG=" + seed.Kubeconfig()}, binary, strings.Fields(line)...)
}

func trellis(line string) outcome {
	session := startTrellis(line).Wait()
	return outcome{string(session.Out.Contents()), string(session.Err.Contents()), session.ExitCode()}
}

func prints(status int, patterns ...string) OmegaMatcher {
	matchers := []OmegaMatcher{HaveField("Status", status)}
	for _, pattern := range patterns {
		matchers = append(matchers, HaveField("Out", MatchRegexp(pattern)))
	}
	return And(matchers...)
}

func soon(line string) AsyncAssertion {
	return Eventually(trellis).WithArguments(line).WithPolling(300 * time.Millisecond).WithOffset(1)
}

// extension is a running one.
type extension struct {
	*gexec.Session
	metrics string
}

func startExtension(env []string, program string, args ...string) extension {
	metrics := testenv.FreeAddress()
	return extension{testenv.StartWithEnv(env, program, append([]string{
		"--kubeconfig=" + seed.Kubeconfig(), "--metrics-bind-address=" + metrics, "--health-bind-address=0", "--leader-election-lease-duration=1m",
	}, args...)...), metrics}
}

func self() string { return must(os.Executable()) }

func startProvider(specType string, args ...string) extension {
	return startExtension([]string{providerType + "=" + specType}, self(), args...)
}

// tenant is a namespace.
type tenant string

func (t tenant) String() string { return string(t) }

func (t tenant) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: string(t), Name: name}
}

func (t tenant) extension(name, specType string) *extensionsv1alpha1.Extension {
	obj := &extensionsv1alpha1.Extension{ObjectMeta: t.meta(name)}
	obj.Spec.Type = specType
	return obj
}

func (t tenant) record(name, specType, secret string) *extensionsv1alpha1.DNSRecord {
	obj := &extensionsv1alpha1.DNSRecord{ObjectMeta: t.meta(name)}
	obj.Spec.Type, obj.Spec.SecretRef.Name = specType, secret
	obj.Spec.Name, obj.Spec.RecordType, obj.Spec.Values = name+".example.test", "A", []string{"192.0.2.1"}
	return obj
}

func (t tenant) plant(name string) *trellisv1alpha1.Plant {
	return &trellisv1alpha1.Plant{ObjectMeta: t.meta(name), Spec: trellisv1alpha1.PlantSpec{SecretRef: trellisv1alpha1.KubeconfigReference{Name: name}}}
}

func (t tenant) secret(name string, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: t.meta(name), Data: data}
}

func create(ctx context.Context, objects ...client.Object) {
	GinkgoHelper()
	for _, obj := range objects {
		Expect(seed.Client.Create(ctx, obj)).To(Succeed())
	}
}

func createReady(ctx context.Context, objects ...actuator.Object) {
	GinkgoHelper()
	for _, obj := range objects {
		create(ctx, obj)
		Eventually(operation.Wait).WithArguments(ctx, seed.Client, obj).Should(Succeed())
	}
}

func patch(ctx context.Context, obj client.Object, change string) {
	GinkgoHelper()
	Expect(seed.Client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(change)))).To(Succeed())
}
