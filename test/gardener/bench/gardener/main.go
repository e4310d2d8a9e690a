// Command gardener is the benchmark's DNSRecord provider on Gardener's extension library.
package main

import (
	"context"
	"log"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/dnsrecord"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/trellis-kit/trellis/test/gardener/bench/noop"
	"github.com/trellis-kit/trellis/test/gardener/internal/upstream"
)

func main() {
	if err := run(signals.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	mgr, err := upstream.NewManager()
	if err != nil {
		return err
	}
	err = dnsrecord.Add(mgr, dnsrecord.AddArgs{
		Type:              noop.Type,
		Actuator:          &noop.Actuator[extensionscontroller.Cluster]{},
		ControllerOptions: controller.Options{MaxConcurrentReconciles: noop.Workers},
		Predicates:        dnsrecord.DefaultPredicates(ctx, mgr, false),
	})
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}
