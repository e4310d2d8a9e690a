// Command addon is a model extension. For each Extension of type addon, it runs a small web server in the shoot
// that serves a greeting.
package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
)

func main() {
	a := app.New("addon")
	app.ServeFunc(a, controller.Options{Types: []string{"addon"}},
		func(context.Context, manager.Manager, *controller.Options) (actuator.Actuator[extension], error) {
			return newActuator()
		})
	webhook.Serve(a, mutator, validator)
	a.Main()
}
