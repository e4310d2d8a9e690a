package fleet_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("Many Seeds for one silent cluster, each with its own Secret, delay a healthy one by one timeout", func(ctx SpecContext) {
	const workers, victims = 3, 21
	namespace, silent := hub.Namespace(ctx), silentCluster(afterSpec)
	create(ctx, hub, newKubeconfig(namespace, "europe", documentedAccess(ctx, east, "seedsync", "")))
	running := startExtension(ctx, "seedsync", namespace, "--remote-timeout=3s", fmt.Sprint("--max-concurrent-reconciles=", workers))
	await(ctx, hub, create(ctx, hub, newSeed(namespace, "first", "europe")), beReady())
	for i := range victims {
		silent.BearerToken = fmt.Sprint("unheard-", i)
		secret := create(ctx, hub, newKubeconfig(namespace, fmt.Sprint("silent-", i), silent))
		create(ctx, hub, newSeed(namespace, secret.Name, secret.Name))
	}

	await(ctx, hub, create(ctx, hub, newSeed(namespace, "healthy", "europe")), beReady())

	// One round of calls has timed out, and on a slow machine some of the next. Without a name for the cluster all have.
	Expect(running.metric(`trellis_operations_total.*result="error"`)).To(BeNumerically("<", victims/2))
	running.stop()
})
