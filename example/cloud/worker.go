package main

import (
	"context"
	"path"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/config"
	"github.com/trellis-kit/trellis/pkg/toolkit/worker"
)

// machineImage is an entry of the Worker's providerStatus.machineImages.
type machineImage struct {
	Name         string `json:"name"`
	Version      string `json:"version"`
	Architecture string `json:"architecture"`
	ID           string `json:"id"`
}

// machineSpec is what the cloud's driver in the machine controller needs to start a VM.
type machineSpec struct {
	Type      string `json:"type"`
	Zone      string `json:"zone"`
	Image     string `json:"image"`
	NetworkID string `json:"networkID,omitempty"`
	DiskGiB   int    `json:"diskGiB,omitempty"`
}

func newWorker() (actuator.Actuator[*extensionsv1alpha1.Worker], error) {
	return worker.Provider[machineImage]{FindImage: findImage, Fill: fillMachines}.Actuator()
}

// findImage derives the image's ID from its name, since this cloud has every image. A real provider looks the ID up in
// the CloudProfile's providerConfig.
func findImage(_ context.Context, pool worker.Pool) (machineImage, bool, error) {
	image := machineImage{Name: pool.MachineImage.Name, Version: pool.MachineImage.Version, Architecture: ptr.Deref(pool.Architecture, constants.ArchitectureAMD64)}
	image.ID = path.Join("images", image.Name, image.Version, image.Architecture)
	return image, true, nil
}

func fillMachines(_ context.Context, zone worker.Zone[machineImage], machines *worker.Machines) (err error) {
	pool := zone.Pool
	network, errs := config.Format[networkState]{Lenient: true}.Decode(pool.Worker.Spec.InfrastructureProviderStatus, field.NewPath("spec", "infrastructureProviderStatus"))
	if len(errs) > 0 {
		return errs.ToAggregate()
	}
	spec := machineSpec{Type: pool.MachineType, Zone: zone.Name, Image: zone.Image.ID, NetworkID: network.NetworkID}
	if pool.Volume != nil {
		if spec.DiskGiB, err = worker.DiskSize(pool.Volume.Size); err != nil {
			return err
		}
	}
	return machines.SetProviderSpec(spec)
}
