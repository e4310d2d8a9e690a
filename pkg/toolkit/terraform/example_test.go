package terraform_test

import (
	"context"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/terraform"
)

// takeOver is the start of a Reconcile. The ID is stored before the Terraformer's state is removed, so that a crash in
// between loses nothing.
func takeOver(ctx context.Context, infra *extensionsv1alpha1.Infrastructure) error {
	state, err := terraform.Read(ctx, infra, "infra")
	if err != nil {
		return err
	}
	if state != nil {
		if err := actuator.SetState(infra, map[string]string{"networkID": state.Outputs["vpc_id"]}); err != nil {
			return err
		}
		if err := actuator.SaveStatus(ctx); err != nil {
			return err
		}
	}
	return terraform.Remove(ctx, infra, "infra")
}

func Example() {
	infra := &extensionsv1alpha1.Infrastructure{ObjectMeta: metav1.ObjectMeta{Namespace: "shoot--dev--web", Name: "web"}}
	seed := fake.NewClientBuilder().WithObjects(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: infra.Namespace, Name: "web.infra.tf-state"},
		Data:       map[string]string{"terraform.tfstate": `{"version": 4, "outputs": {"vpc_id": {"value": "vpc-123"}}}`},
	}).Build()

	if err := takeOver(actuator.WithScope(context.Background(), actuator.Scope{Client: seed}), infra); err != nil {
		panic(err)
	}
	fmt.Println(string(infra.Status.State.Raw))
	// Output: {"networkID":"vpc-123"}
}
