package soak_test

import (
	"context"
	"fmt"
	"math/rand/v2"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// extension is a trellis-dns process.
type extension struct {
	start   func() *gexec.Session
	process *gexec.Session
	pprof   string
	dice    *rand.Rand
	kills   int
}

type usage struct{ HeapKiB, Goroutines int }

func seedName(index int) string { return fmt.Sprint("seed-", index) }

func startExtension(ctx context.Context, seed *testenv.Seed, index int) *extension {
	binary := testenv.Build(ctx, "extensions/dns/cmd/trellis-dns")
	e := &extension{pprof: testenv.FreeAddress(), dice: random(-1)}
	e.start = func() *gexec.Session {
		return testenv.Start(binary, "--kubeconfig="+seed.Kubeconfig(), "--seed-name="+seedName(index), "--ignore-operation-annotation",
			"--resync-period=10s", "--leader-election=false", "--log-level=error",
			"--metrics-bind-address=0", "--health-bind-address=0", "--pprof-bind-address="+e.pprof)
	}
	e.process = e.start()
	return e
}

func (e *extension) kill() {
	Expect(e.process).NotTo(gexec.Exit(), "the extension ended by itself")
	Eventually(e.process.Kill()).Should(gexec.Exit())
	e.process = e.start()
	e.kills++
}

func (e *extension) usage() usage {
	return usage{HeapKiB: testenv.LiveHeap(e.pprof) / 1024, Goroutines: testenv.Goroutines(e.pprof)}
}
