// Package cli holds the commands of the trellis binary, one to a file. To add one,
// list it in newRootCommand.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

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
