package controller

import (
	"cmp"
	"math/rand/v2"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	// jitter is the share by which periods and backoffs are shortened at random, so that objects drift apart.
	jitter = 0.1
	// soonest stands for "at once", since a delay of zero means "never" to the queue.
	soonest = time.Millisecond
)

// retry holds back work that has just been tried. It is planned after every try, successful or not, so that
// no cause whatever can make the same work spin; it is dropped as soon as the object needs nothing.
type retry struct {
	ticket ticket
	// at is zero after a terminal error.
	at       time.Time
	failures int
	// polling is set while the actuator reports progress.
	polling bool
}

// isDue reports whether the decided work may be done now.
func (p *pass[T]) isDue(decision operation.Decision) bool {
	return p.reached(p.dueAt(decision))
}

func (p *pass[T]) dueAt(decision operation.Decision) time.Time {
	switch {
	case decision.Action == operation.ActionWait:
		p.memo.retry = nil
		return time.Time{}
	case p.memo.retry != nil && p.memo.retry.ticket == ticketOf(p.obj, decision):
		return p.memo.retry.at
	}
	return p.now()
}

// isNew reports whether the decided work is neither a resync nor what was tried last.
func (p *pass[T]) isNew(decision operation.Decision) bool {
	return !decision.Resync && (p.memo.retry == nil || p.memo.retry.ticket != ticketOf(p.obj, decision))
}

// triedBefore reports whether the pass's work is what was tried last.
func (p *pass[T]) triedBefore() bool {
	return p.memo.retry != nil && p.memo.retry.ticket == p.ticket
}

// isPoll reports whether the pass asks after work in progress, whose status needs no new Processing.
func (p *pass[T]) isPoll() bool {
	last := p.obj.GetExtensionStatus().GetLastOperation()
	return p.triedBefore() && p.memo.retry.polling && last != nil && last.State == gardencorev1beta1.LastOperationStateProcessing
}

// isRetry tells a retry from a new request. After a restart it has only the status to go by.
func (p *pass[T]) isRetry() bool {
	if p.memo.retry != nil {
		return p.triedBefore()
	}
	status := p.obj.GetExtensionStatus()
	last := status.GetLastOperation()
	return last != nil && last.Type == p.ticket.decision.Type && p.ticket.request != operation.Reconcile &&
		status.GetObservedGeneration() == p.ticket.generation &&
		!operation.RequestedAt(p.obj).Truncate(time.Second).After(last.LastUpdateTime.Time)
}

func (p *pass[T]) planRetry(result outcome) {
	next := &retry{ticket: p.ticket, polling: result.State == gardencorev1beta1.LastOperationStateProcessing}
	if result.Repeat && p.ticket.request == operation.None {
		next.ticket.decision.Type = gardencorev1beta1.LastOperationTypeReconcile // As a Create is once it has succeeded.
	}
	switch {
	case result.terminal:
	case result.delay > 0:
		next.at = p.now().Add(result.delay)
	default:
		if next.failures = 1; p.triedBefore() {
			next.failures += p.memo.retry.failures
		}
		next.at = after(p.now(), min(p.backoff(next.failures), cmp.Or(result.maxBackoff, p.opts.MaxBackoff)), jitter)
	}
	p.memo.retry = next
}

func (p *pass[T]) backoff(failures int) time.Duration {
	delay := p.opts.MinBackoff
	for ; failures > 1 && delay < p.opts.MaxBackoff; failures-- {
		delay *= 2
	}
	return min(delay, p.opts.MaxBackoff)
}

// planChecks starts the periods afresh after a success.
func (p *pass[T]) planChecks() {
	p.memo.resyncAt, p.memo.healthAt = after(p.now(), p.opts.ResyncPeriod, jitter), p.now()
}

// next says when to look at the object again: no sooner than notBefore, and no later than a positive atLatest.
// Periodic work has low priority, so that requests overtake it.
func (p *pass[T]) next(notBefore, atLatest time.Duration) reconcile.Result {
	p.count(p.memo, p.stateOf(p.obj))
	decision := p.decide(p.obj)
	wake, priority := p.dueAt(decision), 0
	if decision.Resync || wake.IsZero() {
		priority = handler.LowPriority
	}
	if decision.Reason == operation.UpToDate {
		wake = p.memo.resyncAt
	}
	if p.wantsHealthChecks(decision) {
		wake = earlier(wake, p.memo.healthAt)
	}
	if atLatest > 0 {
		wake = earlier(wake, p.now().Add(atLatest))
	}
	if wake.IsZero() || p.memo.gone {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: max(wake.Sub(p.now()), notBefore, soonest), Priority: &priority}
}

// after returns the end of a period, shortened at random by up to the given share, or never for no period.
func after(now time.Time, period time.Duration, share float64) time.Time {
	if period == 0 {
		return time.Time{}
	}
	return now.Add(period - time.Duration(rand.Float64()*share*float64(period))) //nolint:gosec // Not a secret.
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
