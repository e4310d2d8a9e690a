package statusedit_test

import (
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/statusedit"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

var (
	noon    = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	success = statusedit.Outcome{State: gardencorev1beta1.LastOperationStateSucceeded}
	failure = statusedit.Outcome{State: gardencorev1beta1.LastOperationStateError, Description: "no", MadeNothing: true}
)

var _ = Describe("An Attempt", func() {
	var record *extensionsv1alpha1.DNSRecord
	var attempt statusedit.Attempt

	BeforeEach(func() {
		record = &extensionsv1alpha1.DNSRecord{}
		record.Generation = 1
		attempt = statusedit.Attempt{Type: gardencorev1beta1.LastOperationTypeCreate, Generation: 1}
	})

	It("is not Ready if the spec has moved on", func() {
		record.Generation = 2
		attempt.End(record, success, noon)
		Expect(record.Status.ObservedGeneration).To(BeEquivalentTo(1))
		Expect(actuator.Condition(record, actuator.ConditionReady)).To(HaveField("Reason", "SpecChanged"))
	})

	It("writes no time before its request's", func() {
		attempt.RequestedAt = noon.Add(time.Hour)
		attempt.End(record, success, noon)
		Expect(record.Status.LastOperation.LastUpdateTime.Time).To(Equal(attempt.RequestedAt))
	})

	It("changes nothing as a resync that succeeds", func() {
		attempt.End(record, success, noon)
		before := record.DeepCopy()
		statusedit.Attempt{Type: gardencorev1beta1.LastOperationTypeReconcile, Generation: 1, Resync: true}.End(record, success, noon.Add(time.Hour))
		Expect(record).To(Equal(before))
	})

	It("is sure that nothing was made only until the next one begins", func() {
		attempt.NothingBefore = true
		attempt.End(record, failure, noon)
		Expect(contract.NothingCreated(record)).To(BeTrue())
		attempt.Begin(record, "again", noon)
		Expect(actuator.Condition(record, extensionsv1alpha1.ConditionTypeCreated).Status).To(Equal(gardencorev1beta1.ConditionUnknown))
	})
})

var _ = It("Carry repeats an actuator's changes on a newer version, but not those to the framework's fields", func() {
	before := &extensionsv1alpha1.DNSRecord{}
	after, newer := before.DeepCopy(), before.DeepCopy()
	after.Status.Zone, after.Status.ObservedGeneration = new("example.test"), 7
	after.Status.Conditions = []gardencorev1beta1.Condition{{Type: "Mine", Status: "True"}, {Type: actuator.ConditionReady, Status: "True"}}
	newer.Status.Conditions = []gardencorev1beta1.Condition{{Type: "Theirs", Status: "False"}}

	Expect(statusedit.Carry(newer, before, after)).To(Succeed())

	Expect(newer.Status.Zone).To(HaveValue(Equal("example.test")))
	Expect(newer.Status.ObservedGeneration).To(BeZero())
	Expect(newer.Status.Conditions).To(ConsistOf(HaveField("Type", BeEquivalentTo("Theirs")), HaveField("Type", BeEquivalentTo("Mine"))))
})
