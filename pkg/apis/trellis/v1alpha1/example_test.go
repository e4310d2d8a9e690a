package v1alpha1_test

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

func ExampleAddToScheme() {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		panic(err)
	}
	kinds, _, _ := scheme.ObjectKinds(&v1alpha1.Plant{})
	fmt.Println(kinds[0])
	// Output: trellis.dev/v1alpha1, Kind=Plant
}
