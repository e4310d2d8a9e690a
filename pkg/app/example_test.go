package app_test

import (
	"context"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/controller"
)

type dnsActuator = actuator.Actuator[*extensionsv1alpha1.DNSRecord]

func newDNSActuator(_ string) dnsActuator { return actuator.Funcs[*extensionsv1alpha1.DNSRecord]{} }

func ExampleMain() {
	app.Main("my-dns", newDNSActuator("https://dns.example.test"), "my-dns")
}

// An actuator that needs a flag of its own, or the manager, is built once those exist.
func ExampleServeFunc() {
	a := app.New("my-dns")
	endpoint := a.Flags().String("endpoint", "https://dns.example.test", "address of the DNS API")
	app.ServeFunc(a, controller.Options{Types: []string{"my-dns"}, ResyncPeriod: time.Hour},
		func(context.Context, manager.Manager, *controller.Options) (dnsActuator, error) {
			return newDNSActuator(*endpoint), nil
		})
	a.Main()
}
