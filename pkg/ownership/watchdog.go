package ownership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

// refusalLife is how long a refusal is repeated before anyone checks again.
const refusalLife = 250 * time.Millisecond

// Watchdog ends calls in a namespace within one period of a Checker's ceasing to allow them. It checks every half
// period and gives each check the other half. All calls in a namespace share one watch, which ends when it is idle.
type Watchdog struct {
	checker Checker
	period  time.Duration

	mu      sync.Mutex
	watches map[string]*watch
}

type watch struct {
	// owned ends, with the cause, at the first failed check.
	owned context.Context
	// checked is closed after the first check.
	checked chan struct{}
	calls   int
	// lastCall is when a call last ended.
	lastCall time.Time
}

// NewWatchdog returns a Watchdog, for all controllers of a process. A period of zero means [DefaultPeriod].
func NewWatchdog(checker Checker, period time.Duration) *Watchdog {
	return &Watchdog{checker: checker, period: cmp.Or(period, DefaultPeriod), watches: map[string]*watch{}}
}

// Period returns the Watchdog's period.
func (d *Watchdog) Period() time.Duration { return d.period }

// Check asks the Checker now. An error wraps [ErrNotOwner] or [ErrUnknown].
func (d *Watchdog) Check(ctx context.Context, namespace string, c *cluster.Cluster) error {
	ctx, cancel := context.WithTimeout(ctx, d.period/2)
	defer cancel()
	err := d.checker.Check(ctx, namespace, c)
	if err == nil || errors.Is(err, ErrNotOwner) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnknown, err)
}

// Guard returns a context for a call, which ends as soon as a check fails, with that error as its cause. It has
// ended already if the call must not begin. Cancel it after the call.
func (d *Watchdog) Guard(ctx context.Context, namespace string, c *cluster.Cluster) (context.Context, context.CancelFunc) {
	w := d.join(namespace, c)
	select {
	case <-w.checked:
	case <-ctx.Done():
	}
	guarded, end := context.WithCancelCause(ctx)
	stop := context.AfterFunc(w.owned, func() { end(context.Cause(w.owned)) })
	if cause := context.Cause(w.owned); cause != nil {
		end(cause) // AfterFunc's goroutine could come after the caller's look.
	}
	return guarded, sync.OnceFunc(func() {
		stop()
		end(nil)
		d.mu.Lock()
		defer d.mu.Unlock()
		w.calls--
		w.lastCall = time.Now()
	})
}

func (d *Watchdog) join(namespace string, c *cluster.Cluster) *watch {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := d.watches[namespace]
	if w == nil {
		owned, lose := context.WithCancelCause(context.Background())
		w = &watch{owned: owned, checked: make(chan struct{})}
		d.watches[namespace] = w
		go d.keepChecking(w, lose, namespace, c)
	}
	w.calls++
	return w
}

func (d *Watchdog) keepChecking(w *watch, lose context.CancelCauseFunc, namespace string, c *cluster.Cluster) {
	defer lose(nil)
	checked := sync.OnceFunc(func() { close(w.checked) })
	for {
		due := time.After(d.period / 2)
		if hung, err := d.timedCheck(namespace, c); err != nil {
			lose(err)
			checked()
			// The refusal stands while checks hang, or every worker would end up waiting for this namespace.
			for hung && d.inDemand(w) {
				hung, _ = d.timedCheck(namespace, c)
			}
			due = time.After(min(refusalLife, d.period/2))
		}
		checked()
		if <-due; d.retire(w, namespace) {
			return
		}
	}
}

// timedCheck also reports whether the check hung: it could not tell, and took longer than a refusal lasts.
func (d *Watchdog) timedCheck(namespace string, c *cluster.Cluster) (hung bool, err error) {
	started := time.Now()
	err = d.Check(context.Background(), namespace, c)
	return errors.Is(err, ErrUnknown) && time.Since(started) >= min(refusalLife, d.period/2), err
}

// inDemand reports whether calls keep coming. A refused one comes again within a period.
func (d *Watchdog) inDemand(w *watch) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return w.calls > 0 || time.Since(w.lastCall) < d.period
}

// retire ends a watch that has failed or is idle, so that the next call starts with a check of its own.
func (d *Watchdog) retire(w *watch, namespace string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	over := w.calls == 0 || w.owned.Err() != nil
	if over {
		delete(d.watches, namespace)
	}
	return over
}
