package soak_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/google/pprof/profile"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// cluster is an API server with a trellis-dns process. That and the runs reach it through the relay.
type cluster struct {
	*testenv.Seed
	name, seedName string
	relay          *testenv.Relay
	binary, pprof  string
	process        *gexec.Session
	// spared is never killed, so that its memory tells something.
	spared bool
	down   bool
}

// startClusters makes the first and the last twins, under one seed name.
func startClusters(ctx context.Context) (clusters []*cluster) {
	binary := testenv.Build(ctx, "extensions/dns/cmd/trellis-dns")
	for i, seed := range testenv.StartSeeds(ctx, 3) {
		c := &cluster{
			Seed: seed, name: fmt.Sprint("cluster-", i), seedName: fmt.Sprint("seed-", i%2), spared: i == 1,
			relay: seed.Relay(), binary: binary, pprof: testenv.FreeAddress(),
		}
		c.start()
		clusters = append(clusters, c)
	}
	return clusters
}

func (c *cluster) String() string { return c.name }

func (c *cluster) start() {
	pprof, env := "0", []string(nil)
	if c.spared { // Another suite could take the port while a killed one is away.
		pprof, env = c.pprof, []string{"GODEBUG=memprofilerate=4096"} // By default a sample stands for half a megabyte.
	}
	c.process = testenv.StartWithEnv(env, c.binary, "--kubeconfig="+c.Kubeconfig(), "--master="+c.relay.URL(), "--seed-name="+c.seedName,
		"--ignore-operation-annotation", "--resync-period=10s", "--leader-election=false", "--log-level=error",
		"--metrics-bind-address=0", "--health-bind-address=0", "--pprof-bind-address="+pprof)
}

func (c *cluster) kill() {
	Expect(c.process).NotTo(gexec.Exit(), "the extension ended by itself")
	Eventually(c.process.Kill()).Should(gexec.Exit())
}

// usage counts apart the events that client-go remembers for 6 to 12 minutes, which grow all through a shorter soak.
type usage struct{ HeapKiB, EventsKiB, Goroutines int }

func (c *cluster) usage() usage {
	heap := testenv.LiveHeap(c.pprof)
	events := c.heapAllocatedIn("k8s.io/client-go/tools/events.")
	return usage{HeapKiB: (heap - events) / 1024, EventsKiB: events / 1024, Goroutines: testenv.Goroutines(c.pprof)}
}

// heapAllocatedIn returns the live bytes that were allocated below a function whose name has the prefix.
func (c *cluster) heapAllocatedIn(prefix string) (bytes int) {
	page, err := testenv.Fetch(c.pprof, "/debug/pprof/heap?gc=1")()
	Expect(err).NotTo(HaveOccurred())
	heap, err := profile.ParseData([]byte(page))
	Expect(err).NotTo(HaveOccurred())
	live, err := heap.SampleIndexByName("inuse_space")
	Expect(err).NotTo(HaveOccurred())
	heap.FilterSamplesByName(regexp.MustCompile("^"+regexp.QuoteMeta(prefix)), nil, nil, nil)
	for _, sample := range heap.Sample {
		bytes += int(sample.Value[live])
	}
	return bytes
}

type fate string

const (
	freezes fate = "freezes"
	dies    fate = "dies"
	// isCutOff leaves the extension running on its cache, with DNS in reach.
	isCutOff fate = "is cut off"
)

// outage strikes a cluster after so many writes of the runs.
type outage struct {
	victim *cluster
	fate   fate
	fuse   atomic.Int32
	once   sync.Once
	// noticed ends when the runs have fallen quiet after the strike. Until then they pile up requests, which the victim finds on its return.
	noticed context.Context
	quiet   *time.Timer
}

func newOutage(ctx context.Context, dice *rand.Rand, victim *cluster) *outage {
	o := &outage{victim: victim, fate: pick(dice, []fate{freezes, dies, isCutOff})}
	if victim.spared && o.fate == dies {
		o.fate = freezes
	}
	o.fuse.Store(dice.Int32N(tenantCount * writesPerRun * 2 / 3))
	noticed, notice := context.WithCancel(ctx)
	o.noticed, o.quiet = noticed, time.AfterFunc(math.MaxInt64, notice)
	return o
}

func (o *outage) tick() {
	if o.fuse.Add(-1) < 0 {
		o.once.Do(o.strike)
		o.quiet.Reset(time.Second)
	}
}

func (o *outage) strike() {
	switch o.fate {
	case freezes:
		o.victim.process.Signal(syscall.SIGSTOP)
	case dies:
		o.victim.kill()
	case isCutOff:
		o.victim.relay.Cut()
	}
}

// complete takes the cluster out of everybody's reach.
func (o *outage) complete() {
	o.once.Do(o.strike)
	o.quiet.Reset(0)
	o.victim.relay.Cut()
	o.victim.down = true
	// Only clocks order a lost holder and its successor, and an epoch may be up to a second ahead.
	time.Sleep(1100 * time.Millisecond)
}

func (o *outage) end() {
	o.victim.relay.Mend()
	o.victim.down = false
	switch o.fate {
	case freezes:
		o.victim.process.Signal(syscall.SIGCONT)
	case dies:
		o.victim.start()
	case isCutOff:
	}
}
