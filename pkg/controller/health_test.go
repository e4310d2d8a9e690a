package controller_test

import (
	"context"
	"sync/atomic"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
)

var _ = Describe("health checks", func() {
	type check func(context.Context) ([]actuator.Health, error)
	var (
		r       *rig[record]
		current atomic.Pointer[check]
		checks  atomic.Int32
	)
	answer := func(c check) { current.Store(&c) }
	report := func(findings ...actuator.Health) {
		answer(func(context.Context) ([]actuator.Health, error) { return findings, nil })
	}
	nodes := func() *gardencorev1beta1.Condition { return actuator.Condition(r.get(), "EveryNodeReady") }
	healthy := actuator.Health{Type: "EveryNodeReady", Status: "True", Message: "All well."}

	BeforeEach(func() {
		r = newRig(newRecord)
		checks.Store(0)
		report(healthy)
		r.opts.HealthPeriod = 30 * time.Millisecond
		r.funcs.HealthTypes = []gardencorev1beta1.ConditionType{"EveryNodeReady"}
		r.funcs.CheckHealthFunc = func(ctx context.Context, _ logr.Logger, _ record, _ *cluster.Cluster) ([]actuator.Health, error) {
			checks.Add(1)
			return (*current.Load())(ctx)
		}
	})

	It("run periodically, and write only a changed finding", func() {
		r.running()
		Eventually(checks.Load).Should(BeNumerically(">", 3))
		Expect(nodes()).To(HaveField("Reason", "HealthCheckSuccessful"))
		Expect(r.traffic.about("dnsrecords/subject")).To(HaveLen(3))

		report(actuator.Health{Type: "EveryNodeReady", Status: "False", Codes: []gardencorev1beta1.ErrorCode{unauthorized}})
		Eventually(nodes).Should(And(HaveField("Reason", "HealthCheckUnsuccessful"), HaveField("Codes", ConsistOf(unauthorized))))
		Expect(r.get()).To(haveCondition("Ready", "True"))
	})

	It("turn Unknown, naming the timeout, when they hang", func() {
		r.running()
		Eventually(r.get).Should(haveCondition("EveryNodeReady", "True"))
		answer(func(ctx context.Context) ([]actuator.Health, error) { <-ctx.Done(); return nil, ctx.Err() })
		Eventually(nodes).Should(And(HaveField("Reason", "ConditionCheckError"), HaveField("Message", ContainSubstring("timed out after 30ms"))))
		Expect(r.get()).To(haveCondition("EveryNodeReady", "Unknown"))
	})

	It("turn from Progressing to False past the limit, and stay so", func() {
		report(actuator.Health{Type: "EveryNodeReady", Status: "Progressing", ProgressingLimit: time.Hour})
		r.running()
		Eventually(r.get).Should(haveCondition("EveryNodeReady", "Progressing"))
		report(actuator.Health{Type: "EveryNodeReady", Status: "Progressing", ProgressingLimit: time.Millisecond})
		Eventually(r.get).Should(haveCondition("EveryNodeReady", "False"))
		Consistently(r.get).Should(haveCondition("EveryNodeReady", "False"))
	})

	It("report a hibernated shoot as healthy, unchecked", func() {
		r.becomeShootNamespace()
		r.putShoot(gardencorev1beta1.Shoot{
			Spec:   gardencorev1beta1.ShootSpec{Hibernation: &gardencorev1beta1.Hibernation{Enabled: new(true)}},
			Status: gardencorev1beta1.ShootStatus{IsHibernated: true},
		})
		r.running()
		Eventually(r.get).Should(haveCondition("EveryNodeReady", "True"))
		Expect(checks.Load()).To(BeZero())
	})

	DescribeTable("stop", func(leave func(), state string) {
		r.running()
		Eventually(checks.Load).Should(BeNumerically(">", 0))
		leave()
		r.await(state)
		Consistently(checks.Load).Should(Equal(checks.Load()))
	},
		Entry("after a migration", func() { r.onMigrate(); r.request(operation.Migrate) }, "Migrate/Succeeded"),
		Entry("during a migration", func() { r.onMigrate().Return(terminal("stuck")); r.request(operation.Migrate) }, "Migrate/Error"),
		Entry("during a deletion", func() { r.onDelete().Return(terminal("stuck")); r.delete() }, "Delete/Error"),
	)
})
