package actuatortest

import (
	"context"
	"errors"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.uber.org/mock/gomock"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/mock"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
)

func TestHarnessWithoutGinkgo(t *testing.T) {
	g, c := NewWithT(t), newCloud()
	h := New(t, c.sound(), Options{})
	g.Expect(h.Apply(sampleRecord())).To(BeReady())
	g.Expect(c.all()).To(HaveLen(1))
	g.Expect(h.Delete()).To(BeGone())
	g.Expect(c.all()).To(BeEmpty())
}

func configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
}

// The same specs hold for both clusters, which is what shows that the one in memory is faithful.
var _ = DescribeTableSubtree("A harness", func(isReal bool) {
	var (
		anything = gomock.Any()
		act      *mock.MockActuator[record]
		opts     Options
	)
	BeforeEach(func() {
		act, opts = mock.NewMockActuator[record](gomock.NewController(GinkgoT())), Options{}
		if isReal {
			opts.APIServer = server()
		}
	})
	onReconcile := func() *mock.MockActuatorReconcileCall[record] {
		return act.EXPECT().Reconcile(anything, anything, anything, anything)
	}
	exists := func(h *Harness[record], obj client.Object) bool {
		err := h.Client().Get(context.Background(), client.ObjectKeyFromObject(obj), obj)
		Expect(client.IgnoreNotFound(err)).To(Succeed())
		return err == nil
	}

	It("takes an object through its life with one call for each step", func() {
		onReconcile().Times(2)
		act.EXPECT().Migrate(anything, anything, anything, anything)
		act.EXPECT().Restore(anything, anything, anything, anything)
		act.EXPECT().Delete(anything, anything, anything, anything)
		h := New(GinkgoT(), act, opts)

		Expect(h.Apply(sampleRecord())).To(And(BeReady(), HaveLastOperation("Create", "Succeeded"), HaveCondition("Created", "True")))
		changed := sampleRecord()
		changed.Spec.Values = []string{"192.0.2.2"}
		Expect(h.Apply(changed)).To(And(BeReady(), HaveLastOperation("Reconcile", "Succeeded")))
		Expect(h.Migrate()).To(And(Not(BeReady()), HaveLastOperation("Migrate", "Succeeded")))
		Expect(h.Restore(h.Object())).To(And(BeReady(), HaveLastOperation("Restore", "Succeeded")))
		Expect(h.Restart().Delete()).To(BeGone())
		Expect(h.Calls()).To(Equal([]Call{{Reconcile, 1, nil}, {Reconcile, 2, nil}, {Migrate, 2, nil}, {Restore, 1, nil}, {Delete, 2, nil}}))
	})

	It("counts generations and versions as a server does", func(ctx SpecContext) {
		sample := sampleRecord()
		sample.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"b": 1, "a": 2}`)}
		h := New(GinkgoT(), newCloud().sound(), opts).Apply(sample)
		first := h.Object()
		Expect(first.UID).NotTo(BeEmpty())
		Expect(h.Edit(func(record) {}).Object().ResourceVersion).To(Equal(first.ResourceVersion))
		Expect(h.Apply(sample).Edit(func(obj record) { obj.Labels = map[string]string{"a": "b"} }).Object().Generation).To(BeEquivalentTo(1))
		Expect(h.Client().Update(ctx, first)).To(MatchError(apierrors.IsConflict, "IsConflict"))

		Expect(h.Edit(func(obj record) { obj.Spec.TTL = new(int64(5)) })).To(And(Not(BeReady()), HaveCalled(Reconcile, Reconcile)))
		Expect(h.Request(operation.Reconcile).Object().Status.ObservedGeneration).To(BeEquivalentTo(2))
	})

	It("shows a failure and work in progress, until it is told to settle", func() {
		gomock.InOrder(
			onReconcile().Return(actuator.WithCodes(errors.New("no quota"), gardencorev1beta1.ErrorInfraQuotaExceeded)),
			onReconcile().Return(actuator.InProgress(10, "waiting", time.Hour)),
			onReconcile().Return(actuator.RepeatAfter(time.Hour)),
			onReconcile().Return(nil))
		h := New(GinkgoT(), act, opts).Apply(sampleRecord())
		Expect(h).To(HaveError("no quota", gardencorev1beta1.ErrorInfraQuotaExceeded))
		Expect(h).NotTo(Or(HaveError("no zone"), HaveError("no quota", gardencorev1beta1.ErrorInfraUnauthorized)))
		Expect(h.Advance(time.Minute)).To(And(HaveLastOperation("Create", "Processing"), HaveCalled(Reconcile, Reconcile)))
		Expect(h.Settle()).To(BeReady())
	})

	It("runs resyncs and health checks only as time passes", func() {
		funcs, health := newCloud().sound(), gardencorev1beta1.ConditionTrue
		funcs.HealthTypes = []gardencorev1beta1.ConditionType{"Healthy"}
		funcs.CheckHealthFunc = func(context.Context, logr.Logger, record, *cluster.Cluster) ([]actuator.Health, error) {
			return []actuator.Health{{Type: "Healthy", Status: health}}, nil
		}
		opts.Controller.ResyncPeriod = 2 * time.Minute
		h := New(GinkgoT(), funcs, opts).Apply(sampleRecord())
		health = gardencorev1beta1.ConditionFalse
		Expect(h.Settle()).To(And(HaveCondition("Healthy", "True"), HaveCalled(Reconcile)))
		Expect(h.Advance(3 * time.Minute)).To(And(HaveCondition("Healthy", "False"), HaveCalled(Reconcile, Reconcile)))
	})

	It("gives the actuator its Secret and its Shoot", func() {
		opts.Objects = []client.Object{credentials()}
		opts.Shoot = &gardencorev1beta1.Shoot{Spec: gardencorev1beta1.ShootSpec{Region: "north"}}
		onReconcile().DoAndReturn(func(ctx context.Context, _ logr.Logger, obj record, c *cluster.Cluster) error {
			Expect(c.Shoot()).To(HaveField("Spec.Region", "north"))
			Expect(actuator.Secret(ctx, obj.Spec.SecretRef)).To(HaveField("Data", HaveKeyWithValue("token", []byte("open sesame"))))
			return nil
		})
		Expect(New(GinkgoT(), act, opts).Apply(sampleRecord())).To(BeReady())
	})

	It("brings nothing to another seed but state and resources", func() {
		var seeds []string
		funcs := newCloud().sound()
		funcs.ReconcileFunc = does(func(ctx context.Context, obj record) error {
			seeds = append(seeds, actuator.SeedName(ctx))
			obj.Status.Zone = new("example.test")
			obj.Status.Resources = []gardencorev1beta1.NamedResourceReference{
				{Name: "kept", ResourceRef: autoscalingv1.CrossVersionObjectReference{APIVersion: "v1", Kind: "ConfigMap", Name: "named"}},
			}
			return errors.Join(actuator.SetState(obj, cloudState{"7"}), actuator.Client(ctx).Create(ctx, configMap("named")),
				actuator.Client(ctx).Apply(ctx, corev1ac.ConfigMap("unnamed", "default"), client.FieldOwner("test")))
		})
		funcs.RestoreFunc = does(func(ctx context.Context, _ record) error {
			seeds = append(seeds, actuator.SeedName(ctx))
			return nil
		})
		h := New(GinkgoT(), funcs, opts).Apply(sampleRecord()).Migrate()
		Expect(exists(h, configMap("unnamed"))).To(BeTrue())

		Expect(h.Restore(h.Object())).To(BeReady())
		Expect(seeds).To(Equal([]string{"seed-a", "seed-b"}))
		Expect(idOf(h.Object())).To(Equal("7"))
		Expect(h.Object().Status.Zone).To(BeNil())
		Expect(exists(h, configMap("named"))).To(BeTrue())
		Expect(exists(h, configMap("unnamed"))).To(BeFalse())
	})

	It("restores saved state as its first step", func() {
		c, saved := newCloud(), sampleRecord()
		Expect(actuator.SetState(saved, cloudState{"old"})).To(Succeed())
		Expect(New(GinkgoT(), c.sound(), opts).Restore(saved)).To(And(BeReady(), HaveCalled(Restore)))
		Expect(c.all()).To(Equal(World{"old": "192.0.2.1"}))
	})

	It("removes what a deleted object owned", func(ctx SpecContext) {
		type config = *extensionsv1alpha1.OperatingSystemConfig
		sample := &extensionsv1alpha1.OperatingSystemConfig{ObjectMeta: metav1.ObjectMeta{Name: "pool"}}
		sample.Spec.Type, sample.Spec.Purpose = "test", extensionsv1alpha1.OperatingSystemConfigPurposeProvision
		h := New(GinkgoT(), actuator.Funcs[config]{
			ReconcileFunc: does(func(ctx context.Context, obj config) error { return actuator.SetUserData(ctx, obj, []byte("#!")) }),
			DeleteFunc:    does(func(context.Context, config) error { return nil }),
		}, opts).Apply(sample)
		result := client.ObjectKey{Namespace: "default", Name: "osc-result-pool"}
		Expect(h.Client().Get(ctx, result, &corev1.Secret{})).To(Succeed())
		Expect(h.Delete().Client().Get(ctx, result, &corev1.Secret{})).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})
}, Entry("in memory", false), Entry("on a real API server", true))

var _ = Describe("A failing test", func() {
	failing := actuator.Funcs[record]{
		ReconcileFunc: does(func(context.Context, record) error { return errors.New("no such zone") }),
		DeleteFunc:    does(func(context.Context, record) error { return nil }),
	}

	It("shows the object's status and the calls made", func() {
		h := New(GinkgoT(), failing, Options{}).Apply(sampleRecord())
		for _, m := range []OmegaMatcher{BeReady(), BeGone(), HaveCalled(), HaveCondition("Ready", "True"), HaveLastOperation("Create", "Succeeded")} {
			Expect(InterceptGomegaFailure(func() { Expect(h).To(m) })).To(MatchError(And(
				HavePrefix("Expected the object to "), ContainSubstring("(generation 1, Create/Error)"), ContainSubstring("call Reconcile: no such zone"))))
		}
		Expect(BeReady().Match(h.Object())).Error().To(MatchError(ContainSubstring("takes a harness")))
	})

	DescribeTable("names a step that cannot be taken", func(step func(*Harness[record]), text string) {
		Expect(failureOf(func(t TB) { step(New(t, failing, Options{})) })).To(ContainSubstring(text))
	},
		Entry("with no object", func(h *Harness[record]) { h.Delete() }, "Apply or Restore one first"),
		Entry("before a migration", func(h *Harness[record]) { h.Apply(sampleRecord()).Restore(h.Object()) }, "has not been migrated"),
		Entry("with an error that stays", func(h *Harness[record]) { h.Apply(sampleRecord()).Settle() }, "still fails after 10 retries"),
		Entry("with a second object", func(h *Harness[record]) {
			other := sampleRecord()
			other.Name = "mail"
			h.Apply(sampleRecord()).Apply(other)
		}, "make another for default/mail"),
	)

	It("gives up on work that never ends", func() {
		endless := failing
		endless.ReconcileFunc = does(func(context.Context, record) error { return actuator.InProgress(1, "", time.Second) })
		Expect(failureOf(func(t TB) { New(t, endless, Options{Patience: 50 * time.Millisecond}).Apply(sampleRecord()).Settle() })).
			To(ContainSubstring("raise Options.Patience"))
	})

	It("names a missing method", func() {
		Expect(failureOf(func(t TB) { New(t, actuator.Funcs[record]{}, Options{}).Apply(sampleRecord()) })).
			To(ContainSubstring("Reconcile and Delete is required"))
	})
})
