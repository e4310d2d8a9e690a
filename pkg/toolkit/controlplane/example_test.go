package controlplane_test

import (
	"context"
	"fmt"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/toolkit/controlplane"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
)

func ExampleProvider() {
	act, err := controlplane.Provider{
		Name: "provider-example",
		StorageClasses: func(_ context.Context, req controlplane.Request, r *managedresource.Resource) error {
			r.Objects = []client.Object{&storagev1.StorageClass{
				ObjectMeta: metav1.ObjectMeta{Name: "default"}, Provisioner: "disk.example.com", Parameters: map[string]string{"region": req.Object.Spec.Region},
			}}
			return nil
		},
	}.Actuator()
	if err != nil {
		panic(err)
	}

	// A provider hands the actuator to app.Serve. Here the test kit runs it, with a shoot in memory.
	cp := &extensionsv1alpha1.ControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: "shoot--dev--web", Name: "web"}}
	cp.Spec.Type, cp.Spec.Region = "example", "north"
	h := actuatortest.New(new(testing.T), act, actuatortest.Options{Shoot: &gardencorev1beta1.Shoot{}, ResourceManager: true}).Apply(cp)

	var class storagev1.StorageClass
	err = h.ShootClient().Get(context.Background(), client.ObjectKey{Name: "default"}, &class)
	fmt.Println(class.Provisioner, class.Parameters, err)
	// Output: disk.example.com map[region:north] <nil>
}
