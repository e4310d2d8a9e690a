package controller_test

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

var _ = Describe("an undisturbed life", func() {
	var (
		r    *rig[record]
		seen int
	)
	BeforeEach(func() { r, seen = newRig(newRecord), 0 })

	// expectWrites checks the requests since it was last called: so many patches, no read and no conflict.
	expectWrites := func(count int) {
		GinkgoHelper()
		since := func() []testenv.Request { return r.writes()[seen:] }
		Eventually(since).Should(HaveLen(count))
		if r.isGone() {
			r.stop()
		} else {
			r.settle()
		}
		Expect(since()).To(HaveLen(count))
		for _, e := range since() {
			Expect(e).To(And(HaveField("Method", http.MethodPatch), HaveField("Code", http.StatusOK), HaveField("Body", ContainSubstring("resourceVersion"))))
		}
		seen += count
	}

	It("keeps to the budget of one call and few writes for each request", func() {
		By("creating")
		r.obj.Annotations = map[string]string{requestKey: "reconcile"}
		r.running()
		expectWrites(2)
		Expect(r.get()).To(And(haveRequest(""), haveCondition("Ready", "True"), haveCondition("Created", "True"),
			HaveField("Finalizers", ConsistOf(recordFinalizer)), HaveField("Status.ObservedGeneration", int64(1))))

		By("reconciling")
		r.onReconcile()
		Expect(stateOf(r.carryOut(operation.Reconcile))).To(Equal("Reconcile/Succeeded"))
		expectWrites(3)

		By("restarting")
		r.stop()
		r.start()
		expectWrites(0)

		By("migrating")
		r.onMigrate()
		Expect(r.carryOut(operation.Migrate)).To(And(haveRequest(""), haveCondition("Ready", "False"), HaveField("Finalizers", BeEmpty())))
		expectWrites(3)

		By("restoring")
		r.onRestore()
		Expect(r.carryOut(operation.Restore)).To(And(haveRequest(""), haveCondition("Ready", "True"), HaveField("Finalizers", ConsistOf(recordFinalizer))))
		expectWrites(4)

		By("deleting")
		r.onDelete()
		r.delete()
		Eventually(r.isGone).Should(BeTrue())
		expectWrites(2)
	})

	It("shows Processing for a slow create, within the budget", func() {
		g := newGate()
		r.onReconcile().DoAndReturn(g.call)
		r.start()
		r.create()
		Expect(r.await("Create/Processing")).To(haveCondition("Ready", "False"))
		g.result <- nil
		r.await("Create/Succeeded")
		expectWrites(3)
	})

	It("stores the finalizer before the first call, which sees its operation", func() {
		r.onReconcile().DoAndReturn(do(func(_ context.Context, obj record) error {
			Expect(r.get().Finalizers).To(ConsistOf(recordFinalizer))
			Expect(stateOf(obj)).To(Equal("Create/Processing"))
			return nil
		}))
		r.start()
		r.create()
		r.await("Create/Succeeded")
	})

	Context("with a resync period", func() {
		var calls atomic.Int32
		var drift atomic.Pointer[error]
		BeforeEach(func() {
			calls.Store(0)
			drift.Store(new(error))
			r.opts.ResyncPeriod = 20 * time.Millisecond
			r.onReconcile().AnyTimes().DoAndReturn(do(func(_ context.Context, obj record) error {
				calls.Add(1)
				Expect(obj.Spec.TTL).To(BeNil())
				// Neither the order of keys nor a null may count as a change.
				return errors.Join(*drift.Load(), actuator.SetState(obj, struct {
					Z, A int64
					None *string
				}{Z: 1<<62 + 1}))
			}))
			r.start()
			r.create()
			r.await("Create/Succeeded")
		})

		It("writes nothing while nothing changes", func() {
			Eventually(calls.Load).Should(BeNumerically(">", 4))
			expectWrites(2)
			Expect(string(r.get().Status.State.Raw)).To(Equal(`{"A":0,"Z":4611686018427387905}`))
		})

		It("reports a failed resync, and its healing", func() {
			drift.Store(new(errors.New("drifted")))
			Eventually(r.get).Should(And(failWith("drifted"), haveCondition("Ready", "False")))
			drift.Store(new(error))
			Expect(r.await("Reconcile/Succeeded")).To(And(haveCondition("Ready", "True"), HaveField("Status.LastError", BeNil())))
		})
	})

	It("leaves a changed spec alone until it is requested", func() {
		r.running()
		r.patch(`{"spec":{"ttl":60}}`)
		r.settle()
		Expect(r.get().Status.ObservedGeneration).To(Equal(int64(1)))
		r.onReconcile()
		Expect(r.carryOut(operation.Reconcile).Status.ObservedGeneration).To(Equal(int64(2)))
	})

	It("follows the spec when told to, and still heeds requests", func() {
		r.opts.FollowSpec = true
		r.running()
		r.onReconcile()
		r.patch(`{"spec":{"ttl":60}}`)
		Expect(r.await("Reconcile/Succeeded").Status.ObservedGeneration).To(Equal(int64(2)))
		r.onMigrate()
		r.carryOut(operation.Migrate)
	})

	It("serves a request that was made while it was down exactly once, though its timestamp then changes", func() {
		r.running()
		r.stop()
		r.request(operation.Reconcile)
		r.annotate(timestampKey, time.Now().UTC().Format(time.RFC3339Nano))
		r.onReconcile()
		r.start()
		r.await("Reconcile/Succeeded")
		r.annotate(timestampKey, time.Now().UTC().Format(time.RFC3339Nano))
		r.settle()
		Expect(r.get()).To(haveCondition("Ready", "True"))
	})

	It("is never ready between a request and the actuator's return, nor earlier than the request's clock", func() {
		r.running()
		g := newGate()
		r.onReconcile().DoAndReturn(g.call)
		versions := r.watch()
		asked := time.Now().Add(time.Hour).UTC()
		r.patch(`{"metadata":{"annotations":{%q:"reconcile",%q:%q}}}`, requestKey, timestampKey, asked.Format(time.RFC3339Nano))
		g.awaitEntry()
		for range 3 { // The request, Processing, and the removal of the request.
			var obj record
			Eventually(versions).Should(Receive(&obj))
			Expect(obj).To(Or(haveRequest("reconcile"), HaveField("Status.LastOperation.State", gardencorev1beta1.LastOperationStateProcessing)))
		}
		g.result <- nil
		Expect(r.await("Reconcile/Succeeded").Status.LastOperation.LastUpdateTime.Time).To(BeTemporally(">=", asked.Truncate(time.Second)))
	})

	It("records a deletion's success when another finalizer keeps the object", func() {
		r.obj.Finalizers = []string{otherFinalizer}
		r.running()
		r.onDelete()
		r.delete()
		Eventually(r.get).Should(HaveField("Finalizers", ConsistOf(otherFinalizer)))
		Expect(stateOf(r.get())).To(Equal("Delete/Succeeded"))
	})

	It("repeats a successful restore when asked to, and keeps the request until then", func() {
		r.obj.Annotations = map[string]string{requestKey: "restore"}
		g := newGate()
		r.onRestore().Return(actuator.RepeatAfter(time.Millisecond))
		r.onRestore().DoAndReturn(g.call)
		r.start()
		r.create()
		g.awaitEntry()
		Expect(r.get()).To(And(haveRequest("restore"), haveCondition("Created", "True")))
		g.result <- nil
		Eventually(r.get).Should(haveRequest(""))
	})

	It("remembers across a restart that a reconcile is to be repeated", func() {
		r.onReconcile().Return(actuator.RepeatAfter(time.Hour))
		r.start()
		r.create()
		Expect(r.await("Create/Succeeded")).To(haveCondition("Ready", "True"))
		r.stop()
		r.onReconcile()
		r.start()
		Eventually(func() string { return actuator.Condition(r.get(), "Ready").Reason }).Should(Equal("Succeeded"))
	})
})
