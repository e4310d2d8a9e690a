// Package cli holds the commands of the trellis binary, one to a file. To add one,
// list it in newRootCommand.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/internal/version"
)

// Main runs the command line and returns the exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	if err := asInvoked(newRootCommand(), os.Args).ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "trellis:", screen.Plain(screen.OneLine(err)))
		return 1
	}
	return 0
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "trellis",
		Short:         "Try, write and operate Kubernetes extensions in Gardener's style",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		// Commands speak to a person; what libraries log is noise.
		PersistentPreRun: func(*cobra.Command, []string) { log.SetLogger(logr.Discard()) },
	}
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %q", err, cmd.CommandPath()+" --help")
	})
	root.AddCommand(
		newBackupCommand(),
		newCRDsCommand(),
		newDemoCommand(),
		newDNSCommand(),
		newDoctorCommand(),
		newExplainCommand(),
		newExtensionCommand(),
		newMigrateCommand(),
		newNewCommand(),
		newPauseCommand(),
		newPortCommand(),
		newReconcileCommand(),
		newReleaseCommand(),
		newRestoreCommand(),
		newResumeCommand(),
		newStatusCommand(),
		newSweepCommand(),
		newUpCommand(),
		newVersionCommand(),
	)
	return root
}

// asInvoked suits the root command to the name under which the binary was started. kubectl runs a plugin as
// kubectl-trellis, and asks kubectl_complete-trellis for completions.
func asInvoked(root *cobra.Command, argv []string) *cobra.Command {
	args := argv[1:]
	switch strings.TrimSuffix(filepath.Base(argv[0]), ".exe") {
	case "kubectl_complete-trellis":
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	case "kubectl-trellis":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl trellis"}
	}
	root.SetArgs(args)
	return root
}

// withTimeout returns the command's context, bounded by --timeout unless that is zero.
func withTimeout(cmd *cobra.Command, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(cmd.Context())
	}
	return context.WithTimeoutCause(cmd.Context(), timeout, fmt.Errorf("--timeout=%s has passed", timeout))
}

// needs refuses a command line without arguments, and says what they should be.
func needs(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("%s needs %s; see %q", cmd.Name(), what, cmd.CommandPath()+" --help")
		}
		return nil
	}
}
