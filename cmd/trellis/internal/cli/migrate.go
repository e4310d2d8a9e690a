package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/batch"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/internal/phrase"
	"github.com/trellis-kit/trellis/pkg/migration"
)

type migrateCommand struct {
	transfer
	from, to         kube.Flags
	fromSeed, toSeed string
	abort            bool

	removeCredentials bool
}

func newMigrateCommand() *cobra.Command {
	var c migrateCommand
	cmd := &cobra.Command{
		Use:   "migrate (NAMESPACE... | -l SELECTOR | -A)",
		Short: "Move the extension objects of namespaces, with their state, to another cluster",
		Long: `Moves a namespace's extension objects, with their state and the Secrets and ConfigMaps
that they name, to another cluster. It checks first, and deletes the source's objects last.
If it is interrupted, the same command finishes the job, and with --abort takes it back.

Of several namespaces it checks all before it changes any, and goes on past one that fails.`,
		Example: `  trellis migrate team --from-context old --to-context new --dry-run
  trellis migrate team --from-kubeconfig old.yaml --to-kubeconfig new.yaml
  trellis migrate -A --from-context old --to-context new --remove-credentials`,
		ValidArgsFunction: c.from.CompleteNamespaces,
		RunE:              c.run,
	}
	c.from.BindWithTarget(cmd, &c.to)
	c.bind(cmd)
	bindInclude(cmd, &c.opts)
	flags := cmd.Flags()
	flags.BoolVar(&c.abort, "abort", false, "take back the move that the same command without this flag has made or begun")
	flags.BoolVar(&c.removeCredentials, "remove-credentials", false, "afterwards delete the source's Secrets that the move has copied and that nothing there needs")
	flags.StringVar(&c.toSeed, "to-seed-name", "", "the target's --seed-name, for the owner record (default what its extensions announce)")
	flags.StringVar(&c.fromSeed, "from-seed-name", "", "the source's --seed-name, for the owner record after --abort (default what its extensions announce)")
	return cmd
}

func (c *migrateCommand) run(cmd *cobra.Command, args []string) error {
	if err := errors.Join(c.choice.parse(cmd, args), c.checkFlags()); err != nil {
		return err
	}
	from, to, err := c.ends()
	if err != nil {
		return err
	}
	ctx, cancel := withTimeout(cmd, c.timeout)
	defer cancel()
	if c.choice.one() && !c.asJSON() {
		return c.moveOne(ctx, cmd, c.choice.names[0], from, to)
	}
	m := &many{transfer: &c.transfer, cmd: cmd, From: from.Name, To: to.Name, verb: "Moved", advice: c.advice()}
	if c.abort {
		m.From, m.To = m.To, m.From
	}
	m.route = fmt.Sprintf("from %s to %s", m.From, m.To)
	return m.conclude(c.moveMany(ctx, m, from, to))
}

func (c *migrateCommand) advice() string {
	if c.abort {
		return "run the same command again to go on"
	}
	return "run the same command again to go on, or with --abort to go back"
}

func (c *migrateCommand) plan(ctx context.Context, namespace string, from, to migration.Cluster, opts migration.Options) (*migration.Plan, error) {
	if c.abort {
		return migration.PlanAbort(ctx, namespace, from, to, opts)
	}
	return migration.PlanMove(ctx, namespace, from, to, opts)
}

func (c *migrateCommand) moveMany(ctx context.Context, m *many, from, to migration.Cluster) error {
	from, fromErr := batch.Connect(ctx, from, c.opts.Parallelism)
	to, toErr := batch.Connect(ctx, to, c.opts.Parallelism)
	err := errors.Join(fromErr, toErr)
	if err == nil {
		err = c.findJobs(ctx, m, from, to)
	}
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	ran, err := m.carryOut(ctx)
	if !ran || ctx.Err() != nil {
		return err
	}
	moved := slices.DeleteFunc(slices.Clone(m.Namespaces), func(job *batch.Job) bool { return job.Result != batch.Done && job.Result != batch.Unchanged })
	removed, cleanErr := c.cleanUp(ctx, m.cmd, namesOf(moved), from, to)
	m.Credentials = removed
	return errors.Join(err, cleanErr)
}

func (c *migrateCommand) findJobs(ctx context.Context, m *many, from, to migration.Cluster) error {
	found, err := c.choice.resolve(m.cmd, func(selector labels.Selector) (*migration.Selection, error) {
		if c.abort {
			return migration.SelectAborts(ctx, from, to, selector)
		}
		return migration.SelectMoves(ctx, from, to, selector)
	})
	if err != nil {
		return err
	}
	if m.Elsewhere = found.Elsewhere; len(found.Due)+len(found.Done)+len(found.Elsewhere) == 0 && !c.abort {
		return fmt.Errorf("no such namespace in %s has an extension object; check the selector, and that this is the move's source", from.Name)
	}
	for _, namespace := range found.Done {
		m.Namespaces = append(m.Namespaces, &batch.Job{Namespace: namespace, Result: batch.Unchanged})
	}
	for _, namespace := range found.Due {
		plan := func(ctx context.Context, opts migration.Options) (*migration.Plan, error) {
			return c.plan(ctx, namespace, from, to, opts)
		}
		m.Namespaces = append(m.Namespaces, &batch.Job{Namespace: namespace, Result: batch.Pending, Plan: plan})
	}
	slices.SortFunc(m.Namespaces, func(a, b *batch.Job) int { return strings.Compare(a.Namespace, b.Namespace) })
	return nil
}

func (c *migrateCommand) moveOne(ctx context.Context, cmd *cobra.Command, namespace string, from, to migration.Cluster) error {
	plan, ran, err := c.transfer.run(ctx, cmd, c.advice(), func() (*migration.Plan, error) { return c.plan(ctx, namespace, from, to, c.opts) })
	if err != nil {
		return err
	}
	if ran {
		say(cmd, "Moved %s of the namespace %s from %s to %s.", phrase.Count(len(plan.Objects), "object"), plan.Namespace, plan.From, plan.To)
		defer printLeftBehind(cmd, plan)
	}
	_, err = c.cleanUp(ctx, cmd, []string{namespace}, from, to)
	return err
}

func printLeftBehind(cmd *cobra.Command, plan *migration.Plan) {
	left, err := plan.LeftBehind(cmd.Context())
	switch {
	case err != nil:
		warn(cmd, "Could not tell what is left behind: %v", err)
	case len(left) > 0:
		say(cmd, "Left behind in %s: %s.", plan.From, inBrief(left))
	default:
		say(cmd, "Nothing is left in that namespace of %s.", plan.From)
	}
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
