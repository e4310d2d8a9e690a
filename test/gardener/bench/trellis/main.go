// Command trellis is the benchmark's DNSRecord provider on Trellis.
package main

import (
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
	defer profile.AddFlag(a.Flags())()
	app.Serve[*extensionsv1alpha1.DNSRecord](a, act, controller.Options{Types: []string{noop.Type}, Workers: noop.Workers})
	a.Main()
}
