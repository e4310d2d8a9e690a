package conformance

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"github.com/prometheus/procfs"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/testenv"
)

const manyShoots = 200

func skipUnlessBenchmarking() {
	if os.Getenv("TRELLIS_BENCHMARK") == "" {
		Skip("set TRELLIS_BENCHMARK=1")
	}
}

// fromCache starts a watch at once. A watch from the latest version ends if its kind is quiet and etcd is old.
func fromCache() client.ListOption {
	return &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
}

// finished counts the objects of a type on which Gardener's health check passes.
func finished[T extensionsv1alpha1.Object](ctx context.Context, seed *testenv.Seed, specType string) (int, error) {
	all, err := objects.List[T](ctx, seed.Client, seed.Client.Scheme())
	return len(slices.DeleteFunc(all, func(obj T) bool {
		return obj.GetExtensionSpec().GetExtensionType() != specType || health.CheckExtensionObject(obj) != nil
	})), err
}

func awaitAll[T extensionsv1alpha1.Object](ctx context.Context, seed *testenv.Seed, specType string) {
	GinkgoHelper()
	Eventually(finished[T]).WithArguments(ctx, seed, specType).WithTimeout(20 * time.Minute).WithPolling(2 * time.Second).Should(Equal(manyShoots))
}

// acknowledge stands in for 200 resource managers. It reports each new ManagedResource as applied.
func acknowledge(ctx context.Context, seed *testenv.Seed) {
	GinkgoHelper()
	watcher, err := seed.Client.Watch(ctx, &resourcesv1alpha1.ManagedResourceList{}, fromCache())
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(watcher.Stop)
	applied := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"observedGeneration":1,"conditions":[{"type":"ResourcesApplied",`+
		`"status":"True","reason":"Applied","message":"Applied","lastTransitionTime":%[1]q,"lastUpdateTime":%[1]q}]}}`, time.Now().UTC().Format(time.RFC3339)))
	go func() {
		defer GinkgoRecover()
		for event := range watcher.ResultChan() {
			switch event.Type {
			case watch.Error:
				GinkgoWriter.Println("The watch of ManagedResources has ended:", event.Object)
			case watch.Added:
				Expect(seed.Client.Status().Patch(ctx, event.Object.(client.Object), applied)).To(Succeed())
			}
		}
	}()
}

// racer is an add-on that serves many shoots on a seed of its own.
type racer struct {
	lib     library
	seed    *testenv.Seed
	shoots  []shoot
	door    *testenv.Door
	process *gexec.Session
	// spent is the CPU time up to the last report.
	spent float64
}

// report says what each shoot has cost since the last report.
func (r *racer) report() string {
	GinkgoHelper()
	process, err := procfs.NewProc(r.process.Command.Process.Pid)
	Expect(err).NotTo(HaveOccurred())
	stat, err := process.Stat()
	Expect(err).NotTo(HaveOccurred())
	status, err := process.NewStatus()
	Expect(err).NotTo(HaveOccurred())
	cpu, requests, writes := stat.CPUTime()-r.spent, r.door.Requests(testenv.All), r.door.Requests(testenv.Writes)
	r.spent += cpu
	r.door.Forget()
	return fmt.Sprintf("for each shoot %.1f ms of CPU, %.2f reads and %.2f writes; peak memory %d MiB",
		1000*cpu/manyShoots, float64(len(requests)-len(writes))/manyShoots, float64(len(writes))/manyShoots, status.VmHWM>>20)
}

var _ = Describe("The add-on on many shoots", Label("benchmark"), func() {
	BeforeEach(skipUnlessBenchmarking)
	BeforeEach(needAddon)

	// Both run at the same time, so that a drift in the machine's speed hits them alike.
	It("is deployed, and then has nothing to change", func(ctx context.Context) {
		racers := []*racer{{lib: gardener, seed: source}, {lib: trellis, seed: destination}}
		for _, r := range racers {
			for range manyShoots {
				s := newShootWithoutCluster(ctx)
				s.Spec.Kubernetes.Version = "1.35.2"
				if r.seed == source {
					s.sync(ctx)
				} else {
					s = s.on(ctx, r.seed)
				}
				r.shoots = append(r.shoots, s)
			}
			r.door = testenv.OpenDoor(r.seed.Config())
			DeferCleanup(r.door.Close)
			acknowledge(ctx, r.seed)
			r.process = startAddon(r.lib, r.door, time.Hour)
		}
		for _, pass := range []string{"first deployment", "nothing to change", "nothing to change, again"} {
			for i := range manyShoots {
				for _, r := range racers {
					Expect(r.shoots[i].greeting("Hello").Deploy(ctx)).To(Succeed())
				}
			}
			for _, r := range racers {
				awaitAll[*extensionsv1alpha1.Extension](ctx, r.seed, "addon")
			}
			for _, r := range racers {
				AddReportEntry(pass+", "+string(r.lib), r.report())
			}
		}
	})
})
