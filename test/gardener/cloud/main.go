// Command cloud is the Worker and ControlPlane of example/cloud on Gardener's generic actuators, for the specs that
// swap one library for the other. It reads the example's charts and images from the folder $EXAMPLE.
package main

import (
	"errors"
	"log"

	extensionscmd "github.com/gardener/gardener/extensions/pkg/controller/cmd"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	"github.com/gardener/gardener/extensions/pkg/controller/worker/genericactuator"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
)

const name, providerType = "provider-cloud", "cloud"

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	rest, managing := &extensionscmd.RESTOptions{}, &extensionscmd.ManagerOptions{}
	all := extensionscmd.NewOptionAggregator(rest, managing, &extensionscmd.ReconcilerOptions{}, &extensionscmd.GeneralOptions{})
	all.AddFlags(pflag.CommandLine)
	pflag.Parse()
	if err := all.Complete(); err != nil {
		return err
	}
	options := managing.Completed().Options()
	logf.SetLogger(options.Logger)
	options.Scheme, options.Client.Cache = kubernetes.SeedScheme, &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}
	rest.Completed().Config.QPS = -1
	mgr, err := manager.New(rest.Completed().Config, options)
	if err != nil {
		return err
	}
	controlPlanes, err := newControlPlane(mgr)
	if err != nil {
		return err
	}
	ctx, five := signals.SetupSignalHandler(), controller.Options{MaxConcurrentReconciles: 5}
	err = errors.Join(
		controlplane.Add(mgr, controlplane.AddArgs{
			Type: providerType, Actuator: controlPlanes, ControllerOptions: five, Predicates: controlplane.DefaultPredicates(ctx, mgr, false),
		}),
		worker.Add(ctx, mgr, worker.AddArgs{
			Type: providerType, Actuator: genericactuator.NewActuator(mgr, nil, delegates{mgr.GetClient()}, nil),
			ControllerOptions: five, Predicates: worker.DefaultPredicates(ctx, mgr, false),
		}))
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}
