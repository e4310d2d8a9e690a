package playground

import (
	"context"
	"sync"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/trellis-kit/trellis/internal/resourcemanager"
)

const resourcePeriod = 200 * time.Millisecond

// ManageResources stands in for gardener-resource-manager until stop is called. The cluster is its own shoot.
func ManageResources(config *rest.Config) (stop func(), err error) {
	c, err := newClient(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			for _, class := range []string{"", constants.SeedResourceManagerClass} {
				_ = resourcemanager.Manager{Source: c, Target: c, Class: class}.Sync(ctx, metav1.NamespaceAll) // The next round tries again.
			}
		}, resourcePeriod)
	})
	return func() {
		cancel()
		running.Wait()
	}, nil
}
