package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/pkg/migration"
)

// transfer is what migrate and restore share.
type transfer struct {
	opts    migration.Options
	timeout time.Duration
	dryRun  bool

	choice      namespaceChoice
	concurrency int
	skipRefused bool
	format      string
}

func (t *transfer) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&t.dryRun, "dry-run", false, "check, print the plan, and change nothing")
	flags.DurationVar(&t.timeout, "timeout", time.Hour, "how long the whole command may take; 0 means for ever")
	flags.DurationVar(&t.opts.Patience, "patience", 30*time.Second, "how long to wait while no object finishes and none is being worked on")
	flags.IntVar(&t.opts.Parallelism, "parallelism", 32, "how many requests are under way at once")
	flags.BoolVar(&t.opts.KeepTarget, "keep-target", false, "keep the Secrets, and the specs of objects, that the target has under the same names")
	t.choice.bind(cmd)
	flags.IntVar(&t.concurrency, "concurrency", 16, "how many namespaces are under way at once")
	flags.BoolVar(&t.skipRefused, "skip-refused", false, "go on without the namespaces whose checks fail, instead of changing nothing")
	flags.StringVarP(&t.format, "output", "o", "", "`format` of the summary: json")
}

func (t *transfer) checkFlags() error {
	switch t.format = strings.ToLower(strings.TrimSpace(t.format)); {
	case t.timeout < 0 || t.opts.Patience <= 0 || t.opts.Parallelism <= 0 || t.opts.OwnerCheckPeriod < 0:
		return errors.New("--patience and --parallelism must be above zero, and no duration may be below it")
	case t.concurrency <= 0:
		return errors.New("--concurrency must be above zero")
	case t.format != "" && !t.asJSON():
		return fmt.Errorf("-o %s is not a format of the summary; use json, or leave the flag out", t.format)
	}
	return nil
}

func bindInclude(cmd *cobra.Command, opts *migration.Options) {
	cmd.Flags().StringSliceVar(&opts.Include, "include", nil, "more of the namespace to copy, as `RESOURCE[/NAME]`: deployments, secret/tls (repeatable)")
}

// run carries out a plan, unless it is to be printed. It returns whether it has, and advice with any error of a run.
func (t *transfer) run(ctx context.Context, cmd *cobra.Command, advice string, makePlan func() (*migration.Plan, error)) (*migration.Plan, bool, error) {
	progress := screen.NewProgress(cmd.ErrOrStderr())
	defer progress.End()
	t.opts.Progress = progress.Show

	plan, err := makePlan()
	if err != nil {
		return nil, false, fmt.Errorf("nothing was changed: %w", err)
	}
	for _, note := range plan.Notes {
		say(cmd, "Note: %s", note)
	}
	switch {
	case len(plan.Steps) == 0:
		say(cmd, "Nothing to do: the namespace %s is already in %s.", plan.Namespace, plan.To)
		return plan, false, nil
	case t.dryRun:
		printPlan(cmd, plan)
		return plan, false, nil
	}
	if err = plan.Run(ctx); errors.Is(err, migration.ErrSuperseded) {
		advice = "let that one finish, or run this command again to overrule it"
	}
	if err != nil {
		return nil, false, fmt.Errorf("%w; nothing is lost: %s", err, advice)
	}
	return plan, true, nil
}

func printPlan(cmd *cobra.Command, plan *migration.Plan) {
	say(cmd, "Plan for the namespace %s, from %s to %s:", plan.Namespace, plan.From, plan.To)
	for i, step := range plan.Steps {
		say(cmd, "%d. %s", i+1, step)
	}
	for _, name := range plan.Objects {
		say(cmd, "move %s", name)
	}
	for _, name := range plan.Copies {
		say(cmd, "copy %s", name)
	}
	say(cmd, "The checks have passed. Nothing was changed (dry run).")
}

func endOf(flags *kube.Flags, seedName string) (migration.Cluster, error) {
	cluster, err := flags.Load()
	if err != nil {
		return migration.Cluster{}, err
	}
	return migration.Cluster{Name: cluster.Name, Config: cluster.Config, SeedName: seedName}, nil
}
