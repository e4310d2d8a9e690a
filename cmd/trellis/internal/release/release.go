// Package release is the work behind "trellis release": it deletes extension objects, and leaves what they made.
//
// An extension that knows no deletion policy destroys what an object made as soon as it sees the object deleted
// with its finalizer on. So the finalizer comes off first, by the extension's hand or else by ours.
package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/dependents"
	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/internal/phrase"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const parallelism = 32

// Release lets go of objects of one cluster.
type Release struct {
	Session *kube.Session
	Client  client.Client
	// Patience is how long to wait for an extension to take the request up.
	Patience time.Duration
	// Finalizer names the extension's, where that cannot be told. It may be [NoFinalizer].
	Finalizer string
	// Say prints a line of the result.
	Say func(format string, args ...any)

	subjects []*subject
}

// subject is an object on its way out.
type subject struct {
	// Object is the newest known version.
	*inventory.Object
	finalizers
	// wasDeleting and moved are as the command found the object.
	wasDeleting, moved bool
	// asked is the last operation at the time of the request, and pickedUp when the extension was first seen at work.
	asked    inventory.Last
	pickedUp time.Time
	// unanswered says that the extension has not let go, so that its marks are still on.
	unanswered bool
	// failed says that the extension was seen to have trouble.
	failed   bool
	gone     bool
	released bool
	err      error
}

// Choose checks the objects, and changes nothing.
func (r *Release) Choose(ctx context.Context, objects []*inventory.Object) error {
	seen, moved := map[types.UID]bool{}, map[string]bool{}
	for _, obj := range objects {
		if seen[obj.GetUID()] {
			continue
		}
		seen[obj.GetUID()] = true
		if _, known := moved[obj.GetNamespace()]; !known {
			moved[obj.GetNamespace()] = r.Session.Place(ctx, obj).Moved
		}
		moving := contract.Leaving(obj) || operation.Requested(obj) == operation.WaitForState
		s := &subject{Object: obj, finalizers: finalizersOf(obj, r.Finalizer), wasDeleting: obj.GetDeletionTimestamp() != nil, moved: moving || moved[obj.GetNamespace()]}
		switch {
		case !r.Session.KindOf(obj).Includes(obj):
			return fmt.Errorf("%s is a copy, or no extension has ever served it, so there is nothing to release; nothing was changed", obj)
		case moving && !s.wasDeleting && !contract.Releasing(obj):
			return fmt.Errorf("%s is in the middle of a move, and may have the only copy of its state; nothing was changed; finish or abort the move with trellis migrate, "+
				"or give that state up: kubectl delete leaves standing what such an object made, and if it hangs, trellis release ends it", obj)
		}
		r.subjects = append(r.subjects, s)
	}
	return nil
}

// DryRun says what Run would do.
func (r *Release) DryRun(ctx context.Context) error {
	owned, err := r.dependents(ctx)
	if err != nil {
		return err
	}
	for _, s := range r.subjects {
		r.Say("%s would be released%s", s, s.remarks())
		for _, dependent := range owned[s.GetUID()] {
			r.Say("%s would no longer own the %s %s", s, dependent.Kind, dependent.Name)
		}
	}
	return nil
}

// Run releases the objects. One that fails does not keep the others, and a second run finishes what a first has begun.
func (r *Release) Run(ctx context.Context) error {
	// An object that is being deleted goes with its finalizer, at a moment that the extension chooses.
	if slices.ContainsFunc(r.subjects, func(s *subject) bool { return s.wasDeleting }) {
		if err := r.disown(ctx); err != nil {
			return err
		}
	}
	r.each(ctx, r.request)
	r.await(ctx)
	r.each(ctx, func(_ context.Context, s *subject) error { return s.judge() })
	err := r.disown(ctx)
	if err == nil {
		// First, since no later run could tell which Secrets were theirs.
		err = r.freeSecrets(ctx)
		r.each(ctx, r.remove)
	}
	r.report(ctx)
	if ctx.Err() != nil && slices.ContainsFunc(r.subjects, func(s *subject) bool { return !s.released }) {
		return fmt.Errorf("%w; the objects that are left are paused, and the same command releases them", context.Cause(ctx))
	}
	return errors.Join(err, r.failures())
}

