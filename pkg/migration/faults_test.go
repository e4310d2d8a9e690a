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

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/migration"
)

// writes leaves out dry runs, and the questions about permissions.
func writes(r testenv.Request) bool {
	return testenv.Writes(r) && !r.DryRun && !strings.HasSuffix(r.Path, "/selfsubjectaccessreviews")
}

// fromWrite matches the writes from that one on, counted from 1.
func fromWrite(first int) testenv.Match {
	count := 0
	return func(r testenv.Request) bool {
		if !writes(r) {
			return false
		}
		count++
		return count >= first
	}
}

func (s *seed) through(traffic *testenv.Traffic) migration.Cluster {
	end := s.cluster()
	end.Config.Wrap(traffic.Wrap)
	return end
}

// oneByOne makes the numbers of writes mean the same in each run.
var oneByOne = migration.Options{Patience: patience, Parallelism: 1}

// killedAt runs a job until it is about to make a write, and reports whether it came that far.
// To the clusters that is the same as a kill just after the write before, or as the loss of that one's reply.
func killedAt(ctx context.Context, write int, j job) bool {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	traffic := &testenv.Traffic{}
	traffic.Disturb(testenv.Always, fromWrite(write), func(*http.Request, testenv.Send) (*http.Response, error) {
		kill()
		return nil, ctx.Err()
	})
	_ = j(ctx, a.through(traffic), b.through(traffic), oneByOne)
	return len(traffic.Requests(writes)) >= write
}

// frozenAt holds one write of a job back, as a suspended laptop would, until meanwhile has returned.
func frozenAt(ctx context.Context, write int, j job, meanwhile func()) (reached bool, err error) {
	frozen, thaw, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	traffic := &testenv.Traffic{}
	traffic.Disturb(1, fromWrite(write), testenv.Precede(func() {
		close(frozen)
		<-thaw
	}))
	go func() { ended <- j(ctx, a.through(traffic), b.through(traffic), oneByOne) }()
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
func atSomeWrites(count int, try func(write int) (reached bool)) {
	GinkgoHelper()
	if os.Getenv("TRELLIS_EVERY_WRITE") == "true" {
		Expect(atEveryWrite(try)).To(BeNumerically(">=", count))
		return
	}
	const stride = 4
	for write := 1 + int(uint64(GinkgoRandomSeed())%stride); write <= count; write += stride {
		Expect(try(write)).To(BeTrue(), "write %d", write)
	}
}
