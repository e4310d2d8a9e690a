package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/backups"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/batch"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/internal/phrase"
	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/ownership"
)

const restoreAdvice = "run the same command again to go on"

type restoreCommand struct {
	transfer
	cluster    kube.Flags
	reader     backups.Reader
	namespaces []string
	seedName   string
}

func newRestoreCommand() *cobra.Command {
	var c restoreCommand
	cmd := &cobra.Command{
		Use:   "restore (FILE | FOLDER | s3://BUCKET/PREFIX)... [NAMESPACE... | -l SELECTOR | -A]",
		Short: "Bring backups to life in a cluster, when their source is gone",
		Long: `Restores what "trellis backup" has saved; - reads standard input. If a namespace has an
owner record, it names this cluster there first, and waits until the source must have seen it.
If it is interrupted, the same command finishes the job.

It takes the newest backup of each namespace that it finds, unless you choose some. It checks all
before it changes any, and goes on past one that fails.`,
		Example: `  trellis restore team.yaml --context new
  trellis restore backups/ team shop --identity key.txt --dry-run`,
		Args: needs("one FILE or more, a folder or an s3:// URL"),
		RunE: c.run,
	}
	c.cluster.Bind(cmd)
	c.bind(cmd)
	c.reader.Bind(cmd)
	cmd.Flags().StringSliceVarP(&c.namespaces, "namespace", "n", nil, "restore only the namespace of this `name` (repeatable)")
	cmd.Flags().StringVar(&c.seedName, "seed-name", "", "this cluster's --seed-name, for the owner record (default what its extensions announce)")
	cmd.Flags().DurationVar(&c.opts.OwnerCheckPeriod, "owner-check-period", ownership.DefaultPeriod, "the value of that flag in the source's extensions")
	return cmd
}

func (c *restoreCommand) run(cmd *cobra.Command, args []string) error {
	locations, names := splitLocations(args)
	if names = append(names, c.namespaces...); len(names) == 0 {
		c.choice.all = true
	}
	if err := errors.Join(c.choice.parse(cmd, names), c.checkFlags()); err != nil {
		return err
	}
	ctx, cancel := withTimeout(cmd, c.timeout)
	defer cancel()
	m := &many{transfer: &c.transfer, cmd: cmd, verb: "Restored", advice: restoreAdvice}
	found, err := c.find(ctx, cmd, locations)
	switch {
	case err != nil:
		return m.conclude(err)
	case len(found) == 1 && !c.asJSON():
		return c.restoreOne(ctx, cmd, found[0], locations)
	}
	return m.conclude(c.restoreMany(ctx, m, found))
}

// splitLocations takes a later argument for a namespace if it could be one, and there is no such file.
func splitLocations(args []string) (locations, namespaces []string) {
	for i, arg := range args {
		if _, err := os.Lstat(arg); i > 0 && errors.Is(err, fs.ErrNotExist) && len(validation.IsDNS1123Label(arg)) == 0 {
			namespaces = append(namespaces, arg)
		} else {
			locations = append(locations, arg)
		}
	}
	return locations, namespaces
}

// find returns the chosen backups, and the files that may be among them and cannot be read.
func (c *restoreCommand) find(ctx context.Context, cmd *cobra.Command, locations []string) ([]backups.Found, error) {
	c.reader.Stdin, c.reader.Namespaces = cmd.InOrStdin(), c.choice.names
	found, notes, err := c.reader.Read(ctx, locations...)
	if err != nil {
		return nil, err
	}
	for _, note := range notes {
		c.tell(cmd, "Note: %s", note)
	}
	if c.choice.selector != nil {
		found = slices.DeleteFunc(found, func(f backups.Found) bool {
			return f.Err == nil && !c.choice.selector.Matches(labels.Set(f.Backup.Labels()))
		})
		if len(found) == 0 {
			return nil, fmt.Errorf("no namespace in %s has labels that match %s; check the selector", strings.Join(locations, ", "), c.choice.selector)
		}
		return found, nil
	}
	var unreadable []error
	found = slices.DeleteFunc(found, func(f backups.Found) bool {
		stray := !slices.Contains(c.choice.names, f.Namespace)
		if stray {
			unreadable = append(unreadable, f.Err)
		}
		return stray
	})
	for _, name := range c.choice.names {
		if !slices.ContainsFunc(found, func(f backups.Found) bool { return f.Namespace == name }) {
			absent := fmt.Errorf("there is no file %s, and no backup of such a namespace in %s; check the name", name, strings.Join(locations, ", "))
			return nil, errors.Join(absent, errors.Join(unreadable...))
		}
	}
	for _, err := range unreadable {
		c.tell(cmd, "Note: Passed over, since its name is not that of a chosen namespace: %v", err)
	}
	return found, nil
}

// target returns neither a cluster nor an error for a dry run on a machine without a kubeconfig, which only verifies
// the backups.
func (c *restoreCommand) target(cmd *cobra.Command) (*migration.Cluster, error) {
	to, err := endOf(&c.cluster, c.seedName)
	if err != nil && c.dryRun && !c.cluster.Named() {
		c.tell(cmd, "No cluster was asked whether it would take that: %v", err)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &to, nil
}

func (c *restoreCommand) restoreOne(ctx context.Context, cmd *cobra.Command, f backups.Found, locations []string) error {
	if f.Err != nil {
		return f.Err
	}
	if named := len(locations) == 1 && (locations[0] == f.Name || locations[0] == backups.StandardStream); c.dryRun || !named {
		say(cmd, "%s", f.Describe())
	}
	to, err := c.target(cmd)
	if to == nil {
		return err
	}
	plan, ran, err := c.transfer.run(ctx, cmd, restoreAdvice, func() (*migration.Plan, error) { return migration.PlanRestore(ctx, f.Backup, *to, c.opts) })
	if ran {
		say(cmd, "Restored %s of the namespace %s in %s, as of %s.", phrase.Count(len(plan.Objects), "object"), plan.Namespace, plan.To, f.Backup.TakenAt().Format(time.RFC3339))
	}
	return err
}

func (c *restoreCommand) restoreMany(ctx context.Context, m *many, found []backups.Found) error {
	var (
		to         migration.Cluster
		unreadable []error
	)
	for _, f := range found {
		job := &batch.Job{Namespace: f.Namespace, Result: batch.Pending, Backup: &batch.Backup{File: f.Name}}
		if m.Namespaces = append(m.Namespaces, job); f.Err != nil {
			job.Result, job.Error, unreadable = batch.Refused, screen.OneLine(f.Err), append(unreadable, f.Err)
			continue
		}
		c.tell(m.cmd, "%s", f.Describe())
		job.Backup.TakenAt = f.Backup.TakenAt()
		job.Backup.Cluster, _ = f.Backup.TakenFrom()
		job.Plan = func(ctx context.Context, opts migration.Options) (*migration.Plan, error) {
			return migration.PlanRestore(ctx, f.Backup, to, opts)
		}
	}
	target, err := c.target(m.cmd)
	if target == nil {
		return errors.Join(err, errors.Join(unreadable...))
	}
	m.To, m.route = target.Name, "in "+target.Name
	if to, err = batch.Connect(ctx, *target, c.opts.Parallelism); err != nil {
		return fmt.Errorf("nothing was changed: %w", errors.Join(err, errors.Join(unreadable...)))
	}
	_, err = m.carryOut(ctx)
	return err
}
