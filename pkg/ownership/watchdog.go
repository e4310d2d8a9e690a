package ownership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

const (
	// refusalLife is how long a refusal is repeated before anyone checks again.
	refusalLife = 250 * time.Millisecond
	// recordNameLife is how long the name of a namespace's owner record is used before it is looked for again.
	recordNameLife = time.Minute
)

var errStale = fmt.Errorf("%w: the last check is too old", ErrUnknown)

// Watchdog lets calls in a namespace go on for one period from the start of the last check that allowed them. It
// starts a check every third of a period and gives each half a period, so one lost answer ends no call. An answer
// that names another owner ends them at once. All calls in a namespace share one watch, which ends when it is idle.
type Watchdog struct {
	checker Checker
	period  time.Duration
	// recordNames spares a [DNSChecker], which keeps nothing itself, a list for each check.
	recordNames *cache.Expiring

	mu      sync.Mutex
	watches map[string]*watch
}

type recordNamesKey struct{}

type watch struct {
	namespace string
	cluster   *cluster.Cluster
	// owned ends, with the cause, when calls must.
	owned context.Context
	lose  context.CancelCauseFunc
	// checked is closed after the first check.
	checked chan struct{}

	// The Watchdog's lock guards the rest.
	calls int
	// lastCall is when a call last ended.
	lastCall   time.Time
	validUntil time.Time
}

// verdict is the result of one check.
type verdict struct {
	began time.Time
	err   error
	// hung says that it could not tell, and took longer than a refusal lasts.
	hung bool
}

// NewWatchdog returns a Watchdog, for all controllers of a process. A period of zero means [DefaultPeriod].
func NewWatchdog(checker Checker, period time.Duration) *Watchdog {
	return &Watchdog{checker: checker, period: cmp.Or(period, DefaultPeriod), recordNames: cache.NewExpiring(), watches: map[string]*watch{}}
}

// Period returns the Watchdog's period.
func (d *Watchdog) Period() time.Duration { return d.period }

// Check asks the Checker now. An error wraps [ErrNotOwner] or [ErrUnknown].
func (d *Watchdog) Check(ctx context.Context, namespace string, c *cluster.Cluster) error {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, recordNamesKey{}, d.recordNames), d.period/2)
	defer cancel()
	err := d.checker.Check(ctx, namespace, c)
	if err == nil || errors.Is(err, ErrNotOwner) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnknown, err)
}

// Guard returns a context for a call, which ends when the seed may no longer act, with the check's error as its cause. It has
// ended already if the call must not begin. Cancel it after the call.
func (d *Watchdog) Guard(ctx context.Context, namespace string, c *cluster.Cluster) (context.Context, context.CancelFunc) {
	w := d.join(namespace, c)
	select {
	case <-w.checked:
		if d.extend(w, time.Time{}) <= 0 { // After a thaw, a call can come before the watch's timer.
			w.lose(errStale)
		}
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
		w = &watch{namespace: namespace, cluster: c, checked: make(chan struct{})}
		w.owned, w.lose = context.WithCancelCause(context.Background())
		d.watches[namespace] = w
		go d.keepChecking(w)
	}
	w.calls++
	return w
}

func (d *Watchdog) keepChecking(w *watch) {
	defer w.lose(nil)
	last := d.timedCheck(w)
	if last.err != nil {
		w.lose(last.err)
	} else {
		d.extend(w, last.began)
	}
	close(w.checked)
	if last.err == nil {
		if last = d.renew(w, last.began); last.err == nil {
			return
		}
		w.lose(last.err)
	}
	// The refusal stands while checks hang, or every worker would end up waiting for this namespace.
	for last.hung && d.inDemand(w) {
		last = d.timedCheck(w)
	}
	time.Sleep(min(refusalLife, d.period/2))
	d.retire(w)
}

// renew checks until the watch is retired, or returns the verdict that ends its calls.
func (d *Watchdog) renew(w *watch, first time.Time) verdict {
	due, verdicts, last := time.NewTimer(d.period/3-time.Since(first)), make(chan verdict), verdict{err: errStale}
	defer due.Stop()
	for left := d.extend(w, time.Time{}); left > 0; left = d.extend(w, time.Time{}) {
		select {
		case <-time.After(left):
		case <-due.C:
			if due.Reset(d.period / 3); d.retire(w) {
				return verdict{}
			}
			go func() {
				select {
				case verdicts <- d.timedCheck(w):
				case <-w.owned.Done():
				}
			}()
		case v := <-verdicts:
			switch {
			case v.err == nil:
				d.extend(w, v.began)
			case errors.Is(v.err, ErrNotOwner):
				return v
			default:
				last = v
			}
		}
	}
	return last
}

// extend notes a check that began then and has allowed calls, if there is one, and returns how long they may go on.
func (d *Watchdog) extend(w *watch, began time.Time) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	if until := began.Add(d.period); until.After(w.validUntil) {
		w.validUntil = until
	}
	return time.Until(w.validUntil)
}

func (d *Watchdog) timedCheck(w *watch) verdict {
	v := verdict{began: time.Now()}
	v.err = d.Check(context.Background(), w.namespace, w.cluster)
	v.hung = errors.Is(v.err, ErrUnknown) && time.Since(v.began) >= min(refusalLife, d.period/2)
	return v
}

// inDemand reports whether calls keep coming. A refused one comes again within a period.
func (d *Watchdog) inDemand(w *watch) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return w.calls > 0 || time.Since(w.lastCall) < d.period
}

// retire ends a watch that has failed or is idle, so that the next call starts with a check of its own.
func (d *Watchdog) retire(w *watch) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	over := w.calls == 0 || w.owned.Err() != nil
	if over {
		delete(d.watches, w.namespace)
	}
	return over
}
