// Command gardener is the benchmark's DNSRecord provider on Gardener's extension library.
package main

import (
	"context"
	"flag"
	"log"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/dnsrecord"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/trellis-kit/trellis/test/gardener/bench/noop"
	"github.com/trellis-kit/trellis/test/gardener/internal/upstream"
)

func main() {
	act := &noop.Actuator[extensionscontroller.Cluster]{}
	flag.BoolFunc("read-cluster", "read the Shoot and the CloudProfile in each call", func(string) error {
		act.Read = read
		return nil
	})
	flag.Parse()
	if err := run(signals.SetupSignalHandler(), act); err != nil {
		log.Fatal(err)
	}
}

func read(c *extensionscontroller.Cluster) (*gardencorev1beta1.Shoot, *gardencorev1beta1.CloudProfile, error) {
	return c.Shoot, c.CloudProfile, nil
}

func run(ctx context.Context, act dnsrecord.Actuator) error {
	mgr, err := upstream.NewManager()
	if err != nil {
		return err
	}
	err = dnsrecord.Add(mgr, dnsrecord.AddArgs{
		Type:              noop.Type,
		Actuator:          act,
		ControllerOptions: controller.Options{MaxConcurrentReconciles: noop.Workers},
		Predicates:        dnsrecord.DefaultPredicates(ctx, mgr, false),
	})
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}
