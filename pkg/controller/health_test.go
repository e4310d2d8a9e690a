package controller_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const nodesReady gardencorev1beta1.ConditionType = "EveryNodeReady"

var healthy = actuator.Health{Type: nodesReady, Status: "True", Message: "All well."}

func checkWith(funcs *actuator.Funcs[record], check func(context.Context, record) ([]actuator.Health, error)) {
	funcs.HealthTypes = []gardencorev1beta1.ConditionType{nodesReady}
	funcs.CheckHealthFunc = func(ctx context.Context, _ logr.Logger, obj record, _ *cluster.Cluster) ([]actuator.Health, error) {
		return check(ctx, obj)
	}
}

var _ = Describe("health checks", func() {
	var (
		s      *script
		checks int
		answer func(context.Context, record) ([]actuator.Health, error)
	)
	report := func(findings ...actuator.Health) {
		answer = func(context.Context, record) ([]actuator.Health, error) { return findings, nil }
	}
	nodes := func() *gardencorev1beta1.Condition { return actuator.Condition(s.Object(), nodesReady) }

	BeforeEach(func() {
		s, checks = newScript(), 0
		report(healthy)
		checkWith(&s.funcs, func(ctx context.Context, obj record) ([]actuator.Health, error) { checks++; return answer(ctx, obj) })
	})

	It("run periodically, and write only a changed finding", func() {
		s.create()
		Expect(nodes()).To(HaveField("Reason", "HealthCheckSuccessful"))
		s.expectRest(5 * time.Minute)
		Expect(checks).To(BeNumerically("~", 11, 1))

		report(actuator.Health{Type: nodesReady, Status: "False", Codes: []gardencorev1beta1.ErrorCode{unauthorized}})
		s.Advance(30 * time.Second)
		Expect(nodes()).To(And(HaveField("Reason", "HealthCheckUnsuccessful"), HaveField("Codes", ConsistOf(unauthorized))))
		Expect(s.Object()).To(haveCondition("Ready", "True"))
	})

	It("turn Unknown, naming the timeout, when they hang", func() {
		s.opts.Controller.HealthPeriod = 30 * time.Millisecond
		s.create()
		Expect(s.Object()).To(haveCondition(nodesReady, "True"))
		answer = func(ctx context.Context, _ record) ([]actuator.Health, error) { <-ctx.Done(); return nil, ctx.Err() }
		s.Advance(30 * time.Millisecond)
		Expect(nodes()).To(And(HaveField("Reason", "ConditionCheckError"), HaveField("Message", ContainSubstring("timed out after 30ms"))))
		Expect(s.Object()).To(haveCondition(nodesReady, "Unknown"))
	})

	It("turn from Progressing to False past the limit, and stay so", func() {
		report(actuator.Health{Type: nodesReady, Status: "Progressing", ProgressingLimit: 10 * time.Minute})
		s.create()
		Expect(s.Advance(9 * time.Minute).Object()).To(haveCondition(nodesReady, "Progressing"))
		Expect(s.Advance(2 * time.Minute).Object()).To(haveCondition(nodesReady, "False"))
		s.expectRest(20 * time.Minute)
	})

	DescribeTable("report a shoot as healthy, unchecked,", func(asleep bool) {
		s.opts.Shoot = &gardencorev1beta1.Shoot{
			Spec:   gardencorev1beta1.ShootSpec{Hibernation: &gardencorev1beta1.Hibernation{Enabled: new(true)}},
			Status: gardencorev1beta1.ShootStatus{IsHibernated: asleep},
		}
		s.create()
		Expect(s.Advance(time.Minute).Object()).To(haveCondition(nodesReady, "True"))
		Expect(checks).To(BeZero())
	},
		Entry("that is hibernated", true),
		Entry("that is on its way there", false),
	)

	DescribeTable("stop", func(leave func(), state string) {
		s.create()
		leave()
		s.expectRest(10 * time.Minute)
		Expect(stateOf(s.Object())).To(Equal(state))
		Expect(checks).To(Equal(1))
	},
		Entry("after a migration", func() { s.Migrate() }, "Migrate/Succeeded"),
		Entry("during a migration", func() { s.migrate = returns(terminal("stuck")); s.Migrate() }, "Migrate/Error"),
		Entry("during a deletion", func() { s.delete = returns(terminal("stuck")); s.Delete() }, "Delete/Error"),
	)

	It("leave Ready alone while a Restore is repeated, and so do its repeats", func() {
		s.restore = returns(actuator.RepeatAfter(time.Minute))
		s.create(requestKey, "restore")
		Expect(s.Object()).To(And(haveCondition(nodesReady, "True"), haveCondition("Ready", "True"), haveRequest(operation.Restore)))
		s.expectNoWrite(3 * time.Minute)
		Expect(s.Calls()).To(HaveLen(4))

		report(actuator.Health{Type: nodesReady, Status: "False"})
		Expect(s.Advance(30 * time.Second).Object()).To(And(haveCondition(nodesReady, "False"), haveCondition("Ready", "True")))
	})

	It("store their findings although the status that they leave cannot be stored", func() {
		answer = func(_ context.Context, obj record) ([]actuator.Health, error) {
			obj.Status.State = &runtime.RawExtension{Raw: []byte("{")}
			return nil, errors.New("no route")
		}
		s.create()
		Expect(nodes()).To(HaveField("Message", MatchRegexp("no route.*cannot be stored")))
	})
})

