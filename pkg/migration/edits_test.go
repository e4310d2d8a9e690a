package migration_test

import (
	"context"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/operation"
)

func keepingTarget(j job) job {
	return func(ctx context.Context, endA, endB migration.Cluster, opts migration.Options) error {
		opts.KeepTarget = true
		return j(ctx, endA, endB, opts)
	}
}

func (t *team) syncedSecret(name string) *corev1.Secret {
	secret := t.secret(name, "synced")
	secret.Annotations = map[string]string{v1alpha1.AnnotationSecretType: ""}
	return secret
}

var _ = Describe("A change in the source during a move", func() {
	BeforeEach(needSeeds)

	const restoring, renaming = "Restore the objects", `{"spec":{"secretRef":{"name":%q}}}`
	var (
		t    *team
		gear *Widget
	)
	BeforeEach(func(ctx context.Context) { t = newSmallTeam(ctx); gear = t.widget("gear") })

	It("is carried over, before whichever write it comes", func(ctx context.Context) {
		Expect(atEveryWrite(func(write int) bool {
			t := newSmallTeam(ctx)
			late := t.extension("late")
			reached, err := frozenAt(ctx, write, t.move, func() {
				if exists, _ := a.exists(ctx, t.widget("gear")); !exists {
					return // All that is left is to note that the move is done.
				}
				a.create(ctx, t.secret("second", "new"), late)
				a.patch(ctx, t.secret("credentials", ""), `{"stringData":{"token":"renewed"}}`)
				a.patch(ctx, t.widget("gear"), `{"metadata":{"labels":{"edited":"true"},"annotations":{%q:"second"}}}`, operation.AnnotationCompanions)
				t.objects = append(t.objects, late)
			})
			Expect(err).NotTo(HaveOccurred(), "write %d", write)
			t.expectOnlyIn(ctx, b)
			if late.UID != "" {
				Expect(read(ctx, b, t.widget("gear")).Labels).To(HaveKey("edited"), "write %d", write)
				Expect([]string{t.tokenIn(ctx, b, "credentials"), t.tokenIn(ctx, b, "second")}).To(Equal([]string{"renewed", "new"}), "write %d", write)
			}
			return reached
		})).To(BeNumerically(">=", writesPerMove))
	})

	It("is applied on the target, also between two runs, and undoes no edit of the target's", func(ctx context.Context) {
		until(ctx, "Delete", t.move)
		a.create(ctx, t.secret("second", "new"), t.syncedSecret("pull"))
		a.patch(ctx, gear, renaming, "second")
		b.annotate(ctx, gear, "theirs", "true")
		do(ctx, t.move)
		t.expectOnlyIn(ctx, b)
		moved := read(ctx, b, gear)
		Expect(moved).To(And(HaveField("Spec.SecretRef.Name", "second"), HaveField("Annotations", HaveKey("theirs")), HaveField("Status.ObservedGeneration", moved.Generation)))
		Expect([]string{t.tokenIn(ctx, b, "second"), t.tokenIn(ctx, b, "pull")}).To(Equal([]string{"new", "synced"}))
	})

	It("is carried over if it replaces the object, which keeps its state", func(ctx context.Context) {
		do(ctx, during(restoring, func() {
			Expect(a.Client.Delete(ctx, gear)).To(Succeed())
			gear.Labels = map[string]string{"replaced": "true"}
			a.create(ctx, gear, t.widget("late"))
			t.objects = append(t.objects, t.widget("late"))
		}, t.move))
		t.expectOnlyIn(ctx, b)
		Expect(read(ctx, b, gear).Labels).To(HaveKey("replaced"))
	})

	It("is followed in a move that the first release began", func(ctx context.Context) {
		until(ctx, restoring, t.move)
		stamp := `{"version":1,"move":1,"origin":%q,"from":%q,"staged":%t}`
		credentials := read(ctx, a, t.secret("credentials", ""))
		b.annotate(ctx, gear, "trellis.dev/move", fmt.Sprintf(stamp, t.objects[0].GetUID(), a.id(ctx), true))
		b.annotate(ctx, credentials, "trellis.dev/move", fmt.Sprintf(stamp, credentials.UID, a.id(ctx), false))
		a.annotate(ctx, gear, "edited", "true")
		renew := func(s *seed) { s.patch(ctx, credentials, `{"stringData":{"token":"renewed"}}`) }
		Expect(during(restoring, func() { renew(a) }, t.move).run(ctx)).To(MatchError(ContainSubstring("secret/credentials with other content")))
		renew(b)
		do(ctx, t.move)
		t.expectOnlyIn(ctx, b)
		Expect(read(ctx, b, gear).Annotations).To(HaveKey("edited"))
	})

	It("outlasts an abort", func(ctx context.Context) {
		until(ctx, "Delete", t.move)
		a.annotate(ctx, gear, "ours", "true")
		b.annotate(ctx, gear, "theirs", "true")
		do(ctx, t.abort)
		t.expectOnlyIn(ctx, a)
		Expect(read(ctx, a, gear).Annotations).To(And(HaveKey("ours"), HaveKey("theirs")))
	})

	It("outlasts an abort if it is made to a copy that still waits", func(ctx context.Context) {
		until(ctx, restoring, t.move)
		b.annotate(ctx, gear, "theirs", "true")
		do(ctx, t.abort)
		t.expectOnlyIn(ctx, a)
		Expect(read(ctx, a, gear).Annotations).To(HaveKey("theirs"))
	})

	It("stops the run if the target has changed the same, until one side gives way", func(ctx context.Context) {
		until(ctx, "Delete", t.move)
		for _, s := range []*seed{a, b} {
			s.annotate(ctx, gear, "by", s.name)
			s.patch(ctx, t.secret("credentials", ""), `{"stringData":{"token":%q}}`, s.name)
		}
		Expect(job(t.move).run(ctx)).To(MatchError(MatchRegexp(
			`widget/gear has been changed in both seed-a and seed-b, in metadata.annotations.by;.*\nsecret/credentials .* in data;`)))
		do(ctx, keepingTarget(t.move))
		t.expectOnlyIn(ctx, b)
		Expect([]string{read(ctx, b, gear).Annotations["by"], t.tokenIn(ctx, b, "credentials")}).To(HaveEach("seed-b"))
	})

	DescribeTable("stops each run if it is a deletion, until that is made on the target too", func(ctx context.Context, step string) {
		named := MatchError(ContainSubstring("someone has deleted widget/gear during the move"))
		Expect(during(step, func() { Expect(a.Client.Delete(ctx, gear)).To(Succeed()) }, t.move).run(ctx)).To(named)
		Expect(job(t.move).run(ctx)).To(named)
		Expect(read(ctx, b, gear).Status.LastOperation.State).To(Equal(gardencorev1beta1.LastOperationStateSucceeded))
		Expect(b.Client.Delete(ctx, gear)).To(Succeed())
		Eventually(b.exists).WithArguments(ctx, gear).Should(BeFalse())
		do(ctx, t.move)
	}, Entry(nil, "Copy"), Entry(nil, restoring))

	DescribeTable("is named if it is a deletion that leaves no trace for a later run", func(ctx context.Context, step, text string) {
		Expect(during(step, func() {
			Expect(a.Client.Delete(ctx, gear)).To(Succeed())
			Eventually(a.exists).WithArguments(ctx, gear).Should(BeFalse())
		}, t.move).run(ctx)).To(MatchError(ContainSubstring("deleted widget/gear during the move, " + text)))
	}, Entry(nil, "Migrate", "before its state was read"), Entry(nil, "Delete", "and seed-b still has it"))

	It("stops each run if it is the deletion of a Secret, until the copy is kept", func(ctx context.Context) {
		a.create(ctx, t.syncedSecret("pull"))
		named := MatchError(ContainSubstring("someone has deleted secret/pull during the move"))
		Expect(during(restoring, func() { Expect(a.Client.Delete(ctx, t.syncedSecret("pull"))).To(Succeed()) }, t.move).run(ctx)).To(named)
		Expect(job(t.move).run(ctx)).To(named)
		do(ctx, keepingTarget(t.move))
		t.expectOnlyIn(ctx, b)
	})
})

