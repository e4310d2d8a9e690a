package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

// nameLabel ties sets and Machines to their MachineDeployment.
const nameLabel = "name"

// Zone is a pool's part in one of its zones. A pool that names no zone has one, named after the region.
type Zone[I any] struct {
	Pool Pool
	Name string
	// Index counts from 0.
	Index int
	// Image is what [Provider.FindImage] gave for the pool.
	Image I
	// Hash is the pool's, and ends the name of the class.
	Hash string
}

// Machines are the objects for a [Zone]. They come filled in as most providers have them, and all may be changed.
// The references between them, their namespace and the deployment's replicas are set afterwards.
type Machines struct {
	// Deployment is named <technical ID>-<pool>-z<n>. Another name, or other labels or annotations on its template,
	// replace every machine.
	Deployment *machinev1alpha1.MachineDeployment
	// Class is named <deployment>-<hash> if its name is left empty.
	Class *machinev1alpha1.MachineClass
	// Secret has the pool's user data in the key userData, and is named like the class if its name is left empty.
	Secret *corev1.Secret
	// Minimum, Maximum and Priority are for the cluster autoscaler. The first two are the zone's share of the pool's.
	Minimum, Maximum int32
	Priority         *int32
}

// SetProviderSpec encodes the value as JSON, into Class.ProviderSpec.
func (m *Machines) SetProviderSpec(spec any) error {
	raw, err := json.Marshal(spec)
	m.Class.ProviderSpec = runtime.RawExtension{Raw: raw}
	return err
}

func (m *Machines) pool() string { return m.Deployment.Labels[constants.LabelWorkerPool] }

// Describe returns the machines of each pool and zone, and notes their images in the given Worker's providerStatus.
// It writes nothing. The actuator calls it, and so can a provider's unit test, with actuator.WithScope.
func (p Provider[I]) Describe(ctx context.Context, w *extensionsv1alpha1.Worker, c *cluster.Cluster) (all []Machines, _ error) {
	shoot, err := c.Shoot()
	if err := cmp.Or(err, p.validate(), validatePools(w.Spec.Pools), checkCredentials(ctx, w)); err != nil {
		return nil, err
	}
	shoot = cmp.Or(shoot, &gardencorev1beta1.Shoot{})
	var images []I
	for i := range w.Spec.Pools {
		zone := Zone[I]{Pool: Pool{WorkerPool: w.Spec.Pools[i], Worker: w, Cluster: c}}
		if zone.Image, err = p.image(ctx, zone.Pool); err == nil {
			all, err = p.appendPool(ctx, all, zone, shoot)
		}
		if err != nil {
			return nil, fmt.Errorf("pool %s: %w", zone.Pool.Name, err)
		}
		images = append(images, zone.Image)
	}
	if err := checkNames(all); err != nil {
		return nil, err
	}
	return all, p.noteImages(w, images)
}

func (p Provider[I]) appendPool(ctx context.Context, all []Machines, zone Zone[I], shoot *gardencorev1beta1.Shoot) (_ []Machines, err error) {
	pool := zone.Pool
	var extra []string
	if p.Hash != nil {
		if extra, err = p.Hash(ctx, pool); err != nil {
			return nil, err
		}
	}
	zone.Hash = pool.hash(shoot, extra)
	userData, err := pool.userData(ctx)
	if err != nil {
		return nil, err
	}
	for zone.Index, zone.Name = range pool.zones() {
		own := pool
		own.WorkerPool = *pool.DeepCopy() // So that Fill can edit one zone's maps.
		m := own.machines(zone.Index, userData)
		m.Deployment.Name = fmt.Sprintf("%s-%s-z%d", cmp.Or(shoot.Status.TechnicalID, pool.Worker.Namespace), pool.Name, zone.Index+1)
		if err := p.Fill(ctx, zone, &m); err != nil {
			return nil, err
		}
		if m.Deployment == nil || m.Class == nil || m.Secret == nil || m.Class.ProviderSpec.Raw == nil && m.Class.ProviderSpec.Object == nil {
			return nil, actuator.Terminal(fmt.Errorf("the provider's Fill left no providerSpec for the zone %s, or removed an object; it must call SetProviderSpec", zone.Name))
		}
		m.link(pool, zone.Hash)
		all = append(all, m)
	}
	return all, nil
}

