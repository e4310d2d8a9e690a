package controlplane

import (
	"context"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/pkg/toolkit/osconfig"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/edit"
)

const cloudProviderPath = "/var/lib/kubelet/cloudprovider.conf"

type (
	nodeSpec    = extensionsv1alpha1.OperatingSystemConfigSpec
	nodeRequest = webhook.Request[*extensionsv1alpha1.OperatingSystemConfig]
	// step applies one hook.
	step func(context.Context, nodeRequest) error
)

func (h Hooks) changesNodes() bool {
	return h.KubeletUnit != nil || h.KubeletConfig != nil || h.KernelSettings != nil || h.CloudProviderConfig != nil ||
		h.Files != nil || h.Units != nil || h.CRI != nil || h.ProvisionFiles != nil || h.ProvisionUnits != nil
}

func (h Hooks) node(ctx context.Context, req nodeRequest) error {
	for _, step := range h.steps(req.New.Spec.Purpose) {
		if err := step(ctx, req); err != nil {
			return err
		}
	}
	return nil
}

func (h Hooks) steps(purpose extensionsv1alpha1.OperatingSystemConfigPurpose) []step {
	files := func(spec *nodeSpec) *[]extensionsv1alpha1.File { return &spec.Files }
	units := func(spec *nodeSpec) *[]extensionsv1alpha1.Unit { return &spec.Units }
	switch purpose {
	case extensionsv1alpha1.OperatingSystemConfigPurposeProvision:
		return []step{h.ProvisionFiles.onField(files), h.ProvisionUnits.onField(units)}
	case extensionsv1alpha1.OperatingSystemConfigPurposeReconcile:
		return []step{
			h.KubeletUnit.onText(kubeletUnit), h.KubeletConfig.onText(kubeletConfig), h.KernelSettings.onText(kernelSettings),
			h.cloudProviderConfig, h.Files.onField(files), h.Units.onField(units),
			h.CRI.onField(func(spec *nodeSpec) *extensionsv1alpha1.CRIConfig { return spec.CRIConfig }),
		}
	}
	return nil
}

func (hook PartHook[T]) onField(field func(*nodeSpec) *T) step {
	return func(ctx context.Context, req nodeRequest) error {
		part := Part[T]{New: field(&req.New.Spec), Request: req}
		if hook == nil || part.New == nil {
			return nil
		}
		if req.Old != nil {
			part.Old = field(&req.Old.Spec)
		}
		return hook(ctx, part)
	}
}

// onText returns the step that parses a file or unit, calls the hook and writes the text back. It reformats the text
// even if there is no hook, because Gardener's library does: other bytes would restart every kubelet after a port.
func (hook PartHook[T]) onText(t text[T]) step {
	return func(ctx context.Context, req nodeRequest) error {
		value, save, err := t.open(req.New)
		switch {
		case err != nil && hook != nil:
			return fmt.Errorf("%s cannot be read: %w", t.name, err)
		case value == nil:
			return nil
		case hook != nil:
			old, _, _ := t.open(req.Old) // A broken one must not stop the update that mends it.
			if err := hook(ctx, Part[T]{New: value, Old: old, Request: req}); err != nil {
				return err
			}
		}
		if err := save(); err != nil {
			return fmt.Errorf("%s cannot be written: %w", t.name, err)
		}
		return nil
	}
}

func (h Hooks) cloudProviderConfig(ctx context.Context, req nodeRequest) error {
	if h.CloudProviderConfig == nil {
		return nil
	}
	part := Part[string]{New: new(""), Request: req}
	part.Old, _, _ = file(cloudProviderPath, parsePlain).open(req.Old)
	if err := h.CloudProviderConfig(ctx, part); err != nil || *part.New == "" {
		return err
	}
	inline, err := osconfig.Encode([]byte(*part.New), string(extensionsv1alpha1.B64FileCodecID))
	edit.Set(&req.New.Spec.Files, extensionsv1alpha1.File{
		Path: cloudProviderPath, Permissions: new(int32(0o644)), Content: extensionsv1alpha1.FileContent{Inline: inline},
	})
	return err
}
