package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/board"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/release"
)

type releaseCommand struct {
	release.Release
	cluster     kube.Flags
	selector    string
	all, dryRun bool
	timeout     time.Duration
}

func newReleaseCommand() *cobra.Command {
	var c releaseCommand
	cmd := &cobra.Command{
		Use:   "release (KIND/NAME... | [KIND] -l SELECTOR | [KIND] --all)",
		Short: "Delete extension objects, and leave what they made standing",
		Long: `Deletes extension objects, and leaves what they made standing. The extension takes its marks of
ownership off. If it is gone or too old for that, the objects go all the same, and the command says
what marks remain. If it is interrupted, the same command finishes the job.`,
		Example: `  trellis release dnsrecord/www -n team
  trellis release -l trellis.dev/imported-from=example.com -n team
  trellis release dnsrecord --all -n team --dry-run`,
		RunE: c.run,
	}
	bindChoice(cmd, &c.cluster)
	cmd.Args = c.checkArgs
	flags := cmd.Flags()
	flags.StringVarP(&c.selector, "selector", "l", "", "release the namespace's objects with these `labels`, as in team=a,tier!=test")
	flags.BoolVar(&c.all, "all", false, "release every object of the namespace")
	flags.BoolVar(&c.dryRun, "dry-run", false, "say what would be released, and change nothing")
	flags.DurationVar(&c.Patience, "patience", 5*time.Second, "how long to wait for an extension to answer, before doing without it")
	flags.DurationVar(&c.timeout, "timeout", 5*time.Minute, "how long the command may take; 0 means for ever")
	flags.StringVar(&c.Finalizer, "finalizer", "", "`name` of the extension's finalizer, or "+release.NoFinalizer+"; the command says when it needs this")
	return cmd
}

func (c *releaseCommand) checkArgs(cmd *cobra.Command, args []string) error {
	c.selector = strings.TrimSpace(c.selector)
	if _, err := labels.Parse(c.selector); err != nil {
		return fmt.Errorf("-l %q is not a selector (%w); write it as in team=a,tier!=test", c.selector, err)
	}
	switch named, many := len(args) > 1 || len(args) == 1 && strings.Contains(args[0], "/"), c.all || c.selector != ""; {
	case c.all && cmd.Flags().Changed("selector"), named && many:
		return errors.New("release takes only one of names, -l and --all; leave the others out")
	case !named && !many:
		return errors.New("release needs KIND/NAME, such as dnsrecord/www, or -l SELECTOR, or --all")
	case c.Patience < 0 || c.timeout < 0:
		return errors.New("--patience and --timeout cannot be negative; write them as in 30s")
	}
	return nil
}

func (c *releaseCommand) run(cmd *cobra.Command, args []string) error {
	ctx, cancel := withTimeout(cmd, c.timeout)
	defer cancel()
	found, err := c.choose(ctx, cmd, args)
	if err != nil {
		return err
	}
	if len(found.objects) == 0 {
		warn(cmd, "No such extension objects in the namespace %s of %s.", found.Namespace, found.Name)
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

func (c *releaseCommand) choose(ctx context.Context, cmd *cobra.Command, args []string) (*chosen, error) {
	if !c.all && c.selector == "" {
		return choose(ctx, &c.cluster, args)
	}
	found, err := choose(ctx, &c.cluster, nil)
	if err != nil {
		return nil, err
	}
	kinds, err := found.Targets(args)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(kinds, func(t kube.Target) bool { return !t.Kind.Namespaced }); i >= 0 && c.all {
		return nil, fmt.Errorf("--all means a namespace, and the kind %s has none; name its objects, or use -l", kinds[i].Kind.Kind)
	}
	b, err := board.Read(ctx, found.Session, kinds, c.selector)
	if err != nil {
		return nil, err
	}
	if len(b.Hidden) > 0 {
		warn(cmd, "You may not list %s, so those stay.", strings.Join(b.Hidden, ", "))
	}
	found.objects = b.Objects()
	return found, nil
}
