// Command trellis-cni installs and keeps Cilium, Calico or Flannel in the clusters that Networks stand for.
package main

import (
	"github.com/trellis-kit/trellis/extensions/cni"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/tracing"
)

func main() {
	a := app.New("trellis-cni")
	cni.Register(a)
	tracing.Enable(a)
	a.Main()
}
