package config_test

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trellis-kit/trellis/pkg/toolkit/config"
	"github.com/trellis-kit/trellis/pkg/toolkit/validate"
)

type Network struct {
	VPC     string `json:"vpc"`
	Workers string `json:"workers"`
}

var format = config.Format[Network]{
	Default: func(n *Network) { n.VPC = cmp.Or(n.VPC, "10.0.0.0/16") },
	Validate: func(n *Network, path *field.Path) field.ErrorList {
		vpc := validate.CIDR{Path: path.Child("vpc"), Value: n.VPC}
		workers := validate.CIDR{Path: path.Child("workers"), Value: n.Workers}
		return slices.Concat(vpc.Validate(), workers.Validate(), vpc.Contains(workers))
	},
}

func ExampleFormat() {
	_, errs := format.Decode(&runtime.RawExtension{Raw: []byte(`{"workers":"10.1.0.0/24"}`)}, field.NewPath("config"))
	fmt.Println(errs.ToAggregate())
	// Output: config.workers: Invalid value: "10.1.0.0/24": must lie within config.vpc (10.0.0.0/16)
}