// checkCredentials keeps a tenant from handing another namespace's Secret to the machine controller.
func checkCredentials(ctx context.Context, w *extensionsv1alpha1.Worker) (err error) {
	if cmp.Or(w.Spec.SecretRef.Namespace, w.Namespace) != w.Namespace {
		_, err = actuator.Secret(ctx, w.Spec.SecretRef)
	}
	return err
}

func (p Pool) userData(ctx context.Context) ([]byte, error) {
	s, err := storeFor(ctx, p.Worker.Namespace)
	if err != nil {
		return nil, err
	}
	ref := p.UserDataSecretRef
	secret, err := get[*corev1.Secret](ctx, s, secretKind, ref.Name)
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("userDataSecretRef: there is no Secret %s; the pool's OperatingSystemConfig must have made it", ref.Name)
	case err != nil:
		return nil, err
	case len(secret.Data[ref.Key]) == 0:
		return nil, fmt.Errorf("userDataSecretRef: the Secret %s has nothing in the key %q; name the key with the user data", ref.Name, ref.Key)
	}
	return secret.Data[ref.Key], nil
}

func (p Pool) machines(zone int, userData []byte) Machines {
	spec, zones := p.Worker.Spec, p.zones()
	class := &machinev1alpha1.MachineClass{
		Provider:             spec.Type,
		CredentialsSecretRef: &corev1.SecretReference{Name: spec.SecretRef.Name, Namespace: cmp.Or(spec.SecretRef.Namespace, p.Worker.Namespace)},
	}
	if t := p.NodeTemplate; t != nil {
		class.NodeTemplate = &machinev1alpha1.NodeTemplate{
			Capacity: t.Capacity, VirtualCapacity: t.VirtualCapacity,
			InstanceType: p.MachineType, Region: spec.Region, Zone: zones[zone], Architecture: new(p.architecture()),
		}
	}
	settings := ptr.Deref(p.MachineControllerManagerSettings, gardencorev1beta1.MachineControllerManagerSettings{})
	deployment := &machinev1alpha1.MachineDeployment{
		ObjectMeta: metav1.ObjectMeta{Annotations: autoscalerAnnotations(p.ClusterAutoscaler)},
		Spec: machinev1alpha1.MachineDeploymentSpec{
			Strategy: p.strategy(zone), MinReadySeconds: 500, RevisionHistoryLimit: new(int32(0)),
			AutoPreserveFailedMachineMax: share(ptr.Deref(settings.AutoPreserveFailedMachineMax, 0), zone, len(zones)),
			Template: machinev1alpha1.MachineTemplateSpec{Spec: machinev1alpha1.MachineSpec{
				NodeTemplateSpec: machinev1alpha1.NodeTemplateSpec{
					ObjectMeta: metav1.ObjectMeta{Labels: p.Labels, Annotations: p.Annotations}, Spec: corev1.NodeSpec{Taints: p.Taints},
				},
				MachineConfiguration: machineConfiguration(settings),
			}},
		},
	}
	return Machines{
		Deployment: deployment, Class: class, Secret: &corev1.Secret{Data: map[string][]byte{"userData": userData}},
		Minimum: share(p.Minimum, zone, len(zones)), Maximum: share(p.Maximum, zone, len(zones)), Priority: p.Priority,
	}
}

func (p Pool) strategy(zone int) machinev1alpha1.MachineDeploymentStrategy {
	pace := machinev1alpha1.UpdateConfiguration{
		MaxSurge:       new(shareOfPace(p.MaxSurge, p.Maximum, zone, len(p.zones()))),
		MaxUnavailable: new(shareOfPace(p.MaxUnavailable, p.Minimum, zone, len(p.zones()))),
	}
	if !p.InPlace() {
		return machinev1alpha1.MachineDeploymentStrategy{
			Type: machinev1alpha1.RollingUpdateMachineDeploymentStrategyType, RollingUpdate: &machinev1alpha1.RollingUpdateMachineDeployment{UpdateConfiguration: pace},
		}
	}
	update := &machinev1alpha1.InPlaceUpdateMachineDeployment{UpdateConfiguration: pace, OrchestrationType: machinev1alpha1.OrchestrationTypeAuto}
	if *p.UpdateStrategy == gardencorev1beta1.ManualInPlaceUpdate {
		update.OrchestrationType = machinev1alpha1.OrchestrationTypeManual
	}
	return machinev1alpha1.MachineDeploymentStrategy{Type: machinev1alpha1.InPlaceUpdateMachineDeploymentStrategyType, InPlaceUpdate: update}
}

