package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/cloudprofile"
)

type imageStatus[I any] struct {
	MachineImages []I `json:"machineImages"`
}

// imageKey is what the entries of all providers have in common.
type imageKey struct {
	Name         string                         `json:"name"`
	Version      string                         `json:"version"`
	Architecture string                         `json:"architecture"`
	Capabilities gardencorev1beta1.Capabilities `json:"capabilities"`
}

func (p Provider[I]) image(ctx context.Context, pool Pool) (image I, _ error) {
	if p.FindImage == nil {
		return image, nil
	}
	image, found, err := p.FindImage(ctx, pool)
	if found || err != nil {
		return image, err
	}
	keys, keysErr := actuator.ProviderStatus[imageStatus[imageKey]](pool.Worker)
	known, knownErr := actuator.ProviderStatus[imageStatus[I]](pool.Worker)
	profile, err := pool.Cluster.CloudProfile()
	if err := cmp.Or(err, keysErr, knownErr); err != nil {
		return image, err
	}
	if i := slices.IndexFunc(keys.MachineImages, func(key imageKey) bool { return key.serves(pool, profile) }); i >= 0 && i < len(known.MachineImages) {
		return known.MachineImages[i], nil
	}
	// It is not terminal, since the cure may be a change to the Cluster alone.
	return image, actuator.WithCodes(fmt.Errorf("machineImage: neither the CloudProfile nor providerStatus has %q in version %q for %s; choose one that the profile offers",
		pool.MachineImage.Name, pool.MachineImage.Version, pool.architecture()), gardencorev1beta1.ErrorConfigurationProblem)
}

func (k imageKey) serves(pool Pool, profile *gardencorev1beta1.CloudProfile) bool {
	if k.Name != pool.MachineImage.Name || k.Version != pool.MachineImage.Version {
		return false
	}
	if profile != nil && len(profile.Spec.MachineCapabilities) > 0 && len(k.Capabilities) > 0 {
		if machine := cloudprofile.MachineType(&profile.Spec, pool.MachineType); machine != nil {
			return cloudprofile.Definitions(profile.Spec.MachineCapabilities).Compatible(k.Capabilities, machine.Capabilities)
		}
	}
	if architectures := k.Capabilities[constants.ArchitectureName]; len(architectures) > 0 {
		return slices.Contains(architectures, pool.architecture())
	}
	return cmp.Or(k.Architecture, constants.ArchitectureAMD64) == pool.architecture()
}

func (p Provider[I]) noteImages(w *extensionsv1alpha1.Worker, used []I) error {
	if p.FindImage == nil {
		return nil
	}
	distinct := []I{}
	for _, image := range used {
		if !slices.ContainsFunc(distinct, func(earlier I) bool { return reflect.DeepEqual(earlier, image) }) {
			distinct = append(distinct, image)
		}
	}
	status, err := actuator.ProviderStatus[map[string]json.RawMessage](w)
	if err != nil {
		return err
	}
	ours, err := json.Marshal(struct {
		APIVersion string `json:"apiVersion,omitempty"`
		Kind       string `json:"kind,omitempty"`
		imageStatus[I]
	}{p.StatusType.APIVersion, p.StatusType.Kind, imageStatus[I]{distinct}})
	if err := cmp.Or(err, json.Unmarshal(ours, &status)); err != nil {
		return fmt.Errorf("encoding the machine images: %w", err)
	}
	return actuator.SetProviderStatus(w, status)
}
