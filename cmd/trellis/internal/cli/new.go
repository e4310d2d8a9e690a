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
	var opts scaffold.Options
	var dir, frameworkPath string
	cmd := &cobra.Command{
		Use:   "new NAME --kind KIND",
		Short: "Write a new provider, with its tests and chart",
		Long: `Writes a Go module with a working provider: actuators, main, tests, sample manifests,
a Makefile, a Helm chart and the registrations with Gardener. NAME names the binary and
the chart, and is the spec.type that the provider serves.`,
		Example: `  trellis new acme-dns --kind DNSRecord
  trellis new acme --template cloud --kind Infrastructure,Bastion
  trellis new audit --template addon
  trellis new widgets --kind Widget.example.com`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give the provider one name, as in: trellis new acme-dns --kind DNSRecord")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			opts.Name = args[0]
			if opts.Framework, err = scaffold.FindFramework(frameworkPath); err != nil {
				return err
			}
			files, err := scaffold.Render(opts)
			if err != nil {
				return err
			}
			dir = cmp.Or(dir, args[0])
			if err := files.Write(dir); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s to %s, using %s.\n", args[0], dir, opts.Framework)
			warn(cmd, "Running go mod tidy")
			if err := scaffold.Resolve(cmd.Context(), dir); err != nil {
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
	cmd.Flags().StringSliceVar(&opts.Kinds, "kind", nil, "`kinds` to serve: "+strings.Join(scaffold.Kinds(), ", ")+", or your own as KIND.GROUP")
	cmd.Flags().StringVar(&opts.Template, "template", "basic", "basic; cloud, for a service that takes its time; or addon, for a chart in each shoot")
	cmd.Flags().StringVar(&opts.Module, "module", "", "`path` of the Go module (default example.com/NAME)")
	cmd.Flags().StringVar(&dir, "dir", "", "`folder` to write to, which must be empty or absent (default ./NAME)")
	cmd.Flags().StringVar(&frameworkPath, "framework-path", "",
		"`folder` of a Trellis checkout to build against (default this binary's release, else the checkout that it was built from)")
	_ = cmd.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(scaffold.Kinds(), cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	_ = cmd.RegisterFlagCompletionFunc("template", cobra.FixedCompletions(scaffold.Templates(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
