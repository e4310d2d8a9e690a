package validate_test

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trellis-kit/trellis/pkg/toolkit/validate"
)

func ExampleCIDR() {
	path := field.NewPath("networks")
	vpc := validate.CIDR{Path: path.Child("vpc"), Value: "10.250.0.0/16"}
	workers := validate.CIDR{Path: path.Child("workers"), Value: "10.251.0.0/19"}

	errs := append(vpc.Validate(), workers.Validate()...)
	errs = append(errs, vpc.Contains(workers)...)
	fmt.Println(errs.ToAggregate())
	// Output: networks.workers: Invalid value: "10.251.0.0/19": must lie within networks.vpc (10.250.0.0/16)
}
