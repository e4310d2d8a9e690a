package conformance

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/procfs"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/test/gardener/internal/clusters"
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
	Eventually(finished[T]).WithArguments(ctx, seed, specType).WithTimeout(20 * time.Minute).WithPolling(time.Second / 2).Should(Equal(manyShoots))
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

const shootPrefix = "shoot--many--"

// contestant is an add-on that serves many shoots on a seed of its own.
type contestant struct {
	shoots  []shoot
	seed    *testenv.Seed
	door    *testenv.Door
	process procfs.Proc
}

// newContestant gives each shoot a Cluster with a CloudProfile of 100 KB, as is usual for a large cloud.
func newContestant(ctx context.Context, lib library, seed *testenv.Seed) *contestant {
	GinkgoHelper()
	c, profile := &contestant{seed: seed, door: testenv.OpenDoor(seed.Config())}, clusters.CloudProfile(100_000)
	DeferCleanup(c.door.Close)
	for i := range manyShoots {
		s := shoot{Shoot: &gardencorev1beta1.Shoot{}, seed: seed, threshold: timeout}
		s.Name = fmt.Sprint(shootPrefix, i)
		s.createNamespace(ctx)
		Expect(seed.Client.Create(ctx, clusters.New(s.Name, profile))).To(Succeed())
		c.shoots = append(c.shoots, s)
	}
	acknowledge(ctx, seed)
	var err error
	c.process, err = procfs.NewProc(startAddon(lib, c.door, time.Hour).Command.Process.Pid)
	Expect(err).NotTo(HaveOccurred())
	Eventually(c.door.Requests).WithArguments(testenv.All).Should(ContainElement(HaveField("Path", HaveSuffix("/extensions"))))
	return c
}

// restingCPU waits until the process has used no CPU for half a second, and returns the seconds that it has used in all.
func (c *contestant) restingCPU() float64 {
	GinkgoHelper()
	last := -1.0
	Eventually(func() (float64, error) {
		stat, err := c.process.Stat()
		more := stat.CPUTime() - last
		last = stat.CPUTime()
		return more, err
	}).WithPolling(500 * time.Millisecond).Should(BeZero())
	return last
}

func (c *contestant) peakMiB() float64 {
	GinkgoHelper()
	status, err := c.process.NewStatus()
	Expect(err).NotTo(HaveOccurred())
	return float64(status.VmHWM >> 20)
}

// cost is that of one reconcile of every shoot. All but the elapsed time are means for one shoot.
type cost struct {
	seconds, cpuMillis, reads float64
	// Gardener's contract needs the ownWrites, which remove the Extension's request and set its status.
	ownWrites, otherWrites float64
}

// reconcileAll asks for a reconcile of each shoot's Extension, as gardenlet does, and waits until all have succeeded.
func (c *contestant) reconcileAll(ctx context.Context) cost {
	GinkgoHelper()
	cpu := c.restingCPU()
	c.door.Forget()
	began := time.Now()
	for _, s := range c.shoots {
		Expect(s.greeting("Hello").Deploy(ctx)).To(Succeed())
	}
	awaitAll[*extensionsv1alpha1.Extension](ctx, c.seed, "addon")
	elapsed := time.Since(began)
	cpu = c.restingCPU() - cpu
	each := func(match testenv.Match) float64 { // What the process does for itself, such as renewing a Lease, is left out.
		forShoot := func(r testenv.Request) bool { return match(r) && strings.Contains(r.Path, shootPrefix) }
		return float64(len(c.door.Requests(forShoot))) / manyShoots
	}
	own := each(func(r testenv.Request) bool { return testenv.Writes(r) && strings.Contains(r.Path, "/extensions/") })
	return cost{
		seconds: elapsed.Seconds(), cpuMillis: 1000 * cpu / manyShoots,
		reads: each(testenv.All) - each(testenv.Writes), ownWrites: own, otherWrites: each(testenv.Writes) - own,
	}
}

// comparison is a table in Markdown.
type comparison struct{ strings.Builder }

func (c *comparison) add(title string, theirs, ours float64) {
	ratio := ""
	if ours > 0 {
		ratio = fmt.Sprintf("%.2f×", theirs/ours)
	}
	fmt.Fprintf(c, "| %s | %.1f | %.1f | %s |\n", title, theirs, ours, ratio)
}

func (c *comparison) addCosts(pass string, theirs, ours cost) {
	c.add(pass+": CPU time for each shoot, ms", theirs.cpuMillis, ours.cpuMillis)
	c.add(pass+": reads", theirs.reads, ours.reads)
	c.add(pass+": writes to the Extension", theirs.ownWrites, ours.ownWrites)
	c.add(pass+": other writes", theirs.otherWrites, ours.otherWrites)
}

var _ = Describe("The add-on on many shoots", Label("benchmark"), func() {
	BeforeEach(skipUnlessBenchmarking)
	BeforeEach(needAddon)

	// The two take turns, so that neither waits for a core that the other has.
	It("is deployed, and then has nothing to change", func(ctx context.Context) {
		theirs, ours := newContestant(ctx, gardener, source), newContestant(ctx, trellis, destination)
		theirFirst, ourFirst := theirs.reconcileAll(ctx), ours.reconcileAll(ctx)
		theirIdle, ourIdle := theirs.reconcileAll(ctx), ours.reconcileAll(ctx)

		table := &comparison{}
		fmt.Fprintf(table, "\n| %d shoots, 100 KB CloudProfile | Gardener | Trellis | Gardener / Trellis |\n|---|---|---|---|\n", manyShoots)
		table.add("First deployment: time for all shoots, s", theirFirst.seconds, ourFirst.seconds)
		table.addCosts("First deployment", theirFirst, ourFirst)
		table.addCosts("Nothing to change", theirIdle, ourIdle)
		table.add("Peak memory, MiB", theirs.peakMiB(), ours.peakMiB())
		AddReportEntry("The add-on", table.String())
		Expect(ourIdle.otherWrites).To(BeZero(), "a pass with nothing to change has written")
	})
})
