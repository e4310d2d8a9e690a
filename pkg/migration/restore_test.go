package migration_test

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// backUp goes through the file format, and checks that nothing is written to the cluster.
func (t *team) backUp(ctx context.Context, s *seed) *migration.Backup {
	GinkgoHelper()
	traffic := &testenv.Traffic{}
	backup, err := migration.TakeBackup(ctx, t.namespace, s.through(traffic), patient)
	Expect(err).NotTo(HaveOccurred())
	Expect(traffic.Requests(writes)).To(BeEmpty())
	return mustParse(textOf(backup))
}

func restoreIn(s *seed, backup *migration.Backup) job {
	return func(ctx context.Context, endA, endB migration.Cluster, opts migration.Options) error {
		return carryOut(ctx)(migration.PlanRestore(ctx, backup, map[*seed]migration.Cluster{a: endA, b: endB}[s], opts))
	}
}

// letGo pauses too, or the extension would put its finalizer back.
const letGo = `{"metadata":{"finalizers":null,"annotations":{"trellis.dev/paused":"true"}}}`

var _ = Describe("A restore", func() {
	BeforeEach(needSeeds)

	It("brings the version 1 fixture to life", func(ctx context.Context) {
		t := &team{namespace: "shoot--team--one"}
		t.objects = []actuator.Object{t.widget("gear"), t.extension("addon")}
		t.orphan()
		do(ctx, restoreIn(b, mustParse(fixture())))

		t.expectOnlyIn(ctx, b)
		Expect(t.tokenIn(ctx, b, "credentials")).To(Equal("first"))
		addon := read(ctx, b, t.extension("addon"))
		Expect(addon.Spec.ProviderConfig.Raw).To(MatchJSON(`{"country":"no","ratio":0.5,"version":"1.10"}`))
		Expect(addon.Annotations).To(HaveKeyWithValue("description", "Größe: two lines,\n# and this one is no comment\n"))
		Expect(addon.Status.Resources).To(ConsistOf(HaveField("ResourceRef.Name", "terraform")))
		Expect(read(ctx, b, &corev1.ConfigMap{ObjectMeta: t.meta("terraform")}).Data).To(HaveKey("terraform.tfstate"))
		Expect(b.exists(ctx, &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: t.namespace}})).To(BeTrue())
	})

	It("is finished by the same call if it is killed at any write", func(ctx context.Context) {
		atSomeWrites(6, func(write int) bool {
			t := newSmallTeam(ctx)
			restore := restoreIn(b, t.backUp(ctx, a))
			t.orphan()
			reached := killedAt(ctx, write, restore)
			do(ctx, restore)
			t.expectActiveIn(ctx, b)
			return reached
		})
	})

	It("warns that nothing fences the source, and leaves alone what it has restored before", func(ctx context.Context) {
		t := newTeam(ctx)
		backup := t.backUp(ctx, a)
		t.orphan()
		Expect(migration.PlanRestore(ctx, backup, b.cluster(), patient)).To(HaveField("Notes", ConsistOf(ContainSubstring("no owner record"))))
		do(ctx, restoreIn(b, backup))
		Expect(migration.PlanRestore(ctx, backup, b.cluster(), patient)).To(And(
			HaveField("Steps", BeEmpty()), HaveField("Notes", ConsistOf(ContainSubstring("not rolled back")))))
		t.expectActiveIn(ctx, b)
	})

	It("revives a source whose target died during a move", func(ctx context.Context) {
		t := newSmallTeam(ctx)
		const firstCreation = 6
		Expect(killedAt(ctx, firstCreation, t.move)).To(BeTrue())
		a.patch(ctx, t.secret("credentials", ""), `{"stringData":{"token":"renewed"}}`)
		do(ctx, restoreIn(a, t.backUp(ctx, a)))
		t.expectOnlyIn(ctx, a)
		Expect(t.tokenIn(ctx, a, "credentials")).To(Equal("renewed"))
	})

	It("keeps the state that a move has brought before its source died", func(ctx context.Context) {
		t := newSmallTeam(ctx)
		older := t.backUp(ctx, a)
		const restoreRequest = 8
		Expect(killedAt(ctx, restoreRequest, t.move)).To(BeTrue())
		Expect(restoreIn(b, older).run(ctx)).To(MatchError(ContainSubstring("widget/gear has state from an unfinished move")))
		do(ctx, restoreIn(b, t.backUp(ctx, b)))
		t.expectActiveIn(ctx, b)
	})

	It("brings back one lost object without undoing the renewal of its Secret", func(ctx context.Context) {
		t := newSmallTeam(ctx)
		backup := t.backUp(ctx, a)
		a.patch(ctx, t.secret("credentials", ""), `{"stringData":{"token":"renewed"}}`)
		a.patch(ctx, t.widget("gear"), letGo)
		Expect(a.Client.Delete(ctx, t.widget("gear"))).To(Succeed())
		do(ctx, restoreIn(a, backup))
		t.expectOnlyIn(ctx, a)
		Expect(t.tokenIn(ctx, a, "credentials")).To(Equal("renewed"))
	})

	It("does not count as restored what is at work already", func(ctx context.Context) {
		t := newTeam(ctx)
		backup := t.backUp(ctx, a)
		a.patch(ctx, t.widget("gear"), letGo)
		Expect(a.Client.Delete(ctx, t.widget("gear"))).To(Succeed())
		Expect(migration.PlanRestore(ctx, backup, a.cluster(), patient)).To(And(
			HaveField("Objects", ConsistOf("widget/gear")), HaveField("Notes", ContainElement(HaveSuffix("not rolled back to the backup: extension/addon.")))))
	})

	It("keeps a paused object paused, with its request", func(ctx context.Context) {
		t := newSmallTeam(ctx)
		a.annotate(ctx, t.widget("gear"), operation.AnnotationPaused, "true")
		t.orphan()
		do(ctx, restoreIn(b, t.backUp(ctx, a)))
		gear := read(ctx, b, t.widget("gear"))
		Expect(gear.Status.LastOperation).To(BeNil())
		b.annotate(ctx, gear, operation.AnnotationPaused, "false")
		Expect(operation.Wait(ctx, b.Client, gear)).To(Succeed())
		Expect(gear.Status.LastOperation.Type).To(Equal(gardencorev1beta1.LastOperationTypeRestore))
	})

	It("writes nothing if an unrelated object is in the way", func(ctx context.Context) {
		t := newSmallTeam(ctx)
		other := t.widget("gear")
		other.Spec.Type = "unserved"
		b.create(ctx, t.home(), other)
		traffic := &testenv.Traffic{}
		Expect(restoreIn(b, t.backUp(ctx, a))(ctx, a.through(traffic), b.through(traffic), patient)).To(MatchError(ContainSubstring("in seed-b: an unrelated widget/gear")))
		Expect(traffic.Requests(writes)).To(BeEmpty())
	})

	It("is never given an empty backup", func(ctx context.Context) {
		Expect(migration.TakeBackup(ctx, a.Namespace(ctx), a.cluster(), patient)).Error().To(MatchError(ContainSubstring("no extension object to back up")))
	})
})
