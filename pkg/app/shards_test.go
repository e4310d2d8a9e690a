package app_test

import (
	"context"
	"fmt"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	shardCount     = 4
	shardedObjects = 8000
)

// shard is a running probe whose heap can be read.
type shard struct {
	*gexec.Session
	metrics, pprof string
}

func startShard(name string) shard {
	s := shard{metrics: testenv.FreeAddress(), pprof: testenv.FreeAddress()}
	s.Session = start("--worker-name="+name, "--log-level=error", "--metrics-bind-address="+s.metrics, "--pprof-bind-address="+s.pprof)
	Eventually(s).Should(gbytes.Say("leading"))
	return s
}

// heapWith returns the live heap in KiB, once the shard has finished that many objects.
func (s shard) heapWith(objects int) float64 {
	GinkgoHelper()
	Eventually(testenv.Fetch(s.metrics, "/metrics"), "10m", "1s").Should(MatchRegexp(`state="succeeded",type="[^"]*"} %d\n`, objects))
	return float64(testenv.LiveHeap(s.pprof)) / 1024
}

func createFor(ctx context.Context, worker string, from, to int) {
	for i := from; i < to; i++ {
		create(ctx, fmt.Sprintf("%s-%d", worker, i), func(obj extension) { obj.Labels = map[string]string{operation.LabelWorkerName: worker} })
	}
}

var _ = It("Benchmark: the memory of one shard of four", Label("benchmark"), func(ctx SpecContext) {
	if os.Getenv("TRELLIS_BENCHMARK") == "" {
		Skip("set TRELLIS_BENCHMARK=1 to run it")
	}
	needNamespace(ctx)
	// One shard holds a quarter of the objects, and another, for comparison, as many as all four would.
	quarter, whole := startShard("quarter"), startShard("whole")
	createFor(ctx, "quarter", 0, 1)
	createFor(ctx, "whole", 0, 1)
	quarterIdle, wholeIdle := quarter.heapWith(1), whole.heapWith(1)

	createFor(ctx, "quarter", 1, 1+shardedObjects/shardCount)
	createFor(ctx, "whole", 1, 1+shardedObjects)

	ofQuarter, ofWhole := quarter.heapWith(1+shardedObjects/shardCount)-quarterIdle, whole.heapWith(1+shardedObjects)-wholeIdle
	AddReportEntry("Live heap", fmt.Sprintf("idle %.0f KiB; %d objects %.0f KiB (%.2f each); a quarter of them %.0f KiB; ratio %.2f",
		wholeIdle, shardedObjects, ofWhole, ofWhole/shardedObjects, ofQuarter, ofQuarter/ofWhole))
})
