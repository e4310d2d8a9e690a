package parity_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"testing"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	theirs "github.com/gardener/gardener/extensions/pkg/controller/worker"
	"github.com/gardener/gardener/extensions/pkg/controller/worker/genericactuator"
	"github.com/gardener/gardener/pkg/api/extensions/v1alpha1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/worker"
)

// drawOptional returns nil a third of the time.
func drawOptional[T any](r trial, choices ...T) *T {
	if r.IntN(3) == 0 {
		return nil
	}
	return new(drawOne(r.Rand, choices...))
}

func drawPool(r trial) extensionsv1alpha1.WorkerPool {
	quantity := func() *resource.Quantity {
		return drawOptional(r, resource.MustParse("80m"), resource.MustParse("1024Mi"), resource.MustParse("0.5"), resource.MustParse("20k"))
	}
	text := func() *string { return drawOptional(r, "", "5%", "0.5", "100Mi") }
	duration := func() *metav1.Duration {
		return drawOptional(r, metav1.Duration{}, metav1.Duration{Duration: time.Duration(r.IntN(9999)) * time.Second})
	}
	pace := func() intstr.IntOrString {
		return drawOne(r.Rand, intstr.FromInt32(r.Int32N(20)), intstr.FromString(fmt.Sprint(r.IntN(201), "%")))
	}
	pool := extensionsv1alpha1.WorkerPool{
		Name: drawOne(r.Rand, "a", "b"), Zones: make([]string, 1+r.IntN(7)), Minimum: r.Int32N(40), MaxSurge: pace(), MaxUnavailable: pace(),
		NodeAgentSecretName: new(drawOne(r.Rand, "", fmt.Sprint("agent-", r.Int()))), MachineImage: extensionsv1alpha1.MachineImage{Version: fmt.Sprint(r.IntN(99), ".1")},
		KubernetesVersion: new(drawOne(r.Rand, "1.35.2", "v1.34", "1.33.0-rc.1")),
		UpdateStrategy:    drawOptional(r, gardencorev1beta1.AutoRollingUpdate, gardencorev1beta1.AutoInPlaceUpdate, gardencorev1beta1.ManualInPlaceUpdate),
		UserDataSecretRef: corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "user-data"}, Key: "script"},
		KubeletConfig: drawOptional(r, gardencorev1beta1.KubeletConfig{
			KubeReserved: drawOptional(r, gardencorev1beta1.KubeletConfigReserved{CPU: quantity(), Memory: quantity(), PID: quantity(), EphemeralStorage: quantity()}),
			EvictionHard: drawOptional(r, gardencorev1beta1.KubeletConfigEviction{
				MemoryAvailable: text(), ImageFSAvailable: text(), ImageFSInodesFree: text(), NodeFSAvailable: text(), NodeFSInodesFree: text(),
			}),
			CPUManagerPolicy: drawOptional(r, "", "static"),
		}),
		ClusterAutoscaler: drawOptional(r, extensionsv1alpha1.ClusterAutoscalerOptions{
			ScaleDownUtilizationThreshold: text(), ScaleDownGpuUtilizationThreshold: text(),
			ScaleDownUnneededTime: duration(), ScaleDownUnreadyTime: duration(), MaxNodeProvisionTime: duration(),
		}),
		MachineControllerManagerSettings: drawOptional(r, gardencorev1beta1.MachineControllerManagerSettings{
			MachineDrainTimeout: duration(), MachineHealthTimeout: duration(), MachineCreationTimeout: duration(), MachineInPlaceUpdateTimeout: duration(),
			MachinePreserveTimeout: duration(), MaxEvictRetries: drawOptional(r, r.Int32N(9)), DisableHealthTimeout: drawOptional(r, true, false),
			NodeConditions: []string{"KernelDeadlock", "DiskPressure"}[:r.IntN(3)],
		}),
	}
	pool.Maximum = pool.Minimum + r.Int32N(drawOne[int32](r.Rand, 1, 10, 1000))
	return pool
}

