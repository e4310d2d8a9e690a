// Command entry stands in for an extension, which takes minutes to compile for each architecture.
package main

import (
	"os"

	"github.com/trellis-kit/trellis/internal/version"
)

func main() { _, _ = os.Stdout.WriteString("trellis-entry " + version.String() + "\n") }
