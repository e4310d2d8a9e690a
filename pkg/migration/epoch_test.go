package migration_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/testenv/cloud"
	"github.com/trellis-kit/trellis/pkg/migration"
)

func epochOn(ctx context.Context, s *seed, like client.Object) int64 {
	GinkgoHelper()
	var noted contract.MoveEpoch
	Expect(json.Unmarshal([]byte(read(ctx, s, like).GetAnnotations()[contract.AnnotationMove]), &noted)).To(Succeed())
	return noted.Epoch
}

// allowAnyOrder lets every call succeed, for specs in which two seeds are meant to overlap.
func (t *team) allowAnyOrder() {
	world.Behave(t.namespace, func(context.Context, cloud.Call, func() cloud.Reply) cloud.Reply { return cloud.Reply{} })
}

// until runs a job up to the step whose title begins so.
func until(ctx context.Context, step string, j job) {
	GinkgoHelper()
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	Expect(during(step, kill, j).run(ctx)).To(MatchError(context.Canceled))
}

// during calls meanwhile once, when the job first reports a step whose title begins so.
func during(step string, meanwhile func(), j job) job {
	return func(ctx context.Context, endA, endB migration.Cluster, opts migration.Options) error {
		called := false
		opts.Progress = func(p migration.Progress) {
			if !called && strings.HasPrefix(p.Step, step) {
				called = true
				meanwhile()
			}
		}
		return j(ctx, endA, endB, opts)
	}
}

var _ = Describe("An epoch", func() {
	BeforeEach(needSeeds)

	var (
		t    *team
		gear *Widget
	)
	BeforeEach(func(ctx context.Context) { t = newSmallTeam(ctx); gear = t.widget("gear") })

	// beginAhead stands for a first run on a machine whose clock is a day fast.
	beginAhead := func(ctx context.Context) int64 {
		ahead := time.Now().Add(24 * time.Hour).UnixMilli()
		a.annotate(ctx, t.home(), contract.AnnotationMove, fmt.Sprintf(`{"version":1,"move":1,"from":%q,"to":%q,"epoch":%d}`, a.id(ctx), b.id(ctx), ahead))
		return ahead
	}

	It("is the first run's, goes with the request, and rises with an abort", func(ctx context.Context) {
		first := beginAhead(ctx)
		t.fail(b, "Restore", "not yet")
		Eventually(func() error { return t.move(ctx, a.cluster(), b.cluster(), hasty) }).Should(MatchError(ContainSubstring("not yet")))
		number, _ := contract.RestoreEpoch(read(ctx, b, gear))
		Expect([]int64{number, epochOn(ctx, b, t.home())}).To(HaveEach(first))
		t.fail(b, "Restore", "")
		do(ctx, t.abort)
		Expect(epochOn(ctx, a, gear)).To(Equal(first + 1))
	})

	It("is given to a move that began without one", func(ctx context.Context) {
		a.annotate(ctx, t.home(), contract.AnnotationMove, fmt.Sprintf(`{"version":1,"move":1,"from":%q,"to":%q}`, a.id(ctx), b.id(ctx)))
		do(ctx, t.move)
		Expect(epochOn(ctx, b, gear)).To(And(Equal(epochOn(ctx, a, t.home())), BeNumerically(">", t.objects[0].GetCreationTimestamp().UnixMilli()+999)))
	})

	It("passes an abandoned move's in a rollback, whatever the clock, and stays when the target is cleared out", func(ctx context.Context) {
		abandoned := beginAhead(ctx)
		t.allowAnyOrder()
		until(ctx, "Delete", t.move)
		do(ctx, restoreIn(a, t.backUp(ctx, a)))
		Expect(epochOn(ctx, a, gear)).To(Equal(abandoned + 1))
		do(ctx, t.moveBack)
		t.expectOnlyIn(ctx, a)
		Expect(epochOn(ctx, a, gear)).To(Equal(abandoned + 1))
	})

	It("reaches another cluster by way of a backup", func(ctx context.Context) {
		abandoned := beginAhead(ctx)
		t.orphan()
		do(ctx, restoreIn(b, t.backUp(ctx, a)))
		Expect(epochOn(ctx, b, gear)).To(Equal(abandoned + 1))
	})

	It("decides which copy is the truth, though an older backup knows fewer moves", func(ctx context.Context) {
		older := t.backUp(ctx, a)
		a.annotate(ctx, gear, contract.AnnotationMove, `{"version":1,"move":7,"restored":7,"epoch":1}`)
		a.patch(ctx, gear, `{"metadata":{"labels":{"stale":"true"}}}`)
		t.allowAnyOrder()
		do(ctx, restoreIn(b, older))
		do(ctx, t.move)
		Expect(read(ctx, b, gear).Labels).To(BeEmpty())
	})
})
