package actuatortest

import (
	"context"
	"strings"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

type planFunc = func(context.Context, logr.Logger, record, *cluster.Cluster) ([]actuator.Change, error)

func plans(differs func(obj record) bool) planFunc {
	return func(_ context.Context, _ logr.Logger, obj record, _ *cluster.Cluster) ([]actuator.Change, error) {
		if !differs(obj) {
			return nil, nil
		}
		return []actuator.Change{{Action: actuator.ChangeUpdate, Target: "address"}}, nil
	}
}

// mirroring copies the values into a ConfigMap by server-side apply, and leaves its plan to a dry run.
func mirroring(contextOf func(context.Context) context.Context) Suite[record] {
	suite := newCloud().suite(nil)
	suite.NewActuator = func(_ context.Context, c client.Client) actuator.Actuator[record] {
		return actuator.Funcs[record]{
			DryRun: true,
			ReconcileFunc: does(func(ctx context.Context, obj record) error {
				mirror := applycorev1.ConfigMap("mirror", obj.Namespace).WithData(map[string]string{"values": obj.Spec.Values[0]})
				return c.Apply(contextOf(ctx), mirror, client.FieldOwner("test"))
			}),
			DeleteFunc: does(func(ctx context.Context, obj record) error {
				mirror := &corev1.ConfigMap{}
				mirror.Namespace, mirror.Name = obj.Namespace, "mirror"
				return client.IgnoreNotFound(c.Delete(ctx, mirror))
			}),
		}
	}
	suite.Observe = func(ctx context.Context, c client.Client) (World, error) {
		mirror := &corev1.ConfigMap{}
		err := c.Get(ctx, client.ObjectKey{Namespace: "default", Name: "mirror"}, mirror)
		return mirror.Data, client.IgnoreNotFound(err)
	}
	return suite
}

var _ = Describe("Conformance of plans", func() {
	const harmless, right = "A plan changes nothing", "A plan shows what is to do, and is empty after a success"

	It("passes a plan that compares", func() {
		Conformance(GinkgoT(), newCloud().suiteWith(func(c *cloud, f *actuator.Funcs[record]) {
			f.PlanFunc = plans(func(obj record) bool { return c.all()[idOf(obj)] != strings.Join(obj.Spec.Values, ",") })
		}))
	})

	DescribeTable("passes a dry run", func(options func() Options) {
		suite := mirroring(func(ctx context.Context) context.Context { return ctx })
		suite.Options = options()
		Conformance(GinkgoT(), suite)
	},
		Entry("in memory", func() Options { return Options{} }),
		Entry("on a real API server", func() Options { return Options{APIServer: server()} }),
	)

	It("catches a write that has left the call's context behind", func() {
		suite := mirroring(func(context.Context) context.Context { return context.Background() })
		Expect(failureOf(func(t TB) {
			suite.prepare(t)
			suite.live(framed{TB: t}, (*life[record]).checkPlanIsHarmless)
		})).
			To(ContainSubstring("the plan tried to apply ConfigMap mirror"))
	})

	DescribeTable("names the rule that is broken by a plan that", func(rule, finding string, spoil flaw) {
		Expect(failureOf(func(t TB) { Conformance(t, newCloud().suiteWith(spoil)) })).
			To(And(HavePrefix("The actuator breaks the rule %q.", rule), ContainSubstring(finding)))
	},
		Entry("is a dry run of calls to a cloud", harmless, "is there", func(_ *cloud, f *actuator.Funcs[record]) { f.DryRun = true }),
		Entry("is always empty", right, "Before the first Reconcile", func(_ *cloud, f *actuator.Funcs[record]) {
			f.PlanFunc = plans(func(record) bool { return false })
		}),
		Entry("is never empty", right, "would still update address", func(_ *cloud, f *actuator.Funcs[record]) {
			f.PlanFunc = plans(func(record) bool { return true })
		}),
		Entry("overlooks a change", right, "For Suite.Change", func(_ *cloud, f *actuator.Funcs[record]) {
			f.PlanFunc = plans(func(obj record) bool { return idOf(obj) == "" })
		}),
	)
})
