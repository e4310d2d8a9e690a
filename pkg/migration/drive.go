package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	defaultParallelism = 32
	defaultPatience    = 30 * time.Second
	firstPause         = 20 * time.Millisecond
	longestPause       = time.Second
)

// phase takes pairs to a goal, in rounds: verify that the move is still ours, write, wait, read.
type phase struct {
	*move
	title string
	// pairs returns the pairs as last read or written.
	pairs func() []*pair
	read  func(context.Context) error
	done  func(*pair) bool
	// advance makes the writes that a pair needs now, if any. first is set in the first round.
	advance func(ctx context.Context, p *pair, first bool) error
	// awaited returns the object for whose extension a pair waits, in the cluster at. Both may be nil.
	awaited func(*pair) *object
	at      *site
	// grace is added to the patience.
	grace time.Duration
}

// refusal is an error that another round would not mend.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func lasting(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused || patch.Rejected(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)
}

// drive repeats rounds until every pair is done. It gives up at an error that lasts, or once the patience has run out
// with no pair finished and no extension at work on a first try.
func (ph phase) drive(ctx context.Context) error {
	ph.to.phases.Add(1)
	defer ph.to.phases.Add(-1)
	patience := cmp.Or(ph.opts.Patience, defaultPatience) + ph.grace
	pending := ph.pending()
	pause, progressAt := firstPause, time.Now()
	for first := true; len(pending) > 0; first = false {
		before := len(pending)
		trouble := ph.write(ctx, pending, first)
		if pending = ph.pending(); len(pending) > 0 && !lasting(trouble) {
			if err := sleep(ctx, ph.to.stretched(pause)); err != nil {
				return fmt.Errorf("%w, with %s unfinished", err, some(pending))
			}
			started := time.Now()
			trouble = errors.Join(trouble, ph.read(ctx))
			// Long lists are read seldom, so that they take little of the API server from the extensions.
			pause, pending = max(min(pause*3/2, longestPause), 2*time.Since(started)), ph.pending()
		}
		working, retrying := ph.activity(pending)
		switch {
		case lasting(trouble):
			return trouble
		case len(pending) < before, working && trouble == nil:
			progressAt = time.Now()
		case time.Since(progressAt) > patience && (!retrying || trouble != nil):
			return fmt.Errorf("%w for %s: %w", ErrStalled, patience, cmp.Or(trouble, ph.explain(ctx, pending)))
		}
	}
	return nil
}

// pending also reports progress.
func (ph phase) pending() []*pair {
	all := ph.pairs()
	pending := slices.DeleteFunc(slices.Clone(all), ph.done)
	progress := Progress{Step: ph.title, Done: len(all) - len(pending), Total: len(all)}
	for _, obj := range ph.awaitedIn(pending) {
		if failure := obj.GetExtensionStatus().GetLastError(); failure != nil {
			progress.Trouble = fmt.Sprintf("%s: %s", obj, failure.Description)
			break
		}
	}
	if progress.Total > 0 {
		ph.report(progress)
	}
	return pending
}

// write returns a lasting error at once, and else one of those that the next round may not meet.
func (ph phase) write(ctx context.Context, pending []*pair, first bool) error {
	if err := ph.verify(ctx); err != nil {
		return err
	}
	var (
		mu      sync.Mutex
		trouble error
		total   = len(ph.pairs())
		done    = total - len(pending)
	)
	err := each(ctx, ph.opts, pending, func(ctx context.Context, p *pair) error {
		err := ph.advance(ctx, p, first)
		if lasting(err) {
			return err
		}
		finished := ph.done(p)
		mu.Lock()
		defer mu.Unlock()
		if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			trouble = cmp.Or(trouble, err)
		}
		if finished {
			done++
			ph.report(Progress{Step: ph.title, Done: done, Total: total})
		}
		return nil
	})
	return cmp.Or(err, trouble)
}

func (ph phase) awaitedIn(pending []*pair) (objects []*object) {
	for _, p := range pending {
		if ph.awaited != nil && ph.awaited(p) != nil {
			objects = append(objects, ph.awaited(p))
		}
	}
	return objects
}

// activity tells first tries, which count as progress, from retries, which are only let finish.
func (ph phase) activity(pending []*pair) (working, retrying bool) {
	for _, obj := range ph.awaitedIn(pending) {
		if obj.Last().State == gardencorev1beta1.LastOperationStateProcessing {
			working, retrying = working || !failing(obj), retrying || failing(obj)
		}
	}
	return working, retrying
}

func (ph phase) explain(ctx context.Context, pending []*pair) error {
	awaited := ph.awaitedIn(pending)
	if len(awaited) == 0 {
		return fmt.Errorf("something keeps changing %s; suspend what applies them", some(pending))
	}
	place, _ := ph.at.place(ctx) // It only adds to the explanation.
	var findings []error
	for _, obj := range awaited {
		switch reason, failure := place.Waiting(obj), obj.GetExtensionStatus().GetLastError(); {
		case reason == operation.NotPickedUp:
			findings = append(findings, fmt.Errorf("%s: %s (is one running for the type %q?)", obj, reason.Explain(), obj.GetExtensionSpec().GetExtensionType()))
		case failure != nil:
			findings = append(findings, fmt.Errorf("%s: %s", obj, failure.Description))
		default:
			findings = append(findings, fmt.Errorf("%s: %s", obj, cmp.Or(reason.Explain(), obj.Last().String())))
		}
	}
	return ph.at.blame(errors.Join(few(findings), ph.cureForStrays(pending, place)))
}

func (ph phase) cureForStrays(pending []*pair, place operation.Namespace) error {
	strays := slices.DeleteFunc(slices.Clone(pending), func(p *pair) bool {
		return !ph.unserved(p) || ph.awaited(p) == nil || place.Waiting(ph.awaited(p)) != operation.NotPickedUp
	})
	if len(strays) == 0 {
		return nil
	}
	return fmt.Errorf("if no extension is meant to serve %s, delete them in both clusters", some(strays))
}

func (m *move) report(progress Progress) {
	if m.opts.Progress != nil {
		m.opts.Progress(progress)
	}
}

func each[T any](ctx context.Context, opts Options, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(max(opts.Parallelism, 0), defaultParallelism))
	for _, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, item)
		})
	}
	return group.Wait()
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pause):
		return nil
	}
}
