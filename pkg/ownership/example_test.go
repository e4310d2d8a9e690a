package ownership_test

import (
	"context"
	"fmt"

	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/ownership"
)

// registry is a Checker on a source of your own.
type registry map[string]string

func (r registry) Check(_ context.Context, namespace string, _ *cluster.Cluster) error {
	if r[namespace] != "north" {
		return ownership.ErrNotOwner
	}
	return nil
}

// Give such a Watchdog to a controller as Options.Owner.
func ExampleWatchdog() {
	watchdog := ownership.NewWatchdog(registry{"team": "south"}, ownership.DefaultPeriod)

	ctx, done := watchdog.Guard(context.Background(), "team", nil)
	defer done()
	fmt.Println(context.Cause(ctx))
	// Output: this seed is not the owner of the namespace
}
