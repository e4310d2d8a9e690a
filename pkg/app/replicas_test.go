package app_test

import (
	"cmp"
	"context"
	"os"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	coordinationv1 "k8s.io/api/coordination/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	leaseDuration = 6 * time.Second
	leaseName     = "probe-leader-election"
)

func readLease(ctx context.Context, name string) coordinationv1.LeaseSpec {
	GinkgoHelper()
	lease := &coordinationv1.Lease{}
	Expect(seed.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, lease)).To(Succeed())
	return lease.Spec
}

func said(probe *gexec.Session) func() string {
	return func() string { return string(probe.Out.Contents()) }
}

var _ = Describe("Two replicas", func() {
	var leader, standby *gexec.Session
	var obj extension
	BeforeEach(needNamespace)

	// begin leaves the leader in the middle of a call, and the standby with warm caches.
	begin := func(ctx context.Context, args ...string) {
		GinkgoHelper()
		args = append([]string{"--leader-election-lease-duration=" + leaseDuration.String()}, args...)
		leader = start(append(args, "--block")...)
		obj = create(ctx, "a")
		Eventually(leader).Should(gbytes.Say("begin a"))
		health := testenv.FreeAddress()
		standby = start(append(args, "--health-bind-address="+health)...)
		Eventually(testenv.Fetch(health, "/readyz")).Should(Equal("ok"))
		Eventually(standby.Err).Should(gbytes.Say("(?i)attempting to acquire"))
		renewed := readLease(ctx, leaseName).RenewTime.Time
		Eventually(func() time.Time { return readLease(ctx, leaseName).RenewTime.Time }).Should(BeTemporally(">", renewed))
		Expect(said(standby)()).To(BeEmpty())
	}

	// expectTakeover waits for the standby to finish the work, and returns when it took the Lease.
	expectTakeover := func(ctx context.Context) time.Time {
		GinkgoHelper()
		Eventually(standby).Should(gbytes.Say("begin a"))
		Expect(leader.ExitCode() != -1 || strings.Contains(said(leader)(), "end a")).To(BeTrue(), "both replicas were in a call")
		Eventually(stateOf(ctx, obj)).Should(Equal("Create/Succeeded"))
		return readLease(ctx, leaseName).AcquireTime.Time
	}

	It("finish the work of a leader that is killed, once its Lease has run out", func(ctx SpecContext) {
		begin(ctx)
		Eventually(leader.Kill()).Should(gexec.Exit())
		lastRenewal := readLease(ctx, leaseName).RenewTime.Time

		Expect(expectTakeover(ctx).Sub(lastRenewal)).To(BeNumerically(">=", leaseDuration-time.Second))
	})

	It("hand over at once on SIGTERM, after the leader's call has ended", func(ctx SpecContext) {
		begin(ctx, "--leader-election-lease-duration=1h") // No Lease runs out within the spec.
		leader.Terminate()

		expectTakeover(ctx)
		Eventually(leader).Should(gexec.Exit(0))
	})

	It("stop a leader whose packets are lost before its Lease runs out", func(ctx SpecContext) {
		relay := seed.Relay()
		leader = start("--block", "--master="+relay.URL(), "--leader-election-lease-duration="+leaseDuration.String())
		obj = create(ctx, "a")
		Eventually(leader).Should(gbytes.Say("begin a"))
		standby = start("--leader-election-lease-duration=" + leaseDuration.String())

		relay.Stall()
		expectTakeover(ctx)
		Eventually(leader).Should(gexec.Exit(1))
	})

	It("keep a leader that was frozen from acting once it thaws", func(ctx SpecContext) {
		args := []string{"--leader-election-lease-duration=" + leaseDuration.String(), "--resync-period=200ms"}
		leader, obj = start(args...), create(ctx, "a")
		Eventually(leader).Should(gbytes.Say("(?s)end a.*end a"))
		standby = start(args...)

		leader.Signal(syscall.SIGSTOP)
		Eventually(standby).Should(gbytes.Say("leading"))
		Expect(seed.Client.Delete(ctx, obj)).To(Succeed())
		Eventually(func() error { return seed.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj) }).Should(MatchError(apierrors.IsNotFound, "gone"))
		calls := strings.Count(said(leader)(), "begin")
		leader.Signal(syscall.SIGCONT)

		Eventually(leader).Should(gexec.Exit(1))
		Expect(leader.Err).To(gbytes.Say("probe: leader election lost"))
		Expect(strings.Count(said(leader)(), "begin")).To(Equal(calls))
	})

	It("resume by themselves after the API server was away", func(ctx SpecContext) {
		outage, err := time.ParseDuration(cmp.Or(os.Getenv("TRELLIS_OUTAGE"), "1s"))
		Expect(err).NotTo(HaveOccurred())
		relay := seed.Relay()
		begin(ctx, "--master="+relay.URL())

		relay.Cut()
		Eventually(leader).Should(gexec.Exit(1))
		Expect(leader.Err).To(gbytes.Say("probe: leader election lost"))
		meanwhile := create(ctx, "b")
		end := time.Now().Add(outage)
		Eventually(func() time.Time { // The outage lasts until a try for the Lease has failed after its time.
			failed := time.Now()
			Eventually(standby.Err).Should(gbytes.Say("(?i)error retrieving"))
			return failed
		}, outage+time.Minute).Should(BeTemporally(">", end))
		Expect(said(standby)()).To(BeEmpty())
		relay.Mend()

		expectTakeover(ctx)
		Eventually(stateOf(ctx, meanwhile)).Should(Equal("Create/Succeeded"))
	})
})

var _ = Describe("Two shards", func() {
	BeforeEach(needNamespace)

	It("have a Lease each, and pass an object on by pause, relabel and resume", func(ctx SpecContext) {
		one, two := start("--worker-name=one"), start("--worker-name=two", "--max-concurrent-reconciles=1")
		obj := create(ctx, "a", func(obj extension) { obj.Labels = map[string]string{operation.LabelWorkerName: "one"} })
		change := func(metadata string) {
			GinkgoHelper()
			Expect(seed.Client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(`{"metadata":`+metadata+`}`)))).To(Succeed())
		}
		Eventually(stateOf(ctx, obj)).Should(Equal("Create/Succeeded"))
		Eventually(two).Should(gbytes.Say("leading"))
		Expect(readLease(ctx, "probe-one-leader-election").HolderIdentity).NotTo(Equal(readLease(ctx, "probe-two-leader-election").HolderIdentity))

		change(`{"annotations":{"trellis.dev/paused":"true"}}`)
		Eventually(func() ([]eventsv1.Event, error) {
			events := &eventsv1.EventList{}
			err := seed.Client.List(ctx, events, client.InNamespace(namespace))
			return events.Items, err
		}).Should(ContainElement(HaveField("Reason", "Paused")))
		change(`{"labels":{"trellis.dev/worker-name":"two"}}`)
		Expect(operation.Request(ctx, seed.Client, obj, operation.Reconcile)).To(Succeed())
		later := create(ctx, "later", func(obj extension) { obj.Labels = map[string]string{operation.LabelWorkerName: "two"} })
		Eventually(stateOf(ctx, later)).Should(Equal("Create/Succeeded"))
		Expect(said(two)()).NotTo(ContainSubstring("begin a"))
		change(`{"annotations":{"trellis.dev/paused":null}}`)

		Eventually(stateOf(ctx, obj)).Should(Equal("Reconcile/Succeeded"))
		Eventually(two).Should(gbytes.Say("begin a"))
		Expect(said(one)()).NotTo(MatchRegexp("(?s)begin.*begin"))
	})
})
