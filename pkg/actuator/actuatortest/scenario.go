package actuatortest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// scenario is one operation, with the fewest steps that lead up to it.
type scenario[T actuator.Object] struct {
	name    string
	prepare func(*life[T])
	start   func(*life[T])
	// rivals are the competing changes, besides a request and a new spec, that leave a known end.
	rivals []fault
	// applies says that the operation carries out the spec, so that a new spec changes its end.
	applies bool
}

// rivalSpec returns a spec other than the one that the scenario's operation is for.
func (s *Suite[T]) rivalSpec(sc scenario[T]) T {
	if sc.name == "reconcile" {
		return s.Object
	}
	return s.changed()
}

// scenarios come shortest first.
func (s *Suite[T]) scenarios() []scenario[T] {
	create := func(l *life[T]) { l.created() }
	all := []scenario[T]{
		{name: "create", prepare: func(*life[T]) {}, start: func(l *life[T]) { l.Apply(s.Object) }, applies: true, rivals: []fault{rivalDelete, deleteAfterLoss}},
		{name: "delete", prepare: create, start: func(l *life[T]) { l.Delete() }},
		{name: "reconcile", prepare: create, start: func(l *life[T]) { l.Apply(s.changed()) }, applies: true, rivals: []fault{rivalDelete, rivalMigrate}},
	}
	all = append(all, unrequested[T](all[2].rivals)...)
	if !s.movable() {
		for i := 2; i < len(all); i++ {
			all[i].rivals = []fault{rivalDelete}
		}
		return all
	}
	migrate := func(l *life[T]) {
		l.created()
		l.Migrate()
		l.expectMigrated()
	}
	return append(all,
		scenario[T]{name: "migrate", prepare: create, start: func(l *life[T]) { l.Migrate() }},
		scenario[T]{name: "restore", prepare: migrate, start: func(l *life[T]) { l.Restore(l.Object()) }, applies: true})
}

// unrequested returns the scenarios in which the framework calls the actuator without a request: a resync, a changed
// input and a health check. Most actuators write nothing in them.
func unrequested[T actuator.Object](rivals []fault) []scenario[T] {
	const resyncPeriod = 20 * time.Second
	return []scenario[T]{
		{name: "resync", applies: true, rivals: rivals, start: func(l *life[T]) { l.Advance(resyncPeriod) }, prepare: func(l *life[T]) {
			l.opts.Controller.ResyncPeriod = resyncPeriod
			l.created()
		}},
		{name: "input", applies: true, rivals: rivals, prepare: func(l *life[T]) { l.created() }, start: func(l *life[T]) {
			l.story.tell("change an input")
			l.inputChanged.Store(true)
		}},
		{name: "check", applies: true, rivals: rivals, prepare: (*life[T]).dropFindings, start: func(l *life[T]) {
			l.Advance(cmp.Or(l.opts.Controller.HealthPeriod, 30*time.Second))
		}},
	}
}

// dropFindings leaves a new object without its health conditions, so that the next check has something to write.
func (l *life[T]) dropFindings() {
	l.created()
	obj := l.Object()
	for _, conditionType := range l.process.healthTypes {
		actuator.RemoveCondition(obj, conditionType)
	}
	l.must(l.seed.Status().Update(l.ctx, obj))
}

// ending is where an operation has left things.
type ending struct {
	object, world World
}

func (l *life[T]) ending() ending {
	obj, exists, err := l.read()
	l.must(err)
	if !exists {
		return ending{World{"the object": "gone"}, l.observe()}
	}
	raw, err := patch.StatusJSON(obj)
	l.must(err)
	var fields map[string]json.RawMessage
	l.must(json.Unmarshal(raw, &fields))
	state := World{
		"the object":               "there",
		"its finalizers":           fmt.Sprint(slices.Sorted(slices.Values(obj.GetFinalizers()))),
		"the fields of its status": strings.Join(slices.Sorted(maps.Keys(fields)), ", "),
		"its being migrated":       fmt.Sprint(contract.Migrated(obj)),
	}
	if request := operation.Requested(obj); !contract.Migrated(obj) || request != operation.Reconcile { // That one waits for a restore.
		state["its being ready"], state["its request"] = fmt.Sprint(isReady(obj)), string(request)
	} else {
		state["its being ready"], state["its request"] = "false", ""
	}
	for _, conditionType := range l.process.healthTypes {
		state["its condition "+string(conditionType)] = fmt.Sprint(actuator.Condition(obj, conditionType) != nil)
	}
	return ending{state, l.observe()}
}

// finish takes the object from wherever it is to its end. before is the world that a restore must find, if known.
func (l *life[T]) finish(before World) {
	l.hooks.Store(&hooks{})
	obj, exists, err := l.read()
	l.must(err)
	if exists && contract.Migrated(obj) {
		if world := l.restored(); before != nil {
			l.expectNo("After Restore", world.changes(before))
		}
	}
	if exists {
		l.Delete()
	}
	l.expectNothingLeft()
}

// trace is what an undisturbed operation did.
type trace struct {
	// writes says of each write whether it was to the object itself.
	writes   []bool
	calls    int
	requests []seenRequest
}

type seenRequest struct {
	what  string
	reads bool
}

// follow records a trace until the returned function is called.
func (l *life[T]) follow() (stop func() trace) {
	var mu sync.Mutex
	var seen trace
	l.hooks.Store(&hooks{
		checks: true,
		write: func(w write) error {
			mu.Lock()
			seen.writes = append(seen.writes, l.isSubject(w.obj))
			mu.Unlock()
			return w.send()
		},
		request: func(r request) (*http.Response, error) {
			mu.Lock()
			seen.requests = append(seen.requests, seenRequest{r.Method + " " + r.URL.String(), r.reads()})
			mu.Unlock()
			return r.send()
		},
		call: func(ctx context.Context, _ Method, call func(context.Context) error) error {
			mu.Lock()
			seen.calls++
			mu.Unlock()
			return call(ctx)
		},
	})
	return func() trace {
		l.hooks.Store(&hooks{})
		mu.Lock()
		defer mu.Unlock()
		return seen
	}
}

// failing reports whether the object has given up, as it does after a terminal error.
func failing(obj actuator.Object) bool {
	last := obj.GetExtensionStatus().GetLastOperation()
	return last == nil || last.State != gardencorev1beta1.LastOperationStateSucceeded
}
