package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/ownership"
)

type restoreCommand struct {
	transfer
	cluster  kube.Flags
	seedName string
}

func newRestoreCommand() *cobra.Command {
	var c restoreCommand
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Bring a backup to life in a cluster, when its source is gone",
		Long: `Restores what "trellis backup" has saved; - reads standard input. If the namespace has an
owner record, it names this cluster there first, and waits until the source must have seen it.
If it is interrupted, the same command finishes the job.`,
		Example: "  trellis restore team.yaml --context new",
		Args:    needs("one FILE", 1),
		RunE:    c.run,
	}
	c.cluster.Bind(cmd, "", "")
	c.bind(cmd)
	cmd.Flags().StringVar(&c.seedName, "seed-name", "", "this cluster's --seed-name, for the owner record (default the UID of kube-system)")
	cmd.Flags().DurationVar(&c.opts.OwnerCheckPeriod, "owner-check-period", ownership.DefaultPeriod, "the value of that flag in the source's extensions")
	return cmd
}

func (c *restoreCommand) run(cmd *cobra.Command, args []string) error {
	backup, err := readBackup(cmd, args[0])
	if err != nil {
		return err
	}
	to, err := endOf(&c.cluster, c.seedName)
	if err != nil {
		return err
	}
	plan, ran, err := c.transfer.run(cmd, "run the same command again to go on", func(ctx context.Context) (*migration.Plan, error) {
		return migration.PlanRestore(ctx, backup, to, c.opts)
	})
	if ran {
		say(cmd, "Restored %s of the namespace %s in %s, as of %s.", objectCount(len(plan.Objects)), plan.Namespace, plan.To, backup.TakenAt().Format(time.RFC3339))
	}
	return err
}

func readBackup(cmd *cobra.Command, path string) (*migration.Backup, error) {
	if path == standardStream {
		return migration.ReadBackup(cmd.InOrStdin(), "standard input")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf(`%w; give a file that "trellis backup" has written`, err)
	}
	defer file.Close()
	return migration.ReadBackup(file, path)
}
