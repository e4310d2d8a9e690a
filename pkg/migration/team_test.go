package migration_test

import (
	"context"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// team is a namespace that begins in seed A.
type team struct {
	namespace string
	objects   []actuator.Object
}

// newTeam has a Widget with its Secret, and an Extension.
func newTeam(ctx context.Context) *team {
	GinkgoHelper()
	t := &team{namespace: a.Namespace(ctx)}
	a.create(ctx, t.secret("credentials", "first"))
	t.add(ctx, t.widget("gear"), t.extension("addon"))
	return t
}

func (t *team) add(ctx context.Context, all ...actuator.Object) {
	GinkgoHelper()
	for _, obj := range all {
		a.create(ctx, obj)
	}
	for _, obj := range all {
		Expect(operation.Wait(ctx, a.Client, obj)).To(Succeed())
	}
	t.objects = append(t.objects, all...)
}

func (t *team) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: t.namespace, Name: name}
}

func (t *team) home() *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.namespace}}
}

func (t *team) secret(name, token string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: t.meta(name), Data: map[string][]byte{"token": []byte(token)}}
}

func (t *team) widget(name string) *Widget {
	w := &Widget{ObjectMeta: t.meta(name)}
	w.Spec.Type, w.Spec.SecretRef.Name = servedType, "credentials"
	return w
}

func (t *team) extension(name string) *extensionsv1alpha1.Extension {
	e := &extensionsv1alpha1.Extension{ObjectMeta: t.meta(name)}
	e.Spec.Type = servedType
	return e
}

// job is a run, given its two ends as seed A's and seed B's.
type job func(ctx context.Context, endA, endB migration.Cluster, opts migration.Options) error

func (t *team) move(ctx context.Context, endA, endB migration.Cluster, opts migration.Options) error {
	return carryOut(ctx)(migration.PlanMove(ctx, t.namespace, endA, endB, opts))
}

func (t *team) moveBack(ctx context.Context, endA, endB migration.Cluster, opts migration.Options) error {
	return t.move(ctx, endB, endA, opts)
}

func (t *team) abort(ctx context.Context, endA, endB migration.Cluster, opts migration.Options) error {
	return carryOut(ctx)(migration.PlanAbort(ctx, t.namespace, endA, endB, opts))
}

func carryOut(ctx context.Context) func(*migration.Plan, error) error {
	return func(plan *migration.Plan, err error) error {
		if err != nil {
			return err
		}
		return plan.Run(ctx)
	}
}

func (j job) run(ctx context.Context) error { return j(ctx, a.cluster(), b.cluster(), patient) }

func do(ctx context.Context, j job) {
	GinkgoHelper()
	Expect(j.run(ctx)).To(Succeed())
}

// expectActiveIn checks that the seed alone manages every object, and that no call has ever been out of turn.
func (t *team) expectActiveIn(ctx context.Context, s *seed) {
	GinkgoHelper()
	Expect(world.Violations(t.namespace)).To(BeEmpty())
	for _, obj := range t.objects {
		current := read(ctx, s, obj)
		Expect(actuator.Condition(current, actuator.ConditionReady)).To(HaveField("Status", gardencorev1beta1.ConditionTrue), obj.GetName())
		Expect(operation.Requested(current)).To(Equal(operation.None))
		Expect(world.Manager(nameOf(obj))).To(Equal(s.name))
	}
	Expect(read(ctx, s, t.home()).Annotations).NotTo(HaveKey(operation.AnnotationMovedTo))
}

// expectOnlyIn also checks that the other seed has none of the objects.
func (t *team) expectOnlyIn(ctx context.Context, s *seed) {
	GinkgoHelper()
	t.expectActiveIn(ctx, s)
	for _, obj := range t.objects {
		Expect(s.other().exists(ctx, obj)).To(BeFalse(), obj.GetName())
	}
}

func (t *team) tokenIn(ctx context.Context, s *seed, name string) string {
	GinkgoHelper()
	return string(read(ctx, s, t.secret(name, "")).Data["token"])
}

func read[T client.Object](ctx context.Context, s *seed, like T) T {
	GinkgoHelper()
	current := objects.Blank(like)
	Expect(s.Client.Get(ctx, client.ObjectKeyFromObject(like), current)).To(Succeed())
	return current
}

func (s *seed) create(ctx context.Context, all ...client.Object) {
	GinkgoHelper()
	for _, obj := range all {
		Expect(s.Client.Create(ctx, obj)).To(Succeed())
	}
}

func (s *seed) exists(ctx context.Context, like client.Object) (bool, error) {
	err := s.Client.Get(ctx, client.ObjectKeyFromObject(like), objects.Blank(like))
	return err == nil, client.IgnoreNotFound(err)
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

func (s *seed) patch(ctx context.Context, like client.Object, format string, args ...any) {
	GinkgoHelper()
	Expect(s.Client.Patch(ctx, objects.Blank(like), mergePatch(format, args...))).To(Succeed())
}

func (s *seed) annotate(ctx context.Context, like client.Object, key, value string) {
	GinkgoHelper()
	s.patch(ctx, like, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
}

func (s *seed) id(ctx context.Context) string {
	GinkgoHelper()
	return string(read(ctx, s, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem}}).UID)
}