// each takes a step for the objects that have not failed.
func (r *Release) each(ctx context.Context, step func(context.Context, *subject) error) {
	var group errgroup.Group
	group.SetLimit(parallelism)
	for _, s := range r.subjects {
		if s.err == nil && ctx.Err() == nil {
			group.Go(func() error {
				if s.err = step(ctx, s); errors.Is(s.err, patch.ErrGone) {
					s.gone, s.released, s.err = true, true, nil
				}
				return nil
			})
		}
	}
	_ = group.Wait() // Each subject has its own error.
}

func (r *Release) failures() error {
	const shown = 5
	var failures []error
	for _, s := range r.subjects {
		if s.err != nil {
			failures = append(failures, fmt.Errorf("%s is not released: %w", s, s.err))
		}
	}
	return phrase.FirstErrors(failures, shown)
}

// request also pauses, which keeps an older Trellis extension from putting its finalizer back.
func (r *Release) request(ctx context.Context, s *subject) (err error) {
	s.Object, err = patch.Metadata(ctx, r.Client, s.Object, func(obj *inventory.Object) error {
		obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{
			operation.AnnotationDeletionPolicy: string(operation.PolicyOrphan), operation.AnnotationPaused: "true", contract.AnnotationRelease: "true",
		}))
		return nil
	})
	s.asked = s.Last()
	return err
}

// judge notes, after the wait, whether the extension has let go. It fails if it cannot tell which finalizer is the extension's.
func (s *subject) judge() error {
	if s.gone {
		return nil
	}
	if suspects := s.suspectsOn(s.Object); len(suspects) > 0 {
		return fmt.Errorf("no extension has let go of it, and it is not clear which of the finalizers %q is the extension's; it stays paused; "+
			"run the command again with --finalizer=NAME, or with --finalizer=%s if you are sure that all are other controllers'", suspects, NoFinalizer)
	}
	// Without a finalizer from the start, only status tells whether the extension took it off or somebody else.
	last, wasHeld := s.Last().Type, slices.Contains(s.seen, s.own) || len(s.suspects) > 0
	s.unanswered = s.held() || !wasHeld && last != "" && last != typeDelete
	return nil
}

func (r *Release) dependents(ctx context.Context) (dependents.Index, error) {
	api, err := discovery.NewDiscoveryClientForConfig(r.Session.Config)
	if err != nil {
		return nil, err
	}
	kinds, err := dependents.Kinds(api)
	if err != nil {
		return nil, err
	}
	namespace := r.Session.Namespace
	if slices.ContainsFunc(r.subjects, func(s *subject) bool { return s.GetNamespace() == "" }) {
		namespace = ""
	}
	return dependents.Find(ctx, r.Client, kinds, namespace)
}

func (r *Release) disown(ctx context.Context) error {
	owned, err := r.dependents(ctx)
	if err != nil {
		return fmt.Errorf("looking for what the objects own: %w; run the command again", err)
	}
	r.each(ctx, func(ctx context.Context, s *subject) error { return owned.Disown(ctx, r.Client, s.GetUID()) })
	return nil
}

// remove deletes only a version without the extension's finalizer, which one on Gardener's library may put back.
func (r *Release) remove(ctx context.Context, s *subject) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if s.Object, err = patch.Refresh(ctx, r.Client, s.Object); err != nil {
			return err
		}
		if s.Object, err = patch.Metadata(ctx, r.Client, s.Object, s.takeFinalizerOff); err != nil || s.GetDeletionTimestamp() != nil {
			return err
		}
		return r.Client.Delete(ctx, s.Copy(), client.Preconditions{UID: new(s.GetUID()), ResourceVersion: new(s.GetResourceVersion())})
	})
	if s.released = err == nil; apierrors.IsNotFound(err) {
		return patch.ErrGone
	}
	return err
}

func (s *subject) takeFinalizerOff(obj *inventory.Object) error {
	if !contract.Releasing(obj) {
		return fmt.Errorf("someone has removed its annotation %s; stop whatever applies the object, and run the command again", contract.AnnotationRelease)
	}
	controllerutil.RemoveFinalizer(obj, s.own)
	// For Gardener's deletion webhook. Not sooner, since a deletion could destroy something until now.
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{constants.ConfirmationDeletion: "true"}))
	for _, name := range obj.GetFinalizers() {
		if !slices.Contains(s.seen, name) {
			return fmt.Errorf("it has just got the finalizer %s; run the command again", name)
		}
	}
	return nil
}
