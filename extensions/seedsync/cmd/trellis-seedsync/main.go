// Command trellis-seedsync keeps a copy of each Seed in the cluster that it describes.
package main

import (
	"github.com/trellis-kit/trellis/extensions/seedsync"
	"github.com/trellis-kit/trellis/pkg/app"
)

func main() {
	a := app.New("trellis-seedsync")
	seedsync.Register(a)
	a.Main()
}
