package statusupdater_test

import (
	"context"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

func ExamplePatch() {
	scheme, record := runtime.NewScheme(), &extensionsv1alpha1.DNSRecord{}
	_ = extensionsv1alpha1.AddToScheme(scheme)
	record.Namespace, record.Name = "default", "www"
	// A real client must read from the API server, not from a cache.
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(record).WithStatusSubresource(record).Build()

	// The function runs again, on the newer version, after a conflict.
	record, err := statusupdater.Patch(context.Background(), c, record, func(record *extensionsv1alpha1.DNSRecord) error {
		record.Status.Zone = new("example.test")
		return nil
	})
	fmt.Println(*record.Status.Zone, err)
	// Output: example.test <nil>
}
