package seedsync_test

import (
	"github.com/trellis-kit/trellis/extensions/seedsync"
	"github.com/trellis-kit/trellis/pkg/app"
)

func ExampleRegister() {
	a := app.New("my-fleet")
	seedsync.Register(a)
	a.Main()
}
