package actuatortest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const resyncPeriod = time.Minute

// model is what a user may expect after any history.
type model struct {
	h       *Harness[record]
	cloud   *cloud
	auditor *auditor
	// trouble is how the backend fails at present, if it does.
	trouble string
	specs   int
	// input is what the actuator reads besides the spec, and lastInput what its last success read.
	input, lastInput int
	health           string
	// serial is what the last call put into providerStatus, if that call's process can still store it.
	serial   cloudState
	serialOf *process[record]
	// requested is the generation for which a reconcile was last requested, and applied says what each stood for.
	requested int64
	applied   map[int64]string
}

func newModel(t *rapid.T, c client.WithWatch) *model {
	m := &model{cloud: newCloud(), applied: map[int64]string{}}
	opts := controller.Options{
		ResyncPeriod: rapid.SampledFrom([]time.Duration{0, resyncPeriod}).Draw(t, "resync"), FollowSpec: rapid.Bool().Draw(t, "follow"),
		MinBackoff: 10 * time.Second, Timeout: time.Second,
	}
	m.auditor = &auditor{cloud: m.cloud, followSpec: opts.FollowSpec}
	m.h = newHarness(t, c, func(context.Context, client.Client) actuator.Actuator[record] {
		sound := m.cloud.sound()
		funcs := actuator.Funcs[record]{
			ReconcileFunc: m.troubled(m.noting(sound.Reconcile)), MigrateFunc: m.troubled(sound.Migrate), DeleteFunc: m.troubled(sound.Delete),
			InputsFunc: func(record, *cluster.Cluster) []actuator.Input {
				return []actuator.Input{actuator.ValueInput(fmt.Sprint(m.input))}
			},
		}
		funcs.HealthTypes, funcs.CheckHealthFunc = fitness(func() string { return m.health })
		return funcs
	}, Options{Controller: opts})
	m.h.witness = m.auditor
	return m
}

func (m *model) close() {
	m.h.close()
	time.Sleep(time.Minute) // Lets the timers of ended calls run out.
}

// noting stores a new serial for each new input, and cannot say it again: like a credential that is shown once.
func (m *model) noting(reconcile actuator.Func[record]) actuator.Func[record] {
	return func(ctx context.Context, log logr.Logger, obj record, c *cluster.Cluster) error {
		if err := reconcile(ctx, log, obj, c); err != nil || m.lastInput == m.input {
			return err
		}
		m.lastInput, m.serial, m.serialOf, m.auditor.gaveUp = m.input, cloudState{m.cloud.newID()}, m.h.process, false
		return actuator.SetProviderStatus(obj, m.serial)
	}
}

func (m *model) troubled(method actuator.Func[record]) actuator.Func[record] {
	return func(ctx context.Context, log logr.Logger, obj record, c *cluster.Cluster) error {
		m.applied[obj.Generation] = obj.Spec.Values[0]
		switch m.trouble {
		case "error":
			return errors.New("trouble: error")
		case "terminal":
			return actuator.Terminal(errors.New("trouble: terminal"))
		case "made nothing":
			return actuator.MadeNothing(errors.New("trouble: made nothing"))
		case "panic":
			panic("trouble: panic")
		case "progress":
			return actuator.InProgress(50, "", 20*time.Second)
		case "late error":
			return errors.Join(method(ctx, log, obj, c), errors.New("trouble: late error"))
		}
		return method(ctx, log, obj, c)
	}
}

func (m *model) newSpec() record {
	m.specs++
	obj := sampleRecord()
	obj.Spec.Values = []string{fmt.Sprint("192.0.2.", m.specs)}
	return obj
}

func (m *model) actions() map[string]func(*rapid.T) {
	faults := slices.Concat(writeFaults, objectFaults, callFaults, frameworkFaults, []fault{rivalSpec, rivalMigrate, rivalDelete})
	troubles := []string{"", "", "", "", "error", "terminal", "made nothing", "panic", "progress", "late error"}
	requests := []operation.Name{operation.Reconcile, operation.Reconcile, operation.Restore, operation.Migrate}
	steps := map[string]func(*rapid.T, record){
		"apply": func(*rapid.T, record) { m.h.Apply(m.newSpec()) },
		"edit":  func(*rapid.T, record) { m.h.Edit(func(obj record) { obj.Spec = m.newSpec().Spec }) },
		"request": func(t *rapid.T, obj record) {
			name := rapid.SampledFrom(requests).Draw(t, "name")
			if err := m.h.request(name); !errors.Is(err, operation.ErrOtherRequest) {
				if name == operation.Reconcile {
					m.requested = obj.Generation
				}
				m.h.step(err)
			}
		},
		"move or delete": func(t *rapid.T, obj record) {
			if contract.Migrated(obj) && rapid.Bool().Draw(t, "move") {
				m.requested, m.serialOf = 0, nil
				m.h.Restore(obj)
			} else {
				m.h.Delete()
			}
		},
		"trouble": func(t *rapid.T, _ record) { m.trouble = rapid.SampledFrom(troubles).Draw(t, "kind") },
		"restart": func(*rapid.T, record) { m.h.Restart() },
		"wait":    m.wait,
		"input": func(t *rapid.T, _ record) {
			if m.input++; rapid.Bool().Draw(t, "while it is down") {
				m.h.Restart()
			}
			m.h.Advance(0)
		},
		"health": func(*rapid.T, record) {
			m.health = m.cloud.newID()
			m.h.Advance(30 * time.Second)
		},
		"replace": m.replace,
		"meddle": func(*rapid.T, record) {
			m.h.must(meddle(m.h))
			m.h.Edit(func(obj record) {
				if !controllerutil.RemoveFinalizer(obj, neighbourKey) && obj.DeletionTimestamp == nil {
					controllerutil.AddFinalizer(obj, neighbourKey)
				}
			})
		},
	}
	actions := map[string]func(*rapid.T){"": m.check}
	for name, step := range steps {
		actions[name] = func(t *rapid.T) {
			if rapid.Bool().Draw(t, "disturbed") {
				m.h.arm(injection{rapid.SampledFrom(faults).Draw(t, "fault"), rapid.IntRange(1, 4).Draw(t, "nth")}, m.newSpec())
			} else if name == "input" { // So that its resync is disturbed often enough.
				m.h.arm(injection{failForPass, 1}, m.newSpec())
			}
			if obj, exists, _ := m.h.read(); exists {
				step(t, obj)
				return
			}
			clear(m.cloud.things) // What a migrated object left belongs to another seed.
			m.requested, m.auditor.owed, m.serialOf = 0, false, nil
			m.h.Apply(m.newSpec())
		}
	}
	return actions
}

