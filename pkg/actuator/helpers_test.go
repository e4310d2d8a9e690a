package actuator_test

import (
	"context"
	"errors"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

type extension = *extensionsv1alpha1.Extension

type settings struct {
	Size int `json:"size"`
}

func configured(config string) extension {
	obj := &extensionsv1alpha1.Extension{}
	obj.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(config)}
	return obj
}

var _ = Describe("ProviderConfig", func() {
	DescribeTable("reads", func(config string, size int) {
		Expect(actuator.ProviderConfig[settings](configured(config))).To(Equal(settings{Size: size}))
	},
		Entry("nothing", ``, 0),
		Entry("a field", `{"size":3}`, 3),
		Entry("past apiVersion and kind", `{"apiVersion":"a/v1","kind":"Config","size":3}`, 3),
	)

	DescribeTable("refuses by name, for good", func(config, named string) {
		_, err := actuator.ProviderConfig[settings](configured(config))
		Expect(err).To(And(MatchError(ContainSubstring(named)), MatchError(actuator.ErrTerminal)))
		Expect(actuator.Codes(err)).To(ConsistOf(badConfig))
	},
		Entry("an unknown field", `{"sise":3}`, `"sise"`),
		Entry("a field in another case", `{"Size":3}`, `"Size"`),
		Entry("a value of another type", `{"size":"3"}`, "size"),
	)
})

var _ = Describe("State and provider status", func() {
	It("are stored apart, and read back", func() {
		obj := configured("")
		Expect(actuator.State[settings](obj)).To(BeZero())
		Expect(actuator.SetState(obj, settings{1})).To(Succeed())
		Expect(actuator.SetProviderStatus(obj, settings{2})).To(Succeed())
		Expect(actuator.State[settings](obj)).To(Equal(settings{1}))
		Expect(actuator.ProviderStatus[settings](obj)).To(Equal(settings{2}))
	})

	It("are read although a later version wrote them", func() {
		obj := configured("")
		obj.Status.State = &runtime.RawExtension{Raw: []byte(`{"size":1,"colour":"red"}`)}
		Expect(actuator.State[settings](obj)).To(Equal(settings{1}))
	})

	It("must be JSON objects, and stay as they were otherwise", func() {
		obj := configured("")
		Expect(actuator.SetState(obj, settings{1})).To(Succeed())
		Expect(actuator.SetState(obj, "text")).To(MatchError(ContainSubstring("put it in a struct")))
		Expect(actuator.State[settings](obj)).To(Equal(settings{1}))
		Expect(actuator.State[[]int](obj)).Error().To(MatchError(ContainSubstring("status.state cannot be read")))
	})
})

var _ = DescribeTable("SetCondition moves the times",
	func(status gardencorev1beta1.ConditionStatus, message string, updated, transitioned int64) {
		obj := configured("")
		at := func(second int64) metav1.Time { return metav1.NewTime(time.Unix(second, 0)) }
		actuator.SetCondition(obj, gardencorev1beta1.Condition{Type: "Fit", Status: "True", Message: "well", LastUpdateTime: at(1)})
		actuator.SetCondition(obj, gardencorev1beta1.Condition{Type: "Fit", Status: status, Message: message, LastUpdateTime: at(2)})
		Expect(obj.Status.Conditions).To(ConsistOf(gardencorev1beta1.Condition{
			Type: "Fit", Status: status, Message: message, LastUpdateTime: at(updated), LastTransitionTime: at(transitioned),
		}))
	},
	Entry("not for the same finding", gardencorev1beta1.ConditionTrue, "well", int64(1), int64(1)),
	Entry("of the update for a new message", gardencorev1beta1.ConditionTrue, "better", int64(2), int64(1)),
	Entry("of both for a new status", gardencorev1beta1.ConditionFalse, "well", int64(2), int64(2)),
)

var _ = Describe("Funcs", func() {
	failing := func(context.Context, logr.Logger, extension, *cluster.Cluster) error { return errCloud }

	It("restores by reconciling, and migrates by doing nothing", func(ctx SpecContext) {
		funcs := actuator.Funcs[extension]{ReconcileFunc: failing}
		Expect(funcs.Restore(ctx, GinkgoLogr, nil, nil)).To(MatchError(errCloud))
		Expect(funcs.Migrate(ctx, GinkgoLogr, nil, nil)).To(Succeed())
		Expect(funcs.Delete(ctx, GinkgoLogr, nil, nil)).To(MatchError(ContainSubstring("no DeleteFunc")))
	})

	It("forces a deletion past a failed Delete, but not past a shutdown", func(ctx SpecContext) {
		funcs := actuator.Funcs[extension]{DeleteFunc: failing}
		Expect(funcs.ForceDelete(ctx, GinkgoLogr, nil, nil)).To(Succeed())
		stopped, stop := context.WithCancel(ctx)
		stop()
		Expect(funcs.ForceDelete(stopped, GinkgoLogr, nil, nil)).To(MatchError(errCloud))
	})

	It("gives a struct that embeds it a health check only if it has one", func() {
		var embedding struct{ actuator.Funcs[extension] }
		Expect(actuator.FuncsOf[extension](embedding).CheckHealthFunc).To(BeNil())
		embedding.HealthTypes = []gardencorev1beta1.ConditionType{"Published"}
		Expect(actuator.FuncsOf[extension](embedding).CheckHealthFunc).NotTo(BeNil())
	})
})

var _ = It("Helpers that need a call say so outside one", func(ctx SpecContext) {
	Expect(actuator.SaveStatus(ctx)).To(MatchError(ContainSubstring("actuatortest")))
	Expect(actuator.Secret(ctx, corev1.SecretReference{Name: "a"})).Error().To(MatchError(ContainSubstring("actuatortest")))
})

var _ = It("A default of a Funcs that an embedding struct delegates to stays with that Funcs", func(ctx SpecContext) {
	inner := actuator.Funcs[extension]{ReconcileFunc: func(context.Context, logr.Logger, extension, *cluster.Cluster) error { return errCloud }}
	Expect(actuator.FuncsOf[extension](delegating{inner: inner}).Restore(ctx, GinkgoLogr, nil, nil)).To(MatchError(errCloud))
})

type delegating struct {
	actuator.Funcs[extension]
	inner actuator.Funcs[extension]
}

func (d delegating) Restore(ctx context.Context, log logr.Logger, obj extension, c *cluster.Cluster) error {
	return d.inner.Restore(ctx, log, obj, c)
}

var _ = It("A Scope needs only a client, for an actuator to be called directly", func(ctx SpecContext) {
	c := fake.NewClientBuilder().WithObjects(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "dns"}}).Build()
	scoped := actuator.WithScope(ctx, actuator.Scope{Client: c, Namespace: "team"})

	Expect(actuator.Secret(scoped, corev1.SecretReference{Name: "dns"})).To(HaveField("Name", "dns"))
	_, err := actuator.Secret(scoped, corev1.SecretReference{Name: "other"})
	Expect(err).To(MatchError(ContainSubstring("not found in namespace team; create the Secret")))
	Expect(actuator.Codes(err)).To(ConsistOf(badConfig))
	Expect(errors.Join(actuator.SaveStatus(scoped), actuator.UseBackend(scoped, "any"))).To(Succeed())
})
