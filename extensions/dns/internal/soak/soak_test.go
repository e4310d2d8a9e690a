// Package soak_test is "make soak": random requests, edits, moves and kills against real API servers and BIND.
package soak_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

const (
	tenantCount  = 6
	stepInterval = 500 * time.Millisecond
	meanLifetime = 8 * time.Second
)

func TestSoak(t *testing.T) {
	if os.Getenv("SOAK_TIME") == "" {
		t.Skip("run it with: make soak")
	}
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	specs.Run(t, "Soak")
}

func random(stream int) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), uint64(stream)))
}

// churn keeps the tenants busy and kills the victim, for the given time.
func churn(ctx context.Context, duration time.Duration, tenants []*tenant, victim *extension) {
	over, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	var group sync.WaitGroup
	defer group.Wait()
	for _, t := range tenants {
		group.Go(func() {
			defer GinkgoRecover()
			defer cancel()
			for passes(over, stepInterval) {
				t.step(ctx)
			}
		})
	}
	for passes(over, time.Duration(victim.dice.ExpFloat64()*float64(meanLifetime))) {
		victim.kill()
	}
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

var _ = It("ends with DNS equal to the specs, nothing leaked or stuck, and flat memory", func(ctx SpecContext) {
	duration, err := time.ParseDuration(os.Getenv("SOAK_TIME"))
	Expect(err).NotTo(HaveOccurred(), "write SOAK_TIME as in 10m")
	bind := dnstest.StartBIND(testenv.RequireProgram("named", "apt-get install bind9"))
	DeferCleanup(bind.Close)
	seeds := testenv.StartSeeds(ctx, 2)
	// One extension is never killed, so that its memory tells something. Moves go both ways.
	victim, survivor := startExtension(ctx, seeds[0], 0), startExtension(ctx, seeds[1], 1)
	var tenants []*tenant
	for i := range tenantCount {
		tenants = append(tenants, newTenant(ctx, i, seeds, bind))
	}

	const rounds = 5
	var usages []usage
	for round := range rounds {
		churn(ctx, duration/rounds, tenants, victim)
		steps := map[string]int{}
		for _, t := range tenants {
			t.expectConverged(ctx)
			for name, count := range t.steps {
				steps[name] += count
			}
		}
		usages = append(usages, survivor.usage())
		fmt.Printf("Round %d of %d has converged: %v, %d kills; %+v\n", round+1, rounds, steps, victim.kills, usages[round])
	}

	for _, t := range tenants {
		t.expectCleanEnd(ctx)
	}
	first, last := usages[0], usages[rounds-1]
	Expect(last.HeapKiB).To(BeNumerically("<=", first.HeapKiB*5/4), "the heap has grown")
	Expect(last.Goroutines).To(BeNumerically("<=", first.Goroutines*11/10), "goroutines have leaked")
})
