package statusupdater_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

// The reconciler's specs have conflicts, lost replies and refusals, on a real API server.
func TestStatusUpdater(t *testing.T) { specs.Run(t, "Status updater") }

type record = *extensionsv1alpha1.DNSRecord

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

var _ = Describe("An Updater", func() {
	var (
		ctx     = context.Background()
		clock   *clocktesting.FakePassiveClock
		updater statusupdater.Updater[record]
		obj     record
		attempt *statusupdater.Attempt
	)
	keep := func(latest record, err error) record {
		GinkgoHelper()
		Expect(err).NotTo(HaveOccurred())
		obj = latest
		return obj
	}
	edit := func(change func(record)) {
		GinkgoHelper()
		change(obj)
		Expect(updater.Client.Update(ctx, obj)).To(Succeed())
	}
	request := func(name string, at time.Time) {
		edit(func(obj record) {
			obj.Annotations = map[string]string{constants.GardenerOperation: name, constants.GardenerTimestamp: at.Format(time.RFC3339)}
		})
	}
	end := func(err error) record {
		GinkgoHelper()
		return keep(updater.Outcome(ctx, obj, attempt, statusupdater.Outcome{Result: actuator.ResultOf(err)}, nil))
	}
	changes := func(change func(record)) *statusupdater.Changes[record] {
		after := obj.DeepCopy()
		change(after)
		return &statusupdater.Changes[record]{Before: obj.DeepCopy(), After: after}
	}
	ready := func() *gardencorev1beta1.Condition { return actuator.Condition(obj, actuator.ConditionReady) }

	BeforeEach(func() {
		scheme := runtime.NewScheme()
		Expect(extensionsv1alpha1.AddToScheme(scheme)).To(Succeed())
		obj, clock = &extensionsv1alpha1.DNSRecord{ObjectMeta: metav1.ObjectMeta{Name: "www", Generation: 1}}, clocktesting.NewFakePassiveClock(noon)
		updater = statusupdater.Updater[record]{Client: fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(obj).Build(), Clock: clock}
		Expect(updater.Client.Create(ctx, obj)).To(Succeed())
		attempt = statusupdater.NewAttempt(obj, gardencorev1beta1.LastOperationTypeCreate)
	})

	DescribeTable("words an outcome", func(err error, state string, progress int, description, reason string) {
		last := end(err).Status.LastOperation
		Expect([]any{string(last.State), int(last.Progress), last.Description, ready().Reason}).To(HaveExactElements(state, progress, description, reason))
		Expect(obj.Status.LastError != nil).To(Equal(state == "Error"))
	},
		Entry("of success", nil, "Succeeded", 100, "Successfully reconciled DNSRecord", "Succeeded"),
		Entry("of a repeat", actuator.RepeatAfter(time.Hour), "Succeeded", 100, "Successfully reconciled DNSRecord", "Repeating"),
		Entry("of failure", errors.New("no"), "Error", 50, "Error reconciling DNSRecord: no", "Error"),
		Entry("of progress, which is never complete", actuator.InProgress(250, "booting", 0), "Processing", 99, "booting", "Processing"),
		Entry("of progress without a message", actuator.InProgress(0, "", 0), "Processing", 1, "Reconciling the DNSRecord", "Processing"),
	)

	It("is not Ready if the spec has moved on", func() {
		edit(func(obj record) { obj.Generation = 2 })
		Expect(end(nil).Status.ObservedGeneration).To(BeEquivalentTo(1))
		Expect(ready()).To(HaveField("Reason", "SpecChanged"))
	})

	It("observes no generation in a refusal", func() {
		keep(updater.Outcome(ctx, obj, attempt, statusupdater.Outcome{Result: actuator.ResultOf(errors.New("no")), Reason: "NotOwner", Refused: true}, nil))
		Expect(obj.Status.ObservedGeneration).To(BeZero())
		Expect(ready()).To(HaveField("Reason", "NotOwner"))
	})

	It("writes no time before its request's", func() {
		request("restore", noon.Add(time.Hour))
		attempt = statusupdater.NewAttempt(obj, gardencorev1beta1.LastOperationTypeRestore)
		Expect(end(nil).Status.LastOperation.LastUpdateTime.Time).To(BeTemporally("==", noon.Add(time.Hour)))
		Expect(ready()).To(HaveField("Reason", "Succeeded"))
	})

	It("changes nothing as a resync that succeeds", func() {
		before := end(nil)
		clock.SetTime(noon.Add(time.Hour))
		attempt.Type, attempt.Resync = gardencorev1beta1.LastOperationTypeReconcile, true
		Expect(end(nil)).To(Equal(before))
	})

	It("writes an outcome that it shows already only as a sign of life, or for a newer request", func() {
		same := errors.New("no")
		before := end(same)
		clock.SetTime(noon.Add(4 * time.Minute))
		Expect(end(same)).To(Equal(before))
		clock.SetTime(noon.Add(5 * time.Minute))
		Expect(end(same).Status.LastOperation.LastUpdateTime.Time).To(BeTemporally("==", clock.Now()))

		clock.SetTime(noon.Add(6 * time.Minute))
		request("reconcile", clock.Now())
		attempt = statusupdater.NewAttempt(obj, attempt.Type)
		Expect(end(same).Status.LastOperation.LastUpdateTime.Time).To(BeTemporally("==", clock.Now()))
	})

	It("marks an unfinished resync, until anyone begins another operation", func() {
		attempt.Resync = true
		Expect(contract.Resyncing(end(errors.New("no")))).To(BeTrue())
		takenOver := obj.DeepCopy()
		takenOver.Status.LastOperation.LastUpdateTime.Time = noon.Add(time.Second)
		Expect(contract.Resyncing(takenOver)).To(BeFalse())
		keep(updater.Processing(ctx, obj, statusupdater.NewAttempt(obj, gardencorev1beta1.LastOperationTypeReconcile)))
		Expect(actuator.Condition(obj, contract.ConditionResyncing)).To(BeNil())
	})

	It("is sure that nothing was made only until the next attempt begins", func() {
		attempt.First = true
		Expect(contract.NothingCreated(end(actuator.MadeNothing(errors.New("no"))))).To(BeTrue())
		keep(updater.Processing(ctx, obj, attempt))
		Expect(actuator.Condition(obj, extensionsv1alpha1.ConditionTypeCreated).Status).To(Equal(gardencorev1beta1.ConditionUnknown))
	})

	It("repeats a provider's changes on a newer version, but not those to the framework's fields", func() {
		made := changes(func(obj record) {
			obj.Status.Zone, obj.Status.ObservedGeneration = new("example.test"), 7
			obj.Status.Conditions = []gardencorev1beta1.Condition{{Type: "Mine", Status: "True"}, {Type: "Ready", Status: "True"}, {Type: "Resyncing", Status: "True"}}
		})
		newer := obj.DeepCopy()
		newer.Status.Conditions = []gardencorev1beta1.Condition{{Type: "Theirs", Status: "False"}}
		Expect(updater.Client.Status().Update(ctx, newer)).To(Succeed())

		keep(updater.Save(ctx, obj, nil, made))

		Expect(obj.Status.Zone).To(HaveValue(Equal("example.test")))
		Expect(obj.Status.ObservedGeneration).To(BeZero())
		Expect(obj.Status.Conditions).To(ConsistOf(HaveField("Type", BeEquivalentTo("Theirs")), HaveField("Type", BeEquivalentTo("Mine"))))
	})

	It("withdraws Ready for a pending request along with a changed finding, and not by itself", func() {
		fit := []actuator.Health{{Type: "Fit", Status: "True"}}
		keep(updater.Health(ctx, end(nil), fit, nil))
		request("reconcile", noon)
		before := obj
		Expect(keep(updater.Health(ctx, obj, fit, nil))).To(Equal(before))
		fit[0].Status = "False"
		keep(updater.Health(ctx, obj, fit, nil))
		Expect(ready()).To(HaveField("Reason", "RequestPending"))
	})

	It("masks a text before it cuts it", func() {
		updater.Mask = strings.NewReplacer("hunter2-hunter2", "[redacted]").Replace
		description := end(errors.New(strings.Repeat("hunter2-hunter2", 1000))).Status.LastError.Description
		Expect(description).To(And(HaveLen(4096), Not(ContainSubstring("hun"))))
	})

	It("stores a failure in place of changes that cannot be stored", func() {
		broken := changes(func(obj record) { obj.Status.State = &runtime.RawExtension{Raw: []byte("{")} })
		latest, err := updater.Outcome(ctx, obj, attempt, statusupdater.Outcome{Result: actuator.ResultOf(nil)}, broken)
		Expect(err).To(MatchError(statusupdater.ErrRejected))
		Expect(latest.Status.LastError.Description).To(ContainSubstring("cannot be stored"))
	})

	It("writes nothing against its precondition", func() {
		updater.Precondition = func(record) error { return context.Canceled }
		latest, err := updater.Processing(ctx, obj, attempt)
		Expect(err).To(MatchError(context.Canceled))
		Expect(latest.Status.LastOperation).To(BeNil())
	})
})
