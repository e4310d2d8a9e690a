package statusupdater_test

import (
	"context"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

func ExamplePatch() {
	var c client.Client // one that reads from the API server
	record := &extensionsv1alpha1.DNSRecord{}

	// The function runs again, on the newer version, after a conflict.
	record, err := statusupdater.Patch(context.Background(), c, record, func(record *extensionsv1alpha1.DNSRecord) error {
		record.Status.Zone = new("example.test")
		return nil
	})
	fmt.Println(record.ResourceVersion, err)
}
