package main

import (
	"context"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/test/gardener/adapter"
)

// runOnTrellis serves all twelve kinds, through the adapter.
func runOnTrellis(specType, url string) {
	a, opts := app.New("provider"), controller.Options{Types: []string{specType}, Workers: workers}
	for _, serve := range []func(*app.App, controller.Options, string){
		serveKind[*extensionsv1alpha1.BackupBucket],
		serveKind[*extensionsv1alpha1.BackupEntry],
		serveKind[*extensionsv1alpha1.Bastion],
		serveKind[*extensionsv1alpha1.ContainerRuntime],
		serveKind[*extensionsv1alpha1.ControlPlane],
		serveKind[*extensionsv1alpha1.DNSRecord],
		serveKind[*extensionsv1alpha1.Infrastructure],
		serveKind[*extensionsv1alpha1.Network],
		serveKind[*extensionsv1alpha1.OperatingSystemConfig],
		serveKind[*extensionsv1alpha1.SelfHostedShootExposure],
		serveKind[*extensionsv1alpha1.Worker],
		serveExtension,
	} {
		serve(a, opts, url)
	}
	a.Main()
}

func serveKind[T actuator.Object](a *app.App, opts controller.Options, url string) {
	app.ServeFunc(a, opts, func(_ context.Context, mgr manager.Manager, _ *controller.Options) (actuator.Actuator[T], error) {
		return adapter.Wrap[T](cloudActuator[T]{mgr.GetClient(), url}), nil
	})
}

func serveExtension(a *app.App, opts controller.Options, url string) {
	type extension = *extensionsv1alpha1.Extension
	app.ServeFunc(a, opts, func(_ context.Context, mgr manager.Manager, _ *controller.Options) (actuator.Actuator[extension], error) {
		return adapter.WrapExtension(extensionActuator{cloudActuator[extension]{mgr.GetClient(), url}}), nil
	})
}
