package operation_test

import (
	"context"
	"errors"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// The controller's suite uses Request and Wait on a real API server; these specs cover their refusals.
func clientWith(objs ...client.Object) client.Client {
	scheme := runtime.NewScheme()
	Expect(extensionsv1alpha1.AddToScheme(scheme)).To(Succeed())
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(objs...).Build()
}

var _ = Describe("Request", func() {
	DescribeTable("meets a pending request", func(ctx SpecContext, pending, asked, standing operation.Name) {
		obj := facts{Request: pending}.object()
		c := clientWith(obj)

		err := operation.Request(ctx, c, obj, asked)

		Expect(errors.Is(err, operation.ErrOtherRequest)).To(Equal(standing != asked), "error: %v", err)
		Expect(c.Get(ctx, client.ObjectKeyFromObject(obj), obj)).To(Succeed())
		Expect(operation.Requested(obj)).To(Equal(standing))
		Expect(operation.RequestedAt(obj).IsZero()).To(Equal(standing != asked))
	},
		Entry("reconcile joins reconcile", reconcile, reconcile, reconcile),
		Entry("reconcile leaves migrate", migrate, reconcile, migrate),
		Entry("reconcile leaves wait-for-state", waitForState, reconcile, waitForState),
		Entry("restore replaces wait-for-state", waitForState, restore, restore),
	)

	It("refuses an operation that the kind lacks", func(ctx SpecContext) {
		obj := facts{Bastion: true}.object()
		Expect(operation.Request(ctx, clientWith(obj), obj, migrate)).To(MatchError(ContainSubstring(`"migrate" is not an operation of`)))
	})
})

var _ = Describe("Wait", func() {
	It("says what it was waiting for when its time is up", func(ctx SpecContext) {
		obj := facts{}.object()
		ended, cancel := context.WithCancel(ctx)
		cancel()
		Expect(operation.Wait(ended, clientWith(obj), obj)).To(MatchError(ContainSubstring("no extension has picked it up")))
	})

	It("ends when the object has gone", func(ctx SpecContext) {
		Expect(operation.Wait(ctx, clientWith(), facts{}.object())).To(MatchError(ContainSubstring("gone")))
	})
})

var _ = Describe("Finished", func() {
	requestedAt := func(name operation.Name, at time.Time) actuator.Object {
		obj := facts{Request: name}.object()
		obj.GetAnnotations()["gardener.cloud/timestamp"] = at.Format(time.RFC3339Nano)
		return obj
	}

	DescribeTable("judges a later version", func(name operation.Name, later facts, want bool) {
		Expect(operation.Finished(requestedAt(name, noon.Add(time.Millisecond)), later.object())).To(Equal(want))
	},
		Entry("done within the request's second", reconcile, facts{Last: done}, true),
		Entry("not yet taken", reconcile, facts{Last: done, Request: reconcile}, false),
		Entry("running", reconcile, facts{Last: "Reconcile/Processing"}, false),
		Entry("done for an older spec", reconcile, facts{Last: done, SpecChanged: true}, false),
		Entry("another operation's success", migrate, facts{Last: done}, false),
		Entry("migrated, not yet released", migrate, facts{Last: migrated, Request: migrate}, false),
		Entry("migrated and released", migrate, facts{Last: migrated}, true),
	)

	It("does not count a success from before the request", func() {
		Expect(operation.Finished(requestedAt(reconcile, noon.Add(time.Second)), facts{Last: done}.object())).To(BeFalse())
	})

	It("returns the actuator's failure with its codes", func() {
		failed := facts{Last: "Reconcile/Error"}.object()
		failed.GetExtensionStatus().SetLastError(&gardencorev1beta1.LastError{
			Description: "no quota", Codes: []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorInfraQuotaExceeded},
		})
		_, err := operation.Finished(requestedAt(reconcile, noon), failed)
		Expect(err).To(And(MatchError(operation.ErrFailed), MatchError(ContainSubstring("no quota"))))
		Expect(actuator.Codes(err)).To(ConsistOf(gardencorev1beta1.ErrorInfraQuotaExceeded))
	})

	It("does not count the failure of an older spec, unless the owner check kept the new one from being tried", func() {
		corrected := facts{Last: "Reconcile/Error", SpecChanged: true}.object()
		corrected.GetExtensionStatus().SetLastError(&gardencorev1beta1.LastError{Description: "bad value"})
		Expect(operation.Finished(corrected, corrected)).To(BeFalse())

		actuator.SetCondition(corrected, gardencorev1beta1.Condition{Type: "Ready", Status: "False", Reason: "OwnerUnknown"})
		Expect(operation.Finished(corrected, corrected)).Error().To(MatchError(operation.ErrFailed))
	})

	It("notices that another request replaced ours", func() {
		_, err := operation.Finished(requestedAt(reconcile, noon), facts{Last: done, Request: migrate}.object())
		Expect(err).To(MatchError(operation.ErrOtherRequest))
	})
})
