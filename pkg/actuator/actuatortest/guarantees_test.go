package actuatortest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/operation"
)

var _ = Describe("The framework", func() {
	It("keeps G1 to G6 through every fault of the sweep", func() {
		c, t := newCloud(), &spy{TB: GinkgoT()}
		suite := c.suite(c.sound)
		var auditors []*auditor
		suite.witness = func() witness[record] {
			auditors = append(auditors, &auditor{cloud: c})
			if len(auditors)%4 == 0 {
				auditors[len(auditors)-1].duringCall = func(h *Harness[record]) { Expect(meddle(h)).To(Succeed()) }
			}
			return auditors[len(auditors)-1]
		}
		suite.Object.Annotations = map[string]string{neighbourKey: "first"}
		Sweep(t, suite)
		for _, a := range auditors {
			Expect(a.findings).To(BeEmpty())
		}
		Expect(len(auditors)).To(BeNumerically(">", 140), t.logged)
	})

	// Search further with -rapid.checks=5000 -rapid.seed=N.
	It("keeps G1 to G6 through random requests, edits, failures and restarts", func() {
		setUnlessGiven("rapid.seed", "1")
		setUnlessGiven("rapid.checks", "20")
		setUnlessGiven("rapid.nofailfile", "true")
		newCluster, err := connect[record](Options{})
		Expect(err).NotTo(HaveOccurred())
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			m := newModel(t, newCluster())
			defer m.h.close()
			t.Repeat(m.actions())
			m.checkEnd(t)
		})
	})
})

func setUnlessGiven(name, value string) {
	GinkgoHelper()
	given := false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == name })
	if !given {
		Expect(flag.Set(name, value)).To(Succeed())
	}
}

const resyncPeriod = time.Minute

// model is what a user may expect after any history.
type model struct {
	h       *Harness[record]
	cloud   *cloud
	auditor *auditor
	// trouble is how the backend fails at present, if it does.
	trouble string
	specs   int
	// requested is the generation for which a reconcile was last requested, and applied says what each stood for.
	requested int64
	applied   map[int64]string
}

func newModel(t *rapid.T, c client.WithWatch) *model {
	m := &model{cloud: newCloud(), applied: map[int64]string{}}
	m.auditor = &auditor{cloud: m.cloud}
	opts := Options{Controller: controller.Options{ResyncPeriod: resyncPeriod, MinBackoff: 10 * time.Second, FollowSpec: rapid.Bool().Draw(t, "follow")}}
	m.h = newHarness(t, c, func(context.Context, client.Client) actuator.Actuator[record] {
		funcs := m.cloud.sound()
		return actuator.Funcs[record]{ReconcileFunc: m.troubled(funcs.Reconcile), MigrateFunc: m.troubled(funcs.Migrate), DeleteFunc: m.troubled(funcs.Delete)}
	}, opts)
	m.h.witness = m.auditor
	return m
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
	faults := slices.Concat(writeFaults, objectFaults, []fault{crashAfterCall, rivalSpec, rivalMigrate, rivalDelete})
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
				m.requested = 0
				m.h.Restore(obj)
			} else {
				m.h.Delete()
			}
		},
		"trouble": func(t *rapid.T, _ record) { m.trouble = rapid.SampledFrom(troubles).Draw(t, "kind") },
		"restart": func(*rapid.T, record) { m.h.Restart() },
		"wait":    m.wait,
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
			}
			if obj, exists, _ := m.h.read(); exists {
				step(t, obj)
				return
			}
			clear(m.cloud.things) // What a migrated object left belongs to another seed.
			m.requested, m.auditor.owed = 0, false
			m.h.Apply(m.newSpec())
		}
	}
	return actions
}

// wait also holds G6 for an object that is at rest, and G4 for one whose backend fails.
func (m *model) wait(t *rapid.T, before record) {
	m.h.hooks.Store(&hooks{})
	calls := len(m.h.Calls())
	after, exists, _ := m.h.Advance(resyncPeriod).read()
	made := m.h.Calls()[calls:]
	switch {
	case len(made) > 6:
		t.Fatalf("G6: %d calls in a minute\n\n%s", len(made), m.h)
	case !exists:
	case m.trouble == "" && isReady(before) && after.ResourceVersion != before.ResourceVersion:
		t.Fatalf("G6: a resync that found no change wrote\n\n%s", m.h)
	case m.trouble != "" && m.trouble != "progress" && len(made) > 0 &&
		(after.Status.LastError == nil || !strings.Contains(after.Status.LastError.Description, "trouble: "+m.trouble)):
		t.Fatalf("G4: a failure has not reached lastError\n\n%s", m.h)
	}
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
	case failing(obj), operation.Requested(obj) != operation.None, observed < m.requested:
		t.Fatalf("G1: a request has not been carried out\n\n%s", m.h)
	case len(world) != 1 || world[idOf(obj)] != m.applied[observed]:
		t.Fatalf("G4: the world is %v, but generation %d asked for %s\n\n%s", world, observed, m.applied[observed], m.h)
	}
}
