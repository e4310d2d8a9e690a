package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/backups"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/zonefile"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/internal/phrase"
)

func newDNSCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dns",
		Short: "Work with DNS zones",
		Args:  cobra.NoArgs, // With a RunE, this makes a mistyped subcommand an error.
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newImportCommand())
	return cmd
}

type importCommand struct {
	zonefile.Options
	files        []string
	zone, labels string
}

func newImportCommand() *cobra.Command {
	var c importCommand
	cmd := &cobra.Command{
		Use:   "import [FILE | -]",
		Short: "Turn a zone file into DNSRecord manifests",
		Long: `Reads a zone as BIND or "dig AXFR" writes it, prints a DNSRecord for each name and type, and lists
on standard error what it has skipped. It talks to no cluster and no server.
Each DNSRecord takes its record over only if that changes nothing, and leaves it standing when it is deleted.`,
		Example: `  trellis dns import zone.db > records.yaml
  dig -k trellis.key @ns.example.com example.com AXFR | trellis dns import -n team --secret dns > records.yaml`,
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&c.files, "filename", "f", nil, "the zone `file`, in place of the argument")
	flags.StringVar(&c.zone, "zone", "", "`name` of the zone, and the origin of relative names; also --origin (default that of the SOA, or the first $ORIGIN)")
	flags.StringVar(&c.Type, "type", zonefile.DefaultType, "spec.type: the `provider`, such as aws-route53 or cloudflare-dns")
	flags.StringVar(&c.Secret, "secret", "dns", "`name` of the Secret with the provider's credentials")
	flags.StringVarP(&c.Namespace, "namespace", "n", "", "`name` of the manifests' namespace (default none, which leaves it to kubectl)")
	flags.StringVarP(&c.labels, "labels", "l", "", "more `labels` for every object, as in team=a,tier=prod")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "origin" {
			return "zone"
		}
		return pflag.NormalizedName(name)
	})
	return cmd
}

func (c *importCommand) run(cmd *cobra.Command, args []string) error {
	if err := c.checkFlags(); err != nil {
		return err
	}
	zone, err := c.read(cmd, append(args, c.files...))
	if err != nil {
		return err
	}
	result := zone.Import(c.Options)
	for _, note := range result.Notes {
		warn(cmd, "%s", note)
	}
	if _, err := cmd.OutOrStdout().Write(result.YAML); err != nil {
		return err
	}
	warn(cmd, "Wrote %s for the zone %s, with the label %s. Before you apply them, see what they would change: trellis-dns --plan=FILE",
		phrase.Count(result.Count, "object"), zone.Name, result.Selector)
	return nil
}

func (c *importCommand) checkFlags() (err error) {
	if c.zone != "" {
		typed := c.zone
		if c.zone, err = record.Name(typed); err != nil {
			return fmt.Errorf("--zone %q %w", typed, err)
		}
	}
	if c.Labels, err = labels.ConvertSelectorToLabelsMap(c.labels); err != nil {
		return fmt.Errorf("--labels: %w; write them as in team=a,tier=prod", err)
	}
	c.Type = strings.TrimSpace(c.Type)
	switch {
	case c.Type == "" || record.Supported(strings.ToUpper(c.Type)):
		return fmt.Errorf("--type %q is not a provider; give one such as rfc2136, aws-route53 or cloudflare-dns", c.Type)
	case len(validation.IsDNS1123Subdomain(c.Secret)) > 0:
		return errors.New("--secret is not the name of a Secret; use lower-case letters, digits, - and dots") // It may be the key itself.
	case c.Namespace != "" && len(validation.IsDNS1123Label(c.Namespace)) > 0:
		return fmt.Errorf("--namespace %q is not the name of a namespace; use at most 63 lower-case letters, digits and -", c.Namespace)
	}
	return nil
}

func (c *importCommand) read(cmd *cobra.Command, paths []string) (*zonefile.Zone, error) {
	in, source := cmd.InOrStdin(), "standard input"
	switch stdin, isFile := in.(*os.File); {
	case len(paths) > 1:
		return nil, fmt.Errorf("import takes one FILE, and got %d; run it once for each zone", len(paths))
	case len(paths) == 0 && isFile && term.IsTerminal(int(stdin.Fd())):
		return nil, fmt.Errorf("import needs a FILE, or a zone on standard input; see %q", cmd.CommandPath()+" --help")
	case len(paths) == 1 && paths[0] != backups.StandardStream:
		file, err := os.Open(paths[0])
		if err != nil {
			return nil, fmt.Errorf("%w; give a zone file, or - for standard input", err)
		}
		defer file.Close()
		in, source = file, paths[0]
	}
	zone, err := zonefile.Read(in, c.zone)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return zone, nil
}
