package actuatortest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	replayVariable = "TRELLIS_REPLAY"
	// maxCalls bounds the crashes after the polls of one operation, which are much alike.
	maxCalls = 4
	// maxReads bounds, for the same reason, the disturbed reads of one address.
	maxReads = 3
)

var (
	writeFaults  = []fault{crashBefore, crashAfter, failOnce, failForPass, loseReply}
	objectFaults = []fault{staleRead, staleRestart, rivalRequest}
)

// Sweep runs create, delete, reconcile, a resync, a changed input, a health check, migrate and restore again and
// again, each time with one fault. At every write, the actuator's own included, it crashes before it, crashes after
// it, fails it, loses its reply, serves a stale read, and lands a competing request, spec change or deletion. Just
// after each call it crashes, and it gives the call up as one that hangs.
//
// At every request that goes through [Transport] it crashes before and after, loses the reply, answers 504 after the
// request has had its effect, and answers 429, 500 or 401 in its place. Only the last may be taken as terminal.
//
// After the fault it restarts the extension, and compares the object and the world with those of an undisturbed
// run. Then it deletes the object, and checks that nothing is left.
//
// The simplest operations are tried first, so the first failure is the easiest to read. It is printed with a value for
// the environment variable TRELLIS_REPLAY that runs that fault alone. Run [Conformance] before Sweep: it names the rule
// that an actuator breaks.
func Sweep[T actuator.Object](t TB, suite Suite[T]) {
	t.Helper()
	suite.prepare(t)
	s := &sweep[T]{t: t, Suite: &suite, undisturbed: map[reference][]ending{}}
	trials, err := s.choose(os.Getenv(replayVariable))
	if err != nil {
		t.Fatalf("%v", err)
	}
	struck := 0
	for _, trial := range trials {
		if s.try(trial) {
			struck++
		}
	}
	if struck == 0 {
		t.Fatalf("The fault %s never struck: the operation has fewer writes, calls or requests.", trials[0])
	}
	t.Logf("Faults survived: %d", struck)
}

type sweep[T actuator.Object] struct {
	*Suite[T]
	t           TB
	undisturbed map[reference][]ending
}

// reference names an undisturbed run: a scenario, perhaps followed by the rival's spec.
type reference struct {
	scenario string
	changed  bool
}

type trial[T actuator.Object] struct {
	scenario[T]
	injection
}

func (t trial[T]) String() string {
	return fmt.Sprintf("%s/%s/%d", t.name, t.fault, t.nth)
}

func (s *sweep[T]) choose(replay string) ([]trial[T], error) {
	if replay != "" {
		return s.parse(replay)
	}
	var trials []trial[T]
	for _, sc := range s.scenarios() {
		trials = append(trials, s.trialsOf(sc, s.rehearse(sc, false))...)
	}
	return sample(trials, s.MaxFaults), nil
}

func (s *sweep[T]) parse(replay string) ([]trial[T], error) {
	if parts := strings.Split(replay, "/"); len(parts) == 3 {
		nth, _ := strconv.Atoi(parts[2])
		for _, sc := range s.scenarios() {
			known := s.faultsOf(sc)
			if sc.name == parts[0] && slices.Contains(known, fault(parts[1])) && nth > 0 {
				s.rehearse(sc, false)
				return []trial[T]{{sc, injection{fault(parts[1]), nth}}}, nil
			}
		}
	}
	return nil, fmt.Errorf("%s=%s names no fault of this sweep; copy the value that a failure printed, or unset it", replayVariable, replay)
}

func (s *sweep[T]) faultsOf(sc scenario[T]) []fault {
	faults := slices.Concat(callFaults, requestFaults, writeFaults, objectFaults)
	if s.Change != nil {
		faults = append(faults, rivalSpec)
	}
	if s.witness != nil {
		faults = append(faults, frameworkFaults...)
	}
	return append(faults, sc.rivals...)
}

func (s *sweep[T]) trialsOf(sc scenario[T], seen trace) (trials []trial[T]) {
	for _, f := range s.faultsOf(sc) {
		if f.isAtRequest() {
			trials = append(trials, requestTrials(sc, f, seen.requests)...)
			continue
		}
		for nth := 1; f.isAtCall() && nth <= seen.calls; nth++ {
			if nth < maxCalls || nth == seen.calls {
				trials = append(trials, trial[T]{sc, injection{f, nth}})
			}
		}
		for i, toObject := range seen.writes {
			if !f.isAtCall() && (toObject || slices.Contains(writeFaults, f)) {
				trials = append(trials, trial[T]{sc, injection{f, i + 1}})
			}
		}
	}
	return trials
}

func requestTrials[T actuator.Object](sc scenario[T], f fault, requests []seenRequest) (trials []trial[T]) {
	repeats := map[string]int{}
	for i, r := range requests {
		if repeats[r.what]++; !r.reads || !f.needsEffect() && repeats[r.what] <= maxReads {
			trials = append(trials, trial[T]{sc, injection{f, i + 1}})
		}
	}
	return trials
}