func drawRotatingShoot(r trial) *gardencorev1beta1.Shoot {
	moment := func() *metav1.Time { return drawOptional(r, metav1.Unix(r.Int64N(2e9), 0)) }
	pending := func() []gardencorev1beta1.PendingWorkersRollout {
		return []gardencorev1beta1.PendingWorkersRollout{{Name: "c", LastInitiationTime: moment()}, {Name: "a", LastInitiationTime: moment()}}[:r.IntN(3)]
	}
	return &gardencorev1beta1.Shoot{
		TypeMeta: metav1.TypeMeta{APIVersion: "core.gardener.cloud/v1beta1", Kind: "Shoot"},
		Status: gardencorev1beta1.ShootStatus{TechnicalID: "id", Credentials: drawOptional(r, gardencorev1beta1.ShootCredentials{
			Rotation: drawOptional(r, gardencorev1beta1.ShootCredentialsRotation{
				CertificateAuthorities: drawOptional(r, gardencorev1beta1.CARotation{LastInitiationTime: moment(), PendingWorkersRollouts: pending()}),
				ServiceAccountKey:      drawOptional(r, gardencorev1beta1.ServiceAccountKeyRotation{LastInitiationTime: moment(), PendingWorkersRollouts: pending()}),
			}),
		})},
	}
}

func TestWorkerPools(t *testing.T) {
	g, userData := NewWithT(t), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "user-data"}, Data: map[string][]byte{"script": {1}}}
	ctx := actuator.WithScope(t.Context(), actuator.Scope{Client: fake.NewClientBuilder().WithObjects(userData).Build()})
	trials(t, func(r trial) {
		pool, extra := drawPool(r), []string{"", "x", "größer"}[r.IntN(4):]
		raw, err := json.Marshal(drawRotatingShoot(r))
		g.Expect(err).NotTo(HaveOccurred())
		stored := &extensionsv1alpha1.Cluster{Spec: extensionsv1alpha1.ClusterSpec{Shoot: runtime.RawExtension{Raw: raw}}}
		shoot, err := extensionscontroller.ShootFromCluster(stored)
		g.Expect(err).NotTo(HaveOccurred())
		hash, err := theirs.WorkerPoolHash(pool, &extensionscontroller.Cluster{Shoot: shoot}, extra, extra)
		g.Expect(err).NotTo(HaveOccurred())

		described, err := worker.Provider[struct{}]{
			Hash: func(context.Context, worker.Pool) ([]string, error) { return extra, nil },
			Fill: func(_ context.Context, _ worker.Zone[struct{}], m *worker.Machines) error {
				return m.SetProviderSpec(struct{}{})
			},
		}.Describe(ctx, &extensionsv1alpha1.Worker{Spec: extensionsv1alpha1.WorkerSpec{Pools: []extensionsv1alpha1.WorkerPool{pool}}}, cluster.New(stored))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(described).To(HaveLen(len(pool.Zones)))
		for i, m := range described {
			r.agree("the class", m.Class.Name, fmt.Sprintf("id-%s-z%d-%s", pool.Name, i+1, hash))
			compareZone(r, m, pool, int32(i))
		}
	})
}

func compareZone(r trial, m worker.Machines, pool extensionsv1alpha1.WorkerPool, zone int32) {
	zones, spec := int32(len(pool.Zones)), m.Deployment.Spec
	r.agree("the minimum", m.Minimum, theirs.DistributeOverZones(zone, pool.Minimum, zones))
	r.agree("the maximum", m.Maximum, theirs.DistributeOverZones(zone, pool.Maximum, zones))
	var surge, unavailable *intstr.IntOrString
	if update := spec.Strategy.InPlaceUpdate; update != nil {
		surge, unavailable = update.MaxSurge, update.MaxUnavailable
	} else {
		surge, unavailable = spec.Strategy.RollingUpdate.MaxSurge, spec.Strategy.RollingUpdate.MaxUnavailable
	}
	r.agree("maxSurge", *surge, theirs.DistributePositiveIntOrPercent(zone, pool.MaxSurge, zones, pool.Maximum))
	r.agree("maxUnavailable", *unavailable, theirs.DistributePositiveIntOrPercent(zone, pool.MaxUnavailable, zones, pool.Minimum))
	r.agree("the machine configuration", spec.Template.Spec.MachineConfiguration, genericactuator.ReadMachineConfiguration(pool))
	annotations := helper.GetMachineDeploymentClusterAutoscalerAnnotations(pool.ClusterAutoscaler)
	maps.DeleteFunc(annotations, func(_, value string) bool { return value == "" })
	r.agree("the annotations", m.Deployment.Annotations, annotations)
}
