// Command cloud is a whole provider for a small cloud that it brings along: Infrastructure, ControlPlane, Worker and
// BackupEntry of type cloud, with their webhooks.
package main

import (
	"context"
	"os"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/example/cloud/internal/cloud"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
)

const (
	name         = "provider-cloud"
	providerType = "cloud"
)

func main() {
	a, server := app.New(name), &cloud.Server{}
	a.Flags().StringVar(&server.Dir, "cloud-dir", filepath.Join(os.TempDir(), "trellis-cloud"), "folder of the cloud's data, which all seeds share")
	account := account{transport: server}
	serve(a, account.newInfrastructure)
	serve(a, newControlPlane)
	serve(a, newWorker)
	serve(a, account.newBackupEntry)
	webhook.ServeWith(a, webhook.Options{Build: newWebhooks})
	a.Main()
}

// serve builds the actuator at start-up, so that a bad chart or image vector stops the provider there.
func serve[T actuator.Object](a *app.App, build func() (actuator.Actuator[T], error)) {
	app.ServeFunc(a, controller.Options{Types: []string{providerType}},
		func(context.Context, manager.Manager, *controller.Options) (actuator.Actuator[T], error) {
			return build()
		})
}
