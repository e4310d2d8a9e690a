package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/board"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
)

type statusCommand struct {
	cluster  kube.Flags
	printer  board.Printer
	selector string
	watch    bool
}

func newStatusCommand() *cobra.Command {
	var c statusCommand
	cmd := &cobra.Command{
		Use:   "status [KIND | KIND/NAME...]",
		Short: "Show what each extension object is doing, or why it waits",
		Example: `  trellis status -A
  trellis status dnsrecord/www -n team --watch`,
		ValidArgsFunction: c.cluster.CompleteTargets,
		RunE:              c.run,
	}
	c.cluster.Bind(cmd, "", "")
	c.cluster.BindNamespace(cmd)
	flags := cmd.Flags()
	flags.BoolVarP(&c.printer.Namespaces, "all-namespaces", "A", false, "show every namespace, and the kinds that have none")
	flags.StringVarP(&c.selector, "selector", "l", "", "show only objects with these `labels`, as in team=a,tier!=test")
	flags.BoolVarP(&c.watch, "watch", "w", false, "go on to show each change")
	flags.StringVarP(&c.printer.Format, "output", "o", "", "`format`: "+strings.Join(board.Formats, ", "))
	flags.BoolVar(&c.printer.NoHeaders, "no-headers", false, "leave out the table's first line")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(board.Formats, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	return cmd
}

func (c *statusCommand) run(cmd *cobra.Command, args []string) error {
	if c.printer.Format != "" && !slices.Contains(board.Formats, c.printer.Format) {
		return fmt.Errorf("-o %s is not a format; there are %s", c.printer.Format, strings.Join(board.Formats, ", "))
	}
	session, err := c.cluster.Connect(cmd.Context())
	if err != nil {
		return err
	}
	where := "the namespace " + session.Namespace + " of " + session.Name
	if c.printer.Out = cmd.OutOrStdout(); c.printer.Namespaces {
		session.Namespace, where = "", session.Name
	}
	targets, err := session.Targets(args)
	if err != nil {
		return err
	}
	b, err := board.Read(cmd.Context(), session, targets, c.selector)
	if err != nil {
		return err
	}
	if len(b.Hidden) > 0 {
		warn(cmd, "You may not list %s.", strings.Join(b.Hidden, ", "))
	}
	rows := b.Rows()
	missing := b.Missing(rows)
	if len(rows) == 0 && missing == nil && !c.watch {
		warn(cmd, "No extension objects in %s.", where)
	}
	if err := c.printer.Print(rows); err != nil {
		return err
	}
	if !c.watch {
		return missing
	}
	return b.Watch(cmd.Context(), rows, c.printer.Print, func(err error) { warn(cmd, "Trying again: %v", err) })
}
