package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/release"
)

type releaseCommand struct {
	release.Release
	selection
	dryRun  bool
	timeout time.Duration
}

func newReleaseCommand() *cobra.Command {
	var c releaseCommand
	cmd := &cobra.Command{
		Use:   "release" + selectionUsage,
		Short: "Delete extension objects, and leave what they made standing",
		Long: `Deletes extension objects, and leaves what they made standing. The extension takes its marks of
ownership off. If it is gone or too old for that, the objects go all the same, and the command says
what marks remain. If it is interrupted, the same command finishes the job.`,
		Example: `  trellis release dnsrecord/www -n team
  trellis release -l trellis.dev/imported-from=example.com -n team
  trellis release dnsrecord --all -n team --dry-run`,
		RunE: c.run,
	}
	c.bind(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&c.dryRun, "dry-run", false, "say what would be released, and change nothing")
	flags.DurationVar(&c.Patience, "patience", 5*time.Second, "how long to wait for an extension to answer, before doing without it")
	flags.DurationVar(&c.timeout, "timeout", 5*time.Minute, "how long the command may take; 0 means for ever")
	flags.StringVar(&c.Finalizer, "finalizer", "", "`name` of the extension's finalizer, or "+release.NoFinalizer+"; the command says when it needs this")
	return cmd
}

func (c *releaseCommand) run(cmd *cobra.Command, args []string) error {
	if c.Patience < 0 || c.timeout < 0 {
		return errors.New("--patience and --timeout cannot be negative; write them as in 30s")
	}
	ctx, cancel := withTimeout(cmd, c.timeout)
	defer cancel()
	found, err := c.choose(ctx, cmd, args)
	if err != nil {
		return err
	}
	if len(found.objects) == 0 {
		return nil
	}
	c.Session, c.Client = found.Session, found.client
	c.Say = func(format string, args ...any) { say(cmd, format, args...) }
	if err := c.Choose(ctx, found.objects); err != nil {
		return found.Blame(err)
	}
	if c.dryRun {
		return found.Blame(c.DryRun(ctx))
	}
	return found.Blame(c.Run(ctx))
}
