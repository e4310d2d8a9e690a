package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/backups"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/pkg/migration"
)

// backupsAtOnce bounds the memory, since each backup is held whole.
const backupsAtOnce = 4

type backupCommand struct {
	cluster kube.Flags
	choice  namespaceChoice
	opts    migration.Options
	output  backups.Output
	keepFor string

	// printing keeps the lines of one namespace together.
	printing sync.Mutex
}

func newBackupCommand() *cobra.Command {
	var c backupCommand
	cmd := &cobra.Command{
		Use:   "backup (NAMESPACE... | -l SELECTOR | -A) -o (FILE | DIR | s3://BUCKET/PREFIX)",
		Short: "Save the extension objects of namespaces, with their state, to files or a bucket",
		Long: fmt.Sprintf(`Saves what "trellis migrate" would move, and changes nothing in the cluster.
Each namespace gets a file, which is YAML of at most %d MiB. It holds Secrets, so only its owner
can read it, and --encrypt-to encrypts it with age. For a bucket, the AWS SDK's variables give
the address (AWS_ENDPOINT_URL), the region and the credentials.`, migration.MaxBackupSize()>>20),
		Example: `  trellis backup team -o team.yaml
  trellis backup -A -o backups
  trellis backup -A -o s3://backups/europe --encrypt-to recipients.txt --keep 24 --keep-for 7d`,
		ValidArgsFunction: c.cluster.CompleteNamespaces,
		RunE:              c.run,
	}
	c.cluster.Bind(cmd)
	c.choice.bind(cmd)
	bindInclude(cmd, &c.opts)
	flags := cmd.Flags()
	flags.StringVarP(&c.output.Location, "output", "o", "", "`file`, folder or s3://BUCKET/PREFIX to write to, or - for standard output")
	flags.StringArrayVar(&c.output.Recipients, "encrypt-to", nil, "a `recipient`: an age or SSH public key, or a file of them (repeatable)")
	flags.IntVar(&c.output.Retention.Count, "keep", 0, "in a bucket, keep the newest `N` backups of each namespace (default all)")
	flags.StringVar(&c.keepFor, "keep-for", "", "in a bucket, keep the backups below this `age`, such as 36h or 30d (default all)")
	return cmd
}

func (c *backupCommand) parse(cmd *cobra.Command, args []string) (err error) {
	if err := c.choice.parse(cmd, args); err != nil {
		return err
	}
	c.output.Many, c.output.Stdout = !c.choice.one(), cmd.OutOrStdout()
	switch {
	case slices.Contains([]string{"", "json", "yaml"}, strings.TrimSpace(c.output.Location)):
		return errors.New("name the file to write with -o FILE, or give a folder, s3://BUCKET/PREFIX, or - for standard output")
	case cmd.Flags().Changed("keep") && c.output.Retention.Count < 1:
		return errors.New("--keep must be 1 or more; leave it out to keep all")
	case cmd.Flags().Changed("keep-for"):
		c.output.Retention.Age, err = backups.ParseAge(c.keepFor)
	}
	return err
}

func (c *backupCommand) run(cmd *cobra.Command, args []string) error {
	if err := c.parse(cmd, args); err != nil {
		return err
	}
	ctx := cmd.Context()
	writer, err := backups.NewWriter(ctx, c.output)
	if err != nil {
		return err
	}
	from, err := endOf(&c.cluster, "")
	if err == nil {
		from, err = from.Connect(ctx)
	}
	if err != nil {
		return err
	}
	found, err := c.choice.resolve(cmd, func(s labels.Selector) (*migration.Selection, error) { return migration.SelectBackups(ctx, from, s) })
	switch {
	case err != nil:
		return err
	case c.choice.one():
		return c.save(cmd, writer, from, found.Due[0])
	case len(found.Due) == 0: // A job that saves nothing must not look healthy.
		return fmt.Errorf("in %s: no namespace that was chosen has extension objects to back up; check the context and the selector", from.Name)
	}
	return c.saveAll(cmd, writer, from, found.Due)
}

func (c *backupCommand) saveAll(cmd *cobra.Command, writer *backups.Writer, from migration.Cluster, namespaces []string) error {
	var (
		group  errgroup.Group
		failed []string
	)
	group.SetLimit(backupsAtOnce)
	for _, namespace := range namespaces {
		group.Go(func() error {
			if err := c.save(cmd, writer, from, namespace); err != nil {
				c.printing.Lock()
				defer c.printing.Unlock()
				if failed = append(failed, namespace); context.Cause(cmd.Context()) == nil {
					warn(cmd, "Failed: %s: %s", namespace, screen.OneLine(err))
				}
			}
			return nil
		})
	}
	_ = group.Wait()
	say(cmd, "Backed up %d of %d namespaces of %s.", len(namespaces)-len(failed), len(namespaces), from.Name)
	if len(failed) > 0 {
		slices.Sort(failed)
		return errors.Join(context.Cause(cmd.Context()), fmt.Errorf("the backup failed for %s; earlier backups stay as they are", firstFew(failed)))
	}
	return nil
}

func (c *backupCommand) save(cmd *cobra.Command, writer *backups.Writer, from migration.Cluster, namespace string) error {
	backup, err := migration.TakeBackup(cmd.Context(), namespace, from, c.opts)
	if err != nil {
		return err
	}
	saved, err := writer.Save(cmd.Context(), backup)
	c.printing.Lock()
	defer c.printing.Unlock()
	for _, note := range append(backup.Notes(), saved.Notes...) {
		if c.output.Many {
			note = namespace + ": " + note
		}
		warn(cmd, "Note: %s", note)
	}
	if saved.Name != "" {
		say(cmd, "Saved the namespace %s of %s to %s: %s.", namespace, from.Name, saved.Name, inBrief(backup.Contents()))
	}
	if saved.Removed > 0 {
		say(cmd, "Removed %d of the older backups of %s.", saved.Removed, namespace)
	}
	return err
}
