package managedresource_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
)

func ExampleResource_Apply() {
	ctx := actuator.WithScope(context.Background(), actuator.Scope{Client: fake.NewClientBuilder().Build()})

	resource := managedresource.Resource{Name: "agent", Objects: []client.Object{
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "agent"}},
	}}
	if err := resource.Apply(ctx, "shoot--dev--a"); err != nil {
		log.Fatal(err)
	}
	// Reconcile returns this error. No resource manager runs here, so it says that the operation goes on.
	result := actuator.ResultOf(managedresource.Applied(ctx, "shoot--dev--a", "agent"))
	fmt.Println(result.State)
	fmt.Println(result.Message)
	// Output:
	// Processing
	// Waiting for ManagedResource agent: ResourcesApplied has not been reported yet
}
