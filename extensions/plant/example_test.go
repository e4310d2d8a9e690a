package plant_test

import (
	"github.com/trellis-kit/trellis/extensions/plant"
	"github.com/trellis-kit/trellis/pkg/app"
)

func ExampleRegister() {
	a := app.New("my-fleet")
	plant.Register(a)
	a.Main()
}
