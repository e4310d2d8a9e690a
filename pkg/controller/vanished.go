package controller

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// The API server looks for finalizers when a deletion begins, and not again when it removes the object. So if someone
// deletes a new object just as we add ours, both requests succeed: the object vanishes while its first call makes
// something. Only the watch's event tells that from a finalizer that was removed on purpose, so this is the one place
// where a pass depends on an event. See https://github.com/kubernetes/kubernetes/issues/77988.

const (
	// longestRequest is the API server's. A deletion that ends later than that after our claim has begun after it.
	longestRequest = time.Minute
	// recentClaims is more objects than can be claimed while one deletion is under way.
	recentClaims = 4096
	// vanishedPatience ends the tries, since nobody can see them on an object, or stop them by force.
	vanishedPatience = 10 * time.Minute
	vanishedRetry    = 5 * time.Second

	deleteFailed = "The object was deleted just as it got its finalizer, and Delete has not succeeded. What it made may be left"
)

// vanished is apart from an object's history, since the event is handled outside any pass.
type vanished[T client.Object] struct {
	// claimed has, by UID, when this process gave a new object its finalizer, until the event of its deletion has been
	// handled. It is nil in a reconciler that gets no events.
	claimed *lru.Cache
	// byKey has a *missedDeletion until Delete is done.
	byKey sync.Map
}

// missedDeletion belongs to the pass whose turn it is.
type missedDeletion[T client.Object] struct {
	// last is the object's last version, with the deletion timestamp that it never got.
	last T
	// giveUpAt is set by the first try, since the call that is under way at the event may outlast all patience.
	giveUpAt time.Time
}

func (v *vanished[T]) note(last T, now time.Time) {
	last = objects.Copy(last)
	last.SetDeletionTimestamp(&metav1.Time{Time: now})
	v.byKey.Store(client.ObjectKeyFromObject(last), &missedDeletion[T]{last: last})
}

func (v *vanished[T]) find(key client.ObjectKey) *missedDeletion[T] {
	value, _ := v.byKey.Load(key)
	missed, _ := value.(*missedDeletion[T])
	return missed
}

func (m *missedDeletion[T]) patienceLeft(now time.Time) time.Duration {
	if m.giveUpAt.IsZero() {
		m.giveUpAt = now.Add(vanishedPatience)
	}
	return m.giveUpAt.Sub(now)
}

func (v *vanished[T]) noteClaim(uid types.UID, now time.Time) {
	if v.claimed != nil {
		v.claimed.Add(uid, now)
	}
}

// atRisk reports whether a deletion of the object may have overlooked our finalizer.
func (v *vanished[T]) atRisk(uid types.UID, now time.Time) bool {
	if v.claimed == nil {
		return false
	}
	claimed, found := v.claimed.Get(uid)
	return found && now.Sub(claimed.(time.Time)) < longestRequest
}

// noteVanished is a predicate that lets every deletion through.
func (r *Reconciler[T]) noteVanished(e event.TypedDeleteEvent[T]) bool {
	last := e.Object
	defer r.vanished.claimed.Remove(last.GetUID())
	if e.DeleteStateUnknown || last.GetDeletionTimestamp() != nil || !controllerutil.ContainsFinalizer(last, r.opts.Finalizer) ||
		!r.serves(last) || !r.vanished.atRisk(last.GetUID(), r.now()) {
		return true
	}
	// The event looks the same for an object that has gone to another shard. That must be told now, and not after a
	// long call, by when the other shard may have let it go.
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	key, unanswered := client.ObjectKeyFromObject(last), func(err error) bool { return client.IgnoreNotFound(err) != nil }
	switch err := retry.OnError(retry.DefaultBackoff, unanswered, func() error { return r.live.Get(ctx, key, objects.New[T]()) }); {
	case apierrors.IsNotFound(err):
		r.vanished.note(last, r.now())
	case err != nil:
		const note = "The %s %s may have been deleted just as it got its finalizer. If so, what it made is left. Reading it has failed: %v"
		r.report.warning(ctx, last, "Abandoned", fmt.Sprintf(note, r.kind.Kind, key, err))
	}
	return true
}

// readVanished returns no subject if there is nothing to make up for.
func (r *Reconciler[T]) readVanished(ctx context.Context, key client.ObjectKey, turn *turn[T]) (*subject[T], error) {
	missed := r.vanished.find(key)
	if missed == nil {
		return nil, nil
	}
	s, err := r.vanishedSubject(ctx, missed.last, turn)
	if s != nil || err != nil && missed.patienceLeft(r.now()) > 0 {
		return s, err
	} else if err != nil {
		r.report.warning(ctx, missed.last, "Abandoned", deleteFailed+": "+err.Error())
	}
	r.vanished.byKey.Delete(key)
	return nil, nil
}

// vanishedSubject returns none if a successor of the object's name has taken over.
func (r *Reconciler[T]) vanishedSubject(ctx context.Context, obj T, turn *turn[T]) (*subject[T], error) {
	if err := r.live.Get(ctx, client.ObjectKeyFromObject(obj), objects.New[T]()); !apierrors.IsNotFound(err) {
		return nil, err
	}
	r.remember(obj, turn)
	s, err := r.newSubject(ctx, obj, turn)
	if err == nil {
		s.vanished = true
	}
	return s, err
}

// mayYetBeCalled is false for a hold on the object itself, which nobody can lift any more.
func mayYetBeCalled(d operation.Decision) bool {
	return d.Action == operation.ActionCall || d.Reason == operation.ClusterMissing || d.Reason == operation.ShootFailed || d.Reason == operation.ShootUnreadable
}

// deleteVanished makes one try at the deletion. Nothing of it can be stored, as if each try followed a crash.
func (r *Reconciler[T]) deleteVanished(ctx context.Context, s *subject[T], duties duty) reconcile.Result {
	if duties&operations == 0 {
		return reconcile.Result{}
	}
	var res result
	key, decision := client.ObjectKeyFromObject(s.obj), r.decide(s, s.obj)
	patience := r.vanished.find(key).patienceLeft(r.now())
	if decision.Action == operation.ActionCall {
		res = r.operateTraced(ctx, s, r.newTask(s, decision))
	}
	switch {
	case res.Done(), decision.Action == operation.ActionRelease: // That needs no call.
	case mayYetBeCalled(decision) && !res.Terminal && patience > 0:
		return reconcile.Result{RequeueAfter: min(cmp.Or(res.Delay, vanishedRetry), patience)}
	default:
		r.report.warning(ctx, s.obj, "Abandoned", deleteFailed)
	}
	r.vanished.byKey.Delete(key)
	return reconcile.Result{RequeueAfter: soonest} // That pass forgets the object.
}
