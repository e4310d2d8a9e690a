package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/pkg/migration"
)

type migrateCommand struct {
	transfer
	from, to         kube.Flags
	fromSeed, toSeed string
	abort            bool
}

func newMigrateCommand() *cobra.Command {
	var c migrateCommand
	cmd := &cobra.Command{
		Use:   "migrate NAMESPACE",
		Short: "Move a namespace's extension objects, with their state, to another cluster",
		Long: `Moves a namespace's extension objects, with their state and the Secrets and ConfigMaps
that they name, to another cluster. It checks first, and deletes the source's objects last.
If it is interrupted, the same command finishes the job, and with --abort takes it back.`,
		Example: `  trellis migrate team --from-context old --to-context new --dry-run
  trellis migrate team --from-kubeconfig old.yaml --to-kubeconfig new.yaml`,
		Args:              needs("one NAMESPACE", 1),
		ValidArgsFunction: firstOnly(c.from.CompleteNamespaces),
		RunE:              c.run,
	}
	c.from.BindWithTarget(cmd, &c.to)
	c.bind(cmd)
	bindInclude(cmd, &c.opts)
	flags := cmd.Flags()
	flags.BoolVar(&c.abort, "abort", false, "take back the move that the same command without this flag has made or begun")
	flags.StringVar(&c.toSeed, "to-seed-name", "", "the target's --seed-name, for the owner record (default the UID of its kube-system)")
	flags.StringVar(&c.fromSeed, "from-seed-name", "", "the source's --seed-name, for the owner record after --abort (default likewise)")
	return cmd
}

func (c *migrateCommand) run(cmd *cobra.Command, args []string) error {
	from, to, err := c.ends()
	if err != nil {
		return err
	}
	makePlan, advice := migration.PlanMove, "run the same command again to go on, or with --abort to go back"
	if c.abort {
		makePlan, advice = migration.PlanAbort, "run the same command again to go on"
	}
	plan, ran, err := c.transfer.run(cmd, advice, func(ctx context.Context) (*migration.Plan, error) {
		return makePlan(ctx, args[0], from, to, c.opts)
	})
	if !ran {
		return err
	}
	say(cmd, "Moved %s of the namespace %s from %s to %s.", objectCount(len(plan.Objects)), plan.Namespace, plan.From, plan.To)
	left, err := plan.LeftBehind(cmd.Context())
	switch {
	case err != nil:
		warn(cmd, "Could not tell what is left behind: %v", err)
	case len(left) > 0:
		say(cmd, "Left behind in %s: %s.", plan.From, inBrief(left))
	default:
		say(cmd, "Nothing is left in that namespace of %s.", plan.From)
	}
	return nil
}

func (c *migrateCommand) ends() (from, to migration.Cluster, err error) {
	if !c.to.Named() {
		return from, to, errors.New("name the target with --to-context or --to-kubeconfig")
	}
	from, fromErr := endOf(&c.from, c.fromSeed)
	to, toErr := endOf(&c.to, c.toSeed)
	if from.Name == to.Name { // Kubeconfig files often give their only context the same name.
		from.Name, to.Name = "the source ("+from.Name+")", "the target ("+to.Name+")"
	}
	return from, to, errors.Join(fromErr, toErr)
}
