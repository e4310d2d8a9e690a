package worker_test

import (
	"context"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/worker"
)

// Describe shows what the actuator would deploy. The pool's minimum and maximum are divided among its zones.
func ExampleProvider_Describe() {
	provider := worker.Provider[struct{}]{
		Fill: func(_ context.Context, zone worker.Zone[struct{}], machines *worker.Machines) error {
			return machines.SetProviderSpec(map[string]string{"type": zone.Pool.MachineType, "zone": zone.Name})
		},
	}

	w := &extensionsv1alpha1.Worker{ObjectMeta: metav1.ObjectMeta{Namespace: "shoot--dev--web", Name: "web"}}
	w.Spec.Pools = []extensionsv1alpha1.WorkerPool{{
		Name: "cpu", MachineType: "small", Zones: []string{"north-a", "north-b"}, Minimum: 3, Maximum: 6, NodeAgentSecretName: new("agent"),
		UserDataSecretRef: corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "user-data"}, Key: "script"},
	}}
	seed := fake.NewClientBuilder().WithObjects(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: "user-data"}, Data: map[string][]byte{"script": []byte("#!/bin/sh")},
	}).Build()

	all, err := provider.Describe(actuator.WithScope(context.Background(), actuator.Scope{Client: seed}), w, nil)
	if err != nil {
		panic(err)
	}
	for _, m := range all {
		fmt.Printf("%s: %d to %d of %s\n", m.Deployment.Name, m.Minimum, m.Maximum, m.Class.ProviderSpec.Raw)
	}
	// Output:
	// shoot--dev--web-cpu-z1: 2 to 3 of {"type":"small","zone":"north-a"}
	// shoot--dev--web-cpu-z2: 1 to 3 of {"type":"small","zone":"north-b"}
}
