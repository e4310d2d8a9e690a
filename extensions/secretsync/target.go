package secretsync

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/clientmap"
)

// identity is what a target was started for. A change needs a new target.
type identity struct {
	uid    types.UID
	home   types.UID
	remote *clientmap.Remote
	state  fleet.State
}

// target keeps the copies on one seed.
type target struct {
	identity
	hub    *hub
	claim  fleet.Claim
	report reporter
	// kubeconfig is kept for taking the marks off, since it is often deleted along with its Seed.
	kubeconfig *corev1.Secret
	// queue holds the names of Secrets.
	queue workqueue.TypedRateLimitingInterface[string]
	view  *view

	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newTarget(h *hub, id identity, report reporter) *target {
	t := &target{identity: id, hub: h, claim: h.claim(report.seed, id.state, id.home), report: report, view: newView()}
	t.queue = workqueue.NewTypedRateLimitingQueue(t.newBackoff())
	return t
}

func (t *target) newBackoff() workqueue.TypedRateLimiter[string] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[string](minBackoff, t.longestWait())
}

func (t *target) longestWait() time.Duration {
	return min(maxBackoff, cmp.Or(t.hub.opts.ResyncPeriod, maxBackoff))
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
		started := time.Now()
		if err := t.listAndWatch(ctx); ctx.Err() != nil {
			return
		} else if err != nil {
			t.view.suspend()
			t.report.seedFailed(ctx, reasonUnreachable, err)
			t.hub.recheck(t.report.seed.Name) // No write will find out that the namespace has moved.
		}
		if time.Since(started) >= t.longestWait() {
			backoff.Forget("")
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(backoff.When("")):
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
		err = t.syncIfOwner(ctx, name, source)
	}
	if ctx.Err() != nil {
		return false
	}
	if errors.Is(err, errNotServed) {
		t.hub.recheck(t.report.seed.Name)
		t.queue.AddRateLimited(name) // The hold may be gone before the supervisor sees it.
		return true
	}
	t.view.noteOutcome(name, err, t.report.failing)
	if err == nil {
		t.queue.Forget(name)
		return true
	}
	if !apierrors.IsConflict(err) { // That only says that somebody wrote in between.
		t.report.secretFailed(ctx, t.hub.key(name), source, err)
	}
	t.queue.AddRateLimited(name)
	return true
}

func (t *target) syncIfOwner(ctx context.Context, name string, source *corev1.Secret) error {
	ctx, done := t.hub.whileOwner(ctx)
	defer done()
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return t.sync(ctx, name, source)
}
