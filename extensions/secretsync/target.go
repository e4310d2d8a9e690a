package secretsync

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/trellis-kit/trellis/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/clientmap"
)

// identity is what a target was started for. A change needs a new target.
type identity struct {
	uid    types.UID
	remote *clientmap.Remote
	state  fleet.State
}

// target keeps the copies on one seed.
type target struct {
	identity
	hub    *hub
	report reporter
	// queue holds the names of Secrets.
	queue workqueue.TypedRateLimitingInterface[string]
	view  *view

	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newTarget(h *hub, id identity, report reporter) *target {
	t := &target{identity: id, hub: h, report: report, view: newView()}
	t.queue = workqueue.NewTypedRateLimitingQueue(t.newBackoff())
	return t
}

func (t *target) newBackoff() workqueue.TypedRateLimiter[string] {
	limit := maxBackoff
	if resync := t.hub.opts.ResyncPeriod; resync > 0 {
		limit = min(limit, resync)
	}
	return workqueue.NewTypedItemExponentialFailureRateLimiter[string](minBackoff, limit)
}

func (t *target) start(ctx context.Context) {
	ctx, t.cancel = context.WithCancel(ctx)
	context.AfterFunc(ctx, t.queue.ShutDown)
	t.running.Go(func() { t.follow(ctx) })
	for range t.hub.opts.Workers {
		t.running.Go(func() {
			for t.work(ctx) {
			}
		})
	}
}

func (t *target) stop() {
	t.cancel()
	t.running.Wait()
}

// follow keeps the view current. While it cannot, the workers rest, so a dead seed costs one request at a time.
func (t *target) follow(ctx context.Context) {
	backoff := t.newBackoff()
	for {
		pause := minBackoff
		if err := t.listAndWatch(ctx); ctx.Err() != nil {
			return
		} else if err != nil {
			t.view.suspend()
			t.report.seedFailed(ctx, reasonUnreachable, err)
			pause = backoff.When("")
		} else {
			backoff.Forget("")
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (t *target) work(ctx context.Context) bool {
	name, shutDown := t.queue.Get()
	if shutDown {
		return false
	}
	defer t.queue.Done(name)
	source, err := t.hub.secret(ctx, name)
	if err == nil {
		err = t.sync(ctx, name, source)
	}
	if ctx.Err() != nil {
		return false
	}
	t.view.noteOutcome(name, err, t.report.failing)
	if err == nil {
		t.queue.Forget(name)
		return true
	}
	t.report.secretFailed(ctx, t.hub.key(name), source, err)
	t.queue.AddRateLimited(name)
	return true
}
