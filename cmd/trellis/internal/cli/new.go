package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/scaffold"
	"github.com/trellis-kit/trellis/internal/lab/tether"
)

func newNewCommand() *cobra.Command {
	var kind, dir, frameworkPath string
	cmd := &cobra.Command{
		Use:   "new NAME --kind KIND",
		Short: "Write a new provider, with its tests and chart",
		Long: `Writes a Go module with a working provider for one kind: an actuator, main, tests,
a sample manifest, a Makefile and a Helm chart. NAME names the binary and the chart,
and is the spec.type that the provider serves.`,
		Example: "  trellis new acme-dns --kind DNSRecord",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give the provider one name, as in: trellis new acme-dns --kind DNSRecord")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			framework, err := scaffold.FindFramework(frameworkPath)
			if err != nil {
				return err
			}
			files, err := scaffold.Render(args[0], kind, framework)
			if err != nil {
				return err
			}
			dir = cmp.Or(dir, args[0])
			if err := files.Write(dir); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s to %s, using %s.\n", args[0], dir, framework)
			if err := framework.Resolve(cmd.Context(), dir); err != nil {
				return err
			}
			enter := "\n  cd " + tether.Quote(dir)
			if dir == "." {
				enter = ""
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Next:%s\n  make test\n  make run\n", enter)
			return err
		},
	}
	cmd.Flags().StringVar(&kind, "kind", "", "`kind` to serve: "+strings.Join(scaffold.Kinds(), ", "))
	cmd.Flags().StringVar(&dir, "dir", "", "`folder` to write to, which must be empty or absent (default ./NAME)")
	cmd.Flags().StringVar(&frameworkPath, "framework-path", "",
		"`folder` of a Trellis checkout to build against (default this binary's release, else the checkout that it was built from)")
	_ = cmd.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(scaffold.Kinds(), cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	return cmd
}
