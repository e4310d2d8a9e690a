package worker_test

import (
	"context"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/toolkit/worker"
)

func TestWorker(t *testing.T) { specs.Run(t, "Worker") }

type (
	object     = *extensionsv1alpha1.Worker
	deployment = *machinev1alpha1.MachineDeployment
	machine    = *machinev1alpha1.Machine
	class      = *machinev1alpha1.MachineClass
)

const (
	namespace  = "shoot--a--b"
	z1, z2     = namespace + "-cpu-z1", namespace + "-cpu-z2"
	controller = "machine-controller-manager"

	processing = gardencorev1beta1.LastOperationStateProcessing
)

type image struct {
	Name         string `json:"name"`
	Version      string `json:"version"`
	Architecture string `json:"architecture,omitempty"`
	ID           string `json:"id"`
}

func sample(changes ...func(*extensionsv1alpha1.WorkerPool)) object {
	w := &extensionsv1alpha1.Worker{ObjectMeta: named("b")}
	w.Spec.Type, w.Spec.Region, w.Spec.SecretRef.Name = "test", "north", "cloudprovider"
	w.Spec.Pools = []extensionsv1alpha1.WorkerPool{{
		Name: "cpu", MachineType: "small", MachineImage: extensionsv1alpha1.MachineImage{Name: "linux", Version: "1.0.0"}, KubernetesVersion: new("1.35.2"),
		Zones: []string{"a", "b"}, Minimum: 3, Maximum: 6, MaxSurge: intstr.FromInt32(2), NodeAgentSecretName: new("agent-1"),
		UserDataSecretRef: corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "user-data"}, Key: "script"},
	}}
	for _, change := range changes {
		change(&w.Spec.Pools[0])
	}
	return w
}

func rolled(pool *extensionsv1alpha1.WorkerPool) { pool.NodeAgentSecretName = new("agent-2") }

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

// rig is a harness whose provider a spec can change at any time, as an upgrade would.
type rig struct {
	*actuatortest.Harness[object]
	provider  worker.Provider[image]
	options   actuatortest.Options
	hashed    []string
	withdrawn bool
}

func newRig() *rig {
	r := &rig{options: actuatortest.Options{MachineController: true, Shoot: &gardencorev1beta1.Shoot{}, Objects: []client.Object{
		&corev1.Secret{ObjectMeta: named("cloudprovider")},
		&corev1.Secret{ObjectMeta: named("user-data"), Data: map[string][]byte{"script": []byte("#!/bin/sh")}},
		&appsv1.Deployment{ObjectMeta: named(controller), Spec: appsv1.DeploymentSpec{Replicas: new(int32(1))}},
	}}}
	r.provider = worker.Provider[image]{
		Hash: func(context.Context, worker.Pool) ([]string, error) { return r.hashed, nil },
		FindImage: func(_ context.Context, pool worker.Pool) (image, bool, error) {
			return image{Name: pool.MachineImage.Name, Version: pool.MachineImage.Version, ID: "image-" + pool.MachineImage.Version}, !r.withdrawn, nil
		},
		Fill: func(_ context.Context, zone worker.Zone[image], m *worker.Machines) error {
			return m.SetProviderSpec(map[string]*string{"image": &zone.Image.ID, "zone": &zone.Name, "unset": nil})
		},
	}
	return r
}

func (r *rig) actuator(context.Context, client.Client) actuator.Actuator[object] {
	act, err := r.provider.Actuator()
	Expect(err).NotTo(HaveOccurred())
	return act
}

func (r *rig) start() *rig {
	r.Harness = actuatortest.New(GinkgoT(), r.actuator(context.Background(), nil), r.options)
	return r
}

func (r *rig) running(w object) *rig {
	GinkgoHelper()
	Expect(r.start().Apply(w).Settle()).To(actuatortest.BeReady())
	return r
}

func (r *rig) description() string { return r.Object().Status.LastOperation.Description }

func (r *rig) patch(obj client.Object, merge string) {
	GinkgoHelper()
	Expect(r.Client().Patch(context.Background(), obj, client.RawPatch(types.MergePatchType, []byte(merge)))).To(Succeed())
}

func (r *rig) hibernate(enabled, asleep bool) {
	resource := &extensionsv1alpha1.Cluster{}
	Expect(r.Client().Get(context.Background(), client.ObjectKey{Name: namespace}, resource)).To(Succeed())
	shoot := &gardencorev1beta1.Shoot{TypeMeta: metav1.TypeMeta{APIVersion: "core.gardener.cloud/v1beta1", Kind: "Shoot"}}
	shoot.Spec.Hibernation, shoot.Status.IsHibernated = &gardencorev1beta1.Hibernation{Enabled: &enabled}, asleep
	resource.Spec.Shoot = runtime.RawExtension{Object: shoot}
	Expect(r.Client().Update(context.Background(), resource)).To(Succeed())
}

func (r *rig) controllerReplicas() int32 {
	return *one[*appsv1.Deployment](r, controller).Spec.Replicas
}

func (r *rig) scaleController(replicas string) {
	r.patch(one[*appsv1.Deployment](r, controller), `{"spec":{"replicas":`+replicas+`}}`)
}

func one[T client.Object](r *rig, name string) T {
	GinkgoHelper()
	obj := objects.New[T]()
	Expect(r.Client().Get(context.Background(), client.ObjectKey{Namespace: namespace, Name: name}, obj)).To(Succeed())
	return obj
}

func all[T client.Object](r *rig) []T {
	GinkgoHelper()
	items, err := objects.List[T](context.Background(), r.Client(), r.Client().Scheme())
	Expect(err).NotTo(HaveOccurred())
	return items
}

func names[T client.Object](r *rig) (found []string) {
	for _, obj := range all[T](r) {
		found = append(found, obj.GetName())
	}
	return found
}
