package controller_test

import (
	"context"
	"errors"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
)

var (
	healthyShoot = gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Name: "healthy"}}
	failedShoot  = gardencorev1beta1.Shoot{Status: gardencorev1beta1.ShootStatus{LastOperation: &gardencorev1beta1.LastOperation{State: "Failed"}}}
	forcedShoot  = gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"confirmation.gardener.cloud/force-deletion": "True"}}}
)

var _ = Describe("holds", func() {
	var r *rig[record]
	BeforeEach(func() { r = newRig(newRecord) })

	// awaitSentinel returns once the one worker has dealt with all that came before a new object.
	awaitSentinel := func() {
		GinkgoHelper()
		r.createSibling("sentinel", func(obj record) {
			obj.Spec.Type, obj.Spec.Class = r.namespace, nil
			obj.Labels = map[string]string{operation.LabelWorkerName: r.opts.WorkerName}
			obj.Annotations = map[string]string{operation.AnnotationPaused: "true", "wanted": "yes"}
		})
		Eventually(r.events).Should(ConsistOf(HavePrefix("Normal Paused")))
	}

	DescribeTable("keep an object untouched, and wake it when they end", func(hold, end func(), event string) {
		hold()
		r.opts.Workers = 1
		r.create()
		r.start()
		if event != "" {
			Eventually(r.events).Should(ConsistOf(HavePrefix(event)))
			r.settle()
		} else {
			awaitSentinel()
		}
		Expect(r.writes()).To(BeEmpty())
		r.onReconcile()
		end()
		r.await("Create/Succeeded")
	},
		Entry("a pause",
			func() { r.obj.Annotations = map[string]string{operation.AnnotationPaused: "true"} },
			func() { r.unannotate(operation.AnnotationPaused) }, "Normal Paused"),
		Entry("wait-for-state",
			func() { r.obj.Annotations = map[string]string{requestKey: "wait-for-state"} },
			func() { r.unannotate(requestKey) }, ""),
		Entry("a missing Cluster",
			func() { r.becomeShootNamespace() },
			func() { r.putShoot(healthyShoot) }, "Normal ClusterMissing"),
		Entry("a wrong namespace label",
			func() { r.becomeShootNamespace() },
			func() { r.patchNamespace(`{"metadata":{"labels":{"gardener.cloud/role":null}}}`) }, "Normal ClusterMissing"),
		Entry("a failed Shoot",
			func() { r.becomeShootNamespace(); r.putShoot(failedShoot) },
			func() { r.putShoot(healthyShoot) }, "Normal ShootFailed"),
		Entry("a Shoot that cannot be decoded",
			func() {
				r.becomeShootNamespace()
				putShoot(r.ctx, seed.Client, r.namespace, []byte(`{"status":{"lastOperation":"Failed"}}`))
			},
			func() { r.putShoot(healthyShoot) }, "Warning ShootUnreadable"),
		Entry("a pause in another spelling",
			func() { r.obj.Annotations = map[string]string{operation.AnnotationPaused: " Yes"} },
			func() { r.annotate(operation.AnnotationPaused, "OFF") }, "Normal Paused"),
		Entry("a moved namespace",
			func() { r.patchNamespace(`{"metadata":{"annotations":{"trellis.dev/moved-to":"elsewhere"}}}`) },
			func() { r.patchNamespace(`{"metadata":{"annotations":null}}`) }, "Normal NamespaceMoved"),
		Entry("another worker's label",
			func() { r.obj.Labels = map[string]string{operation.LabelWorkerName: "other"} },
			func() { r.patch(`{"metadata":{"labels":null}}`) }, ""),
		Entry("the lack of our worker's label",
			func() { r.opts.WorkerName = "ours" },
			func() { r.patch(`{"metadata":{"labels":{%q:"ours"}}}`, operation.LabelWorkerName) }, ""),
		Entry("another type",
			func() { r.obj.Spec.Type = "other" },
			func() { r.patch(`{"spec":{"type":%q}}`, r.namespace) }, ""),
		Entry("the author's filter",
			func() { r.opts.Filter = func(obj actuator.Object) bool { return obj.GetAnnotations()["wanted"] != "" } },
			func() { r.annotate("wanted", "yes") }, ""),
	)

	It("serve only the configured classes", func() {
		r.obj.Spec.Class = new(extensionsv1alpha1.ExtensionClassSeed)
		r.create()
		r.start()
		awaitSentinel()
		Expect(r.writes()).To(BeEmpty())
		r.stop()
		r.opts.Classes = []extensionsv1alpha1.ExtensionClass{"garden", "seed"}
		r.onReconcile()
		r.start()
		r.await("Create/Succeeded")
	})

	It("say which switch cannot be read, and take the safe side", func() {
		r.opts.Switches = []string{"example.test/turbo"}
		r.running()
		r.patch(`{"metadata":{"annotations":{%q:"until Monday",%q:"sure","example.test/turbo":"max"}}}`, operation.AnnotationPaused, operation.AnnotationForceDelete)
		r.delete()
		Eventually(r.events).Should(ContainElements(HavePrefix("Normal Paused"), MatchRegexp(
			`^Warning UnreadableSwitch: .*paused="until Monday" cannot be read, and counts as true.*force-delete="sure".*counts as false.*turbo="max"`)))
		r.settle()
		Expect(stateOf(r.get())).To(Equal("Create/Succeeded"))

		r.onDelete().Return(terminal("not forced"))
		r.unannotate(operation.AnnotationPaused)
		Expect(r.await("Delete/Error")).To(failWith("not forced"))
	})

	It("give no Cluster outside a shoot's namespace", func() {
		r.putShoot(failedShoot)
		r.mock.EXPECT().Reconcile(anything, anything, anything, (*cluster.Cluster)(nil))
		r.start()
		r.create()
		r.await("Create/Succeeded")
	})

	It("let an object go that is deleted at wait-for-state, without a call", func() {
		r.running()
		r.request(operation.WaitForState)
		r.delete()
		Eventually(r.isGone).Should(BeTrue())
	})

	Describe("on a deletion that fails", func() {
		BeforeEach(func() {
			r.becomeShootNamespace()
			r.putShoot(healthyShoot)
		})
		failDelete := func() {
			r.running()
			r.onDelete().Return(terminal("bad credentials"))
			r.delete()
			Expect(r.await("Delete/Error")).To(failWith("Error deleting DNSRecord: bad credentials"))
		}

		It("end with ForceDelete, which gets the fresh Secret, once the Shoot is marked", func() {
			r.funcs.InputsFunc = secretOfRecord
			r.funcs.ForceDeleteFunc = do(func(ctx context.Context, obj record) error { return requirePassword(ctx, obj, "fresh-password") })
			r.putSecret("stale-password")
			failDelete()
			r.putShoot(forcedShoot)
			Eventually(r.get).Should(failWith("wrong password"))
			r.putSecret("fresh-password")
			Eventually(r.isGone).Should(BeTrue())
		})

		DescribeTable("end by force, with an event and no second call, while Delete hangs and ignores its context", func(timeout time.Duration, state string, force func()) {
			r.opts.Timeout = timeout
			r.running()
			specEnded := r.ctx.Done()
			r.onDelete().DoAndReturn(do(func(context.Context, record) error { <-specEnded; return nil }))
			r.delete()
			r.await(state)
			force()
			Eventually(r.isGone).Should(BeTrue())
			Eventually(r.events).Should(ContainElement(MatchRegexp("Warning Abandoned: .*may be left.*has not returned")))
		},
			Entry("past its deadline", 200*time.Millisecond, "Delete/Error", func() { r.annotate(operation.AnnotationForceDelete, "true") }),
			Entry("long before its deadline", time.Hour, "Delete/Processing", func() { r.putShoot(forcedShoot) }),
		)

		It("cut a running Reconcile short for a force deletion", func() {
			g := newGate()
			r.onReconcile().DoAndReturn(g.call)
			r.start()
			r.create()
			g.awaitEntry()
			r.onDelete()
			r.annotate(operation.AnnotationForceDelete, "true")
			r.delete()
			Eventually(r.isGone).Should(BeTrue())
		})

		DescribeTable("end with one last try of Delete if the actuator has no ForceDelete", func(lastTry func(specEnded <-chan struct{}) error) {
			r.opts.Timeout = time.Second
			failDelete()
			specEnded := r.ctx.Done()
			r.onDelete().DoAndReturn(func(context.Context, logr.Logger, record, *cluster.Cluster) error { return lastTry(specEnded) })
			r.annotate(operation.AnnotationForceDelete, "true")
			Eventually(r.isGone).Should(BeTrue())
		},
			Entry("which fails", func(<-chan struct{}) error { return errBoom }),
			Entry("which panics", func(<-chan struct{}) error { panic("oops") }),
			Entry("which never returns", func(specEnded <-chan struct{}) error { <-specEnded; return nil }),
		)
	})
})

var _ = It("holds stop the retries of a failing actuator while the Shoot is failed", func() {
	s := newScript()
	s.opts.Shoot = &healthyShoot
	s.funcs.ReconcileFunc = func(_ context.Context, _ logr.Logger, _ record, c *cluster.Cluster) error {
		shoot, err := c.Shoot()
		return errors.Join(err, errors.New("boom in "+shoot.Name))
	}
	s.create()
	Expect(s.Object()).To(failWith("boom in healthy"))
	s.setShoot(failedShoot)
	s.expectRest(time.Hour)
	s.setShoot(healthyShoot)
	Expect(s.Calls()).To(HaveLen(2))
})
