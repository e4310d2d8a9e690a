package controller_test

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

var _ = Describe("a resync", func() {
	var s *script
	BeforeEach(func() {
		s = newScript()
		s.opts.Controller.ResyncPeriod = time.Minute
		s.create()
	})

	It("never applies a spec that waits for its request", func() {
		s.editSpec()
		s.expectRest(time.Hour)
	})

	DescribeTable("that is unfinished applies no such spec either", func(err error, meanwhile func()) {
		s.reconcile = returns(err)
		Expect(s.Advance(time.Minute).Object()).To(haveCondition("Ready", "False"))
		meanwhile()
		s.editSpec()
		s.Restart().Advance(time.Hour)
		Expect(s.Calls()).To(HaveEach(HaveField("Generation", int64(1))))

		s.reconcile = returns(nil)
		Expect(s.Request(operation.Reconcile).Object()).To(And(haveCondition("Ready", "True"), HaveField("Status.ObservedGeneration", int64(2))))
		Expect(actuator.Condition(s.Object(), "Resyncing")).To(BeNil())
	},
		Entry("after a failure", errBoom, func() {}),
		Entry("after a terminal failure", terminal("stuck"), func() {}),
		Entry("in progress", actuator.InProgress(10, "repairing", time.Minute), func() {}),
		Entry("after a restart and more failures", errBoom, func() { s.Restart().Advance(time.Hour) }),
	)

	It("that has failed becomes a request's to finish, spec and all", func() {
		s.reconcile = returns(errBoom)
		s.Advance(time.Minute).Request(operation.Reconcile)
		s.editSpec()
		Expect(s.Object().Status.ObservedGeneration).To(Equal(int64(2)))
	})

	It("that keeps failing alike is retried, and hardly written", func() {
		s.reconcile = returns(errBoom)
		s.Advance(time.Minute)
		calls := len(s.Calls())
		s.expectNoWrite(3 * time.Minute)
		Expect(len(s.Calls())).To(BeNumerically(">", calls))

		s.reconcile = returns(nil)
		Expect(s.Settle().Object()).To(haveCondition("Ready", "True"))
	})
})

var _ = Describe("an operation that stays in progress", func() {
	var s *script
	BeforeEach(func() {
		s = newScript()
		s.reconcile = returns(actuator.InProgress(40, "booting", 10*time.Second))
	})

	It("is written only when it changes, and as a rare sign of life", func() {
		s.create()
		first := s.Object().Status.LastOperation.LastUpdateTime.Time
		s.expectNoWrite(4 * time.Minute)
		Expect(s.Calls()).To(HaveLen(25))
		Expect(s.Advance(2 * time.Minute).Object().Status.LastOperation.LastUpdateTime.Time).To(BeTemporally("~", first.Add(5*time.Minute), 11*time.Second))

		s.reconcile = returns(actuator.InProgress(60, "booting", 10*time.Second))
		Expect(s.Advance(10 * time.Second).Object()).To(HaveField("Status.LastOperation.Progress", int32(60)))
	})

	It("fails at its deadline, which no restart extends, and can still succeed", func() {
		s.opts.Controller.OperationDeadline = 10 * time.Minute
		s.create()
		Expect(stateOf(s.Advance(6 * time.Minute).Restart().Advance(3 * time.Minute).Object())).To(Equal("Create/Processing"))
		Expect(s.Advance(90 * time.Second).Object()).To(failWith("not finished within 10m0s (--operation-deadline), and still at 40%: booting"))
		s.expectNoWrite(3 * time.Minute)

		s.reconcile = returns(nil)
		Expect(s.Advance(10 * time.Second).Object()).To(haveCondition("Ready", "True"))
	})

	It("gets a new deadline with a new request", func() {
		s.opts.Controller.OperationDeadline = 10 * time.Minute
		s.create()
		s.Advance(11 * time.Minute).Request(operation.Reconcile)
		Expect(stateOf(s.Advance(9 * time.Minute).Object())).To(Equal("Create/Processing"))
	})
})

var _ = DescribeTable("state whose write fails is stored in the end, though no later call makes it again", func(arrange func(*rig[record], func(record) error)) {
	r := newRig(newRecord)
	var armed atomic.Bool
	arrange(r, func(obj record) error {
		if !armed.CompareAndSwap(true, false) {
			return nil
		}
		return actuator.SetState(obj, handle{ID: "rotated"})
	})
	r.putSecret("first")
	r.start()
	r.create()
	r.await("Create/Succeeded")

	r.traffic.Disturb(2, testenv.Patches("rotated"), testenv.Refuse(http.StatusForbidden))
	armed.Store(true)
	r.putSecret("second")
	Eventually(func() (handle, error) { return actuator.State[handle](r.get()) }).Should(Equal(handle{ID: "rotated"}))
	Expect(r.traffic.Pending()).To(BeZero())
},
	Entry("from a resync", func(r *rig[record], rotate func(record) error) {
		r.funcs.InputsFunc, r.funcs.ReconcileFunc = secretOfRecord, do(func(_ context.Context, obj record) error { return rotate(obj) })
	}),
	Entry("from a health check", func(r *rig[record], rotate func(record) error) {
		r.funcs.ReconcileFunc, r.opts.HealthPeriod = do(returns(nil)), 100*time.Millisecond
		checkWith(&r.funcs, func(_ context.Context, obj record) ([]actuator.Health, error) {
			return []actuator.Health{healthy}, errors.Join(rotate(obj))
		})
	}),
)
