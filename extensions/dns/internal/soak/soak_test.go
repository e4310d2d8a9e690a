// Package soak_test searches for histories that lose or leak a record, on three real API servers and BIND.
//
// An episode has a calm part, an outage of one cluster in the middle of moves, the recovery, and that cluster's return.
// The seed fixes every choice, but not how the processes interleave.
package soak_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

const (
	tenantCount  = 4
	calmSteps    = 8
	stepInterval = 250 * time.Millisecond
	meanLifetime = 8 * time.Second

	// Without SOAK_TIME the run is counted in episodes, so that a slow machine tests no less.
	shortSeed, shortEpisodes = 1, 2
)

func TestSoak(t *testing.T) {
	SetDefaultEventuallyTimeout(3 * time.Minute)
	SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	specs.Run(t, "Soak")
}

type world struct {
	seed     int64
	bind     *dnstest.NameServer
	clusters []*cluster
	tenants  []*tenant
	dice     *rand.Rand
	kills    int
}

func newWorld(ctx context.Context, seed int64) *world {
	w := &world{seed: seed, bind: dnstest.StartBIND(testenv.RequireProgram("named", "apt-get install bind9"))}
	DeferCleanup(w.bind.Close)
	w.dice, w.clusters = w.random(-1), startClusters(ctx)
	for i := range tenantCount {
		w.tenants = append(w.tenants, newTenant(ctx, w, i))
	}
	return w
}

func (w *world) random(stream int) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(w.seed), uint64(stream)))
}

func pick[T any](dice *rand.Rand, choices []T) T { return choices[dice.IntN(len(choices))] }

// together has all tenants do something at once.
func (w *world) together(ctx context.Context, do func(*tenant, context.Context)) {
	var (
		group    sync.WaitGroup
		finished atomic.Int32
	)
	for _, t := range w.tenants {
		group.Go(func() {
			defer GinkgoRecover()
			do(t, ctx)
			finished.Add(1)
		})
	}
	group.Wait()
	Expect(finished.Load()).To(BeEquivalentTo(tenantCount))
}

func (w *world) episode(ctx context.Context) {
	stop := w.keepKilling(ctx)
	defer stop()
	w.together(ctx, (*tenant).churn)
	stop()

	o := newOutage(ctx, w.dice, pick(w.dice, w.tenants).home)
	w.together(ctx, func(t *tenant, ctx context.Context) { t.moveInto(ctx, o) })
	o.complete()
	w.together(ctx, (*tenant).recover)
	o.end()
	w.together(ctx, (*tenant).tidyUp)
	GinkgoWriter.Printf("%s %s, and has returned: %v\n", o.victim, o.fate, w.tally())
}

// keepKilling restarts extensions at random, until it is stopped.
func (w *world) keepKilling(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	dice := w.random(w.dice.Int())
	var group sync.WaitGroup
	group.Go(func() {
		defer GinkgoRecover()
		for passes(ctx, time.Duration(dice.ExpFloat64()*float64(meanLifetime))) {
			if c := pick(dice, w.clusters); !c.spared {
				c.kill()
				c.start()
				w.kills++
			}
		}
	})
	return func() { cancel(); group.Wait() }
}

// passes paces the load. It reports whether the time passed before the context ended.
func passes(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (w *world) tally() map[string]int {
	all := map[string]int{"killed extension": w.kills}
	for _, t := range w.tenants {
		for event, count := range t.tally {
			all[event] += count
		}
	}
	return all
}

// soak also sees that the memory of the extension that is never killed stays flat after the first of five rounds.
func (w *world) soak(ctx context.Context, duration time.Duration) {
	const rounds = 5
	var usages []usage
	for round, began := 1, time.Now(); round <= rounds; round++ {
		for again := true; again; again = time.Since(began) < duration*time.Duration(round)/rounds {
			w.episode(ctx)
		}
		usages = append(usages, w.clusters[1].usage())
		fmt.Printf("Round %d of %d has converged: %v; %+v\n", round, rounds, w.tally(), usages[round-1])
	}
	first, last := usages[0], usages[rounds-1]
	Expect(last.HeapKiB).To(BeNumerically("<=", first.HeapKiB*5/4), "the heap has grown")
	Expect(last.Goroutines).To(BeNumerically("<=", first.Goroutines*11/10), "goroutines have leaked")
}

var _ = It("keeps Ready records answering, loses nothing in silence, and leaves nothing", func(ctx SpecContext) {
	var w *world
	if setting := os.Getenv("SOAK_TIME"); setting != "" {
		duration, err := time.ParseDuration(setting)
		Expect(err).NotTo(HaveOccurred(), "write SOAK_TIME as in 10m")
		w = newWorld(ctx, GinkgoRandomSeed())
		w.soak(ctx, duration)
	} else {
		w = newWorld(ctx, shortSeed)
		for range shortEpisodes {
			w.episode(ctx)
		}
	}
	w.together(ctx, (*tenant).expectCleanEnd)
})
