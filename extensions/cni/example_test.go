package cni_test

import (
	"github.com/trellis-kit/trellis/extensions/cni"
	"github.com/trellis-kit/trellis/pkg/app"
)

// A whole extension for the Networks of the types cilium, calico and flannel.
func ExampleRegister() {
	a := app.New("my-cni")
	cni.Register(a)
	a.Main()
}
