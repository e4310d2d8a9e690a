package controller

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/trellis-kit/trellis/internal/dependents"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller/internal/schedule"
	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

const (
	// marksPatience is how long an actuator may fail to take its marks off before the object goes with them on.
	marksPatience = 10 * time.Second
	// disownTimeout allows for a list of every kind in a large cluster.
	disownTimeout = 5 * time.Minute
)

// withinPatience ends an orphan's deletion that does not come to an end. To let go must work with the backend gone.
func (r *Reconciler[T]) withinPatience(ctx context.Context, s *subject[T], t *task, res result) result {
	patience := r.opts.Timeout
	if res.Failed() {
		patience, res.Delay, res.maxBackoff = marksPatience, 0, marksPatience/5
	}
	if res.Done() || !t.work.force && !res.Terminal && r.now().Sub(t.began) < patience {
		return res
	}
	r.report.abandoned(ctx, s.obj, t.work, s.mask.Apply(res.Message))
	return result{Outcome: statusupdater.Outcome{Result: actuator.ResultOf(nil)}}
}

// disown keeps the garbage collector from deleting what an orphan owns. Unlike marks, that is never given up on.
func (r *Reconciler[T]) disown(ctx context.Context, s *subject[T], t *task) error {
	if !t.work.orphan || r.env.Kinds == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, disownTimeout)
	defer cancel()
	index, err := r.dependents.since(doneMaking(s), s.obj.GetNamespace(), func() (dependents.Index, error) {
		kinds, err := r.env.Kinds.Kinds()
		if err != nil {
			return nil, err
		}
		return dependents.Find(ctx, r.live, kinds, s.obj.GetNamespace())
	})
	if err == nil {
		err = r.opts.Leading()
	}
	if err == nil {
		err = index.Disown(ctx, r.live, s.obj.GetUID())
	}
	if err != nil {
		return fmt.Errorf("%w; if the extension cannot do that, \"trellis release\" does it with your rights", err)
	}
	return nil
}

// doneMaking is a time by which the object had all the dependents that it was let go with.
func doneMaking[T actuator.Object](s *subject[T]) time.Time {
	done := time.Now()
	// So a backlog of deletions shares a search. The timestamp is cut off at the second.
	if deleted := s.obj.GetDeletionTimestamp(); deleted != nil {
		done = schedule.Earlier(done, deleted.Add(time.Second))
	}
	if s.history.called.After(done) {
		return s.history.called
	}
	return done
}

// recentDependents lets the orphans of a namespace share one search, which takes a list of every kind.
type recentDependents struct {
	mu          sync.Mutex
	byNamespace map[string]dependentsSearch
}

type dependentsSearch struct {
	began time.Time
	index dependents.Index
}

// since returns the result of a search that began after the given time.
func (d *recentDependents) since(earliest time.Time, namespace string, find func() (dependents.Index, error)) (dependents.Index, error) {
	asked := time.Now()
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.byNamespace, func(_ string, search dependentsSearch) bool { return asked.Sub(search.began) > marksPatience })
	if search, ok := d.byNamespace[namespace]; ok && search.began.After(earliest) {
		return search.index, nil
	}
	began := time.Now()
	index, err := find()
	if err == nil {
		d.byNamespace[namespace] = dependentsSearch{began, index}
	}
	return index, err
}
