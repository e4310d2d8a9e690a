// Package sweep crash-tests an extension binary from outside. It plays gardenlet, stands between the extension and the
// API server, disturbs each write of each operation in turn, and checks six guarantees: no request is lost,
// nothing leaks, nothing moved is destroyed, status is true, others' data survives, and there is no hot loop.
//
// A story is one run of the object from creation to deletion, with one fault. A rehearsal is such a run without one.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/playground"
	"github.com/trellis-kit/trellis/internal/contract"
)

// ErrFindings says that a guarantee is broken. The report has been printed.
var ErrFindings = errors.New("a guarantee is broken")

// Options say what to sweep.
type Options struct {
	// Config and Kubeconfig give an administrator's access to a cluster in which nothing else serves the object.
	Config     *rest.Config
	Kubeconfig string
	// Command runs the extension.
	Command []string
	// Manifests are one extension object, and what the extension reads.
	Manifests []*unstructured.Unstructured
	// Change, if set, is merged into the spec before a reconcile.
	Change map[string]any
	// Observe, if set, is a shell command that prints a line for each thing outside.
	Observe string
	// Operations are those to disturb; none means all. Replay, if set, is the only story to run.
	Operations []Operation
	Replay     *Story
	// Patience is how long one operation may take.
	Patience time.Duration

	// Log is the path of the file that gets the extension's output.
	Log string
	// Out gets the report, and Progress what is under way.
	Out, Progress io.Writer
	// Again returns the command line that replays a story.
	Again func(Story) string
}

type sweep struct {
	Options
	seed   *seed
	proxy  *proxy
	log    *os.File
	report report
	// endings are what the rehearsals of each operation have made.
	endings map[Operation][]world
}

// errUnclean ends a sweep whose later stories would begin among an earlier one's remains.
var errUnclean = errors.New("the last story has left things behind outside, so the sweep stops here; remove them before the next")

// Run sweeps, and prints the findings as it goes and then a verdict.
func Run(ctx context.Context, opts Options) (err error) {
	if err := checkCommand(opts.Command); err != nil {
		return err
	}
	s := &sweep{Options: opts, endings: map[Operation][]world{}}
	if s.seed, err = newSeed(ctx, opts.Config, opts.Manifests); err != nil {
		return err
	}
	if s.proxy, err = newProxy(opts.Config); err != nil {
		return err
	}
	if s.log, err = os.Create(opts.Log); err != nil {
		return fmt.Errorf("%w; give --log a file that can be written", err)
	}
	defer s.log.Close()
	stop, err := playground.ManageResources(opts.Config)
	if err != nil {
		return err
	}
	defer stop()

	if err = s.all(ctx); err != nil && len(s.report.findings) == 0 {
		return err
	}
	s.printVerdict(err == nil)
	if len(s.report.findings) > 0 {
		return errors.Join(ErrFindings, err)
	}
	return nil
}

func (s *sweep) all(ctx context.Context) error {
	chosen := s.Operations
	if s.Replay != nil {
		chosen = []Operation{s.Replay.operation}
	}
	immovable := contract.TraitsOf(s.seed.sample).Immovable
	if immovable && slices.ContainsFunc(chosen, Operation.moves) {
		return fmt.Errorf("a %s is never migrated or restored; choose another operation", s.seed.sample.GetKind())
	}
	if s.Replay != nil {
		return s.replay(ctx, *s.Replay)
	}
	for _, op := range operations {
		if len(chosen) > 0 && !slices.Contains(chosen, op) || immovable && op.moves() {
			continue
		}
		if err := s.disturb(ctx, op); err != nil {
			return err
		}
	}
	return nil
}

// disturb learns an operation's writes from a rehearsal, and then tries each fault at each.
func (s *sweep) disturb(ctx context.Context, op Operation) error {
	fmt.Fprintf(s.Progress, "%s: rehearsing\n", op)
	rehearsal, found, err := s.try(ctx, Story{operation: op})
	if found || err != nil { // Each fault would only find the same.
		s.report.undisturbed = append(s.report.undisturbed, string(op))
		return err
	}
	fmt.Fprintf(s.Progress, "%s: trying %d faults at each of %d writes\n", op, len(faults), rehearsal.writes)
	for nth := 1; nth <= rehearsal.writes; nth++ {
		for _, f := range faults {
			if _, _, err := s.try(ctx, Story{op, f, nth}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *sweep) replay(ctx context.Context, story Story) error {
	l, found, err := s.try(ctx, story)
	if found || err != nil {
		return err
	}
	if story.fault != "" && !l.struck {
		return fmt.Errorf("the fault of %s never struck, because the %s has had only %d writes", story, story.operation, l.writes)
	}
	s.print("%s breaks no guarantee.\n\nWhat happened:\n%s\n", story, indent(l.lines))
	return nil
}

// try runs a story, and reports what it finds.
func (s *sweep) try(ctx context.Context, story Story) (l *life, found bool, err error) {
	l, err = s.run(ctx, story)
	if err == nil && l.struck {
		err = s.compare(ctx, l)
	}
	f, found := errors.AsType[*finding](err)
	if err != nil && !found {
		return l, false, err
	}
	s.note(story, l, f)
	if !found {
		return l, false, nil
	}
	err = s.expect(ctx, func(now world) error {
		if len(now.without(l.empty)) > 0 {
			return errUnclean
		}
		return nil
	})
	return l, true, err
}

// run runs a story, and then removes from the seed all that the story has created.
func (s *sweep) run(ctx context.Context, story Story) (*life, error) {
	l := &life{sweep: s, story: story}
	fmt.Fprintf(s.log, "--- %s\n", story)
	err := l.live(ctx)
	stopErr := l.stop(ctx, nothing)
	if errors.Is(err, errSeeLog) {
		fmt.Fprint(s.Progress, playground.LogTail(s.Log))
	}
	if isHeld(l.object) { // The story has ended early, and the extension gets the chance to clean up.
		epilogue := &life{sweep: s, object: l.object}
		_ = epilogue.deleteObject(ctx, true) // The world shows whether it did.
		stopErr = errors.Join(stopErr, epilogue.stop(ctx, nothing))
	}
	if err == nil && story.fault == "" {
		s.endings[story.operation] = append(s.endings[story.operation], l.ending)
	}
	return l, cmp.Or(context.Cause(ctx), err, stopErr, s.seed.purge(ctx, everything))
}

func nothing(*unstructured.Unstructured) bool    { return false }
func everything(*unstructured.Unstructured) bool { return true }

// compare checks that a disturbed create or reconcile has made the same things as its rehearsal. If they differ, it
// rehearses once more, to tell a real difference from a value that is new in each run, such as an ID.
func (s *sweep) compare(ctx context.Context, l *life) error {
	op := l.story.operation
	if s.Observe == "" || op != create && op != reconcile {
		return nil
	}
	for i := range 2 {
		if len(s.endings[op]) <= i {
			if _, err := s.run(ctx, Story{operation: op}); err != nil {
				return fmt.Errorf("rehearsing the %s: %s", op, err.Error()) // Not a finding of this story.
			}
		}
		if slices.Equal(l.ending, s.endings[op][i]) {
			return nil
		}
	}
	return l.ending.departure(s.endings[op][0], s.endings[op][1])
}