// sample picks at most limit trials: the crashes after a call first, then others by a fixed shuffle. They keep their
// order.
func sample[T actuator.Object](trials []trial[T], limit int) []trial[T] {
	if limit == 0 || limit >= len(trials) {
		return trials
	}
	order := rand.New(rand.NewPCG(1, 1)).Perm(len(trials))
	rank := func(i int) int {
		if trials[i].fault == crashAfterCall {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
	var chosen []trial[T]
	for _, i := range slices.Sorted(slices.Values(order[:limit])) {
		chosen = append(chosen, trials[i])
	}
	return chosen
}

// rehearse runs a scenario undisturbed, and keeps its ending.
func (s *sweep[T]) rehearse(sc scenario[T], changed bool) (seen trace) {
	s.t.Helper()
	heading := fmt.Sprintf("The actuator fails at %s even without a fault.", sc.name)
	s.live(framed{TB: s.t, heading: heading, cure: "Conformance names the rule that it breaks."}, func(l *life[T]) {
		sc.prepare(l)
		stop := l.follow()
		sc.start(l)
		l.Settle()
		seen = stop()
		if changed {
			l.Apply(s.rivalSpec(sc)).Settle()
		}
		if obj, exists, _ := l.read(); exists && failing(obj) {
			l.must(errors.New("the operation has not succeeded"))
		}
		key := reference{sc.name, changed}
		s.undisturbed[key] = append(s.undisturbed[key], l.ending())
		l.finish(nil)
	})
	return seen
}

// try reports whether the fault struck. A run can have fewer writes than its rehearsal, if a backend was quicker.
func (s *sweep[T]) try(tr trial[T]) (struck bool) {
	s.t.Helper()
	t := framed{
		TB: s.t, heading: fmt.Sprintf("The actuator does not survive the fault %s.", tr), cure: tr.fault.cure(tr.name),
		footer: fmt.Sprintf("To replay this story alone, run the test with %s=%s", replayVariable, tr),
	}
	var end ending
	var story string
	s.live(t, func(l *life[T]) {
		tr.prepare(l)
		before := l.observe()
		struck = l.endure(tr)
		end, story = l.ending(), l.story.String()
		if tr.fault == rivalSpec || tr.fault == rivalMigrate {
			before = nil
		}
		if tr.name == "restore" && before != nil {
			l.expectNo("After Restore", end.world.changes(before))
		}
		if tr.fault != rivalSpec && tr.fault != rivalMigrate && !tr.fault.deletes() {
			l.expectSameObject(end, s.undisturbed[reference{tr.name, false}][0])
		}
		l.finish(before)
	})
	if !struck || tr.fault == rivalMigrate || tr.fault.deletes() {
		return struck // endure has checked that the rival had its way.
	}
	if findings := s.compare(end, tr); len(findings) > 0 {
		t.Fatalf("Compared with an undisturbed run:\n%s\n\nWhat happened:\n%s", listed(findings), story)
	}
	return struck
}

// expectSameObject fails early, while the story is short and the status can still be shown.
func (l *life[T]) expectSameObject(end, undisturbed ending) {
	l.expectNo("Compared with an undisturbed run", end.object.changes(undisturbed.object))
}

// endure runs the operation with its fault, and then restarts the extension.
func (l *life[T]) endure(tr trial[T]) (struck bool) {
	result := l.arm(tr.injection, l.suite.rivalSpec(tr.scenario))
	tr.start(l)
	l.Settle()
	l.hooks.Store(&hooks{})
	if err := result.rivalErr.Load(); err != nil {
		l.must(*err)
	}
	if last := l.lastResult(); last.Terminal && tr.fault.passes() && result.struck.Load() { // A restart would hide it.
		l.t = l.t.(framed).curing("Return it as a plain error. actuator.Terminal is for what only a person can cure.")
		l.must(fmt.Errorf("%s took a passing failure as terminal, so it is never retried: %s", l.lastMethod(), last.Message))
	}
	l.Restart().Settle()
	switch struck = result.struck.Load(); {
	case struck && tr.fault == rivalMigrate:
		l.expectMigrated()
	case struck && tr.fault.deletes():
		l.expectNothingLeft()
	case struck && tr.fault == rivalSpec && tr.name == "restore": // The new spec had to wait for its request.
		l.Request(operation.Reconcile).Settle()
	}
	return struck
}

// compare lists how a disturbed run's ending differs from an undisturbed one's. If the worlds differ, it runs the
// scenario undisturbed a second time, to tell a real difference from a value that is new in each run, such as an ID.
func (s *sweep[T]) compare(end ending, tr trial[T]) []string {
	key := reference{tr.name, tr.fault == rivalSpec && tr.applies}
	rehearsal := func(i int) ending {
		for len(s.undisturbed[key]) <= i {
			s.rehearse(tr.scenario, key.changed)
		}
		return s.undisturbed[key][i]
	}
	findings := end.object.changes(rehearsal(0).object)
	if len(end.world.changes(rehearsal(0).world)) > 0 {
		findings = append(findings, end.world.departures(rehearsal(0).world, rehearsal(1).world)...)
	}
	return findings
}
