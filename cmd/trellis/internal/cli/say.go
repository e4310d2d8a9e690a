package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
)

// say prints a line of a command's result. Whatever it quotes from a cluster or a file cannot steer the terminal.
func say(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.OutOrStdout(), screen.Plain(fmt.Sprintf(format, args...)))
}

// warn is say for what is not the result.
func warn(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), screen.Plain(fmt.Sprintf(format, args...)))
}

// withTimeout returns the command's context, bounded by --timeout unless that is zero.
func withTimeout(cmd *cobra.Command, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(cmd.Context())
	}
	return context.WithTimeoutCause(cmd.Context(), timeout, fmt.Errorf("--timeout=%s has passed", timeout))
}

// needs accepts from one to so many arguments, and says what they are.
func needs(what string, atMost int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) > atMost {
			return fmt.Errorf("%s needs %s, and got %d arguments; see %q", cmd.Name(), what, len(args), cmd.CommandPath()+" --help")
		}
		return nil
	}
}
