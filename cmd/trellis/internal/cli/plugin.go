package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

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
