package app_test

import (
	"context"
	"fmt"
	"os"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
)

// probeType turns the test binary into a provider for that spec.type, which spares the suite a build.
const probeType = "PROBE_TYPE"

type extension = *extensionsv1alpha1.Extension

// runProbe is a provider that prints when each call begins and ends.
func runProbe(specType string) {
	a := app.New("probe")
	block := a.Flags().Bool("block", false, "stay in each call until it is cancelled")
	call := func(ctx context.Context, _ logr.Logger, obj extension, _ *cluster.Cluster) error {
		fmt.Println("begin", obj.Name, "on", actuator.SeedName(ctx))
		defer fmt.Println("end", obj.Name)
		if *block {
			<-ctx.Done()
		}
		return ctx.Err()
	}
	app.Serve(a, actuator.Funcs[extension]{ReconcileFunc: call, DeleteFunc: call}, controller.Options{Types: []string{specType, specType + "-b"}})
	a.Setup(func(_ context.Context, mgr manager.Manager) error {
		return mgr.Add(manager.RunnableFunc(func(context.Context) error {
			_, err := fmt.Println("leading")
			return err
		}))
	})
	a.Main()
	os.Exit(0)
}
