package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/playground"
	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/rfc2136"
	"github.com/trellis-kit/trellis/pkg/app"
)

const (
	extensionCommand = "run-dns-extension"
	dnsExtension     = "trellis-dns"
)

// newExtensionCommand lets trellis start itself as an extension, so that the demo
// needs no other binary.
func newExtensionCommand() *cobra.Command {
	return &cobra.Command{
		Use:                extensionCommand,
		Hidden:             true,
		DisableFlagParsing: true,
		PersistentPreRun:   func(*cobra.Command, []string) {}, // the app sets up its own logging
		RunE: func(cmd *cobra.Command, args []string) error {
			a := app.New(dnsExtension)
			dns.Register(a, rfc2136.Provider())
			return a.Run(cmd.Context(), args)
		},
	}
}

func builtInExtension() (playground.Extension, error) {
	self, err := os.Executable()
	if err != nil {
		return playground.Extension{}, fmt.Errorf("cannot find the trellis binary to start it as an extension: %w", err)
	}
	return playground.Extension{Name: dnsExtension, Program: self, Args: []string{extensionCommand}}, nil
}
