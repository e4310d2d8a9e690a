// Command addon is example/addon on Gardener's library, for the specs that swap one for the other.
//
// It takes the customary flags, and reads the example's chart and images from the checkout that it runs in.
package main

import (
	"errors"
	"log"

	extensionscmd "github.com/gardener/gardener/extensions/pkg/controller/cmd"
	"github.com/gardener/gardener/extensions/pkg/controller/extension"
	webhookcmd "github.com/gardener/gardener/extensions/pkg/webhook/cmd"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
)

const name = "addon"

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	var (
		rest       = &extensionscmd.RESTOptions{}
		managing   = &extensionscmd.ManagerOptions{LeaderElectionID: extensionscmd.LeaderElectionNameID(name), WebhookServerPort: 10250}
		reconciler = &extensionscmd.ReconcilerOptions{}
		webhooks   = webhookcmd.NewAddToManagerOptions(name, "", nil, &extensionscmd.GeneralOptions{}, &webhookcmd.ServerOptions{},
			webhookcmd.NewSwitchOptions(webhookcmd.Switch(webhookName, newWebhook), webhookcmd.Switch(validatorName, newValidator)))
		all = extensionscmd.NewOptionAggregator(rest, managing, reconciler, webhooks)
	)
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
	act, err := newActuator(mgr.GetClient())
	if err != nil {
		return err
	}
	ctx := signals.SetupSignalHandler()
	if config := webhooks.Completed(); !config.Switch.Disabled {
		_, err = config.AddToManager(ctx, mgr, nil)
	}
	err = errors.Join(err, extension.Add(mgr, extension.AddArgs{
		Name: name, Type: name, FinalizerSuffix: name, Actuator: act, ControllerOptions: controller.Options{MaxConcurrentReconciles: 5},
		Predicates: extension.DefaultPredicates(ctx, mgr, reconciler.Completed().IgnoreOperationAnnotation),
	}))
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}
