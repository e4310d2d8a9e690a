package cni_test

import (
	"fmt"

	"github.com/trellis-kit/trellis/extensions/cni"
	"github.com/trellis-kit/trellis/pkg/app"
)

// A whole extension for the Networks of the types cilium, calico and flannel.
func ExampleRegister() {
	a := app.New("my-cni")
	cni.Register(a)

	// The App now has the extension's flags. A real main ends with a.Main(), which parses them and serves.
	fmt.Println(a.Flags().Lookup("guard-disruptive-changes").Value)
	// Output: false
}
