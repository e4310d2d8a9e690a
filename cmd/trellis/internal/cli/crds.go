package cli

import (
	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/charts"
)

func newCRDsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "crds",
		Short:   "Print the CustomResourceDefinitions of every kind",
		Example: "  trellis crds | kubectl apply --server-side -f -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(charts.CRDs())
			return err
		},
	}
}
