package migration_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// label gives the teams' Namespaces in seed A a label that no other spec's have, and returns it as a selector.
func label(ctx context.Context, teams ...*team) string {
	GinkgoHelper()
	for _, t := range teams {
		a.patch(ctx, t.home(), `{"metadata":{"labels":{"group":%q}}}`, teams[0].namespace)
	}
	return "group=" + teams[0].namespace
}

func namesOf(teams ...*team) (names []string) {
	for _, t := range teams {
		names = append(names, t.namespace)
	}
	return names
}

var _ = Describe("Many namespaces", func() {
	BeforeEach(needSeeds)

	It("are sorted by what is left to do for them", func(ctx context.Context) {
		fresh, moved, emptied, back, away := newSmallTeam(ctx), newSmallTeam(ctx), newSmallTeam(ctx), newSmallTeam(ctx), newSmallTeam(ctx)
		newSmallTeam(ctx)
		selector, err := labels.Parse(label(ctx, fresh, moved, emptied, back, away, &team{namespace: a.Namespace(ctx)}))
		Expect(err).NotTo(HaveOccurred())
		do(ctx, moved.move)
		do(ctx, back.move)
		do(ctx, back.abort)
		a.annotate(ctx, away.home(), operation.AnnotationMovedTo, "a-third-cluster")
		emptied.moveAllButTheEnd(ctx)

		sorted := func(due, done, elsewhere []string) OmegaMatcher {
			return And(HaveField("Due", ConsistOf(due)), HaveField("Done", ConsistOf(done)), HaveField("Elsewhere", ConsistOf(elsewhere)))
		}
		Expect(migration.SelectMoves(ctx, a.cluster(), b.cluster(), selector)).To(sorted(namesOf(fresh, emptied, back), namesOf(moved), namesOf(away)))
		Expect(migration.SelectAborts(ctx, a.cluster(), b.cluster(), selector)).To(sorted(namesOf(moved, emptied), namesOf(back), nil))
		Expect(migration.SelectBackups(ctx, a.cluster(), selector)).To(sorted(namesOf(fresh, back), nil, namesOf(moved, emptied, away)))
	})

	It("share what is known of a cluster", func(ctx context.Context) {
		traffic := &testenv.Traffic{}
		from, err := a.through(traffic).Connect(ctx)
		Expect(err).NotTo(HaveOccurred())
		to, err := b.through(traffic).Connect(ctx)
		Expect(err).NotTo(HaveOccurred())
		for _, t := range []*team{newSmallTeam(ctx), newSmallTeam(ctx)} {
			traffic.Forget()
			Expect(t.move(ctx, from, to, patient)).To(Succeed())
			t.expectOnlyIn(ctx, b)
		}
		Expect(traffic.Requests(func(r testenv.Request) bool {
			return strings.HasSuffix(r.Path, "/customresourcedefinitions") || strings.HasSuffix(r.Path, "/kube-system")
		})).To(BeEmpty())
	})
})

// moveAllButTheEnd leaves a move that has deleted the source's objects, and has not noted that it is done.
func (t *team) moveAllButTheEnd(ctx context.Context) {
	GinkgoHelper()
	traffic := &testenv.Traffic{}
	traffic.Disturb(testenv.Always, testenv.Patches(`\"done\":true`), testenv.Refuse(403))
	Expect(t.move(ctx, a.through(traffic), b.through(traffic), patient)).NotTo(Succeed())
	Expect(a.exists(ctx, t.objects[0])).To(BeFalse())
}
