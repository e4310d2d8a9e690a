package conformance

import (
	"context"
	"fmt"
	"sync"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// rollTime is just short of two of Gardener's polls, so that it loses little to them.
const rollTime = 9 * time.Second

// slowCloud stands in for 200 machine controllers. A deployment is rolled out a fixed time after it has changed.
// With no such time it is rolled out once those of all shoots are under way.
type slowCloud struct {
	mu            sync.Mutex
	delay         time.Duration
	seen          sets.Set[string]
	waiting       []*machinev1alpha1.MachineDeployment
	rolling, peak int
}

// look is polled, since the API server ends a watch that falls behind.
func (c *slowCloud) look(ctx context.Context) {
	var list machinev1alpha1.MachineDeploymentList
	if source.Client.List(ctx, &list) != nil {
		return // The next one makes up for it.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range list.Items {
		if class := d.Spec.Template.Spec.Class.Name; !c.seen.Has(class) {
			c.seen.Insert(class)
			c.rolling++
			c.peak = max(c.peak, c.rolling)
			c.waiting = append(c.waiting, &d)
		}
	}
	if c.delay > 0 || len(c.waiting) == manyShoots {
		for _, due := range c.waiting {
			time.AfterFunc(c.delay, func() { c.finish(ctx, due) })
		}
		c.waiting = nil
	}
}

// finish leaves the former set, without which Gardener's library would wait for five minutes.
func (c *slowCloud) finish(ctx context.Context, d *machinev1alpha1.MachineDeployment) {
	defer GinkgoRecover()
	if ctx.Err() != nil {
		return
	}
	c.mu.Lock()
	c.rolling--
	c.mu.Unlock()
	Expect(source.Client.Create(ctx, &machinev1alpha1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Spec.Template.Spec.Class.Name, Labels: d.Spec.Template.Labels},
		Spec:       machinev1alpha1.MachineSetSpec{Template: d.Spec.Template},
	})).To(Succeed())
	status := fmt.Appendf(nil, `{"status":{"observedGeneration":%d,"replicas":%[2]d,"updatedReplicas":%[2]d,"availableReplicas":%[2]d,`+
		`"conditions":[{"type":"Available","status":"True"}]}}`, d.Generation, d.Spec.Replicas)
	Expect(source.Client.Status().Patch(ctx, d, client.RawPatch(types.MergePatchType, status))).To(Succeed())
}

var _ = Describe("Many rollouts at once", Label("benchmark"), func() {
	BeforeEach(skipUnlessBenchmarking)
	BeforeEach(needCloud)

	It("share five workers", func(ctx context.Context) {
		plan, shoots, cloud := newBlueprint(), make([]shoot, manyShoots), &slowCloud{seen: sets.New[string]()}
		plan.pools = plan.pools[:1]
		plan.pools[0].Zones = []string{"a"}
		for i := range shoots {
			shoots[i] = newShootWithoutCluster(ctx)
			shoots[i].furnish(ctx)
		}
		go wait.UntilWithContext(ctx, cloud.look, 500*time.Millisecond)

		roll := func(lib library, delay time.Duration, await func(), flags ...string) (took time.Duration, peak int) {
			cloud.mu.Lock()
			cloud.delay, cloud.peak = delay, 0
			cloud.mu.Unlock()
			plan.agent++
			for _, s := range shoots {
				Expect(plan.worker(s).Deploy(ctx)).To(Succeed())
			}
			began, provider := time.Now(), cloudCommand(lib, source, GinkgoT().TempDir(), flags...)
			defer kill(provider)
			await()
			cloud.mu.Lock()
			defer cloud.mu.Unlock()
			return time.Since(began).Round(time.Second), cloud.peak
		}
		all := func() { awaitAll[*extensionsv1alpha1.Worker](ctx, source, exampleType) }
		_, together := roll(trellis, 0, all, "--max-concurrent-reconciles=5")
		Expect(together).To(Equal(manyShoots))
		took, ourPeak := roll(trellis, rollTime, all, "--max-concurrent-reconciles=5")
		_, theirPeak := roll(gardener, rollTime, func() { time.Sleep(took) }) // The period in which its rollouts are counted.
		theirs, err := finished[*extensionsv1alpha1.Worker](ctx, source, exampleType)
		Expect(err).NotTo(HaveOccurred())
		AddReportEntry("rollouts", fmt.Sprintf("Rollouts of %s each that finish in %s: Trellis %d, at most %d at once; Gardener %d, at most %d at once",
			rollTime, took, manyShoots, ourPeak, theirs, theirPeak))
	})
})
