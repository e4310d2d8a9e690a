package managedresource_test

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"

	"github.com/trellis-kit/trellis/internal/resourcemanager"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/managed"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestManagedResource(t *testing.T) { specs.Run(t, "ManagedResource") }

var (
	seed     *testenv.Seed
	needSeed = specs.Once(func(ctx context.Context) { seed = testenv.StartSeed(ctx) })
)

var _ = Describe("The stand-in for the resource manager", func() {
	managed.Specs(func() managed.Setting {
		needSeed()
		namespace, manager := seed.Namespace(context.Background()), resourcemanager.Manager{Source: seed.Client, Target: seed.Client}
		return managed.Setting{Seed: seed.Client, Shoot: seed.Client, Namespace: namespace,
			Step: func(ctx context.Context) error { return manager.Sync(ctx, namespace) }}
	})
})
