package cli

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/board"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/doctor"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/internal/phrase"
)

type doctorCommand struct {
	doctor.Doctor
	cluster  kube.Flags
	patience time.Duration
	format   string
	all      bool
}

func newDoctorCommand() *cobra.Command {
	var c doctorCommand
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a cluster for what keeps extensions from working",
		Long: `Checks a cluster: its CRDs, extensions that have stopped or overlap, objects that nothing serves,
backends that do not answer, stuck deletions, terminating Secrets, unfinished moves, and kubeconfigs
that are about to expire. It changes nothing, and ends with status 1 if it finds something.`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	c.cluster.Bind(cmd)
	c.cluster.BindNamespace(cmd)
	flags := cmd.Flags()
	flags.Lookup("namespace").Usage = "look at the objects of only this `namespace` (default all)"
	flags.BoolVarP(&c.all, "all-namespaces", "A", false, "look at every namespace, as without -n")
	bindPatience(cmd, &c.patience)
	flags.DurationVar(&c.ExpiresWithin, "expires-within", 72*time.Hour, "report a token or certificate that ends this soon")
	flags.StringVarP(&c.format, "output", "o", "", "`format`: json")
	return cmd
}

func (c *doctorCommand) run(cmd *cobra.Command, _ []string) (err error) {
	if c.format != "" && c.format != "json" {
		return fmt.Errorf("-o %s is not a format; there is json", c.format)
	}
	if c.Session, err = c.cluster.Connect(cmd.Context()); err != nil {
		return err
	}
	if c.Session.Namespace = c.cluster.Namespace; c.all {
		c.Session.Namespace = ""
	}
	if c.Board, err = board.Read(cmd.Context(), c.Session, nil, ""); err != nil {
		return err
	}
	c.Board.Patience = c.patience
	results, found := c.Run(cmd.Context()), 0
	for _, result := range results {
		found += len(result.Findings)
	}
	if c.format == "json" {
		text, _ := json.MarshalIndent(map[string]any{"version": 1, "checks": results}, "", "    ") // Plain fields always encode.
		fmt.Fprintf(cmd.OutOrStdout(), "%s\n", text)
	} else {
		printResults(cmd, results)
	}
	if found > 0 {
		return fmt.Errorf("found %s in %s", phrase.Count(found, "problem"), c.Session.Name)
	}
	return cmd.Context().Err()
}

func printResults(cmd *cobra.Command, results []doctor.Result) {
	for _, result := range results {
		switch {
		case len(result.Findings) > 0:
			say(cmd, "%s: %s", result.Check, phrase.Count(len(result.Findings), "problem"))
		case result.Incomplete == "":
			say(cmd, "%s: ok", result.Check)
		}
		for _, finding := range result.Findings {
			fmt.Fprintf(cmd.OutOrStdout(), "  - %s\n    %s\n", screen.Plain(finding.Problem), screen.Plain(finding.Cure))
		}
		if result.Incomplete != "" {
			say(cmd, "%s: not fully checked: %s", result.Check, result.Incomplete)
		}
	}
}
