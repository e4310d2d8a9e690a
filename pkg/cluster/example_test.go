package cluster_test

import (
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

func ExampleCluster_Shoot() {
	resource := &extensionsv1alpha1.Cluster{}
	resource.Spec.Shoot.Raw = []byte(`{"spec":{"region":"eu-west-1"}}`)

	// Outside a shoot's namespace an actuator gets nil, which is safe to use.
	for _, c := range []*cluster.Cluster{cluster.New(resource), nil} {
		if shoot, err := c.Shoot(); err == nil && shoot != nil {
			fmt.Println("region:", shoot.Spec.Region)
		}
		fmt.Println("hibernated:", c.Hibernated())
	}
	// Output:
	// region: eu-west-1
	// hibernated: false
	// hibernated: false
}
