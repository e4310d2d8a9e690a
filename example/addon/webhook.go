package main

import (
	"context"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/controlplane"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/edit"
)

// mutator is called in the namespaces that Gardener labels as using the add-on.
var mutator = webhook.Webhook{
	Name:              "controlplane",
	NamespaceSelector: webhook.ExtensionNamespaces("addon"),
	Handlers:          controlplane.Hooks{APIServer: switchOn}.Handlers(),
}

func switchOn(_ context.Context, req webhook.Request[*appsv1.Deployment]) error {
	if c := edit.Find(req.New.Spec.Template.Spec.Containers, "kube-apiserver"); c != nil {
		edit.Set(&c.Env, corev1.EnvVar{Name: "ADDON", Value: "on"})
	}
	return nil
}

// validator is called for Extensions of every type, so it must not stop them while it is down. The actuator checks too.
var validator = webhook.Webhook{
	Name:          "validator",
	FailurePolicy: admissionregistrationv1.Ignore,
	Handlers:      []webhook.Handler{webhook.Validate(validate)},
}

func validate(_ context.Context, req webhook.Request[extension]) error {
	spec := req.New.Spec
	// An object that was stored with a fault must still be able to lose its finalizer.
	unchanged := req.Old != nil && req.Old.Spec.Type == spec.Type && equality.Semantic.DeepEqual(req.Old.Spec.ProviderConfig, spec.ProviderConfig)
	if spec.Type != "addon" || unchanged {
		return nil
	}
	_, faults := settingsFormat.Decode(spec.ProviderConfig, field.NewPath("spec", "providerConfig"))
	return faults.ToAggregate()
}
