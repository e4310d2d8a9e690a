package main

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trellis-kit/trellis/pkg/toolkit/imagevector"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/controlplane"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/edit"
)

func newWebhooks() ([]webhook.Webhook, error) {
	images, err := imagevector.Read("images.yaml", imagesFile)
	if err != nil {
		return nil, err
	}
	image, err := images.Find("machine-provider", imagevector.Query{})
	return []webhook.Webhook{controlPlaneWebhook(image.String()), validator()}, err
}

// controlPlaneWebhook gives the machine controller this cloud's sidecar, and leaves the cloud's part of Kubernetes'
// controllers to the cloud-controller-manager.
func controlPlaneWebhook(sidecarImage string) webhook.Webhook {
	sidecar := controlplane.Sidecar{Provider: name, Image: sidecarImage}
	return webhook.ForControlPlane(providerType, controlplane.Hooks{
		MachineController:    sidecar.Add,
		MachineControllerVPA: sidecar.AddPolicy,
		ControllerManager: func(_ context.Context, req webhook.Request[*appsv1.Deployment]) error {
			if container := edit.Find(req.New.Spec.Template.Spec.Containers, "kube-controller-manager"); container != nil {
				edit.Set(&container.Command, "--cloud-provider=external")
			}
			return nil
		},
	}.Handlers()...)
}

// validator refuses a bad providerConfig when it is written. It lets an unchanged one pass, so that an object with a
// bad one can still have its finalizer removed.
func validator() webhook.Webhook {
	return webhook.Webhook{
		Name:              "validator",
		NamespaceSelector: webhook.Labelled("shoot.gardener.cloud/provider", providerType),
		Handlers: []webhook.Handler{webhook.Validate(func(_ context.Context, req webhook.Request[infrastructure]) error {
			if req.New.Spec.Type != providerType || req.Old != nil && equality.Semantic.DeepEqual(req.Old.Spec.ProviderConfig, req.New.Spec.ProviderConfig) {
				return nil
			}
			_, errs := networkFormat.Decode(req.New.Spec.ProviderConfig, field.NewPath("spec", "providerConfig"))
			return errs.ToAggregate()
		})},
	}
}
