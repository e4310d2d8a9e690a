package seedsync_test

import (
	"fmt"

	"github.com/trellis-kit/trellis/extensions/seedsync"
	"github.com/trellis-kit/trellis/pkg/app"
)

func ExampleRegister() {
	a := app.New("my-fleet")
	seedsync.Register(a)

	// The App now has the extension's flags. A real main ends with a.Main(), which parses them and serves.
	fmt.Println(a.Flags().Lookup("namespace").Value)
	// Output: trellis-system
}
