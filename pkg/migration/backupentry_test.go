package migration_test

import (
	"context"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trellis-kit/trellis/pkg/migration"
)

const shootUID = "0c8f6c1e-52a7-4d0b-9a55-1f3f0d6a7b42"

// backupEntry has its Secret in the namespace of garden, under the name that the team's own has too.
func backupEntry(name string, garden *team) *extensionsv1alpha1.BackupEntry {
	entry := &extensionsv1alpha1.BackupEntry{ObjectMeta: metav1.ObjectMeta{Name: name}}
	entry.Spec.Type, entry.Spec.Region, entry.Spec.BucketName = servedType, "north", garden.namespace
	entry.Spec.SecretRef = corev1.SecretReference{Namespace: garden.namespace, Name: "credentials"}
	return entry
}

func newGarden(ctx context.Context) *team {
	garden := &team{namespace: a.Namespace(ctx)}
	a.create(ctx, garden.secret("credentials", "for the bucket"))
	return garden
}

var _ = Describe("A shoot's BackupEntry", func() {
	BeforeEach(needSeeds)

	var t, garden *team
	BeforeEach(func(ctx context.Context) {
		t, garden = newSmallTeam(ctx), newGarden(ctx)
		t.add(ctx, backupEntry(t.namespace+"--"+shootUID, garden), backupEntry("source-"+t.namespace+"--"+shootUID, garden))
	})
	AfterEach(func() {
		for _, obj := range t.objects {
			Expect(world.Methods(nameOf(obj))).NotTo(ContainElement("Delete"))
		}
	})

	It("goes with its namespace and its Secret, there and back, and takes no neighbour's along", func(ctx context.Context) {
		neighbour := &team{}
		neighbour.add(ctx, backupEntry(t.namespace+"--other--"+shootUID, garden))
		b.create(ctx, garden.home())

		do(ctx, t.move)
		t.expectOnlyIn(ctx, b)
		Expect(world.Methods(nameOf(t.objects[1]))).To(ContainElements("Migrate", "Restore"))
		Expect([]string{garden.tokenIn(ctx, b, "credentials"), t.tokenIn(ctx, b, "credentials")}).To(Equal([]string{"for the bucket", "first"}))
		Expect(b.exists(ctx, neighbour.objects[0])).To(BeFalse())
		Expect(t.trellis(ctx, "migrate NS --to-context seed-b --remove-credentials")).To(MatchRegexp(`Kept the Secret %s/credentials in seed-a`, garden.namespace))

		do(ctx, t.abort)
		t.expectOnlyIn(ctx, a)
	})

	It("leaves its Secret as it is where that has been renewed, since others share it", func(ctx context.Context) {
		b.create(ctx, garden.home())
		do(ctx, t.move)
		a.patch(ctx, garden.secret("credentials", ""), `{"stringData":{"token":"renewed"}}`)
		back, err := migration.PlanMove(ctx, t.namespace, b.cluster(), a.cluster(), patient)
		Expect(err).NotTo(HaveOccurred())
		Expect(back.Run(ctx)).To(Succeed())
		Expect(garden.tokenIn(ctx, a, "credentials")).To(Equal("renewed"))
		Expect(back.Notes).To(ContainElement(ContainSubstring("kept as they are there: secret/credentials")))
	})

	It("has a backup miss its Secret", func(ctx context.Context) {
		Expect(t.backUp(ctx, a).Missing()).To(BeEmpty())
		a.patch(ctx, t.objects[1], `{"spec":{"secretRef":{"namespace":"nowhere"}}}`)
		Expect(t.backUp(ctx, a).Missing()).To(ConsistOf("secret/credentials"))
	})

	It("is backed up and restored", func(ctx context.Context) {
		b.create(ctx, garden.home())
		backup := t.backUp(ctx, a)
		t.orphan()
		do(ctx, restoreIn(b, backup))
		t.expectActiveIn(ctx, b)
		Expect(garden.tokenIn(ctx, b, "credentials")).To(Equal("for the bucket"))
	})

	It("has the checks name what the target lacks for it", func(ctx context.Context) {
		plan := func() (*migration.Plan, error) {
			return migration.PlanMove(ctx, t.namespace, a.cluster(), b.cluster(), patient)
		}
		Expect(plan()).Error().To(MatchError(ContainSubstring("in seed-b: there is no namespace %s for secret/credentials", garden.namespace)))

		b.create(ctx, garden.home())
		noBucket := HaveField("Notes", ContainElement(ContainSubstring("seed-b has no BackupBucket %q", garden.namespace)))
		Expect(plan()).To(noBucket)
		bucket := &extensionsv1alpha1.BackupBucket{ObjectMeta: metav1.ObjectMeta{Name: garden.namespace}}
		bucket.Spec.Type, bucket.Spec.Region = "unserved", "north"
		b.create(ctx, bucket)
		Expect(plan()).NotTo(noBucket)

		b.create(ctx, garden.secret("credentials", "the target's own"))
		Expect(plan()).Error().To(MatchError(ContainSubstring("an unrelated secret/credentials")))
	})

	It("is enough for its namespace to be chosen, and leaves no Secret behind if asked", func(ctx context.Context) {
		alone, own := &team{namespace: a.Namespace(ctx)}, newGarden(ctx)
		b.create(ctx, own.home())
		alone.add(ctx, backupEntry(alone.namespace+"--"+shootUID, own))
		selector := label(ctx, alone)
		Expect(migration.SelectBackups(ctx, a.cluster(), labels.Set{"group": alone.namespace}.AsSelector())).To(HaveField("Due", namesOf(alone)))
		alone.trellis(ctx, evacuate+" --remove-credentials -l "+selector)
		alone.expectOnlyIn(ctx, b)
		Expect(a.exists(ctx, own.secret("credentials", ""))).To(BeFalse())
		alone.trellis(ctx, evacuate+" --abort -l "+selector)
		alone.expectOnlyIn(ctx, a)
	})
})
