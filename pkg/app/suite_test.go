package app_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

var (
	seed *testenv.Seed
	// namespace is each spec's own, and also its spec.type.
	namespace string
)

func TestMain(m *testing.M) {
	if specType := os.Getenv(probeType); specType != "" {
		runProbe(specType)
	}
	m.Run()
}

func TestApp(t *testing.T) {
	SetDefaultEventuallyTimeout(90 * time.Second)
	specs.Run(t, "App")
}

var needSeed = specs.Once(func(ctx context.Context) { seed = testenv.StartSeed(ctx) })

func needNamespace(ctx context.Context) {
	needSeed()
	namespace = seed.Namespace(ctx)
}

// start runs the probe. A flag in args overrides the default given here.
func start(args ...string) *gexec.Session {
	GinkgoHelper()
	self, err := os.Executable()
	Expect(err).NotTo(HaveOccurred())
	defaults := []string{"--kubeconfig=" + seed.Kubeconfig(), "--leader-election-namespace=" + namespace, "--metrics-bind-address=0", "--health-bind-address=0"}
	return testenv.StartWithEnv([]string{probeType + "=" + namespace, "SEED_NAME="}, self, slices.Concat(defaults, args)...)
}

func create(ctx context.Context, name string, edits ...func(extension)) extension {
	GinkgoHelper()
	obj := &extensionsv1alpha1.Extension{}
	obj.Namespace, obj.Name, obj.Spec.Type = namespace, name, namespace
	for _, edit := range edits {
		edit(obj)
	}
	Expect(seed.Client.Create(ctx, obj)).To(Succeed())
	return obj
}

// stateOf returns a function that reads the object's last operation, as in "Create/Succeeded".
func stateOf(ctx context.Context, obj extension) func() (string, error) {
	return func() (string, error) {
		live := &extensionsv1alpha1.Extension{}
		if err := seed.Client.Get(ctx, client.ObjectKeyFromObject(obj), live); err != nil || live.Status.LastOperation == nil {
			return "", err
		}
		return fmt.Sprintf("%s/%s", live.Status.LastOperation.Type, live.Status.LastOperation.State), nil
	}
}
