package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/board"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/internal/phrase"
)

type statusCommand struct {
	cluster        kube.Flags
	printer        board.Printer
	selector       string
	patience       time.Duration
	watch, failing bool
}

// view is what one cluster has shown. It has no board if the cluster could not be read.
type view struct {
	*board.Board
	where string
	rows  []board.Row
	err   error
}

func newStatusCommand() *cobra.Command {
	var c statusCommand
	cmd := &cobra.Command{
		Use:   "status [KIND | KIND/NAME...]",
		Short: "Show what each extension object is doing, how it is, or why it waits",
		Example: `  trellis status -A
  trellis status -A --failing --context north --context south
  trellis status dnsrecord/www -n team --watch`,
		ValidArgsFunction: c.cluster.CompleteTargets,
		RunE:              c.run,
	}
	c.cluster.BindMany(cmd)
	c.cluster.BindNamespace(cmd)
	bindPatience(cmd, &c.patience)
	flags := cmd.Flags()
	flags.BoolVarP(&c.printer.Namespaces, "all-namespaces", "A", false, "show every namespace, and the kinds that have none")
	flags.StringVarP(&c.selector, "selector", "l", "", "show only objects with these `labels`, as in team=a,tier!=test")
	flags.BoolVar(&c.failing, "failing", false, "show only trouble, grouped by cause, and end with status 1 if there is any")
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
	clusters, err := c.cluster.Each()
	if err != nil {
		return err
	}
	c.printer.Out, c.printer.Contexts = cmd.OutOrStdout(), len(clusters) > 1
	views := make([]view, len(clusters))
	var reading sync.WaitGroup
	for i, cluster := range clusters {
		reading.Go(func() { views[i] = c.read(cmd.Context(), cluster, args) })
	}
	reading.Wait()

	var (
		rows     []board.Row
		failures []error
	)
	for _, v := range views {
		rows, failures = append(rows, v.rows...), append(failures, v.err)
		c.remark(cmd, v)
	}
	if !slices.ContainsFunc(views, func(v view) bool { return v.Board != nil }) {
		return errors.Join(failures...)
	}
	troubled, err := c.print(rows)
	switch {
	case err == nil && c.watch:
		return c.follow(cmd, views)
	case troubled > 0:
		failures = append(failures, fmt.Errorf("found %s in trouble; trellis explain KIND/NAME says what to do", phrase.Count(troubled, "object")))
	}
	return errors.Join(append(failures, err)...)
}

func (c *statusCommand) read(ctx context.Context, cluster *kube.Flags, args []string) view {
	session, err := cluster.Connect(ctx)
	if err != nil {
		return view{err: err}
	}
	if c.printer.Namespaces {
		session.Namespace = ""
	}
	targets, err := session.Targets(args)
	if err != nil {
		return view{err: err}
	}
	b, err := board.Read(ctx, session, targets, c.selector)
	if err != nil {
		return view{err: err}
	}
	if b.Patience = c.patience; c.printer.Contexts {
		b.Context = cluster.Context
	}
	rows := b.Rows()
	return view{Board: b, where: session.Where(), rows: rows, err: b.Missing(rows)}
}

// remark says what the table cannot.
func (c *statusCommand) remark(cmd *cobra.Command, v view) {
	if v.Board == nil {
		return
	}
	if len(v.Hidden) > 0 {
		warn(cmd, "You may not list %s.", strings.Join(v.Hidden, ", "))
	}
	if c.failing && v.CensusErr != nil {
		warn(cmd, "An extension or backend that is down would not show for %s: %v", v.where, v.CensusErr)
	}
	for _, outage := range v.Outages() {
		warn(cmd, "The %s backend %s has not answered for %s.", outage.Type, outage.Address, board.Age(outage.Since))
	}
	switch {
	case v.err != nil, c.watch:
	case len(v.rows) == 0:
		warn(cmd, "No extension objects in %s.", v.where)
	case c.failing && len(board.ByCause(v.rows)) == 0:
		warn(cmd, "No trouble among the %s in %s.", phrase.Count(len(v.rows), "object"), v.where)
	}
}

func (c *statusCommand) print(rows []board.Row) (troubled int, err error) {
	if !c.failing {
		return 0, c.printer.Print(rows)
	}
	groups := board.ByCause(rows)
	return len(slices.Concat(groups...)), c.printer.PrintGroups(groups)
}

func (c *statusCommand) follow(cmd *cobra.Command, views []view) error {
	var printing sync.Mutex
	show := func(rows []board.Row) error {
		printing.Lock()
		defer printing.Unlock()
		return c.printer.Print(rows)
	}
	group, ctx := errgroup.WithContext(cmd.Context())
	for _, v := range views {
		if v.Board == nil {
			warn(cmd, "Not watching %v", v.err)
			continue
		}
		v.OnlyTrouble = c.failing
		group.Go(func() error {
			return v.Watch(ctx, v.rows, show, func(err error) { warn(cmd, "Trying again: %v", err) })
		})
	}
	return group.Wait()
}
