package controller

import (
	"context"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller/internal/call"
	"github.com/trellis-kit/trellis/pkg/controller/internal/changes"
	"github.com/trellis-kit/trellis/pkg/controller/internal/schedule"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

var errTurnedAway = actuator.InProgress(0, "Waiting for a turn at a backend that has timed out for other objects", 0)

// slotRequest guesses that the objects of a namespace which share their Secrets also share a backend.
func (r *Reconciler[T]) slotRequest(s *subject[T], fresh bool) schedule.Request {
	return schedule.Request{
		Guess: "namespace " + s.obj.GetNamespace() + s.inputs.SecretNames(),
		Basis: s.inputs.Fingerprint + strconv.FormatInt(s.obj.GetGeneration(), 10),
		Fresh: fresh,
	}
}

// call calls the method that the task needs.
func (r *Reconciler[T]) call(ctx context.Context, s *subject[T], t *task, slot *schedule.Slot) call.Return[T] {
	c := r.newCall(ctx, s, t.work.method(), r.opts.Timeout)
	c.Save = func(ctx context.Context, changes *statusupdater.Changes[T]) error {
		return s.save(ctx, t.attempt, changes)
	}
	s.resyncing = t.attempt.Resync
	unannounced := t.attempt.First
	if unannounced { // An actuator always sees its operation as Processing, stored or not.
		c.Object = s.updater.Begun(s.obj, t.attempt)
	}
	c.WhileSlow = func(ctx context.Context) error {
		if unannounced { // The call goes on if this fails, since its outcome replaces it anyway.
			unannounced = false
			r.report.writeFailure(ctx, s.obj, &s.mask, s.save(ctx, t.attempt, nil))
		}
		return r.lookAgain(ctx, s, t.work)
	}
	return r.run(ctx, s, slot, c)
}

// lookAgain does for an object what cannot wait for the end of a slow call, since no other pass can have it until
// then. It cuts the call short for a force deletion or a change of the deletion policy, and puts a lost finalizer back.
func (r *Reconciler[T]) lookAgain(ctx context.Context, s *subject[T], running work) error {
	obj := objects.New[T]()
	err := r.env.Cache.Get(ctx, client.ObjectKeyFromObject(s.obj), obj, client.UnsafeDisableDeepCopy)
	if err == nil && obj.GetUID() == s.obj.GetUID() && !objects.Older(obj.GetResourceVersion(), s.obj.GetResourceVersion()) {
		if namespace, err := r.namespaces.Read(ctx, obj.GetNamespace()); err == nil {
			due := namespace.Decide(obj, operation.Facts{Finalizer: r.opts.Finalizer, DeletionPolicy: r.opts.DeletionPolicy})
			spared := running.operation == typeDelete && !running.orphan && (due.Orphan || due.Reason == operation.PolicyUnreadable)
			if spared || !running.force && (due.Force || due.Action == operation.ActionRelease && due.Type == typeDelete) {
				return errOvertaken
			}
		}
		if !controllerutil.ContainsFinalizer(obj, r.opts.Finalizer) && obj.GetResourceVersion() != s.obj.GetResourceVersion() {
			s.obj = obj
			r.report.writeFailure(ctx, obj, &s.mask, r.protect(ctx, s))
		}
	}
	return r.opts.Leading()
}

// newCall is what operations and health checks have in common.
func (r *Reconciler[T]) newCall(ctx context.Context, s *subject[T], method actuator.Method, timeout time.Duration) call.Call[T] {
	for _, secret := range r.inputs.Secrets(ctx, s.inputs) { // The actuator may read them with a client of its own.
		s.mask.Learn(secret)
	}
	namespace := s.obj.GetNamespace()
	return call.Call[T]{
		Actuator: r.actuator, Interceptors: r.opts.Interceptors, Method: method, Timeout: timeout,
		Object: s.obj, Cluster: s.namespace.Cluster, Mask: &s.mask,
		Scope: actuator.Scope{
			Client: patch.Rebasing(writes.Recording(r.env.Client, "")), SeedName: r.opts.SeedName, Namespace: namespace,
			Secret: func(ctx context.Context, key client.ObjectKey) (*corev1.Secret, error) {
				secret, err := r.inputs.Secret(ctx, namespace, key)
				if err == nil {
					s.mask.Learn(secret)
				}
				return secret.DeepCopy(), err
			},
		},
	}
}

// run makes a call, unless this process no longer leads, and tells the bulkhead how it went.
func (r *Reconciler[T]) run(ctx context.Context, s *subject[T], slot *schedule.Slot, c call.Call[T]) call.Return[T] {
	if err := r.opts.Leading(); err != nil {
		return call.Return[T]{Result: actuator.ResultOf(err), CutShort: err}
	}
	ctx, turnAway := context.WithCancelCause(ctx)
	defer turnAway(nil)
	c.Scope.UseBackend = func(name string) error {
		if slot.Use(name) {
			return nil
		}
		turnAway(errTurnedAway)
		return errTurnedAway
	}
	ret := r.runReported(ctx, s, c)
	// These may end well without having reached the backend, so only their timeouts say anything about it.
	inconclusive := ret.MadeNothing || c.Method == actuator.MethodMigrate || c.Method == actuator.MethodForceDelete
	switch {
	case slot.Refused():
		slot.Ended(false)
		ret.Result, ret.CutShort = actuator.ResultOf(errTurnedAway), nil
	case ret.CutShort == nil && (ret.TimedOut || !inconclusive):
		slot.Ended(ret.TimedOut)
	}
	return ret
}

// runReported makes a call, and passes on what it warns of and what it has changed.
func (r *Reconciler[T]) runReported(ctx context.Context, s *subject[T], c call.Call[T]) call.Return[T] {
	made, within := &changes.Collector{Mask: &s.mask}, ctx
	if r.actuator.DryRun {
		within = made.Watch(ctx, &writes.Log{Subject: r.targetOf(c.Object)})
	}
	c.Scope.Report = made.Add
	c.Scope.Warn = func(reason, message string) { r.report.warning(ctx, c.Object, reason, s.mask.Apply(message)) }
	c.Running = func() func() { return r.report.running(c.Object, &s.history.reported, c.Timeout) }
	ret := c.Run(within, &s.history.remains)
	tell := func(list []actuator.Change) { r.report.changed(ctx, c.Object, c.Method, list) }
	list := made.Close(tell)
	if tell(list); s.resyncing && len(list) > 0 {
		r.report.repaired(c.Object)
	}
	if c.Method != actuator.MethodOrphan {
		s.history.called = time.Now()
	}
	return ret
}

func (r *Reconciler[T]) targetOf(obj T) writes.Target {
	return writes.Target{Kind: r.kind.GroupKind(), ObjectKey: client.ObjectKeyFromObject(obj)}
}

func (w work) method() actuator.Method {
	switch {
	case w.orphan:
		return actuator.MethodOrphan
	case w.force:
		return actuator.MethodForceDelete
	case w.operation == typeDelete:
		return actuator.MethodDelete
	case w.operation == typeMigrate:
		return actuator.MethodMigrate
	case w.operation == typeRestore:
		return actuator.MethodRestore
	}
	return actuator.MethodReconcile
}
