// Command gardener-webhook is the benchmark's control-plane hook on Gardener's extension library.
package main

import (
	"context"
	"log"

	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	webhookcmd "github.com/gardener/gardener/extensions/pkg/webhook/cmd"
	gardencontext "github.com/gardener/gardener/extensions/pkg/webhook/context"
	"github.com/gardener/gardener/extensions/pkg/webhook/controlplane"
	"github.com/gardener/gardener/extensions/pkg/webhook/controlplane/genericmutator"
	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/trellis-kit/trellis/test/gardener/internal/upstream"
)

func main() {
	if err := run(signals.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	mgr, err := upstream.NewManager()
	if err != nil {
		return err
	}
	server := &mgr.GetWebhookServer().(*webhook.DefaultServer).Options
	pflag.StringVar(&server.Host, "webhook-config-server-host", "127.0.0.1", "")
	pflag.IntVar(&server.Port, "webhook-config-server-port", 0, "")
	pflag.StringVar(&server.CertDir, "webhook-config-cert-dir", "", "")
	opts := webhookcmd.NewAddToManagerOptions("bench", "", nil, nil, &webhookcmd.ServerOptions{},
		webhookcmd.NewSwitchOptions(webhookcmd.Switch(controlplane.WebhookName, newWebhook)))
	opts.AddFlags(pflag.CommandLine)
	pflag.Parse()
	if err := opts.Complete(); err != nil {
		return err
	}
	if _, err := opts.Completed().AddToManager(ctx, mgr, nil); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func newWebhook(mgr manager.Manager) (*extensionswebhook.Webhook, error) {
	return controlplane.New(mgr, controlplane.Args{
		Kind: controlplane.KindShoot, Provider: "bench", Types: []extensionswebhook.Type{{Obj: &appsv1.Deployment{}}},
		Mutator: genericmutator.NewMutator(mgr, &ensurer{}, nil, nil, nil, mgr.GetLogger()),
	})
}

type ensurer struct{ genericmutator.NoopEnsurer }

func (*ensurer) EnsureKubeAPIServerDeployment(ctx context.Context, garden gardencontext.GardenContext, deployment, _ *appsv1.Deployment) error {
	cluster, err := garden.GetCluster(ctx)
	if err == nil {
		container := extensionswebhook.ContainerWithName(deployment.Spec.Template.Spec.Containers, "kube-apiserver")
		container.Args = extensionswebhook.EnsureStringWithPrefix(container.Args, "--region=", cluster.Shoot.Spec.Region)
	}
	return err
}
