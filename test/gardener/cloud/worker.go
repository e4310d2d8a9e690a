package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	"github.com/gardener/gardener/extensions/pkg/controller/worker/genericactuator"
	"github.com/gardener/gardener/pkg/api/extensions/v1alpha1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

type delegates struct{ client client.Client }

// delegate has the machines of one Worker.
type delegate struct {
	client      client.Client
	worker      *extensionsv1alpha1.Worker
	deployments worker.MachineDeployments
	classes     []machinev1alpha1.MachineClass
	userData    [][]byte
	images      []machineImage
}

type machineImage struct {
	Name         string `json:"name"`
	Version      string `json:"version"`
	Architecture string `json:"architecture"`
	ID           string `json:"id"`
}

func (f delegates) WorkerDelegate(ctx context.Context, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) (genericactuator.WorkerDelegate, error) {
	d := &delegate{client: f.client, worker: w}
	for _, pool := range w.Spec.Pools {
		if err := d.add(ctx, pool, cluster); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *delegate) add(ctx context.Context, pool extensionsv1alpha1.WorkerPool, cluster *extensionscontroller.Cluster) error {
	image := machineImage{Name: pool.MachineImage.Name, Version: pool.MachineImage.Version, Architecture: ptr.Deref(pool.Architecture, constants.ArchitectureAMD64)}
	if image.ID = path.Join("images", image.Name, image.Version, image.Architecture); !slices.Contains(d.images, image) {
		d.images = append(d.images, image)
	}
	hash, hashErr := worker.WorkerPoolHash(pool, cluster, nil, nil)
	userData, dataErr := worker.FetchUserData(ctx, d.client, d.worker.Namespace, pool)
	network, networkErr := networkID(d.worker.Spec.InfrastructureProviderStatus)
	disk, diskErr := worker.DiskSize(pool.Volume.Size)
	if err := errors.Join(hashErr, dataErr, networkErr, diskErr); err != nil {
		return err
	}
	for i, zone := range pool.Zones {
		at, zones := int32(i), int32(len(pool.Zones))
		deployment := fmt.Sprintf("%s-%s-z%d", cluster.Shoot.Status.TechnicalID, pool.Name, i+1)
		class := deployment + "-" + hash
		spec, _ := json.Marshal(map[string]any{"type": pool.MachineType, "zone": zone, "image": image.ID, "networkID": network, "diskGiB": disk})
		d.userData, d.classes = append(d.userData, userData), append(d.classes, machinev1alpha1.MachineClass{
			ObjectMeta: metav1.ObjectMeta{Namespace: d.worker.Namespace, Name: class}, Provider: providerType, ProviderSpec: runtime.RawExtension{Raw: spec},
			SecretRef: &corev1.SecretReference{Namespace: d.worker.Namespace, Name: class}, CredentialsSecretRef: &d.worker.Spec.SecretRef,
			NodeTemplate: &machinev1alpha1.NodeTemplate{
				Capacity: pool.NodeTemplate.Capacity, InstanceType: pool.MachineType, Region: d.worker.Spec.Region, Zone: zone, Architecture: &image.Architecture,
			},
		})
		d.deployments = append(d.deployments, worker.MachineDeployment{
			Name: deployment, PoolName: pool.Name, ClassName: class, SecretName: class, Priority: pool.Priority,
			Minimum: worker.DistributeOverZones(at, pool.Minimum, zones), Maximum: worker.DistributeOverZones(at, pool.Maximum, zones),
			Labels: pool.Labels, Annotations: pool.Annotations, Taints: pool.Taints, Strategy: strategy(pool, at, zones),
			MachineConfiguration:         genericactuator.ReadMachineConfiguration(pool),
			ClusterAutoscalerAnnotations: helper.GetMachineDeploymentClusterAutoscalerAnnotations(pool.ClusterAutoscaler),
		})
	}
	return nil
}

func strategy(pool extensionsv1alpha1.WorkerPool, zone, zones int32) machinev1alpha1.MachineDeploymentStrategy {
	pace := machinev1alpha1.UpdateConfiguration{
		MaxSurge:       new(worker.DistributePositiveIntOrPercent(zone, pool.MaxSurge, zones, pool.Maximum)),
		MaxUnavailable: new(worker.DistributePositiveIntOrPercent(zone, pool.MaxUnavailable, zones, pool.Minimum)),
	}
	if ptr.Deref(pool.UpdateStrategy, "") == gardencorev1beta1.AutoInPlaceUpdate {
		return machinev1alpha1.MachineDeploymentStrategy{
			Type:          machinev1alpha1.InPlaceUpdateMachineDeploymentStrategyType,
			InPlaceUpdate: &machinev1alpha1.InPlaceUpdateMachineDeployment{UpdateConfiguration: pace, OrchestrationType: machinev1alpha1.OrchestrationTypeAuto},
		}
	}
	return machinev1alpha1.MachineDeploymentStrategy{
		Type: machinev1alpha1.RollingUpdateMachineDeploymentStrategyType, RollingUpdate: &machinev1alpha1.RollingUpdateMachineDeployment{UpdateConfiguration: pace},
	}
}

func (d *delegate) DeployMachineClasses(ctx context.Context) error {
	for i, wanted := range d.classes {
		secret, class := &corev1.Secret{ObjectMeta: wanted.ObjectMeta}, &machinev1alpha1.MachineClass{ObjectMeta: wanted.ObjectMeta}
		_, secretErr := controllerutil.CreateOrPatch(ctx, d.client, secret, func() error {
			secret.Labels, secret.Data = map[string]string{constants.GardenerPurpose: constants.GardenPurposeMachineClass}, map[string][]byte{"userData": d.userData[i]}
			return nil
		})
		_, classErr := controllerutil.CreateOrPatch(ctx, d.client, class, func() error {
			wanted.TypeMeta, wanted.ObjectMeta = class.TypeMeta, class.ObjectMeta
			*class = wanted
			return nil
		})
		if err := errors.Join(secretErr, classErr); err != nil {
			return err
		}
	}
	return nil
}

func (d *delegate) GenerateMachineDeployments(context.Context) (worker.MachineDeployments, error) {
	return d.deployments, nil
}

func (d *delegate) UpdateMachineImagesStatus(ctx context.Context) error {
	patch := client.MergeFrom(d.worker.DeepCopy())
	raw, _ := json.Marshal(map[string]any{"machineImages": d.images})
	d.worker.Status.ProviderStatus = &runtime.RawExtension{Raw: raw}
	return d.client.Status().Patch(ctx, d.worker, patch)
}

func (*delegate) PreReconcileHook(context.Context) error  { return nil }
func (*delegate) PostReconcileHook(context.Context) error { return nil }
func (*delegate) PreDeleteHook(context.Context) error     { return nil }
func (*delegate) PostDeleteHook(context.Context) error    { return nil }
