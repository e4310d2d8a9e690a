package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/board"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
)

func newExplainCommand() *cobra.Command {
	var (
		cluster  kube.Flags
		patience time.Duration
	)
	cmd := &cobra.Command{
		Use:     "explain KIND/NAME...",
		Short:   "Say what is due for an object and why, what holds it, and what to do next",
		Example: "  trellis explain dnsrecord/www -n team",
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := choose(cmd.Context(), &cluster, args)
			if err != nil {
				return err
			}
			b := board.Blank(cmd.Context(), c.Session)
			b.Patience = patience
			var texts []string
			for _, obj := range c.objects {
				texts = append(texts, b.Explain(cmd.Context(), b.SubjectOf(obj, c.Place(cmd.Context(), obj))))
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), strings.Join(texts, "\n"))
			return err
		},
	}
	bindChoice(cmd, &cluster)
	bindPatience(cmd, &patience)
	return cmd
}

func bindPatience(cmd *cobra.Command, patience *time.Duration) {
	cmd.Flags().DurationVar(patience, "patience", board.DefaultPatience, "how long work may stay unfinished before that counts as trouble")
}
