package cli

import (
	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/internal/version"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { say(cmd, "trellis %s", version.String()) },
	}
}
