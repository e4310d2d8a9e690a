package operation_test

import (
	"context"
	"fmt"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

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
	scheme, record := runtime.NewScheme(), &extensionsv1alpha1.DNSRecord{}
	_ = extensionsv1alpha1.AddToScheme(scheme)
	record.Namespace, record.Name = "default", "www"
	// A real client must read from the API server, not from a cache. No extension serves this one.
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(record).Build()
	ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer cancel()

	err := operation.Request(ctx, c, record, operation.Reconcile)
	fmt.Println(operation.Requested(record), err)
	fmt.Println(operation.Wait(ctx, c, record))
	// Output:
	// reconcile <nil>
	// waiting for default/www (no extension has picked it up): context deadline exceeded
}
