package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/internal/phrase"
)

const maxNamesShown = 20

// say prints a line of a command's result. Whatever it quotes from a cluster or a file cannot steer the terminal.
func say(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.OutOrStdout(), screen.Plain(fmt.Sprintf(format, args...)))
}

// warn is say for what is not the result.
func warn(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), screen.Plain(fmt.Sprintf(format, args...)))
}

func firstFew(names []string) string { return phrase.FirstFew(names, maxNamesShown) }

// inBrief names everything, or of a long list the first few of each kind.
func inBrief(names []string) string {
	var shown []string
	seen := map[string]int{}
	for _, name := range names {
		kind, _, _ := strings.Cut(name, "/")
		if seen[kind]++; len(names) <= maxNamesShown || seen[kind] <= 3 {
			shown = append(shown, name)
		}
	}
	if extra := len(names) - len(shown); extra > 0 {
		return fmt.Sprintf("%s and %d more of those kinds", strings.Join(shown, ", "), extra)
	}
	return strings.Join(shown, ", ")
}
