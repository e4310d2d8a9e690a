package batch_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns/internal/batch"
)

// These tests are about time, so they run on synctest's clock, which needs a testing.T and not Ginkgo.

var errDown = errors.New("down")

// rig is a queue whose batches each end when the test says so.
type rig struct {
	*WithT
	queue    batch.Queue[int]
	batches  [][]int
	results  chan error
	outcomes map[int]chan error
}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{WithT: NewWithT(t), results: make(chan error), outcomes: map[int]chan error{}}
		r.queue = batch.Queue[int]{Run: r.run, Max: 3, Patience: time.Second, Down: errDown}
		test(t, r)
	})
}

func (r *rig) run(ctx context.Context, calls []*batch.Call[int]) error {
	var values []int
	for _, call := range calls {
		values = append(values, call.Value)
	}
	r.batches = append(r.batches, values)
	select {
	case err := <-r.results:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *rig) do(ctx context.Context, values ...int) {
	for _, value := range values {
		outcome := make(chan error, 1)
		r.outcomes[value] = outcome
		go func() { outcome <- r.queue.Do(ctx, value) }()
		synctest.Wait()
	}
}

func (r *rig) finish(err error) {
	r.results <- err
	synctest.Wait()
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestRunsAtOnceWhenIdleAndGathersWhenBusy(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.do(t.Context(), 1, 2, 3, 4, 5)
		r.Expect(r.batches).To(Equal([][]int{{1}}))
		r.finish(nil)
		r.finish(errDown)
		r.Expect(r.batches).To(Equal([][]int{{1}, {2, 3, 4}, {5}}))
		r.Expect(r.outcomes[1]).To(Receive(Succeed()))
		r.Expect(r.outcomes[4]).To(Receive(MatchError(errDown)))
	})
}

func TestTurnsCallsAwayFromASlowBatch(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.do(t.Context(), 1, 2)
		pass(999 * time.Millisecond)
		r.Expect(r.outcomes[2]).NotTo(Receive())
		pass(time.Millisecond)
		r.do(t.Context(), 3)
		r.Expect(r.outcomes[2]).To(Receive(MatchError(batch.ErrBusy)))
		r.Expect(r.outcomes[3]).To(Receive(MatchError(batch.ErrBusy)))

		r.finish(nil)
		r.do(t.Context(), 4)
		r.Expect(r.batches).To(Equal([][]int{{1}, {4}}))
	})
}

func TestWaitsLongerForASlowServiceUntilItIsFastAgain(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.do(t.Context(), 1)
		pass(3 * time.Second)
		r.finish(nil)
		r.do(t.Context(), 2, 3, 4)
		pass(20 * time.Second)
		r.finish(nil)
		r.Expect(r.batches).To(Equal([][]int{{1}, {2}, {3, 4}}))

		for range 10 {
			r.finish(nil)
			r.do(t.Context(), 5)
		}
		r.do(t.Context(), 6)
		pass(time.Second)
		r.Expect(r.outcomes[6]).To(Receive(MatchError(batch.ErrBusy)))
	})
}

func TestFailsFastDuringAnOutageAndRecovers(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.do(t.Context(), 1)
		r.finish(errDown)
		r.do(t.Context(), 2, 3)
		pass(100 * time.Millisecond)
		r.Expect(r.outcomes[3]).To(Receive(MatchError(errDown)))

		r.finish(nil)
		r.do(t.Context(), 4, 5)
		pass(500 * time.Millisecond)
		r.finish(nil)
		r.Expect(r.batches).To(Equal([][]int{{1}, {2}, {4}, {5}}))
	})
}

func TestGoesOnUntilTheLastCallerHasLeft(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		gone, leaveEarly := context.WithCancel(t.Context())
		first, leaveFirst := context.WithCancel(t.Context())
		last, leaveLast := context.WithCancel(t.Context())
		r.do(t.Context(), 1)
		r.do(gone, 2)
		r.do(first, 3)
		r.do(last, 4)
		leaveEarly()
		r.finish(nil)
		r.do(t.Context(), 5)

		leaveFirst()
		synctest.Wait()
		r.Expect(r.outcomes[3]).To(Receive(MatchError(context.Canceled)))
		r.Expect(r.batches).To(Equal([][]int{{1}, {3, 4}}))
		leaveLast()
		synctest.Wait()
		r.Expect(r.batches).To(HaveLen(3))
	})
}
