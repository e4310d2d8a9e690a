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
	// byKey has an object's last version until Delete is done, with the deletion timestamp that it never got.
	byKey sync.Map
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
		obj := objects.Copy(last)
		obj.SetDeletionTimestamp(&metav1.Time{Time: r.now()})
		r.vanished.byKey.Store(key, obj)
	case err != nil:
		const note = "The %s %s may have been deleted just as it got its finalizer. If so, what it made is left. Reading it has failed: %v"
		r.report.warning(ctx, last, "Abandoned", fmt.Sprintf(note, r.kind.Kind, key, err))
	}
	return true
}

// readVanished returns no subject if there is nothing to make up for.
func (r *Reconciler[T]) readVanished(ctx context.Context, key client.ObjectKey, turn *turn[T]) (*subject[T], error) {
	value, _ := r.vanished.byKey.Load(key)
	obj, found := value.(T)
	if !found {
		return nil, nil
	}
	s, err := r.vanishedSubject(ctx, obj, turn)
	if s != nil || err != nil && r.patientWith(obj) {
		return s, err
	} else if err != nil {
		r.report.warning(ctx, obj, "Abandoned", deleteFailed+": "+err.Error())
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

func (r *Reconciler[T]) patientWith(obj T) bool {
	return r.now().Sub(obj.GetDeletionTimestamp().Time) < vanishedPatience
}

// deleteVanished makes one try at the deletion. Nothing of it can be stored, as if each try followed a crash.
func (r *Reconciler[T]) deleteVanished(ctx context.Context, s *subject[T], duties duty) reconcile.Result {
	if duties&operations == 0 {
		return reconcile.Result{}
	}
	var res result
	decision := r.decide(s, s.obj)
	if decision.Action == operation.ActionCall {
		res = r.operateTraced(ctx, s, r.newTask(s, decision))
	}
	switch {
	case res.Done(), decision.Action == operation.ActionRelease: // That needs no call.
	case decision.Action == operation.ActionCall && !res.Terminal && r.patientWith(s.obj): // Nobody can lift a hold on it.
		return reconcile.Result{RequeueAfter: cmp.Or(res.Delay, vanishedRetry)}
	default:
		r.report.warning(ctx, s.obj, "Abandoned", deleteFailed)
	}
	r.vanished.byKey.Delete(client.ObjectKeyFromObject(s.obj))
	return reconcile.Result{RequeueAfter: soonest} // That pass forgets the object.
}
