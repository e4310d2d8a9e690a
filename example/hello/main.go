// Command hello publishes a greeting card for each Extension of type hello, in a folder that a web server can serve.
//
// A card's address cannot be guessed, and people keep links to it. So it must survive a crash, and a move of the
// object to another cluster: it is the provider's state.
package main

import (
	"os"
	"path/filepath"

	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/controller"
)

func main() {
	a, g := app.New("hello"), &greeter{}
	a.Flags().StringVar(&g.site, "site", filepath.Join(os.TempDir(), "hello-site"), "folder to publish in, which all seeds share")
	app.Serve(a, g, controller.Options{Types: []string{"hello"}})
	a.Main()
}
