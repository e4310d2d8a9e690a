// Command trellis is the command line of the Trellis framework.
package main

import (
	"os"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/cli"
)

func main() { os.Exit(cli.Main()) }
