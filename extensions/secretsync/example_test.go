package secretsync_test

import (
	"github.com/trellis-kit/trellis/extensions/secretsync"
	"github.com/trellis-kit/trellis/pkg/app"
)

func ExampleRegister() {
	a := app.New("my-fleet")
	secretsync.Register(a)
	a.Main()
}
