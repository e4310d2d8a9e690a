package controller_test

import (
	"context"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

var _ = Describe("a finalizer that is lost", func() {
	lose := func(obj record) { obj.Finalizers = nil }

	It("is back before the deletion, after the object was replaced by its own file", func() {
		r := newRig(newRecord)
		r.running()
		file := r.obj.DeepCopy()
		file.ResourceVersion = r.get().ResourceVersion
		Expect(seed.Client.Update(r.ctx, file)).To(Succeed())
		Eventually(r.get).Should(HaveField("Finalizers", ConsistOf(recordFinalizer)))
		r.onDelete()
		r.delete()
		Eventually(r.isGone).Should(BeTrue())
	})

	It("is back during a long call", func() {
		r, g := newRig(newRecord), newGate()
		r.onReconcile().DoAndReturn(g.call)
		r.start()
		r.create()
		r.await("Create/Processing")
		r.patch(`{"metadata":{"finalizers":null}}`)
		Eventually(r.get).Should(HaveField("Finalizers", ConsistOf(recordFinalizer)))
		g.result <- nil
		r.await("Create/Succeeded")
	})

	DescribeTable("is back though no worker is free", func(occupy func(*rig[record], *gate)) {
		r, g := newRig(newRecord), newGate()
		r.opts.Workers, r.opts.HealthPeriod = 1, time.Hour
		occupy(r, g)
		g.awaitEntry()
		r.patch(`{"metadata":{"finalizers":null}}`)
		Eventually(r.get).Should(HaveField("Finalizers", ConsistOf(recordFinalizer)))
	},
		Entry("because of another's long call", func(r *rig[record], g *gate) {
			r.running()
			r.onReconcile().DoAndReturn(g.call)
			r.createSibling("long")
		}),
		Entry("because of its own long health check", func(r *rig[record], g *gate) {
			checkWith(&r.funcs, func(ctx context.Context, obj record) ([]actuator.Health, error) {
				return nil, g.call(ctx, GinkgoLogr, obj, nil)
			})
			r.running()
		}),
	)

	DescribeTable("is back without a call", func(arrange func(*script)) {
		s := newScript()
		s.opts.Shoot = &healthyShoot
		s.create()
		arrange(s)
		calls := s.Calls()
		Expect(s.Edit(lose).Object().Finalizers).To(ConsistOf(recordFinalizer))
		Expect(s.Calls()).To(Equal(calls))
	},
		Entry("on a spec that waits for its request", (*script).editSpec),
		Entry("during a backoff", func(s *script) { s.reconcile = returns(errBoom); s.Request(operation.Reconcile) }),
		Entry("after a terminal error", func(s *script) { s.reconcile = returns(terminal("stuck")); s.Request(operation.Reconcile) }),
		Entry("while the Shoot is failed", func(s *script) { s.setShoot(failedShoot) }),
	)

	DescribeTable("stays off", func(arrange func(*script)) {
		s := newScript()
		s.create()
		arrange(s)
		Expect(s.Edit(lose).Advance(time.Hour).Object().Finalizers).To(BeEmpty())
	},
		Entry("during a pause", func(s *script) { s.annotate(operation.AnnotationPaused, "true") }),
		Entry("after a migration", func(s *script) { s.Migrate() }),
		Entry("at wait-for-state", func(s *script) { s.Request(operation.WaitForState) }),
	)
})

var _ = Describe("an object at the limits of what can be stored", func() {
	var r *rig[record]
	const note = "example.test/first"
	BeforeEach(func() {
		r = newRig(newRecord)
		r.funcs.InitialAnnotationsFunc = func(obj record) map[string]string { return map[string]string{note: obj.Spec.Name} }
	})
	expectLife := func(noted OmegaMatcher) {
		GinkgoHelper()
		r.onReconcile().DoAndReturn(do(func(_ context.Context, obj record) error { Expect(obj.Annotations).To(noted); return nil }))
		r.start()
		r.create()
		r.await("Create/Succeeded")
		r.onDelete()
		r.delete()
		Eventually(r.isGone).Should(BeTrue())
	}

	It("has the actuator's annotations with its finalizer, if they fit", func() {
		expectLife(HaveKeyWithValue(note, "a.example.test"))
		Expect(r.writes()).To(HaveLen(4))
	})

	DescribeTable("gets its outcome, and can be deleted", func(strain func()) {
		strain()
		expectLife(Not(HaveKey(note)))
	},
		Entry("with a name of 300 KB", func() { r.obj.Spec.Name = strings.Repeat("a", 300<<10) }),
		Entry("with annotations near their limit", func() { r.obj.Annotations = map[string]string{"full": strings.Repeat("a", 256<<10-10)} }),
		Entry("with annotations that panic", func() { r.funcs.InitialAnnotationsFunc = func(record) map[string]string { panic("oops") } }),
	)

	DescribeTable("is served whatever its timestamp", func(timestamp string) {
		r.obj.Annotations = map[string]string{timestampKey: timestamp}
		expectLife(HaveKey(note))
	},
		Entry(nil, "9999-12-31T23:59:59-01:00"),
		Entry(nil, "9999-12-31T23:59:59.999999999Z"),
		Entry(nil, "0000-01-01T00:00:00+01:00"),
	)

	It("says so if its finalizer is refused, and makes no call", func() {
		r.traffic.Disturb(testenv.Always, testenv.Patches("finalizers"), testenv.Refuse(413))
		r.start()
		r.create()
		Eventually(r.get).Should(failWith("the finalizer cannot be stored"))
	})

	DescribeTable("is let go although no status fits", func(others ...string) {
		r.obj.Finalizers = others
		r.running()
		r.traffic.Disturb(testenv.Always, testenv.Patches(`"status"`), testenv.Refuse(413))
		r.onDelete()
		r.delete()
		Eventually(func() bool { return r.isGone() || len(others) > 0 && len(r.get().Finalizers) == len(others) }).Should(BeTrue())
	},
		Entry("with our finalizer alone"),
		Entry("with another's too", otherFinalizer),
	)

	It("is served although its last operation has no type", func() {
		r.create()
		r.editStatus(func(obj record) {
			obj.Status.LastOperation = &gardencorev1beta1.LastOperation{LastUpdateTime: metav1.Now()}
		})
		r.onReconcile()
		r.start()
		r.await("Create/Succeeded")
	})
})
