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

	DescribeTable("keep an object untouched, and wake it when they end", func(hold, end func(), event string) {
		hold()
		r.create()
		r.start()
		if event != "" {
			Eventually(r.events).Should(ConsistOf(HavePrefix("Normal " + event)))
		}
		Consistently(func() []exchange { return r.traffic.about("dnsrecords/subject") }).Should(BeEmpty())
		r.onReconcile()
		end()
		r.await("Create/Succeeded")
	},
		Entry("a pause",
			func() { r.obj.Annotations = map[string]string{operation.AnnotationPaused: "true"} },
			func() { r.unannotate(operation.AnnotationPaused) }, "Paused"),
		Entry("wait-for-state",
			func() { r.obj.Annotations = map[string]string{requestKey: "wait-for-state"} },
			func() { r.unannotate(requestKey) }, ""),
		Entry("a missing Cluster",
			func() { r.becomeShootNamespace() },
			func() { r.putShoot(healthyShoot) }, "ClusterMissing"),
		Entry("a wrong namespace label",
			func() { r.becomeShootNamespace() },
			func() { r.patchNamespace(`{"metadata":{"labels":{"gardener.cloud/role":null}}}`) }, "ClusterMissing"),
		Entry("a failed Shoot",
			func() { r.becomeShootNamespace(); r.putShoot(failedShoot) },
			func() { r.putShoot(healthyShoot) }, "ShootFailed"),
		Entry("a moved namespace",
			func() { r.patchNamespace(`{"metadata":{"annotations":{"trellis.dev/moved-to":"elsewhere"}}}`) },
			func() { r.patchNamespace(`{"metadata":{"annotations":null}}`) }, "NamespaceMoved"),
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
		Consistently(r.get).Should(HaveField("Finalizers", BeEmpty()))
		r.stop()
		r.opts.Classes = []extensionsv1alpha1.ExtensionClass{"garden", "seed"}
		r.onReconcile()
		r.start()
		r.await("Create/Succeeded")
	})

	It("stop the retries of a failing actuator while the Shoot is failed", func() {
		r.becomeShootNamespace()
		r.putShoot(healthyShoot)
		shoots := make(chan string, 1000)
		r.funcs.ReconcileFunc = func(_ context.Context, _ logr.Logger, _ record, c *cluster.Cluster) error {
			shoot, err := c.Shoot()
			shoots <- shoot.Name
			return errors.Join(err, errBoom)
		}
		r.start()
		r.create()
		Eventually(shoots).Should(Receive(Equal("healthy")))
		r.putShoot(failedShoot)
		Eventually(r.events).Should(ContainElement(HavePrefix("Normal ShootFailed")))
		calls := len(shoots)
		Consistently(shoots).Should(HaveLen(calls))
		r.putShoot(healthyShoot)
		Eventually(func() int { return len(shoots) }).Should(BeNumerically(">", calls))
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

		DescribeTable("end with one last try of Delete if the actuator has no ForceDelete", func(lastTry func() error) {
			r.opts.Timeout = time.Second
			failDelete()
			r.onDelete().DoAndReturn(func(context.Context, logr.Logger, record, *cluster.Cluster) error { return lastTry() })
			r.annotate(operation.AnnotationForceDelete, "true")
			Eventually(r.isGone).Should(BeTrue())
		},
			Entry("which fails", func() error { return errBoom }),
			Entry("which panics", func() error { panic("oops") }),
			Entry("which never returns", func() error { <-r.ctx.Done(); return nil }),
		)
	})
})
