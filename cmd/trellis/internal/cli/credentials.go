package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/pkg/migration"
)

// credential is a Secret in the summary of -o json.
type credential struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Removed   bool   `json:"removed"`
	Reason    string `json:"reason,omitempty"`
}

// cleanUp does what --remove-credentials asks for. An abort ignores the flag and does not refuse it, since
// users are told to add --abort to the command line of their move.
func (c *migrateCommand) cleanUp(ctx context.Context, cmd *cobra.Command, moved []string, from, to migration.Cluster) (summary []credential, err error) {
	if !c.removeCredentials || c.abort || c.dryRun || len(moved) == 0 {
		return nil, nil
	}
	found, err := migration.RemoveCredentials(ctx, moved, from, to, c.opts)
	var removed []string
	seen := map[string]bool{}
	for _, secret := range found {
		if seen[secret.Secret.String()] { // BackupEntries may share one.
			continue
		}
		seen[secret.Secret.String()] = true
		summary = append(summary, credential{secret.Secret.Namespace, secret.Secret.Name, secret.Kept == "", secret.Kept})
		if secret.Kept == "" {
			removed = append(removed, secret.Secret.String())
		} else {
			c.tell(cmd, "Kept the Secret %s in %s: %s.", secret.Secret, from.Name, secret.Kept)
		}
	}
	if len(removed) > 0 {
		c.tell(cmd, "Removed these Secrets from %s: %s.", from.Name, firstFew(removed))
	}
	if err != nil {
		return summary, fmt.Errorf("what has moved stays moved, but its credentials are not all removed: %w; run the same command again once that is mended", err)
	}
	return summary, nil
}
