package actuatortest

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/sandbox"
)

const defaultPatience = 2 * time.Minute

// TB is what this package needs of a test. A *testing.T has it, and so has GinkgoT().
type TB interface {
	Helper()
	Cleanup(func())
	Logf(format string, args ...any)
	// Fatalf must not return.
	Fatalf(format string, args ...any)
}

// Options describes the surroundings of the actuator. The zero value works.
type Options struct {
	// Controller configures the reconciler. Types, Classes and WorkerName default to the object's own, and
	// SeedName to seed-a.
	Controller controller.Options
	// AddToScheme adds kinds of your own to Kubernetes' kinds and Gardener's extension kinds.
	AddToScheme func(*runtime.Scheme) error
	// Objects are what the actuator reads, such as its Secret. They are created just before the extension object,
	// and again when it moves. A Secret or ConfigMap without a namespace gets the object's.
	Objects []client.Object
	// Shoot, if set, makes the namespace a shoot's, with a Cluster that holds it. For a Seed or CloudProfile too,
	// put a whole Cluster among Objects instead.
	Shoot *gardencorev1beta1.Shoot
	// ResourceManager stands in for gardener-resource-manager after each pass of the reconciler. It applies a shoot's
	// ManagedResources to a shoot in memory (see [Harness.ShootClient]) unless that is hibernated, and those of class
	// seed to the cluster. No pod runs, so all that is applied is healthy. A [Suite] observes the shoot by itself.
	ResourceManager bool
	// MachineController stands in for machine-controller-manager and a cloud. Each time that the clock has moved, as it
	// does in Settle, it makes the missing Machines or replaces one of each MachineDeployment. A Worker that moves gets
	// its Machines in status.state, as it does from gardenlet. A [Suite] observes the machines by itself.
	MachineController bool
	// APIServer, if set, is used in place of the cluster in memory, which validates and defaults nothing and takes
	// server-side apply for a merge. It must have the CRDs, and no extension that serves the object; see
	// [StartAPIServer]. What the test creates there is removed again, namespaces aside.
	APIServer *rest.Config
	// Patience is how much real time the polls and retries of one operation may take. Default: 2 minutes.
	Patience time.Duration
	// Log gets the lines of the reconciler and the actuator. Default: they are dropped.
	Log logr.Logger
}

// StartAPIServer runs a real kube-apiserver until the test ends, with the extension CRDs and those in the given
// files or folders. That takes seconds, so share one among tests. Package sandbox says where the servers come from.
func StartAPIServer(t TB, crdPaths ...string) *rest.Config {
	t.Helper()
	seed, err := sandbox.StartSeed(context.Background(), sandbox.Options{CRDPaths: crdPaths})
	if err != nil {
		t.Fatalf("Starting an API server: %v", err)
	}
	t.Cleanup(func() {
		if err := seed.Stop(); err != nil {
			t.Logf("Stopping the API server: %v", err)
		}
	})
	return seed.Config()
}
