// Command trellis-plant watches the health of the clusters that Plants register.
package main

import (
	"github.com/trellis-kit/trellis/extensions/plant"
	"github.com/trellis-kit/trellis/pkg/app"
)

func main() {
	a := app.New("trellis-plant")
	plant.Register(a)
	a.Main()
}
