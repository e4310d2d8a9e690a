// Command trellis-secretsync copies annotated Secrets to every Seed of their namespace.
package main

import (
	"github.com/trellis-kit/trellis/extensions/secretsync"
	"github.com/trellis-kit/trellis/pkg/app"
)

func main() {
	a := app.New("trellis-secretsync")
	secretsync.Register(a)
	a.Main()
}
