package actuatortest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// promptly is how soon a call must return once its context has ended.
const promptly = 5 * time.Second

// Conformance fails the test, naming the rule, unless the actuator keeps all of these:
//
//   - Reconcile makes what the object describes.
//   - Delete leaves nothing.
//   - A repeated call changes nothing.
//   - Delete tolerates what is already gone.
//   - Migrate destroys nothing.
//   - A fresh actuator restores from state and resources alone.
//   - Restore brings providerStatus back.
//   - An object whose create never succeeded can be deleted.
//   - An object leaves its neighbour's things alone, if there is a [Suite.Neighbour].
//   - A cancelled context is honoured.
//   - A plan changes nothing.
//   - A plan shows what is to do, and is empty after a success.
//
// Moves are left out for the kinds that never move, and plans for an actuator that has none.
func Conformance[T actuator.Object](t TB, suite Suite[T]) {
	t.Helper()
	suite.prepare(t)
	for _, r := range rules[T]() {
		if suite.movable() || !r.moves {
			suite.live(breaking(t, r.name, r.advice), r.check)
		}
	}
}

const (
	deletion    = "Delete leaves nothing"
	restoring   = "A fresh actuator restores from state and resources alone"
	keepInState = "Keep what must be remembered in status.state (actuator.SetState), not in memory, providerStatus or the cluster, and have Restore read it."
	removeAll   = "Delete must remove all that Reconcile made, under earlier specs too, and return InProgress until it is gone."
)

func breaking(t TB, rule, cure string) framed {
	return framed{TB: unframed(t), heading: fmt.Sprintf("The actuator breaks the rule %q.", rule), cure: cure}
}

type rule[T actuator.Object] struct {
	name, advice string
	moves        bool
	check        func(*life[T])
}

// rules are in an order in which each relies only on those before it, so that a failure names its true cause.
func rules[T actuator.Object]() []rule[T] {
	const (
		making  = "Reconcile makes what the object describes"
		repeats = "A repeated call changes nothing"
		lookup  = "Any call may be repeated. Look for what exists before making it."
		unmade  = "An object whose create never succeeded can be deleted"
	)
	return []rule[T]{
		{name: making, check: (*life[T]).checkCreate, advice: "Suite.Options must give it all that it reads, such as its Secret."},
		{name: deletion, check: (*life[T]).checkDeleteAfterChange, advice: removeAll},
		{name: making, check: (*life[T]).checkChange, advice: "Update what exists, too."},
		{name: repeats, check: (*life[T]).checkRepeatedReconcile, advice: lookup},
		{name: "Delete tolerates what is already gone", check: (*life[T]).checkRepeatedDelete, advice: `Take "not found" for success.`},
		{name: "Migrate destroys nothing", moves: true, check: (*life[T]).checkMigrate,
			advice: "Migrate only lets go. Another cluster carries on. Set keepObjects (managedresource.Keep) before deleting a ManagedResource."},
		{name: restoring, moves: true, check: (*life[T]).checkRestore, advice: keepInState},
		{name: repeats, moves: true, check: (*life[T]).checkRepeatedMove, advice: lookup},
		{name: unmade, check: (*life[T]).checkDeleteOfUnmade, advice: "Delete may meet an object that has no state, and for which nothing exists."},
		{name: unmade, check: (*life[T]).checkDeleteOfUnrecorded,
			advice: "Derive names from the object, or store them with actuator.SaveStatus before making anything."},
		{name: "An object leaves its neighbour's things alone", check: (*life[T]).checkNeighbour,
			advice: "Put the namespace into every name, tag and cache key that is made from the object's name."},
		{name: "A cancelled context is honoured", check: (*life[T]).checkCancellation,
			advice: "Pass ctx to all that the method does, and return its error."},
		{name: "A plan changes nothing", check: (*life[T]).checkPlanIsHarmless,
			advice: "Plan may only look. An actuator that changes anything but Kubernetes objects is not DryRunSafe."},
		{name: "A plan shows what is to do, and is empty after a success", check: (*life[T]).checkPlanIsRight,
			advice: "Compare what is there with what is wanted, in the same way as Reconcile does."},
	}
}

// checkCreate also deletes the object, so that the next rule starts with nothing outside. A failure of that deletion is
// reported under the rule for Delete.
func (l *life[T]) checkCreate() {
	if unchanged := len(l.created().changes(l.empty)) == 0; unchanged && !l.suite.ReadOnly {
		l.must(errors.New("Suite.Observe sees nothing new; have it report what the actuator makes, or set Suite.ReadOnly"))
	}
	l.t = breaking(l.t, deletion, removeAll)
	l.deleted()
}

func (l *life[T]) checkDeleteAfterChange() {
	if l.suite.Change != nil {
		l.created()
		l.Apply(l.suite.changed())
		l.expectReady()
		l.deleted()
	}
}

func (l *life[T]) checkChange() {
	if l.suite.Change == nil || l.suite.ReadOnly {
		return
	}
	before := l.created()
	l.Apply(l.suite.changed())
	if len(l.expectReady().changes(before)) == 0 {
		l.must(errors.New("Suite.Observe sees nothing of Suite.Change"))
	}
	l.deleted()
}

func (l *life[T]) checkRepeatedReconcile() {
	world, saved := l.created(), l.saved()
	l.Request(operation.Reconcile)
	l.expectNo("After a second Reconcile", append(l.expectReady().changes(world), l.saved().changes(saved)...))
	l.deleted()
}

