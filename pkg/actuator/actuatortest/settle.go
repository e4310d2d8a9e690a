package actuatortest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	// maxPasses in a row, with no time between them, are a hot loop.
	maxPasses = 50
	// maxFailures is how often Settle retries an error, and how often it follows RepeatAfter.
	maxFailures = 10
	// restartTime is how long the extension is down.
	restartTime = 2 * time.Second
	// The first few waits take no real time. Later ones take more and more, so that a real backend can catch up.
	freeWaits    = 3
	firstPause   = 5 * time.Millisecond
	longestPause = 500 * time.Millisecond
)

// Settle skips the delays between polls and retries until the operation has succeeded, has failed terminally or
// is held back. It fails the test after ten retries in vain, or when [Options.Patience] runs out.
func (h *Harness[T]) Settle() *Harness[T] {
	h.t.Helper()
	h.must(h.settle())
	return h
}

// Advance moves the reconciler's clock, and does the retries, resyncs and health checks that fall due on the way.
func (h *Harness[T]) Advance(d time.Duration) *Harness[T] {
	h.t.Helper()
	h.story.tell("wait %s", d)
	for h.must(h.run()); d > 0; h.must(h.run()) {
		next := d
		if h.requeue.RequeueAfter > 0 {
			next = min(d, h.requeue.RequeueAfter)
		}
		h.clock.SetTime(h.clock.Now().Add(next))
		d -= next
	}
	return h
}

func (h *Harness[T]) settle() error {
	deadline, pause, retries := time.Now().Add(h.opts.Patience), firstPause, 0
	for waits := 0; ; waits++ {
		if err := h.run(); err != nil {
			return err
		}
		obj, exists, err := h.read()
		if err != nil || !exists || !h.unfinished(obj) {
			return err
		}
		if !h.polling(obj) {
			retries++
		}
		switch {
		case retries > maxFailures && obj.GetExtensionStatus().GetLastError() == nil && contract.NeedsRepeat(obj):
			return nil // It succeeds, and asks for a repeat each time.
		case retries > maxFailures:
			return fmt.Errorf("the operation still fails after %d retries: %s", maxFailures, h.lastResult().Message)
		case time.Now().After(deadline):
			return fmt.Errorf("the operation is unfinished after %s; raise Options.Patience if it needs longer", h.opts.Patience)
		case waits >= freeWaits:
			time.Sleep(min(pause, h.requeue.RequeueAfter))
			pause = min(2*pause, longestPause)
		}
		h.clock.SetTime(h.clock.Now().Add(h.requeue.RequeueAfter))
	}
}

// unfinished tells retries and polls from periodic work, which never ends.
func (h *Harness[T]) unfinished(obj T) bool {
	periodic := h.requeue.Priority != nil && *h.requeue.Priority == handler.LowPriority
	return h.requeue.RequeueAfter > 0 && (!periodic || contract.NeedsRepeat(obj) || h.retriesResync(obj))
}

// retriesResync reports whether a resync that is unfinished, and has low priority like any, will be tried again.
func (h *Harness[T]) retriesResync(obj T) bool {
	paused, _ := operation.Switch(obj, operation.AnnotationPaused)
	return contract.Resyncing(obj) && !paused && obj.GetGeneration() == obj.GetExtensionStatus().GetObservedGeneration() && !h.lastResult().Terminal
}

// polling reports whether the actuator itself has asked to wait.
func (h *Harness[T]) polling(obj T) bool {
	last := h.lastResult()
	return contract.LastOperation(obj).State == gardencorev1beta1.LastOperationStateProcessing || last.Failed() && last.Delay > 0
}

func (h *Harness[T]) lastResult() (result actuator.Result) {
	if calls := h.Calls(); len(calls) > 0 {
		result = actuator.ResultOf(calls[len(calls)-1].Err)
	}
	return result
}

func (h *Harness[T]) lastMethod() Method {
	calls := h.Calls()
	return calls[len(calls)-1].Method
}

// run stands in for the watches: every write or call wakes the object again, and so does a start.
func (h *Harness[T]) run() error {
	if h.key.Name == "" {
		return nil
	}
	for range maxPasses {
		h.passDue.Store(false)
		if err := h.pass(); err != nil || !h.passDue.Load() || h.exited.Load() {
			return err
		}
	}
	return fmt.Errorf("the reconciler is in a hot loop: %d passes in a row made a write or a call", maxPasses)
}

func (h *Harness[T]) pass() (err error) {
	if h.process == nil {
		if h.process, err = h.startProcess(); err != nil {
			return errors.Join(err, h.stopProcess())
		}
	}
	if hung := h.hung.Load(); hung != nil {
		if hung.passes++; hung.passes > hangingPasses {
			h.endHang()
		}
	}
	p := h.process
	h.requeue, err = p.Reconcile(p.ctx, reconcile.Request{NamespacedName: h.key})
	if err == nil && !h.passDue.Load() && !p.deposed.Load() {
		err = h.tidy(p)
	}
	h.refusing.Store(false)
	if err := errors.Join(h.manageResources(), h.manageMachines()); err != nil {
		return err
	}
	switch {
	case p.deposed.Load(): // It thaws with its queue full, and then finds out.
		_, _ = p.Reconcile(p.ctx, reconcile.Request{NamespacedName: h.key})
		h.passDue.Store(true)
		return p.stop()
	case p.ctx.Err() != nil:
		h.passDue.Store(true)
		h.story.tell("restart")
		return h.stopProcess()
	case h.passDue.Load():
		return nil // A write has failed, at worst, and the next pass tries it again.
	}
	return err
}

// tidy stands in for the watch on held Secrets, and for Kubernetes' garbage collector.
func (h *Harness[T]) tidy(p *process[T]) error {
	obj, exists, err := h.read()
	if err != nil || exists && len(obj.GetFinalizers()) > 0 {
		return err
	}
	for _, r := range h.seed.registered() {
		if r.kind.GroupKind() != (schema.GroupKind{Kind: "Secret"}) {
			continue
		}
		if _, err := p.ReconcileSecret(p.ctx, reconcile.Request{NamespacedName: r.key}); err != nil {
			return err
		}
	}
	if exists {
		return nil
	}
	kind, _ := h.seed.GroupVersionKindFor(obj)
	return h.seed.purge(h.ctx, func(dependent *unstructured.Unstructured) bool {
		return slices.ContainsFunc(dependent.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
			return owner.Kind == kind.Kind && owner.Name == h.key.Name
		})
	})
}

func (h *Harness[T]) stopProcess() error {
	p := h.process
	if p == nil {
		return nil
	}
	err := p.stop()
	h.process = nil
	// Requests are stamped with real time, and status is never older than its request.
	h.clock.SetTime(slices.MaxFunc([]time.Time{h.clock.Now(), time.Now()}, time.Time.Compare).Add(restartTime))
	return err
}
