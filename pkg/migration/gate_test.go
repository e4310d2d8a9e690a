package migration_test

import (
	"context"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/pkg/migration"
)

// gate stands between a run and both API servers, and counts its writes.
type gate struct {
	writes atomic.Int32
	// before is called with each write's number, from 1, before it is sent. If it fails, the write is not.
	before func(write int) error
}

type gated struct {
	*gate
	next http.RoundTripper
}

func (g gated) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && !strings.HasSuffix(request.URL.Path, "/selfsubjectaccessreviews") {
		if write := int(g.writes.Add(1)); g.before != nil {
			if err := g.before(write); err != nil {
				return nil, err
			}
		}
	}
	return g.next.RoundTrip(request)
}

func (g *gate) to(s *seed) migration.Cluster {
	end := s.cluster()
	end.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return gated{g, next} })
	return end
}

// oneByOne makes the numbers of writes mean the same in each run.
var oneByOne = migration.Options{Patience: patience, Parallelism: 1}

// killedAt runs a job until it is about to make a write, and reports whether it came that far.
// To the clusters that is the same as a kill just after the write before, or as the loss of that one's reply.
func killedAt(ctx context.Context, write int, j job) bool {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	g := &gate{before: func(n int) error {
		if n >= write {
			kill()
		}
		return ctx.Err()
	}}
	_ = j(ctx, g.to(a), g.to(b), oneByOne)
	return int(g.writes.Load()) >= write
}

// frozenAt holds one write of a job back, as a suspended laptop would, until meanwhile has returned.
func frozenAt(ctx context.Context, write int, j job, meanwhile func()) (reached bool, err error) {
	frozen, thaw, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	g := &gate{before: func(n int) error {
		if n == write {
			close(frozen)
			<-thaw
		}
		return nil
	}}
	go func() { ended <- j(ctx, g.to(a), g.to(b), oneByOne) }()
	select {
	case err := <-ended:
		return false, err
	case <-frozen:
	}
	func() {
		defer close(thaw)
		meanwhile()
	}()
	return true, <-ended
}

// atEveryWrite tries the writes from the first on, several at once, until a run ends before the one it is given.
// It returns how many were reached.
func atEveryWrite(try func(write int) (reached bool)) int {
	var (
		next, reached atomic.Int32
		group         sync.WaitGroup
	)
	for range 2 {
		group.Go(func() {
			defer GinkgoRecover()
			for try(int(next.Add(1))) {
				reached.Add(1)
			}
		})
	}
	group.Wait()
	return int(reached.Load())
}

// atSomeWrites keeps the suite short: it tries a fourth of so many writes, chosen by the suite's seed, or with
// TRELLIS_EVERY_WRITE=true all of them.
func atSomeWrites(writes int, try func(write int) (reached bool)) {
	GinkgoHelper()
	if os.Getenv("TRELLIS_EVERY_WRITE") == "true" {
		Expect(atEveryWrite(try)).To(BeNumerically(">=", writes))
		return
	}
	const stride = 4
	for write := 1 + int(uint64(GinkgoRandomSeed())%stride); write <= writes; write += stride {
		Expect(try(write)).To(BeTrue(), "write %d", write)
	}
}
