package migration_test

import (
	"context"
	"fmt"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// police has a seed refuse an operation on the team's labelled objects, unless the expression holds.
func (t *team) police(ctx context.Context, s *seed, verb admissionv1.OperationType, expression string) {
	GinkgoHelper()
	named, all := metav1.ObjectMeta{Name: t.namespace}, []string{"*"}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: named, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"policed": t.namespace}},
			ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{verb}, Rule: admissionv1.Rule{APIGroups: all, APIVersions: all, Resources: all},
			}}},
		},
		Validations: []admissionv1.Validation{{Expression: expression, Message: "not like that"}},
	}}
	s.create(ctx, policy, &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: t.namespace, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}})
	DeferCleanup(func(ctx context.Context) error { return s.Client.Delete(ctx, policy) })

	probe := t.secret(t.namespace, "")
	probe.Namespace, probe.Labels = "default", map[string]string{"policed": t.namespace}
	try := func() error { return s.Client.Create(ctx, probe.DeepCopy(), client.DryRunAll) }
	if verb == admissionv1.Delete {
		s.create(ctx, probe)
		try = func() error { return s.Client.Delete(ctx, probe, client.DryRunAll) }
	}
	Eventually(try).Should(MatchError(ContainSubstring("not like that")))
}

var _ = Describe("Admission", func() {
	BeforeEach(needSeeds)

	var t *team
	BeforeEach(func(ctx context.Context) {
		t = newSmallTeam(ctx)
		for _, obj := range []client.Object{t.widget("gear"), t.secret("credentials", "")} {
			a.patch(ctx, obj, `{"metadata":{"labels":{"policed":%q}}}`, t.namespace)
		}
	})

	It("that wants a deletion confirmed lets a move and its abort end, and still guards what has moved", func(ctx context.Context) {
		for _, s := range []*seed{a, b} {
			t.police(ctx, s, admissionv1.Delete, fmt.Sprintf(`oldObject.metadata.?annotations[?%q].orValue("") == "true"`, constants.ConfirmationDeletion))
		}
		do(ctx, t.move)
		t.expectOnlyIn(ctx, b)
		do(ctx, t.abort)
		t.expectOnlyIn(ctx, a)
		Expect(a.Client.Delete(ctx, t.widget("gear"))).NotTo(Succeed())
	})

	It("that refuses an object or its Secret stops a move before the source is touched", func(ctx context.Context) {
		t.police(ctx, b, admissionv1.Create, "false")
		source, target := &testenv.Traffic{}, &testenv.Traffic{}
		plan, err := migration.PlanMove(ctx, t.namespace, a.through(source), b.through(target), patient)
		Expect(err).NotTo(HaveOccurred())
		Expect(plan.Notes).To(ConsistOf(MatchRegexp("would refuse .*widget/gear.*not like that")))
		Expect(target.Requests(writes)).To(BeEmpty())

		refusal := MatchError(MatchRegexp(`in seed-b: creating widget/gear: .*not like that\nin seed-b: creating secret/credentials: `))
		Expect(plan.Run(ctx)).To(refusal)
		Expect(migration.PlanMove(ctx, t.namespace, a.through(source), b.through(target), patient)).Error().To(refusal)
		Expect(migration.PlanRestore(ctx, t.backUp(ctx, a), b.through(target), patient)).Error().To(refusal)
		Expect(source.Requests(writes)).To(BeEmpty())
		Expect(target.Requests(writes)).To(ConsistOf(HaveField("Path", "/api/v1/namespaces")))
		Expect(read(ctx, a, t.home()).Annotations).NotTo(HaveKey(operation.AnnotationMovedTo))
	})
})
