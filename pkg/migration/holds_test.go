package migration_test

import (
	"context"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/operation"
)

var _ = Describe("A hold that an extension would honour", func() {
	BeforeEach(needSeeds)

	var t *team
	BeforeEach(func(ctx context.Context) { t = newSmallTeam(ctx) })
	plan := func(ctx context.Context) error {
		_, err := migration.PlanMove(ctx, t.namespace, a.cluster(), b.cluster(), patient)
		return err
	}

	It("stops a move however the pause is spelled", func(ctx context.Context) {
		for value, outcome := range map[string]OmegaMatcher{
			" Yes": MatchError(ContainSubstring("is paused")), "until Monday": MatchError(ContainSubstring("is paused")), "off": Succeed(),
		} {
			a.annotate(ctx, t.widget("gear"), operation.AnnotationPaused, value)
			Expect(plan(ctx)).To(outcome, value)
		}
	})

	It("is told as it was by pause and resume", func(ctx context.Context) {
		a.annotate(ctx, t.widget("gear"), operation.AnnotationPaused, "on")
		Expect(t.trellis(ctx, "pause widget/gear -n NS")).To(Equal("widget/gear is already paused\n"))
		a.annotate(ctx, t.widget("gear"), operation.AnnotationPaused, "off")
		Expect(t.trellis(ctx, "resume widget/gear -n NS")).To(Equal("widget/gear is not paused\n"))
	})

	It("stops a move if the Shoot cannot be read", func(ctx context.Context) {
		cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: t.namespace}}
		cluster.Spec.CloudProfile.Raw, cluster.Spec.Shoot.Raw = []byte("{}"), []byte(`{"spec":{"hibernation":"yes"}}`)
		a.create(ctx, cluster)
		a.patch(ctx, t.home(), `{"metadata":{"labels":{%q:"shoot"}}}`, constants.GardenRole)
		Expect(plan(ctx)).To(MatchError(ContainSubstring("cannot be migrated, because the Shoot in the Cluster cannot be read")))
	})
})
