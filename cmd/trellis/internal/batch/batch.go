// Package batch moves or restores many namespaces: it checks them all, and then runs a few at a time.
package batch

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/pkg/migration"
)

// A plan holds its namespace's objects, and its checks age. Within these bounds it is kept for the run, and else
// made again.
const (
	maxKeptObjects = 2000
	maxPlanAge     = 5 * time.Minute
)

// Result is how far a namespace has come.
type Result string

// The results, as the JSON summary has them.
const (
	// Pending namespaces have not been changed, and no check of theirs has failed.
	Pending Result = "pending"
	// Refused namespaces have failed a check, and have not been changed.
	Refused Result = "refused"
	// Failed namespaces have been begun, and not finished.
	Failed Result = "failed"
	Done   Result = "done"
	// Unchanged namespaces were done before.
	Unchanged Result = "unchanged"
)

// Job is the work for one namespace, and what has become of it.
type Job struct {
	Namespace string   `json:"namespace"`
	Result    Result   `json:"result"`
	Objects   int      `json:"objects"`
	Error     string   `json:"error,omitempty"`
	Notes     []string `json:"notes,omitempty"`
	Backup    *Backup  `json:"backup,omitempty"`

	// Plan is called for a job that is pending, perhaps more than once.
	Plan func(context.Context, migration.Options) (*migration.Plan, error) `json:"-"`

	kept      *migration.Plan
	checkedAt time.Time
	// troubled says that an extension has reported an error.
	troubled bool
	// reached is the most that each step has had done, in any try.
	reached map[string]int
}

// Backup is what a job restores.
type Backup struct {
	File    string    `json:"file"`
	TakenAt time.Time `json:"takenAt,omitzero"`
	// Cluster is the UID of kube-system where it was taken.
	Cluster string `json:"cluster,omitempty"`
}

// Batch is jobs between the same two ends.
type Batch struct {
	Jobs []*Job
	// Concurrency is how many are under way at once.
	Concurrency int
	Options     migration.Options
	Tally       *screen.Tally

	// advancedAt is when any job last came further.
	advancedAt atomic.Pointer[time.Time]
}

// Check plans each pending job, and changes nothing.
func (b *Batch) Check(ctx context.Context) {
	var objects atomic.Int64
	b.each(ctx, "Checked", func(job *Job) string {
		if plan := b.plan(ctx, job); plan != nil && objects.Add(int64(len(plan.Objects))) <= maxKeptObjects {
			job.kept, job.checkedAt = plan, time.Now()
		}
		return ""
	})
}

// Run carries out each pending job, whatever becomes of the others.
func (b *Batch) Run(ctx context.Context) {
	b.each(ctx, "Finished", func(job *Job) string {
		switch b.run(ctx, job); job.Result {
		case Done:
			return "done"
		case Unchanged:
			return "nothing to do"
		case Pending:
			return "not begun"
		}
		return string(job.Result) + ": " + job.Error
	})
}

// each begins no job once the context has ended.
func (b *Batch) each(ctx context.Context, title string, do func(*Job) (outcome string)) {
	pending := b.With(Pending)
	b.Tally.Begin(title, len(pending))
	defer b.Tally.End()
	var group errgroup.Group
	group.SetLimit(b.Concurrency)
	for _, job := range pending {
		group.Go(func() error {
			if ctx.Err() == nil {
				outcome := do(job)
				b.Tally.Finish(job.Namespace, outcome, job.Error != "")
			}
			return nil
		})
	}
	_ = group.Wait() // Each job keeps its own error.
}

// plan returns nil if the job is not to run.
func (b *Batch) plan(ctx context.Context, job *Job) *migration.Plan {
	plan, err := job.Plan(ctx, b.optionsFor(job))
	switch {
	case err != nil && ctx.Err() != nil:
		return nil
	case err != nil:
		job.Result, job.Error = Refused, screen.OneLine(err)
		return nil
	}
	if job.Notes = plan.Notes; len(plan.Steps) == 0 {
		job.Result = Unchanged
		return nil
	}
	job.Objects = len(plan.Objects)
	return plan
}

func (b *Batch) run(ctx context.Context, job *Job) {
	plan := job.kept
	if job.kept = nil; plan == nil || time.Since(job.checkedAt) > maxPlanAge {
		plan = b.plan(ctx, job)
	}
	for plan != nil {
		err := plan.Run(ctx)
		if err == nil {
			job.Result, job.Error = Done, ""
			return
		}
		job.Result, job.Error = Failed, screen.OneLine(err)
		// Objects that nothing has picked up may only be queueing behind those of the other namespaces.
		queueing := errors.Is(err, migration.ErrStalled) && !job.troubled && b.advancing()
		if plan = nil; queueing {
			plan, _ = job.Plan(ctx, b.optionsFor(job)) // Without one, the first error stands.
		}
	}
}

// advancing reports whether any job has come further within the patience. The stalled job that asks cannot be that one.
func (b *Batch) advancing() bool {
	last := b.advancedAt.Load()
	return last != nil && time.Since(*last) < b.Options.Patience
}

func (b *Batch) optionsFor(job *Job) migration.Options {
	opts := b.Options
	opts.Progress = func(now migration.Progress) {
		if job.reached == nil {
			job.reached = map[string]int{}
		}
		if now.Done > job.reached[now.Step] {
			job.reached[now.Step] = now.Done
			b.advancedAt.Store(new(time.Now()))
		}
		job.troubled = job.troubled || now.Trouble != ""
		b.Tally.Show(job.Namespace, now)
	}
	return opts
}

// With returns the jobs that have the result.
func (b *Batch) With(result Result) (jobs []*Job) {
	for _, job := range b.Jobs {
		if job.Result == result {
			jobs = append(jobs, job)
		}
	}
	return jobs
}
