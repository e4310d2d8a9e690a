package kube_test

import (
	"context"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/kube"
)

func ExampleReferenced() {
	// The Shoot lists the ConfigMap my-rules under the name rules, and gardenlet has copied it to the seed.
	resources := []gardencorev1beta1.NamedResourceReference{
		{Name: "rules", ResourceRef: autoscalingv1.CrossVersionObjectReference{APIVersion: "v1", Kind: "ConfigMap", Name: "my-rules"}},
	}
	seed := fake.NewClientBuilder().WithObjects(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shoot--dev--a", Name: "ref-my-rules"}, Data: map[string]string{"allow": "10.0.0.0/8"},
	}).Build()
	ctx := actuator.WithScope(context.Background(), actuator.Scope{Client: seed})

	rules := &corev1.ConfigMap{}
	err := kube.Referenced(ctx, "shoot--dev--a", resources, "rules", rules)
	fmt.Println(rules.Data["allow"], err)
	// Output: 10.0.0.0/8 <nil>
}
