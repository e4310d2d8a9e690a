package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/pkg/migration"
)

// standardStream stands for standard input or output, in place of a file.
const standardStream = "-"

func newBackupCommand() *cobra.Command {
	var (
		cluster kube.Flags
		opts    migration.Options
		path    string
	)
	cmd := &cobra.Command{
		Use:   "backup NAMESPACE -o FILE",
		Short: "Save a namespace's extension objects, with their state, to a file",
		Long: fmt.Sprintf(`Saves what "trellis migrate" would move, and changes nothing in the cluster.
The file is YAML of at most %d MiB. It holds Secrets, so only its owner can read it.`, migration.MaxBackupSize()>>20),
		Example:           "  trellis backup team -o team.yaml",
		Args:              needs("one NAMESPACE", 1),
		ValidArgsFunction: firstOnly(cluster.CompleteNamespaces),
		RunE: func(cmd *cobra.Command, args []string) error {
			if path == "" || path == "json" || path == "yaml" {
				return errors.New("name the file to write with -o FILE, or standard output with -o -")
			}
			from, err := endOf(&cluster, "")
			if err != nil {
				return err
			}
			backup, err := migration.TakeBackup(cmd.Context(), args[0], from, opts)
			if err != nil {
				return err
			}
			for _, note := range backup.Notes() {
				warn(cmd, "Note: %s", note)
			}
			if path == standardStream {
				_, err = backup.WriteTo(cmd.OutOrStdout())
			} else if err = backup.WriteFile(path); err == nil {
				say(cmd, "Saved the namespace %s of %s to %s: %s.", args[0], from.Name, path, inBrief(backup.Contents()))
			}
			return err
		},
	}
	cluster.Bind(cmd, "", "")
	bindInclude(cmd, &opts)
	cmd.Flags().StringVarP(&path, "output", "o", "", "`file` to write, or - for standard output")
	return cmd
}