func machineConfiguration(s gardencorev1beta1.MachineControllerManagerSettings) *machinev1alpha1.MachineConfiguration {
	configuration := &machinev1alpha1.MachineConfiguration{
		MachineCreationTimeout: s.MachineCreationTimeout, MachineHealthTimeout: s.MachineHealthTimeout, DisableHealthTimeout: s.DisableHealthTimeout,
		MachineDrainTimeout: s.MachineDrainTimeout, MaxEvictRetries: s.MaxEvictRetries,
		MachineInPlaceUpdateTimeout: s.MachineInPlaceUpdateTimeout, MachinePreserveTimeout: s.MachinePreserveTimeout,
	}
	if len(s.NodeConditions) > 0 {
		configuration.NodeConditions = new(strings.Join(s.NodeConditions, ","))
	}
	return configuration
}

// autoscalerKeys are removed from a deployment when its pool no longer sets them.
var autoscalerKeys = [...]string{
	extensionsv1alpha1.ScaleDownUtilizationThresholdAnnotation, extensionsv1alpha1.ScaleDownGpuUtilizationThresholdAnnotation,
	extensionsv1alpha1.ScaleDownUnneededTimeAnnotation, extensionsv1alpha1.ScaleDownUnreadyTimeAnnotation, extensionsv1alpha1.MaxNodeProvisionTimeAnnotation,
}

func autoscalerAnnotations(o *extensionsv1alpha1.ClusterAutoscalerOptions) map[string]string {
	annotations := map[string]string{}
	if o == nil {
		return annotations
	}
	text := func(d *metav1.Duration) *string {
		if d == nil {
			return nil
		}
		return new(d.Duration.String())
	}
	for i, value := range [len(autoscalerKeys)]*string{
		o.ScaleDownUtilizationThreshold, o.ScaleDownGpuUtilizationThreshold, text(o.ScaleDownUnneededTime), text(o.ScaleDownUnreadyTime), text(o.MaxNodeProvisionTime),
	} {
		if ptr.Deref(value, "") != "" {
			annotations[autoscalerKeys[i]] = *value
		}
	}
	return annotations
}

// link sets the names, labels and references on which the machine controller and the clean-up rely.
func (m *Machines) link(pool Pool, hash string) {
	d, namespace := m.Deployment, pool.Worker.Namespace
	m.Class.Name = cmp.Or(m.Class.Name, d.Name+"-"+hash)
	m.Secret.Name = cmp.Or(m.Secret.Name, m.Class.Name)
	d.Namespace, m.Class.Namespace, m.Secret.Namespace = namespace, namespace, namespace

	metav1.SetMetaDataLabel(&m.Secret.ObjectMeta, constants.GardenerPurpose, constants.GardenPurposeMachineClass)
	m.Class.SecretRef = &corev1.SecretReference{Name: m.Secret.Name, Namespace: namespace}

	metav1.SetMetaDataLabel(&d.ObjectMeta, constants.LabelWorkerPool, pool.Name)
	d.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{nameLabel: d.Name}}
	template := &d.Spec.Template
	template.Spec.Class = machinev1alpha1.ClassSpec{Kind: classKind.Kind, Name: m.Class.Name}
	template.Labels = maps.Clone(template.Labels)
	metav1.SetMetaDataLabel(&template.ObjectMeta, nameLabel, d.Name)
	if d.Spec.Strategy.Type == machinev1alpha1.InPlaceUpdateMachineDeploymentStrategyType {
		template.Labels[constants.LabelWorkerName] = pool.Worker.Name
	}
}

func checkNames(all []Machines) error {
	pools := map[string]string{}
	for _, m := range all {
		name := m.Deployment.Name
		if other, taken := pools[name]; taken {
			return misconfigured(fmt.Errorf("the pools %s and %s both have a MachineDeployment %s; give each pool and zone its own name", other, m.pool(), name))
		}
		if faults := append(validation.IsValidLabelValue(name), validation.IsDNS1123Subdomain(name)...); len(faults) > 0 {
			return misconfigured(fmt.Errorf("pool %s: %q cannot name a MachineDeployment and label its machines: %s; choose another name for the pool", m.pool(), name, faults[0]))
		}
		pools[name] = m.pool()
	}
	return nil
}

func misconfigured(err error) error {
	return actuator.Terminal(actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem))
}
