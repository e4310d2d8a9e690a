package actuatortest

import (
	"context"
	"errors"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

var _ = Describe("The sweep", func() {
	sweepOf := func(spoil flaw) string {
		GinkgoHelper()
		return failureOf(func(t TB) { Sweep(t, newCloud().suiteWith(spoil)) })
	}

	It("tells the shortest story of a failure, and replays it", func() {
		failure := sweepOf(storesLate)
		Expect(failure).To(HavePrefix("The actuator does not survive the fault create/crash-after-call/1."))
		Expect(failure).To(MatchRegexp(`(?s)create www.*call Reconcile: ok\s+! crash just after the call\s+restart.*call Reconcile: ok`))
		Expect(failure).NotTo(ContainSubstring("migrate"))
		replay := regexp.MustCompile(`TRELLIS_REPLAY=(\S+)$`).FindStringSubmatch(failure)
		Expect(replay).To(HaveLen(2))

		GinkgoT().Setenv(replayVariable, replay[1])
		Expect(sweepOf(storesLate)).To(HavePrefix("The actuator does not survive the fault create/crash-after-call/1."))
		c, t := newCloud(), &spy{TB: GinkgoT()}
		Sweep(t, c.suite(c.sound))
		Expect(t.logged).To(Equal("Faults survived: 1"))
	})

	DescribeTable("refuses to replay", func(value, text string) {
		GinkgoT().Setenv(replayVariable, value)
		Expect(sweepOf(func(*cloud, *actuator.Funcs[record]) {})).To(ContainSubstring(text))
	},
		Entry("an unknown fault", "create/explode/1", "names no fault"),
		Entry("a malformed value", "create", "names no fault"),
		Entry("a write that never happens", "create/fail-write/99", "never struck"),
	)

	It("disturbs the actuator's own writes", func() {
		Expect(sweepOf(func(c *cloud, f *actuator.Funcs[record]) {
			// It takes its ConfigMap for proof that the work is done.
			f.ReconcileFunc = does(func(ctx context.Context, obj record) error {
				if err := actuator.Client(ctx).Create(ctx, configMap("done")); err != nil {
					return client.IgnoreAlreadyExists(err)
				}
				return c.put(ctx, idOf(obj), obj)
			})
		})).To(And(ContainSubstring("create/crash-after-write/2"), ContainSubstring("create ConfigMap done"), ContainSubstring("is missing")))
	})

	It("notices state that a crash has lost", func() {
		Expect(sweepOf(func(c *cloud, f *actuator.Funcs[record]) {
			f.ReconcileFunc = does(func(ctx context.Context, obj record) error {
				if _, made := c.all()["www"]; made {
					return nil
				}
				return errors.Join(actuator.SetState(obj, cloudState{"www"}), c.put(ctx, "www", obj))
			})
		})).To(And(ContainSubstring("create/crash-after-call/1"), ContainSubstring("the fields of its status")))
	})

	It("notices a spec change that is dropped", func() {
		GinkgoT().Setenv(replayVariable, "create/spec-change-before-write/2")
		Expect(sweepOf(func(c *cloud, f *actuator.Funcs[record]) {
			// It notes as done whichever generation its own status patch brings back.
			f.ReconcileFunc = does(func(ctx context.Context, obj record) error {
				if done, _ := actuator.ProviderStatus[map[string]int64](obj); done["generation"] == obj.Generation {
					return nil
				}
				return errors.Join(c.put(ctx, idOf(obj), obj), actuator.Client(ctx).Status().Patch(ctx, obj, client.MergeFrom(obj)),
					actuator.SetProviderStatus(obj, map[string]int64{"generation": obj.Generation}))
			})
		})).To(ContainSubstring(`is "192.0.2.1", and should be "192.0.2.2"`))
	})

	It("runs on a real API server", func() {
		GinkgoT().Setenv(replayVariable, "restore/stale-restart-after-write/3")
		c := newCloud()
		suite := c.suite(c.sound)
		suite.Options.APIServer = server()
		Sweep(GinkgoT(), suite)
		Expect(c.all()).To(BeEmpty())
	})

	It("keeps to its bound, with an actuator that needs a Secret and reports progress", func() {
		c, t := newCloud(), &spy{TB: GinkgoT()}
		suite := c.suite(c.demanding)
		suite.Options.Objects, suite.MaxFaults = []client.Object{credentials()}, 20
		Sweep(t, suite)
		Expect(t.logged).To(Equal("Faults survived: 20"))
	})
})

var _ = DescribeTable("A world, compared with those of two undisturbed runs,", func(world World, expected OmegaMatcher) {
	first, second := World{"vpc-1": "ready", "zone": "eu", "token": "a"}, World{"vpc-2": "ready", "zone": "eu", "token": "b"}
	Expect(world.departures(first, second)).To(expected)
},
	Entry("may differ where they do", World{"vpc-3": "ready", "zone": "eu", "token": "c"}, BeEmpty()),
	Entry("must agree where they do", World{"vpc-3": "ready", "zone": "us", "token": "c"}, ConsistOf(`zone is "us", and should be "eu"`)),
	Entry("must agree under generated names", World{"vpc-3": "pending", "zone": "eu", "token": "c"}, ConsistOf(ContainSubstring(`["pending"], and should be ["ready"]`))),
	Entry("must have the names that they share", World{"vpc-3": "ready", "vpc-4": "ready", "zone": "eu"}, ConsistOf("token is missing")),
	Entry("must be as large", World{"vpc-3": "", "vpc-4": "", "zone": "eu", "token": "c"}, ContainElement("there are 4 things, and should be 3")),
)
