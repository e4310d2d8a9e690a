package controller_test

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// frozenCache serves one version of a DNSRecord, whatever becomes of it.
type frozenCache struct {
	client.Reader
	version record
}

func (c *frozenCache) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	if into, ok := obj.(record); ok {
		objects.Assign(into, c.version)
		return nil
	}
	return c.Reader.Get(ctx, key, obj, opts...)
}

var _ = Describe("wiring", func() {
	var r *rig[record]
	BeforeEach(func() { r = newRig(newRecord) })

	DescribeTable("is refused at start-up", func(spoil func(), text string) {
		spoil()
		Expect(controller.Add(r.newManager(), r.funcs, r.opts)).To(MatchError(ContainSubstring(text)))
	},
		Entry("without Delete", func() { r.funcs.DeleteFunc = nil }, "Reconcile and Delete is required"),
		Entry("without types", func() { r.opts.Types = nil }, "Options.Types must name"),
		Entry("with a negative period", func() { r.opts.ResyncPeriod = -1 }, "may be negative"),
		Entry("with a bad finalizer", func() { r.opts.Finalizer = "not valid" }, "set Options.Finalizer"),
		Entry("with half a health check", func() { r.funcs.HealthTypes = []gardencorev1beta1.ConditionType{"A"} }, "needs both"),
	)

	It("names a kind that is not in the scheme, or has no CRD", func() {
		widget := newRig(newWidget)
		scheme := testenv.Scheme()
		c, err := client.New(seed.Config(), client.Options{Scheme: scheme})
		Expect(err).NotTo(HaveOccurred())
		Expect(controller.NewReconciler(controller.Environment{Client: c}, widget.funcs, widget.opts)).Error().To(MatchError(ContainSubstring("AddToScheme")))

		scheme.AddKnownTypes(schema.GroupVersion{Group: "absent.test", Version: "v1"}, &Widget{}, &WidgetList{})
		widget.scheme = scheme
		Expect(controller.Add(widget.newManager(), widget.funcs, widget.opts)).To(MatchError(ContainSubstring("CRD for Widget.absent.test, version v1, is not installed")))
	})

	It("counts operations and objects", func() {
		sum := func(name string, labels ...string) (total float64) {
			families, err := metrics.Registry.Gather()
			Expect(err).NotTo(HaveOccurred())
			for _, family := range families {
				for _, metric := range family.GetMetric() {
					var values []string
					for _, label := range metric.GetLabel() {
						values = append(values, label.GetValue())
					}
					if matches, _ := ContainElements(append(labels, r.namespace)).Match(values); matches && family.GetName() == name {
						total += metric.GetCounter().GetValue() + metric.GetGauge().GetValue() + float64(metric.GetHistogram().GetSampleCount())
					}
				}
			}
			return total
		}
		r.onReconcile().Return(errBoom)
		r.running()
		Expect(sum("trellis_operations_total", "DNSRecord", "create", "error")).To(Equal(1.0))
		Expect(sum("trellis_operation_duration_seconds", "create", "succeeded")).To(Equal(1.0))
		Eventually(func() float64 { return sum("trellis_objects", "succeeded") }).Should(Equal(1.0))
		Expect(sum("trellis_objects")).To(Equal(1.0))
		r.onDelete()
		r.delete()
		Eventually(func() float64 { return sum("trellis_objects") }).Should(BeZero())
	})

	Describe("to a cache that lags", func() {
		var (
			cache *frozenCache
			clock *clocktesting.FakePassiveClock
			pass  func()
		)
		BeforeEach(func() {
			r.create()
			cache, clock = &frozenCache{Reader: seed.Client, version: r.get()}, clocktesting.NewFakePassiveClock(time.Now())
			reconciler, err := controller.NewReconciler(controller.Environment{Client: seed.Client, Cache: cache, Clock: clock}, r.funcs, r.opts)
			Expect(err).NotTo(HaveOccurred())
			pass = func() {
				Expect(reconciler.Reconcile(r.ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(r.obj)})).Error().NotTo(HaveOccurred())
				clock.SetTime(clock.Now().Add(time.Minute))
			}
			r.onReconcile()
			pass()
		})

		It("starts no pass before the cache has our last write", func() {
			pass()
			pass()
			Expect(r.get()).To(haveCondition("Ready", "True"))
		})

		It("does not call Delete again for an object that is gone", func() {
			r.delete()
			cache.version = r.get()
			r.onDelete().DoAndReturn(do(func(context.Context, record) error { cache.version = r.get(); return nil }))
			pass()
			pass()
			Expect(r.isGone()).To(BeTrue())
		})

		It("makes no call for a decision that the object has outdated", func() {
			r.delete()
			cache.version = r.get()
			r.annotate(operation.AnnotationPaused, "true")
			pass()
			Expect(actuator.Condition(r.get(), "Ready").Reason).To(Equal("Succeeded"))
		})
	})
})