// saved returns what would move with the object.
func (l *life[T]) saved() World {
	status := l.Object().GetExtensionStatus()
	state, stateErr := actuator.State[map[string]any](l.Object())
	raw, err := json.Marshal(state) // Sorts the keys.
	l.must(errors.Join(stateErr, err))
	return World{"status.state": string(raw), "status.resources": fmt.Sprint(status.GetResources())}
}

func (l *life[T]) checkRepeatedDelete() {
	l.created()
	l.afterSuccess(Delete, l.loseOutcome)
	l.deleted()
}

func (l *life[T]) checkMigrate() {
	world := l.created()
	l.Migrate()
	l.expectNo("After Migrate", l.expectMigrated().losses(world))
	// Only a restore leads to a deletion, which clears the way for the next life. A failure from here on is Restore's.
	l.t = breaking(l.t, restoring, keepInState)
	l.Request(operation.Restore)
	l.expectNo("After Restore", l.expectReady().changes(world))
	l.deleted()
}

func (l *life[T]) checkRestore() {
	world, published := l.created(), l.published()
	l.Migrate()
	l.expectMigrated()
	l.expectNo("After Restore", l.restored().changes(world))
	if lost := published.Difference(l.published()); lost.Len() > 0 {
		l.t = breaking(l.t, "Restore brings providerStatus back", "It does not move with the object, and Gardener reads it before the next Reconcile. Have Restore set it.")
		l.expectNo("After Restore, status.providerStatus lacks", sets.List(lost))
	}
	l.Request(operation.Reconcile)
	l.expectNo("After the first Reconcile in the new cluster", l.expectReady().changes(world))
	l.deleted()
}

// published names the fields of providerStatus that have a value. The values may change with the seed.
func (l *life[T]) published() sets.Set[string] {
	fields, err := actuator.ProviderStatus[map[string]json.RawMessage](l.Object())
	l.must(err)
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool {
		return slices.Contains([]string{"null", `""`, "[]", "{}", "0", "false"}, string(value))
	})
	return sets.KeySet(fields)
}

func (l *life[T]) checkRepeatedMove() {
	world := l.created()
	l.afterSuccess(Migrate, l.loseOutcome)
	l.Migrate()
	l.expectNo("After a second Migrate", l.expectMigrated().losses(world))
	l.afterSuccess(Restore, l.loseOutcome)
	l.expectNo("After a second Restore", l.restored().changes(world))
	l.deleted()
}

func (l *life[T]) checkDeleteOfUnmade() {
	l.hooks.Store(&hooks{call: func(ctx context.Context, method Method, call func(context.Context) error) error {
		if method == Reconcile {
			l.story.tell("! Reconcile fails before it has done anything")
			return errors.New("the backend cannot be reached")
		}
		return call(ctx)
	}})
	l.Apply(l.suite.Object)
	l.deleted()
}

// checkDeleteOfUnrecorded crashes after the first Reconcile has made its things and before status is stored. The object
// is deleted meanwhile, so Delete must find those things without any state.
func (l *life[T]) checkDeleteOfUnrecorded() {
	var deleteErr error
	l.afterSuccess(Reconcile, func() {
		l.crash("just after the call")
		deleteErr = l.delete()
	})
	l.Apply(l.suite.Object).Settle()
	l.must(deleteErr)
	if _, exists, _ := l.read(); exists && l.Object().GetDeletionTimestamp() == nil { // It never returned nil.
		l.Delete()
	}
	l.expectNothingLeft()
}

func (l *life[T]) checkCancellation() {
	l.cancelled(Reconcile, true, func() { l.Apply(l.suite.Object) })
	l.expectReady()
	if l.suite.movable() {
		l.cancelled(Migrate, false, func() { l.Migrate() })
		l.expectMigrated()
		l.cancelled(Restore, false, func() { l.Restore(l.Object()) })
		l.expectReady()
	}
	l.cancelled(Delete, true, func() { l.Delete() })
	l.expectNothingLeft()
}

// cancelled takes a step whose call gets a context that has already ended. If the method has work to do outside, it
// must leave that undone and return an error. Any other method need only return promptly.
func (l *life[T]) cancelled(method Method, hasWork bool, step func()) {
	var verdict atomic.Pointer[error]
	l.hooks.Store(&hooks{call: func(ctx context.Context, _ Method, call func(context.Context) error) error {
		l.story.tell("! the context ends before the call")
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		limit := min(promptly, l.opts.Patience)
		late := time.AfterFunc(limit, func() {
			verdict.Store(new(fmt.Errorf("%s has not returned %s after its context ended", method, limit)))
			l.process.kill()
		})
		defer late.Stop()
		next := &hooks{}
		switch succeeded := call(ctx) == nil; {
		case succeeded && method == Delete: // It may have had nothing to do, so take its word and see what is left.
			next.call = func(context.Context, Method, func(context.Context) error) error { return nil }
		case succeeded && hasWork && !l.suite.ReadOnly:
			verdict.CompareAndSwap(nil, new(fmt.Errorf("%s reported success, though its context had ended", method)))
		}
		l.hooks.Store(next)
		return actuator.Terminal(context.Canceled) // Holds the object still until the restart.
	}})
	before := l.observe()
	step()
	if err := verdict.Load(); err != nil {
		l.must(*err)
	}
	if hasWork {
		l.expectNo(fmt.Sprintf("After %s with a context that had ended", method), l.observe().changes(before))
	}
	l.Restart()
}
