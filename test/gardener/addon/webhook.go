package main

import (
	"context"

	"github.com/gardener/gardener/extensions/pkg/webhook"
	webhookcontext "github.com/gardener/gardener/extensions/pkg/webhook/context"
	"github.com/gardener/gardener/extensions/pkg/webhook/controlplane/genericmutator"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"
)

const webhookName, validatorName = "controlplane", "validator"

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

func newValidator(mgr manager.Manager) (*webhook.Webhook, error) {
	hook, err := webhook.New(mgr, webhook.Args{
		Name: validatorName, Path: validatorName, Target: webhook.TargetSeed,
		Validators: map[webhook.Validator][]webhook.Type{validator{}: {{Obj: &extensionsv1alpha1.Extension{}}}},
	})
	if err == nil {
		hook.FailurePolicy = new(admissionregistrationv1.Ignore)
	}
	return hook, err
}

type validator struct{}

func (validator) Validate(_ context.Context, obj, _ client.Object) error {
	spec := obj.(*extensionsv1alpha1.Extension).Spec
	if spec.Type != name || spec.ProviderConfig == nil {
		return nil
	}
	return yaml.UnmarshalStrict(spec.ProviderConfig.Raw, &struct{ APIVersion, Kind, Greeting string }{})
}