var _ = Describe("Keeping the target's", func() {
	BeforeEach(needSeeds)

	DescribeTable("keeps a newer Secret and an applied spec, which still gets its state", func(ctx context.Context, fromBackup bool) {
		t := newSmallTeam(ctx)
		t.allowAnyOrder()
		applied := t.widget("gear")
		applied.Spec.SecretRef.Name = "theirs"
		b.create(ctx, t.home(), t.secret("credentials", "newer"), t.secret("theirs", "x"), applied)
		Expect(operation.Wait(ctx, b.Client, applied)).To(Succeed())
		bring := job(t.move)
		if fromBackup {
			bring = restoreIn(b, t.backUp(ctx, a))
		}
		Expect(bring.run(ctx)).To(MatchError(MatchRegexp(`widget/gear.*--keep-target.*\n.*secret/credentials.*--keep-target`)))

		state := read(ctx, a, applied).Status.State
		Expect(state).NotTo(BeNil())
		do(ctx, keepingTarget(bring))
		Expect(read(ctx, b, applied)).To(And(HaveField("UID", applied.UID), HaveField("Spec", applied.Spec), HaveField("Status.State", state),
			HaveField("Status.LastOperation.Type", gardencorev1beta1.LastOperationTypeRestore)))
		Expect(t.tokenIn(ctx, b, "credentials")).To(Equal("newer"))
	}, Entry("in a move", false), Entry("in a restore", true))
})
