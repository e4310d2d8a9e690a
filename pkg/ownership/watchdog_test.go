package ownership_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/ownership"
)

const period = ownership.DefaultPeriod

// turning allows every namespace until it turns. Then it gives "lost" its answer.
type turning struct {
	checks atomic.Int32
	turned atomic.Bool
	answer func(context.Context) error
}

func (c *turning) Check(ctx context.Context, namespace string, _ *cluster.Cluster) error {
	c.checks.Add(1)
	if c.turned.Load() && namespace == "lost" {
		return c.answer(ctx)
	}
	return nil
}

// These run on synctest's clock, so their times are exact, and a goroutine that stays fails them.
func onFakeClock(t *testing.T, name string, test func(*testing.T, Gomega)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			test(t, NewWithT(t))
			time.Sleep(2 * period) // Lets idle watches end.
		})
	})
}

func TestWatchdogCancelsWithinOnePeriod(t *testing.T) {
	for name, test := range map[string]struct {
		answer func(context.Context) error
		want   error
	}{
		"another owner": {func(context.Context) error { return ownership.ErrNotOwner }, ownership.ErrNotOwner},
		"a failure":     {func(context.Context) error { return errors.New("SERVFAIL") }, ownership.ErrUnknown},
		"silence":       {func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, ownership.ErrUnknown},
	} {
		onFakeClock(t, name, func(t *testing.T, g Gomega) {
			checker := &turning{answer: test.answer}
			watchdog := ownership.NewWatchdog(checker, 0)
			call, done := watchdog.Guard(t.Context(), "lost", nil)
			defer done()
			bystander, done := watchdog.Guard(t.Context(), "kept", nil)
			defer done()

			checker.turned.Store(true)
			time.Sleep(period)
			synctest.Wait()

			g.Expect(context.Cause(call)).To(MatchError(test.want))
			g.Expect(bystander.Err()).To(Succeed())
			late, done := watchdog.Guard(t.Context(), "lost", nil)
			defer done()
			g.Expect(context.Cause(late)).To(MatchError(test.want))
		})
	}
}

func TestWatchdogChecksSparingly(t *testing.T) {
	onFakeClock(t, "once for many calls, and not while idle", func(t *testing.T, g Gomega) {
		checker := &turning{}
		watchdog := ownership.NewWatchdog(checker, 0)
		for range 100 {
			_, done := watchdog.Guard(t.Context(), "kept", nil)
			done()
		}
		time.Sleep(10 * period)
		g.Expect(checker.checks.Load()).To(BeEquivalentTo(1))
	})
}

func TestWatchdogFailsFast(t *testing.T) {
	onFakeClock(t, "while checks hang, and allows calls again when they answer", func(t *testing.T, g Gomega) {
		checker := &turning{answer: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }}
		checker.turned.Store(true)
		watchdog := ownership.NewWatchdog(checker, 0)
		ask := func() error {
			call, done := watchdog.Guard(t.Context(), "lost", nil)
			defer done()
			return context.Cause(call)
		}
		g.Expect(ask()).To(MatchError(ownership.ErrUnknown))

		for range 10 {
			time.Sleep(period * 9 / 10)
			asked := time.Now()
			g.Expect(ask()).To(MatchError(ownership.ErrUnknown))
			g.Expect(time.Since(asked)).To(BeZero())
		}

		checker.turned.Store(false)
		time.Sleep(period)
		g.Expect(ask()).To(Succeed())
	})
}

func TestWatchdogOutlastsALostAnswer(t *testing.T) {
	for name, answer := range map[string]func(context.Context) error{
		"a failure": func(context.Context) error { return errors.New("SERVFAIL") },
		"silence":   func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	} {
		onFakeClock(t, name, func(t *testing.T, g Gomega) {
			checker := &turning{}
			checker.answer = func(ctx context.Context) error { checker.turned.Store(false); return answer(ctx) }
			call, done := ownership.NewWatchdog(checker, 0).Guard(t.Context(), "lost", nil)
			defer done()
			for range 3 {
				checker.turned.Store(true)
				time.Sleep(2 * period)
				g.Expect(checker.turned.Load()).To(BeFalse())
			}
			g.Expect(context.Cause(call)).To(Succeed())
		})
	}
}

func TestWatchdogBearsWithSlowAnswers(t *testing.T) {
	onFakeClock(t, "that come within half a period", func(t *testing.T, g Gomega) {
		checker := &turning{answer: func(context.Context) error { time.Sleep(period * 45 / 100); return nil }}
		checker.turned.Store(true)
		call, done := ownership.NewWatchdog(checker, 0).Guard(t.Context(), "lost", nil)
		defer done()
		time.Sleep(5 * period)
		g.Expect(context.Cause(call)).To(Succeed())
	})
}
