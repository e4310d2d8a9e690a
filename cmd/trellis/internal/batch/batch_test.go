package batch_test

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/batch"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/migration"
)

// Batches between real clusters are tested in pkg/migration, whose API servers they share.
func TestBatch(t *testing.T) { specs.Run(t, "Batch") }

var _ = It("A batch keeps the plans of 2,000 objects from its checks, and makes the others again", func(ctx context.Context) {
	var plans atomic.Int32
	b := &batch.Batch{Concurrency: 4, Tally: screen.NewTally(io.Discard)}
	for i := range 50 {
		plan := func(context.Context, migration.Options) (*migration.Plan, error) {
			plans.Add(1)
			return &migration.Plan{Objects: make([]string, 100), Steps: []string{"Move"}}, nil
		}
		b.Jobs = append(b.Jobs, &batch.Job{Namespace: fmt.Sprint(i), Result: batch.Pending, Plan: plan})
	}
	b.Check(ctx)
	Expect(plans.Swap(0)).To(BeEquivalentTo(50))
	b.Run(ctx)
	Expect(plans.Load()).To(BeEquivalentTo(30))
	Expect(b.With(batch.Done)).To(HaveLen(50))
})