var _ = Describe("health checks in a manager", func() {
	var r *rig[record]
	BeforeEach(func() {
		r = newRig(newRecord)
		r.opts.HealthPeriod = 50 * time.Millisecond
	})

	It("go on while long calls hold all workers, from the start", func() {
		var checks atomic.Int32
		checkWith(&r.funcs, func(_ context.Context, obj record) ([]actuator.Health, error) {
			Expect(obj.Name).To(Equal("subject"), "an object was checked during its operation")
			checks.Add(1)
			return []actuator.Health{healthy}, nil
		})
		r.opts.Workers = 2
		r.running()
		Eventually(r.get).Should(haveCondition(nodesReady, "True"))
		Expect(r.writes()).To(HaveLen(3))
		r.stop()

		g := newGate()
		r.funcs.ReconcileFunc = g.call
		for i := range r.opts.Workers {
			r.createSibling(fmt.Sprint("long-", i))
		}
		r.start()
		g.awaitEntry()
		g.awaitEntry()
		Eventually(checks.Load).Should(BeNumerically(">", checks.Load()+3))
	})

	It("have as many workers as they are given", func() {
		entered := make(chan string, 100)
		checkWith(&r.funcs, func(ctx context.Context, obj record) ([]actuator.Health, error) {
			entered <- obj.Name
			<-ctx.Done()
			return nil, ctx.Err()
		})
		r.funcs.ReconcileFunc = do(returns(nil))
		r.opts.Workers, r.opts.HealthWorkers, r.opts.HealthPeriod = 1, 3, time.Hour
		r.start()
		for i := range 4 {
			r.createSibling(fmt.Sprint("checked-", i))
		}
		r.create()
		r.await("Create/Succeeded")
		Eventually(entered).Should(HaveLen(3))
	})

	It("that hang without a break let a request through, and never run beside it", func() {
		var running atomic.Int32
		alone := func() func() {
			Expect(running.Add(1)).To(BeEquivalentTo(1), "two calls ran at once for one object")
			return func() { running.Add(-1) }
		}
		checkWith(&r.funcs, func(ctx context.Context, _ record) ([]actuator.Health, error) {
			defer alone()()
			<-ctx.Done()
			return nil, ctx.Err()
		})
		r.funcs.ReconcileFunc = do(func(context.Context, record) error { defer alone()(); return nil })
		r.start()
		r.create()
		Eventually(r.get).Should(haveCondition(nodesReady, "Unknown"))
		for range 3 {
			r.carryOut(operation.Reconcile)
		}
	})
})
