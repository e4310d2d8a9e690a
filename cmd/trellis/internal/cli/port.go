package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/port"
)

func newPortCommand() *cobra.Command {
	var check, fix bool
	cmd := &cobra.Command{
		Use:   "port --check|--fix [DIR]",
		Short: "List what it takes to port an extension from Gardener's library, or do the mechanical part",
		Long: `Reads the source, go.mod and charts of an extension, without building it. DIR is the
folder with its go.mod, by default the current one.

--check prints what replaces each symbol of Gardener's library, then the flags, controller
names and permissions that would not work, and the versions to move to. It ends with
status 1 if a symbol has no replacement.

--fix rewrites imports, actuators' signatures and the calls that map one to one, in place.
It refuses a file whose changes are neither committed nor staged in Git.`,
		Example: "  trellis port --check ../gardener-extension-acme\n  trellis port --fix",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || !check && !fix {
				return errors.New("give --check or --fix, and at most one folder, as in: trellis port --check DIR")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, ".")[0]
			if fix {
				done, err := port.Fix(dir)
				if err == nil {
					err = done.Print(cmd.OutOrStdout())
				}
				if err != nil || !check {
					return err
				}
			}
			report, err := port.Check(dir)
			if err == nil {
				err = report.Print(cmd.OutOrStdout())
			}
			if missing := len(report.Missing()); err == nil && missing > 0 {
				err = fmt.Errorf("symbols without a replacement: %d; write what they do yourself, or keep Gardener's library for that part", missing)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "print the checklist, and change nothing")
	cmd.Flags().BoolVar(&fix, "fix", false, "rewrite the Go files in place")
	return cmd
}
