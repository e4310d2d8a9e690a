package controller_test

import (
	"context"
	"errors"
	"net/http"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

type handle struct {
	ID string `json:"id"`
}

func setOutsideCondition(status gardencorev1beta1.ConditionStatus) func(record) {
	return func(obj record) {
		actuator.SetCondition(obj, gardencorev1beta1.Condition{Type: "Outside", Status: status, Reason: "Test"})
	}
}

func saveState(ctx context.Context, obj record) {
	Expect(errors.Join(actuator.SetState(obj, handle{ID: "7"}), actuator.SaveStatus(ctx))).To(Succeed())
}

func patchUnderLock(ctx context.Context, c client.Client, before, obj record) error {
	return c.Status().Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func updateStatus(ctx context.Context, c client.Client, _, obj record) error {
	return c.Status().Update(ctx, obj)
}

var _ = Describe("races and failed writes", func() {
	var r *rig[record]
	BeforeEach(func() { r = newRig(newRecord) })

	DescribeTable("lose no migrate request, and call nothing twice", func(write string) {
		r.running()
		r.traffic.Disturb(1, testenv.Patches(write), testenv.Precede(func() { r.request(operation.Migrate) }))
		r.onReconcile().MaxTimes(1)
		r.onMigrate()
		r.request(operation.Reconcile)
		r.await("Migrate/Succeeded")
	},
		Entry("that lands before Processing", "Processing"),
		Entry("that lands before reconcile is removed", requestKey),
		Entry("that lands before the outcome", `"state":"Succeeded"`),
	)

	DescribeTable("keep a request that arrives during a Restore, and do not claim Ready", func(name operation.Name) {
		g := newGate()
		r.obj.Annotations = map[string]string{requestKey: "restore"}
		r.onRestore().DoAndReturn(g.call)
		r.start()
		r.create()
		g.awaitEntry()
		r.patch(`{"metadata":{"annotations":{%q:%q,%q:"2026-01-01T00:00:00Z",%q:"true"}}}`, requestKey, name, timestampKey, operation.AnnotationPaused)
		g.result <- nil
		r.await("Restore/Succeeded")
		r.settle()
		Expect(r.get()).To(And(haveRequest(name), haveCondition("Ready", "False")))
	},
		Entry(nil, operation.Migrate),
		Entry(nil, operation.Reconcile),
		Entry(nil, operation.WaitForState),
		Entry(nil, operation.Restore),
	)

	It("become Ready again when such a request is withdrawn", func() {
		r.onReconcile().DoAndReturn(do(func(context.Context, record) error { r.request(operation.WaitForState); return nil }))
		r.start()
		r.create()
		Expect(r.await("Create/Succeeded")).To(haveCondition("Ready", "False"))
		r.onReconcile()
		r.unannotate(requestKey)
		Eventually(r.get).Should(haveCondition("Ready", "True"))
	})

	It("keep a request whose Processing cannot be written", func() {
		r.running()
		r.traffic.Disturb(2, testenv.Patches("Processing"), testenv.Refuse(http.StatusForbidden))
		r.onReconcile().DoAndReturn(do(func(context.Context, record) error {
			Expect(r.traffic.Pending()).To(BeZero())
			return nil
		}))
		r.carryOut(operation.Reconcile)
		Eventually(r.events).Should(ContainElement(HavePrefix("Warning WriteRefused")))
	})

	DescribeTable("make one call although a reply is lost", func(write string) {
		r.running()
		r.traffic.Disturb(1, testenv.Patches(write), testenv.LoseReply)
		r.onReconcile()
		r.carryOut(operation.Reconcile)
		r.settle()
		Expect(r.get()).To(haveCondition("Ready", "True"))
		Expect(r.traffic.Pending()).To(BeZero())
	},
		Entry("to Processing", "Processing"),
		Entry("to the removal of the request", requestKey),
		Entry("to the outcome", `"state":"Succeeded"`),
	)

	It("call no Delete when a migrate request overtakes the deletion", func() {
		r.running()
		r.traffic.Disturb(1, testenv.Patches("Processing"), testenv.Precede(func() { r.request(operation.Migrate) }))
		r.onMigrate()
		r.delete()
		Eventually(r.isGone).Should(BeTrue())
	})

	It("release a migrated object whose finalizer could not be removed, and call nothing more", func() {
		r.obj.Finalizers = []string{otherFinalizer}
		r.running()
		r.traffic.Disturb(testenv.Always, testenv.Patches("finalizers"), testenv.Refuse(http.StatusForbidden))
		r.onMigrate()
		r.request(operation.Migrate)
		r.await("Migrate/Succeeded")
		r.annotate(requestKey, "reconcile")
		r.delete()
		r.settle()
		Expect(r.isGone()).To(BeFalse())
		r.traffic.Mend()
		Eventually(r.isGone).Should(BeTrue())
	})

	It("finish a failed Migrate in place of a Delete", func() {
		r.running()
		r.onMigrate().Return(terminal("stuck"))
		r.request(operation.Migrate)
		r.await("Migrate/Error")
		r.stop()
		r.annotate(requestKey, "reconcile")
		r.delete()
		r.onMigrate()
		r.start()
		Eventually(r.isGone).Should(BeTrue())
	})

	DescribeTable("call Delete once although the finalizer's removal fails", func(code int) {
		r.running()
		r.traffic.Disturb(1, testenv.Patches("finalizers"), testenv.Refuse(code))
		r.onDelete()
		r.delete()
		Eventually(r.isGone).Should(BeTrue())
	},
		Entry("for a moment", http.StatusInternalServerError),
		Entry("for the whole pass", http.StatusForbidden),
	)

	It("keep an outside condition and the actuator's state", func() {
		r.obj.Annotations = map[string]string{requestKey: "restore"}
		r.onRestore().DoAndReturn(do(func(_ context.Context, obj record) error {
			r.editStatus(setOutsideCondition("True"))
			actuator.SetCondition(obj, gardencorev1beta1.Condition{Type: "Inside", Status: "True", Reason: "Test"})
			return actuator.SetState(obj, handle{ID: "7"})
		}))
		r.start()
		r.create()
		obj := r.await("Restore/Succeeded")
		Expect(obj).To(And(haveCondition("Outside", "True"), haveCondition("Inside", "True"), haveCondition("Ready", "True")))
		Expect(actuator.State[handle](obj)).To(Equal(handle{ID: "7"}))
	})

	Describe("with an actuator that patches status itself", func() {
		patchZone := func(ctx context.Context, obj record) {
			before := obj.DeepCopy()
			obj.Status.Zone = new("patched")
			Expect(actuator.Client(ctx).Status().Patch(ctx, obj, client.MergeFrom(before))).To(Succeed())
		}
		run := func(reconcile func(context.Context, record) error) record {
			r.running()
			r.onReconcile().DoAndReturn(do(reconcile))
			r.request(operation.Reconcile)
			return r.await("Reconcile/Succeeded")
		}

		It("report only the generation that it saw, without a conflict", func() {
			obj := run(func(ctx context.Context, obj record) error {
				r.patch(`{"spec":{"ttl":60}}`)
				patchZone(ctx, obj)
				return actuator.SetState(obj, handle{ID: "later"})
			})
			Expect(obj).To(And(HaveField("Generation", int64(2)), HaveField("Status.ObservedGeneration", int64(1)), haveCondition("Ready", "False")))
			Expect(obj.Status.Zone).To(HaveValue(Equal("patched")))
			Expect(actuator.State[handle](obj)).To(Equal(handle{ID: "later"}))
			Expect(r.writes()).NotTo(ContainElement(HaveField("Code", http.StatusConflict)))
		})

		It("do not roll back a condition that it merely read", func() {
			Expect(run(func(ctx context.Context, obj record) error {
				r.editStatus(setOutsideCondition("False"))
				patchZone(ctx, obj)
				r.editStatus(setOutsideCondition("True"))
				return nil
			})).To(haveCondition("Outside", "True"))
		})
	})

	DescribeTable("cause no conflict for an actuator that writes under a lock", func(beforehand func(context.Context, record), write func(context.Context, client.Client, record, record) error) {
		r.onReconcile().DoAndReturn(do(func(ctx context.Context, obj record) error {
			before := obj.DeepCopy()
			beforehand(ctx, obj)
			obj.Status.Zone = new("locked")
			Expect(write(ctx, actuator.Client(ctx), before, obj)).To(Succeed())

			r.editStatus(setOutsideCondition("True"))
			before, obj.Status.Zone = obj.DeepCopy(), new("overwritten")
			Expect(write(ctx, actuator.Client(ctx), before, obj)).To(MatchError(apierrors.IsConflict, "a conflict with another's write"))
			obj.Status.Zone = before.Status.Zone
			return nil
		}))
		r.start()
		r.create()
		Expect(r.await("Create/Succeeded").Status.Zone).To(HaveValue(Equal("locked")))
	},
		Entry("by a patch, once a first Create has turned out slow", func(context.Context, record) { r.await("Create/Processing") }, patchUnderLock),
		Entry("by an update, then", func(context.Context, record) { r.await("Create/Processing") }, updateStatus),
		Entry("by a patch, after SaveStatus", saveState, patchUnderLock),
		Entry("with a client of its own, after SaveStatus", saveState, func(ctx context.Context, _ client.Client, before, obj record) error {
			return updateStatus(ctx, seed.Client, before, obj)
		}),
	)

	It("still cause a conflict for a copy that lacks our writes", func() {
		r.running()
		requested := make(chan record, 1)
		r.onReconcile().DoAndReturn(do(func(ctx context.Context, obj record) error {
			beforeAccept, beforeSave := <-requested, obj.DeepCopy()
			saveState(ctx, obj)
			Expect(patchUnderLock(ctx, actuator.Client(ctx), beforeAccept, beforeAccept.DeepCopy())).To(MatchError(apierrors.IsConflict, "a conflict"))
			Expect(updateStatus(ctx, actuator.Client(ctx), nil, beforeSave)).To(MatchError(apierrors.IsConflict, "a conflict"))
			return nil
		}))
		requested <- r.request(operation.Reconcile)
		r.await("Reconcile/Succeeded")
	})

	It("save status midway, and let the actuator take it back", func() {
		r.onReconcile().DoAndReturn(do(func(ctx context.Context, obj record) error {
			obj.Status.Zone = new("provisional")
			obj.Status.LastOperation.State = gardencorev1beta1.LastOperationStateSucceeded
			Expect(actuator.SaveStatus(ctx)).To(Succeed())
			Expect(r.get().Status.Zone).To(HaveValue(Equal("provisional")))
			Expect(stateOf(r.get())).To(Equal("Create/Processing"))
			obj.Status.Zone = nil
			return nil
		}))
		r.start()
		r.create()
		Expect(r.await("Create/Succeeded").Status.Zone).To(BeNil())
	})

	It("write nothing of an old object's outcome on the one that replaced it", func() {
		g := newGate()
		r.onReconcile().DoAndReturn(g.call)
		r.start()
		r.create()
		r.await("Create/Processing")
		r.patch(`{"metadata":{"finalizers":null}}`)
		r.delete()
		r.obj.Annotations = map[string]string{requestKey: "wait-for-state"}
		r.create()
		g.result <- nil
		r.settle()
		Expect(r.get()).To(HaveField("Status.LastOperation", BeNil()))
	})
})
