package controlplane_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/coreos/go-systemd/v22/unit"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"

	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/controlplane"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/edit"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/webhooktest"
)

func ExampleHooks() {
	sidecar := controlplane.Sidecar{Provider: "provider-example", Image: "registry.example.com/machines:v1"}
	hooks := controlplane.Hooks{
		MachineController:    sidecar.Add,
		MachineControllerVPA: sidecar.AddPolicy,
		KubeletUnit: func(_ context.Context, part controlplane.Part[[]*unit.UnitOption]) error {
			edit.Command(*part.New, func(words *[]string) { edit.Set(words, "--cloud-provider=external") })
			return nil
		},
		KubeletConfig: func(_ context.Context, part controlplane.Part[kubeletv1beta1.KubeletConfiguration]) error {
			part.New.EnableControllerAttachDetach = new(true)
			return nil
		},
	}
	a := app.New("provider-example")
	webhook.Serve(a, webhook.ForControlPlane("example", hooks.Handlers()...))
	a.Main()
}

func ExampleSidecar() {
	sidecar := controlplane.Sidecar{Provider: "provider-example", Image: "registry.example.com/machines:v1"}
	hook := webhook.ForControlPlane("example", controlplane.Hooks{MachineController: sidecar.Add}.Handlers()...)

	t := new(testing.T) // A test passes its own.
	mutated, err := webhooktest.Call(t, hook, webhooktest.Request[*appsv1.Deployment]{
		New:   &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "machine-controller-manager"}},
		Shoot: &gardencorev1beta1.Shoot{},
	})
	if err != nil {
		panic(err)
	}
	for _, container := range mutated.Spec.Template.Spec.Containers {
		fmt.Println(container.Name, container.Image)
	}
	// Output: machine-controller-manager-provider-example registry.example.com/machines:v1
}
