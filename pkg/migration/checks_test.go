package migration_test

import (
	"context"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// allow binds rules to a user named after the namespace.
func (t *team) allow(ctx context.Context, s *seed, rules ...rbacv1.PolicyRule) {
	named := metav1.ObjectMeta{Name: t.namespace}
	s.create(ctx, &rbacv1.ClusterRole{ObjectMeta: named, Rules: rules}, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: t.namespace},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: t.namespace}},
	})
}

func rule(resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{resource}, Verbs: verbs}
}

var _ = Describe("The checks", func() {
	BeforeEach(needSeeds)

	var (
		t        *team
		traffic  *testenv.Traffic
		from, to migration.Cluster
		opts     migration.Options
	)
	BeforeEach(func(ctx context.Context) {
		t, traffic, opts = newSmallTeam(ctx), &testenv.Traffic{}, patient
		from, to = a.through(traffic), b.through(traffic)
	})

	DescribeTable("change nothing, and say what is wrong where",
		func(ctx context.Context, arrange func(context.Context), message string) {
			arrange(ctx)
			Eventually(func() error {
				_, err := migration.PlanMove(ctx, t.namespace, from, to, opts)
				return err
			}).Should(MatchError(MatchRegexp(message)))
			Expect(traffic.Requests(writes)).To(BeEmpty())
		},
		Entry("a cluster that does not answer", func(context.Context) {
			relay := b.Relay()
			relay.Cut()
			to.Config.Host = relay.URL()
			to.Config.Timeout = hasty.Patience
		}, "in seed-b: the API server does not answer"),
		Entry("one cluster under two addresses", func(context.Context) {
			to.Config = a.Config()
			to.Config.Host = a.Relay().URL()
		}, "seed-a and seed-b are the same cluster"),
		Entry("a namespace that is not there", func(context.Context) { t.namespace = "absent" }, "in seed-a: there is no namespace absent"),
		Entry("a name that no namespace can have", func(context.Context) { t.namespace = "a/b" }, `"a/b" is not the name of a namespace`),
		Entry("a namespace without extension objects", func(ctx context.Context) { t.namespace = a.Namespace(ctx) }, "has no extension object to move"),
		Entry("a missing CRD", func(ctx context.Context) {
			crd := looseCRD("Gizmo")
			a.create(ctx, crd)
			DeferCleanup(func(ctx context.Context) {
				Expect(a.Client.Delete(ctx, crd)).To(Succeed())
				Eventually(a.exists).WithArguments(ctx, crd).Should(BeFalse())
			})
			gizmo := &unstructured.Unstructured{}
			gizmo.SetGroupVersionKind(exampleGroup.WithKind("Gizmo"))
			gizmo.SetNamespace(t.namespace)
			gizmo.SetName("one")
			gizmo.SetAnnotations(map[string]string{constants.GardenerOperation: "reconcile"})
			Eventually(func() error { return a.Client.Create(ctx, gizmo) }).Should(Succeed())
		}, "in seed-b: the CRD for Gizmo.example.test is not installed"),
		Entry("missing permissions at both ends", func(ctx context.Context) {
			t.allow(ctx, a, rule("*", "get", "list", "patch"))
			t.allow(ctx, b, rule("*", "get", "list"), rule("widgets", "create", "patch"), rule("namespaces", "create", "patch"))
			from.Config.Impersonate.UserName, to.Config.Impersonate.UserName = t.namespace, t.namespace
		}, `in seed-a: .* may not delete widgets.example.test;.*\nin seed-b: .* may not patch widgets.example.test/status, create secrets;`),
		Entry("an unrelated object of the same name", func(ctx context.Context) {
			other := t.widget("gear")
			other.Spec.Type = "unserved"
			b.create(ctx, t.home(), other)
		}, "in seed-b: an unrelated widget/gear is in the way"),
		Entry("a hub's copy of the same name", func(ctx context.Context) {
			copied := t.widget("gear")
			copied.Spec.Type, copied.Annotations = "unserved", map[string]string{"trellis.dev/copied-from": "north"}
			b.create(ctx, t.home(), copied)
		}, "in seed-b: widget/gear is a copy that the hub \"north\" keeps there.*delete its Seed"),
		Entry("an unrelated Secret of the same name", func(ctx context.Context) {
			b.create(ctx, t.home(), t.secret("credentials", "another"))
		}, "in seed-b: an unrelated secret/credentials with other content"),
		Entry("a paused object", func(ctx context.Context) {
			a.annotate(ctx, t.widget("gear"), operation.AnnotationPaused, "true")
		}, "in seed-a: widget/gear is paused.*trellis resume"),
		Entry("an object that is being deleted", func(ctx context.Context) {
			t.fail(a, "Delete", "not yet")
			Expect(a.Client.Delete(ctx, t.widget("gear"))).To(Succeed())
		}, "in seed-a: widget/gear is being deleted"),
		Entry("a Secret that is being deleted", func(ctx context.Context) {
			Eventually(func() []string { return read(ctx, a, t.secret("credentials", "")).Finalizers }).ShouldNot(BeEmpty())
			Expect(a.Client.Delete(ctx, t.secret("credentials", ""))).To(Succeed())
		}, "in seed-a: secret/credentials is being deleted"),
		Entry("a live Bastion", func(ctx context.Context) {
			bastion := &extensionsv1alpha1.Bastion{ObjectMeta: t.meta("door")}
			bastion.Spec.Type, bastion.Spec.UserData, bastion.Spec.Ingress = "none", []byte("x"), []extensionsv1alpha1.BastionIngressPolicy{}
			bastion.Finalizers = []string{"extensions.gardener.cloud/bastion"}
			a.create(ctx, bastion)
		}, "in seed-a: bastion/door cannot move"),
		Entry("an object that waits for state", func(ctx context.Context) {
			a.annotate(ctx, t.widget("gear"), constants.GardenerOperation, "wait-for-state")
		}, "widget/gear waits for state"),
		Entry("a shoot's namespace without its Cluster", func(ctx context.Context) {
			a.patch(ctx, t.home(), `{"metadata":{"labels":{%q:"shoot"}}}`, constants.GardenRole)
		}, "cannot be migrated, because the namespace has no Cluster"),
		Entry("a namespace that has moved elsewhere", func(ctx context.Context) {
			a.annotate(ctx, t.home(), operation.AnnotationMovedTo, "third")
		}, "in seed-a: .* has moved to another cluster"),
		Entry("an unfinished move with a third cluster", func(ctx context.Context) {
			b.create(ctx, t.home())
			b.annotate(ctx, t.home(), "trellis.dev/move", `{"version":1,"move":1,"from":"third","to":"b"}`)
		}, "in seed-b: .* has an unfinished move"),
		Entry("a later version's move", func(ctx context.Context) {
			a.annotate(ctx, t.home(), "trellis.dev/move", `{"version":2}`)
		}, "a later version of Trellis"),
		Entry("a damaged note", func(ctx context.Context) {
			a.annotate(ctx, t.widget("gear"), "trellis.dev/move", `{"vers`)
		}, "trellis.dev/move of widget/gear is damaged"),
		Entry("an unknown resource to include", func(context.Context) { opts.Include = []string{"sceret"} }, `there is no resource "sceret"`),
		Entry("a missing object to include", func(context.Context) { opts.Include = []string{"secret/absent"} }, "has no such object"),
		Entry("a cluster-scoped resource to include", func(context.Context) { opts.Include = []string{"nodes"} }, "Node is not part of a namespace"),
	)

	It("ask for no permission that a move does not use, and miss none", func(ctx context.Context) {
		both := []rbacv1.PolicyRule{rule("namespaces", "get", "patch"), rule("clusters", "get"), rule("secrets", "get")}
		for _, resource := range []string{"customresourcedefinitions", "widgets", "extensions", "dnsrecords", "bastions", "networks"} {
			both = append(both, rule(resource, "list"))
		}
		t.allow(ctx, a, append(both, rule("widgets", "patch", "delete"))...)
		t.allow(ctx, b, append(both, rule("namespaces", "create"), rule("secrets", "create"), rule("widgets", "create", "patch"), rule("widgets/status", "patch"))...)
		from.Config.Impersonate.UserName, to.Config.Impersonate.UserName = t.namespace, t.namespace
		var plan *migration.Plan
		Eventually(func() (err error) {
			plan, err = migration.PlanMove(ctx, t.namespace, from, to, opts)
			return err
		}).Should(Succeed())
		Expect(plan.Run(ctx)).To(Succeed())
		t.expectOnlyIn(ctx, b)
	})

	It("accept a Secret of the same name and content, and leave it alone", func(ctx context.Context) {
		b.create(ctx, t.home(), t.secret("credentials", "first"))
		do(ctx, t.move)
		Expect(read(ctx, b, t.secret("credentials", "")).Annotations).To(BeEmpty())
	})
})
