// Command trellis is the benchmark's DNSRecord provider on Trellis.
package main

import (
	"cmp"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/test/gardener/bench/noop"
	"github.com/trellis-kit/trellis/test/gardener/bench/profile"
)

func main() {
	a, act := app.New("trellis"), &noop.Actuator[cluster.Cluster]{}
	a.Flags().DurationVar(&act.CallTime, "call-time", 0, "how long Reconcile takes")
	a.Flags().BoolFunc("read-cluster", "read the Shoot and the CloudProfile in each call", func(string) error {
		act.Read = read
		return nil
	})
	defer profile.AddFlag(a.Flags())()
	app.Serve[*extensionsv1alpha1.DNSRecord](a, act, controller.Options{Types: []string{noop.Type}, Workers: noop.Workers})
	a.Main()
}

func read(c *cluster.Cluster) (*gardencorev1beta1.Shoot, *gardencorev1beta1.CloudProfile, error) {
	shoot, shootErr := c.Shoot()
	cloudProfile, profileErr := c.CloudProfile()
	return shoot, cloudProfile, cmp.Or(shootErr, profileErr)
}