// replace drops the finalizer, as "kubectl replace" does. It holds G2 for that: the finalizer is back at once.
func (m *model) replace(t *rapid.T, before record) {
	m.h.hooks.Store(&hooks{})
	if before.Status.ObservedGeneration == 0 || before.DeletionTimestamp != nil || isMoving(before) || operation.Requested(before) != operation.None {
		return
	}
	if after := m.h.Edit(func(obj record) { controllerutil.RemoveFinalizer(obj, ourFinalizer) }).Object(); !slices.Contains(after.Finalizers, ourFinalizer) {
		t.Fatalf("G2: the finalizer has not come back\n\n%s", m.h)
	}
}

// wait also holds G6 for an object that is at rest, and G4 for one whose backend fails.
func (m *model) wait(t *rapid.T, before record) {
	m.h.hooks.Store(&hooks{})
	m.h.endHang()
	calls, settled := len(m.h.Calls()), m.isSettled(before)
	after, exists, _ := m.h.Advance(resyncPeriod).read()
	made := m.h.Calls()[calls:]
	switch {
	case len(made) > 6:
		t.Fatalf("G6: %d calls in a minute\n\n%s", len(made), m.h)
	case !exists:
	case m.trouble == "" && settled && after.ResourceVersion != before.ResourceVersion:
		t.Fatalf("G6: a resync that found no change wrote\n\n%s", m.h)
	case m.trouble != "" && m.trouble != "progress" && len(made) > 0 &&
		(after.Status.LastError == nil || !strings.Contains(after.Status.LastError.Description, "trouble: "+m.trouble)):
		t.Fatalf("G4: a failure has not reached lastError\n\n%s", m.h)
	case m.trouble == "" && isReady(before) && after.Generation == after.Status.ObservedGeneration && after.DeletionTimestamp == nil &&
		operation.Requested(after) == operation.None && !m.isSettled(after):
		t.Fatalf("G1: after a minute, a changed input, a finding or the state of a resync is still missing\n\n%s", m.h)
	}
}

// isSettled reports whether the object is ready, and shows all that the actuator has to say.
func (m *model) isSettled(obj record) bool {
	serial, _ := actuator.ProviderStatus[cloudState](obj)
	lost := m.serialOf != m.h.process || m.auditor.gaveUp
	return isReady(obj) && m.lastInput == m.input && contract.Condition(obj, fit).Message == m.health && contract.Condition(obj, fit).Type == fit && (lost || serial == m.serial)
}

func (m *model) check(t *rapid.T) {
	if findings := m.auditor.findings; len(findings) > 0 {
		t.Fatalf("%s\n\n%s", strings.Join(findings, "\n"), m.h)
	}
}

// checkEnd heals everything, and expects all that was asked for to have been done.
func (m *model) checkEnd(t *rapid.T) {
	m.trouble = ""
	m.h.hooks.Store(&hooks{})
	obj, exists, _ := m.h.Restart().Settle().read()
	m.auditor.verdict(m.h)
	m.check(t)
	world, observed := m.cloud.all(), obj.Status.ObservedGeneration
	switch {
	case !exists, contract.Migrated(obj):
	case obj.DeletionTimestamp != nil:
		if slices.Contains(obj.Finalizers, ourFinalizer) {
			t.Fatalf("G2: the deletion is stuck\n\n%s", m.h)
		}
	case failing(obj) && observed != obj.Generation && !m.auditor.asked && !m.auditor.followSpec && strings.HasPrefix(stateOf(obj), "Reconcile/") &&
		operation.Requested(obj) == operation.None && observed >= m.requested: // An unfinished resync waits with the new spec for a request.
	case failing(obj), operation.Requested(obj) != operation.None, observed < m.requested:
		t.Fatalf("G1: a request has not been carried out\n\n%s", m.h)
	case len(world) != 1 || world[idOf(obj)] != m.applied[observed]:
		t.Fatalf("G4: the world is %v, but generation %d asked for %s\n\n%s", world, observed, m.applied[observed], m.h)
	}
}
