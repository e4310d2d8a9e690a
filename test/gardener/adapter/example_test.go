package adapter_test

import (
	"context"

	"github.com/gardener/gardener/extensions/pkg/controller/dnsrecord"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/test/gardener/adapter"
)

// NewActuator stands for the constructor that a Gardener provider already has.
var NewActuator func(manager.Manager) dnsrecord.Actuator

func ExampleWrap() {
	type record = *extensionsv1alpha1.DNSRecord

	a := app.New("provider-acme")
	app.ServeFunc(a, controller.Options{Types: []string{"acme"}},
		func(_ context.Context, mgr manager.Manager, _ *controller.Options) (actuator.Actuator[record], error) {
			return adapter.Wrap[record](NewActuator(mgr)), nil
		})
	a.Main()
}
