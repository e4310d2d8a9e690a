package migration_test

import (
	"context"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// A move of one object and its Secret writes twelve times: three times to each Namespace, the Secret, and five times for
// the object. An abort of it creates no Namespace, clears the mark, and leaves the Secret.
const writesPerMove, writesPerAbort = 12, 11

func newSmallTeam(ctx context.Context) *team {
	t := &team{namespace: a.Namespace(ctx)}
	a.create(ctx, t.secret("credentials", "first"))
	t.add(ctx, t.widget("gear"))
	return t
}

var _ = Describe("A move that is killed at each of its writes", func() {
	BeforeEach(needSeeds)

	It("is finished by the same call", func(ctx context.Context) {
		Expect(atEveryWrite(func(write int) bool {
			t := newTeam(ctx)
			reached := killedAt(ctx, write, t.move)
			do(ctx, t.move)
			t.expectOnlyIn(ctx, b)
			Expect(t.tokenIn(ctx, b, "credentials")).To(Equal("first"))
			return reached
		})).To(BeNumerically(">=", writesPerMove+5))
	})

	It("is taken back by an abort", func(ctx context.Context) {
		Expect(atEveryWrite(func(write int) bool {
			t := newSmallTeam(ctx)
			reached := killedAt(ctx, write, t.move)
			do(ctx, t.abort)
			t.expectOnlyIn(ctx, a)
			return reached
		})).To(BeNumerically(">=", writesPerMove))
	})
})

var _ = Describe("An abort that is killed at any write", func() {
	BeforeEach(needSeeds)

	It("is finished by the same call, with objects at different stages", func(ctx context.Context) {
		const secondRestoreRequest = 12
		atSomeWrites(writesPerAbort, func(write int) bool {
			t := newTeam(ctx)
			Expect(killedAt(ctx, secondRestoreRequest, t.move)).To(BeTrue())
			reached := killedAt(ctx, write, t.abort)
			do(ctx, t.abort)
			t.expectOnlyIn(ctx, a)
			return reached
		})
	})

	It("is overruled by the move", func(ctx context.Context) {
		atSomeWrites(writesPerAbort, func(write int) bool {
			t := newSmallTeam(ctx)
			do(ctx, t.move)
			reached := killedAt(ctx, write, t.abort)
			do(ctx, t.move)
			t.expectOnlyIn(ctx, b)
			return reached
		})
	})
})

var _ = Describe("Two runs at once", func() {
	BeforeEach(needSeeds)

	// A stopped run may leave a copy that waits for state, which no extension acts on.
	expectInertIn := func(ctx context.Context, t *team, s *seed) {
		GinkgoHelper()
		for _, obj := range t.objects {
			if exists, _ := s.exists(ctx, obj); exists {
				Expect(operation.Requested(read(ctx, s, obj))).To(Equal(operation.WaitForState))
			}
		}
	}

	It("both succeed if one hangs at any write while the other makes the same move", func(ctx context.Context) {
		atSomeWrites(writesPerMove, func(write int) bool {
			t := newSmallTeam(ctx)
			reached, err := frozenAt(ctx, write, t.move, func() { do(ctx, t.move) })
			Expect(err).NotTo(HaveOccurred(), "write %d", write)
			t.expectOnlyIn(ctx, b)
			return reached
		})
	})

	It("leave the namespace at home if the move hangs at any write while it is aborted", func(ctx context.Context) {
		Expect(atEveryWrite(func(write int) bool {
			t := newSmallTeam(ctx)
			reached, err := frozenAt(ctx, write, t.move, func() { do(ctx, t.abort) })
			if !reached || write <= 2 { // Until the source is marked there is nothing to abort.
				t.expectOnlyIn(ctx, b)
				return reached
			}
			Expect(err).To(MatchError(migration.ErrSuperseded), "write %d", write)
			t.expectActiveIn(ctx, a)
			expectInertIn(ctx, t, b)
			return true
		})).To(BeNumerically(">=", writesPerMove))
	})

	It("leave it on the target if an abort hangs at any write while the move is made again", func(ctx context.Context) {
		atSomeWrites(writesPerAbort, func(write int) bool {
			t := newSmallTeam(ctx)
			do(ctx, t.move)
			reached, err := frozenAt(ctx, write, t.abort, func() { do(ctx, t.move) })
			if !reached || write == 1 {
				t.expectOnlyIn(ctx, a)
				return reached
			}
			Expect(err).To(MatchError(migration.ErrSuperseded), "write %d", write)
			t.expectActiveIn(ctx, b)
			expectInertIn(ctx, t, a)
			return true
		})
	})

	It("corrupt nothing when they race in both directions", func(ctx context.Context) {
		t := newTeam(ctx)
		Expect(killedAt(ctx, 4, t.move)).To(BeTrue())
		var group sync.WaitGroup
		for _, j := range []job{t.move, t.abort, t.move, t.abort} {
			group.Go(func() { _ = j.run(ctx) })
		}
		group.Wait()
		do(ctx, t.move)
		t.expectOnlyIn(ctx, b)
	})
})
