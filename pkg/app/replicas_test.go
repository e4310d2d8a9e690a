package app_test

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	coordinationv1 "k8s.io/api/coordination/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	leaseDuration = 8 * time.Second
	// retryPeriod is the longest that a standby waits between two tries.
	retryPeriod = 2 * time.Second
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

	// begin leaves the leader in the middle of a call, and the standby with warm caches.
	begin := func(ctx context.Context, args ...string) {
		GinkgoHelper()
		args = append(args, "--leader-election-lease-duration="+leaseDuration.String())
		leader = start(append(args, "--block")...)
		obj = create(ctx, "a")
		Eventually(leader).Should(gbytes.Say("begin a"))
		health := testenv.FreeAddress()
		standby = start(append(args, "--health-bind-address="+health)...)
		Eventually(testenv.Fetch(health, "/readyz")).Should(Equal("ok"))
		Eventually(standby.Err).Should(gbytes.Say("(?i)attempting to acquire"))
		Consistently(said(standby)).Should(BeEmpty())
	}

	// expectTakeover waits for the standby to finish the work, and returns when it took the Lease.
	expectTakeover := func(ctx context.Context) time.Time {
		GinkgoHelper()
		Eventually(standby).Should(gbytes.Say("begin a"))
		Expect(leader.ExitCode() != -1 || strings.Contains(said(leader)(), "end a")).To(BeTrue(), "both replicas were in a call")
		Eventually(stateOf(ctx, obj)).Should(Equal("Create/Succeeded"))
		return readLease(ctx, "probe-leader-election").AcquireTime.Time
	}

	It("finish the work of a leader that is killed, once its Lease has run out", func(ctx SpecContext) {
		begin(ctx)
		Eventually(leader.Kill()).Should(gexec.Exit())
		lastRenewal := readLease(ctx, "probe-leader-election").RenewTime.Time

		Expect(expectTakeover(ctx).Sub(lastRenewal)).To(And(BeNumerically(">=", leaseDuration-time.Second), BeNumerically("<=", leaseDuration+2*retryPeriod)))
	})

	It("hand over at once on SIGTERM, after the leader's call has ended", func(ctx SpecContext) {
		begin(ctx)
		signalled := time.Now()
		leader.Terminate()

		Expect(expectTakeover(ctx).Sub(signalled)).To(BeNumerically("<=", 3*time.Second))
		Eventually(leader).Should(gexec.Exit(0))
	})

	It("stop a leader whose packets are lost before its Lease runs out", func(ctx SpecContext) {
		relay := seed.Relay()
		leader = start("--block", "--master="+relay.URL(), "--leader-election-lease-duration="+leaseDuration.String())
		create(ctx, "a")
		Eventually(leader).Should(gbytes.Say("begin a"))

		relay.Stall()
		Eventually(leader).Should(gexec.Exit(1))
		Expect(time.Now()).To(BeTemporally("<", readLease(ctx, "probe-leader-election").RenewTime.Add(leaseDuration)))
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
		Consistently(said(standby), outage).Should(BeEmpty())
		relay.Mend()

		expectTakeover(ctx)
		Eventually(stateOf(ctx, meanwhile)).Should(Equal("Create/Succeeded"))
	})
})

var _ = Describe("Two shards", func() {
	It("have a Lease each, and pass an object on by pause, relabel and resume", func(ctx SpecContext) {
		one, two := start("--worker-name=one"), start("--worker-name=two")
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
		Consistently(said(two)).ShouldNot(ContainSubstring("begin"))
		change(`{"annotations":{"trellis.dev/paused":null}}`)

		Eventually(stateOf(ctx, obj)).Should(Equal("Reconcile/Succeeded"))
		Eventually(two).Should(gbytes.Say("begin a"))
		Expect(said(one)()).NotTo(MatchRegexp("(?s)begin.*begin"))
	})
})
