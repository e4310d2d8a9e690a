package controlplane_test

import (
	"context"

	"github.com/coreos/go-systemd/v22/unit"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"

	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/controlplane"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/edit"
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
