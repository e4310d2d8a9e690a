package controller_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	eventsv1 "k8s.io/api/events/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/cluster"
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

	It("names a CRD without the status subresource, and the cure", func() {
		widget := newRig(newWidget)
		widget.scheme = testenv.Scheme()
		addWidgets(widget.scheme, statuslessWidgets)
		Expect(controller.Add(widget.newManager(), widget.funcs, widget.opts)).To(MatchError(ContainSubstring(`has no status subresource; add "subresources: {status: {}}"`)))
	})

	DescribeTable("sends events with a grant of only", func(group string) {
		rules := []rbacv1.PolicyRule{
			{APIGroups: []string{extensionsv1alpha1.SchemeGroupVersion.Group}, Resources: []string{"*"}, Verbs: []string{"*"}},
			{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"get", "list", "watch"}},
			{APIGroups: []string{group}, Resources: []string{"events"}, Verbs: []string{"create", "patch"}},
		}
		Expect(seed.Client.Create(r.ctx, &rbacv1.ClusterRole{ObjectMeta: meta{Name: r.namespace}, Rules: rules})).To(Succeed())
		Expect(seed.Client.Create(r.ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: meta{Name: r.namespace},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: r.namespace}, Subjects: []rbacv1.Subject{{Kind: "User", Name: r.namespace}},
		})).To(Succeed())
		r.config.Impersonate.UserName = r.namespace
		r.traffic.Disturb(3, testenv.Patches("finalizers"), testenv.Refuse(http.StatusForbidden))
		r.running()

		Eventually(func() ([]eventsv1.Event, error) {
			list := &eventsv1.EventList{}
			err := seed.Client.List(r.ctx, list, client.InNamespace(r.namespace))
			return list.Items, err
		}).Should(ConsistOf(And(HaveField("Reason", "WriteRefused"), HaveField("Regarding.Name", "subject"),
			HaveField("Note", ContainSubstring("accepting the operation")), HaveField("Series", Not(BeNil())))))
	},
		Entry("the core group, as in charts for Gardener's library", ""),
		Entry("events.k8s.io", "events.k8s.io"),
	)

	It("cancels its call, and neither calls nor writes again, once it no longer leads", func() {
		var deposed atomic.Bool
		var asked atomic.Int32
		r.opts.Leading = func() error {
			if deposed.Load() {
				asked.Add(1)
				return errors.New("deposed")
			}
			return nil
		}
		cancelled := make(chan error, 1)
		r.onReconcile().DoAndReturn(do(func(ctx context.Context, obj record) error {
			<-ctx.Done()
			obj.Status.Zone = new("late")
			cancelled <- actuator.SaveStatus(ctx)
			return nil
		}))
		r.start()
		r.create()
		stored := r.await("Create/Processing")
		deposed.Store(true)
		Eventually(cancelled).Should(Receive(MatchError(ContainSubstring("deposed"))))
		Eventually(asked.Load).Should(BeNumerically(">", 6))
		Expect(r.get()).To(Equal(stored))
	})

	It("serves a request that was waiting at the start before the resyncs", func() {
		called := make(chan string, 100)
		r.opts.Workers = 1
		r.funcs.InputsFunc = func(record, *cluster.Cluster) []actuator.Input {
			return []actuator.Input{actuator.ObjectInput(schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, "settings")}
		}
		r.funcs.ReconcileFunc = do(func(_ context.Context, obj record) error {
			called <- obj.Name
			return nil
		})
		r.start()
		for _, name := range []string{"a", "b", "y", "z"} {
			r.createSibling(name)
			Expect(operation.Wait(r.ctx, seed.Client, &extensionsv1alpha1.DNSRecord{ObjectMeta: meta{Namespace: r.namespace, Name: name}})).To(Succeed())
		}
		r.stop()
		called = make(chan string, 100)
		r.create()
		r.start()
		var first string
		Eventually(called).Should(Receive(&first))
		Expect(first).To(Equal("subject"))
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

var _ = It("interceptors stand around every call, in order, and see a panic as an error", func() {
	s := newScript()
	var seen []string
	for _, name := range []string{"outer", "inner"} {
		s.opts.Controller.Interceptors = append(s.opts.Controller.Interceptors, func(ctx context.Context, c actuator.Call, next func(context.Context) error) error {
			err := next(ctx)
			seen = append(seen, fmt.Sprint(name, " ", c.Method, " ", c.Object.GetName(), " ", actuator.SeedName(ctx), " ", err))
			return err
		})
	}
	s.funcs.ValidateFunc = do(returns(nil))
	s.funcs.MigrateFunc = func(context.Context, logr.Logger, record, *cluster.Cluster) error { panic("oops") }
	checkWith(&s.funcs, func(context.Context, record) ([]actuator.Health, error) { return nil, nil })
	s.create()
	s.Migrate()

	var want []string
	for _, call := range []string{"Validate subject seed-a <nil>", "Reconcile subject seed-a <nil>", "CheckHealth subject seed-a <nil>", "Migrate subject seed-a panic: oops"} {
		want = append(want, "inner "+call, "outer "+call)
	}
	Expect(seen).To(Equal(want))
})

// embedding defines in methods what a Funcs has in fields.
type embedding struct {
	actuator.Funcs[record]
	called []string
}

func (e *embedding) Reconcile(context.Context, logr.Logger, record, *cluster.Cluster) error {
	e.called = append(e.called, "Reconcile")
	return nil
}

func (e *embedding) Delete(context.Context, logr.Logger, record, *cluster.Cluster) error {
	e.called = append(e.called, "Delete")
	return errBoom
}

type checking struct{}

func (checking) CheckHealth(_ context.Context, _ logr.Logger, obj record, _ *cluster.Cluster) ([]actuator.Health, error) {
	return []actuator.Health{{Type: nodesReady, Message: obj.Name}}, nil
}

type (
	checkingActuator struct {
		actuator.Actuator[record]
		checking
	}
	checkingEmbedding struct {
		embedding
		checking
	}
)

type validating struct{ actuator.Actuator[record] }

func (*validating) Validate(context.Context, logr.Logger, record, *cluster.Cluster) error { return nil }

var _ = Describe("an actuator that is a struct", func() {
	It("is refused with the cure if it is passed without the pointer that a method needs", func() {
		env := controller.Environment{Client: fake.NewClientBuilder().WithScheme(testenv.Scheme()).Build()}
		opts := controller.Options{Types: []string{"test"}}
		Expect(controller.NewReconciler[record](env, validating{&embedding{}}, opts)).Error().To(MatchError(ContainSubstring("pass a pointer")))
		Expect(controller.NewReconciler[record](env, &validating{&embedding{}}, opts)).NotTo(BeNil())
	})

	DescribeTable("has the defaults of an embedded Funcs call its own methods", func(embedded actuator.Funcs[record]) {
		act := &embedding{Funcs: embedded}
		h := actuatortest.New(GinkgoT(), act, actuatortest.Options{})
		Expect(h.Restore(sampleRecord())).To(actuatortest.BeReady())
		h.Edit(func(obj record) { obj.Annotations[operation.AnnotationForceDelete] = "true" })
		Expect(h.Delete()).To(actuatortest.BeGone())
		Expect(act.called).To(Equal([]string{"Reconcile", "Delete"}))
	},
		Entry("that is empty", actuator.Funcs[record]{}),
		Entry("whose fields they override", actuator.Funcs[record]{ReconcileFunc: do(returns(errBoom)), DeleteFunc: do(returns(nil))}),
	)

	DescribeTable("is refused with the cure if it has CheckHealth and no HealthConditions", func(act actuator.Actuator[record]) {
		env := controller.Environment{Client: fake.NewClientBuilder().WithScheme(testenv.Scheme()).Build()}
		Expect(controller.NewReconciler(env, act, controller.Options{Types: []string{"test"}})).Error().To(MatchError(ContainSubstring("define CheckHealth and HealthConditions")))
	},
		Entry("by itself", checkingActuator{Actuator: &embedding{}}),
		Entry("beside an embedded Funcs", &checkingEmbedding{}),
	)
})
