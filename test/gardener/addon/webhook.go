package main

import (
	"context"

	"github.com/gardener/gardener/extensions/pkg/webhook"
	webhookcontext "github.com/gardener/gardener/extensions/pkg/webhook/context"
	"github.com/gardener/gardener/extensions/pkg/webhook/controlplane/genericmutator"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const webhookName = "controlplane"

func newWebhook(mgr manager.Manager) (*webhook.Webhook, error) {
	mutator := genericmutator.NewMutator(mgr, &ensurer{}, nil, nil, nil, mgr.GetLogger())
	return webhook.New(mgr, webhook.Args{
		Name: webhookName, Path: webhookName, Target: webhook.TargetSeed,
		NamespaceSelector: webhook.BuildExtensionTypeNamespaceSelector(name, nil),
		Mutators:          map[webhook.Mutator][]webhook.Type{mutator: {{Obj: &appsv1.Deployment{}}}},
	})
}

type ensurer struct{ genericmutator.NoopEnsurer }

func (*ensurer) EnsureKubeAPIServerDeployment(_ context.Context, _ webhookcontext.GardenContext, deployment, _ *appsv1.Deployment) error {
	if c := webhook.ContainerWithName(deployment.Spec.Template.Spec.Containers, constants.DeploymentNameKubeAPIServer); c != nil {
		c.Env = webhook.EnsureEnvVarWithName(c.Env, corev1.EnvVar{Name: "ADDON", Value: "on"})
	}
	return nil
}
