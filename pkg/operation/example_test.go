package operation_test

import (
	"context"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/operation"
)

func ExampleDecide() {
	record := &extensionsv1alpha1.DNSRecord{}
	record.Annotations = map[string]string{operation.AnnotationPaused: "true"}

	decision := operation.Decide(record, nil, operation.Facts{Finalizer: "extensions.gardener.cloud/dnsrecord"})
	fmt.Println(decision.Action, decision.Type, decision.Reason)
	// Output: Wait Create Paused
}

func ExampleRequest() {
	var c client.Client // one that reads from the API server
	ctx := context.Background()

	record := &extensionsv1alpha1.DNSRecord{}
	record.Namespace, record.Name = "default", "www"
	err := operation.Request(ctx, c, record, operation.Reconcile)
	if err == nil {
		err = operation.Wait(ctx, c, record)
	}
	fmt.Println(err)
}
