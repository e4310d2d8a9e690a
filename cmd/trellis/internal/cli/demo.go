package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/demo"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/playground"
)

func newDemoCommand() *cobra.Command {
	var step bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Create a DNS record, move it between two clusters and delete it",
		Long: `Starts two local clusters and a DNS server, then creates, updates, migrates,
restores and deletes a DNSRecord. DNS is queried all through the move, and one
wrong or missing answer fails the command.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			extension, err := builtInExtension()
			if err != nil {
				return err
			}
			story := demo.Options{Out: cmd.OutOrStdout()}
			if step {
				story.Pace = cmd.InOrStdin()
			}
			opts := playground.Options{Extensions: []playground.Extension{extension}, Progress: cmd.ErrOrStderr()}
			err = playground.Run(cmd.Context(), opts, func(ctx context.Context, p *playground.Playground) error {
				return demo.Run(ctx, p, story)
			})
			if cmd.Context().Err() != nil {
				return errors.New("interrupted")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&step, "step", false, "wait for Enter before each step, to leave time for kubectl and dig")
	return cmd
}
