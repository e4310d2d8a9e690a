package operation_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/trellis-kit/trellis/pkg/operation"
)

var anyFacts = rapid.Custom(func(t *rapid.T) facts {
	f := rapid.Make[facts]().Draw(t, "switches")
	f.Request = rapid.SampledFrom([]operation.Name{operation.None, reconcile, restore, migrate, waitForState, "nonsense"}).Draw(t, "request")
	f.Last = ""
	if last := rapid.SampledFrom([]string{"", "Create", "Reconcile", "Restore", "Migrate", "Delete"}).Draw(t, "last"); last != "" {
		f.Last = last + "/" + rapid.SampledFrom([]string{"Processing", "Error", "Succeeded", "Failed"}).Draw(t, "state")
	}
	return f
})

var _ = DescribeTable("Every decision",
	func(applies func(facts) bool, allowed OmegaMatcher) {
		met := 0
		for seed := range 5000 {
			if f := anyFacts.Example(seed); applies(f) {
				met++
				Expect(spell(f.decide())).To(allowed, "seed %d: %+v", seed, f)
			}
		}
		Expect(met).To(BeNumerically(">", 5), "too few situations tested the rule")
	},
	Entry("calls neither Reconcile nor Delete between a Migrate and a Restore",
		func(f facts) bool { return strings.HasPrefix(f.Last, "Migrate/") && !f.Bastion },
		Not(MatchRegexp("Call (Create|Reconcile|Delete)"))),
	Entry("calls nothing at wait-for-state", func(f facts) bool { return f.Request == waitForState }, Not(HavePrefix("Call"))),
	Entry("does nothing during a pause", func(f facts) bool { return f.Paused }, Equal("Wait Paused")),
	Entry("calls only Migrate in a moved namespace", func(f facts) bool { return f.Moved }, Or(Not(HavePrefix("Call")), Equal("Call Migrate"))),
	Entry("makes nothing for a deleted object", func(f facts) bool { return f.Deleted }, Not(MatchRegexp("Call (Create|Reconcile|Restore)"))),
	Entry("deletes nothing that was not deleted", func(f facts) bool { return !f.Deleted }, Not(ContainSubstring("Delete"))),
	Entry("resyncs no spec that is yet to be requested", func(f facts) bool { return f.SpecChanged }, Not(HaveSuffix("resync"))),
	Entry("skips Delete for no ordinary deletion",
		func(f facts) bool {
			return f.Deleted && !f.NoFinalizer && !f.Moved && f.Request != migrate && f.Request != waitForState &&
				!strings.HasPrefix(f.Last, "Migrate/") && f.Last != "Delete/Succeeded"
		},
		MatchRegexp("Call Delete|Wait (Paused|ClusterMissing|ShootFailed)")),
	Entry("overlooks no migrate request",
		func(f facts) bool { return f.Request == migrate && !f.Bastion && !f.Deleted },
		MatchRegexp("(Call|Release) Migrate|Wait (Paused|ClusterMissing|ShootFailed)")),
)
