package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/playground"
)

// shippedExtensions are started when they are installed.
var shippedExtensions = []string{"trellis-cni", "trellis-plant", "trellis-seedsync", "trellis-secretsync"}

func newUpCommand() *cobra.Command {
	var programs, examplePaths []string
	var opts playground.Options
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run two local clusters with a DNS server and the extensions",
		Long: `Runs two local clusters and a DNS server until Ctrl-C, which removes everything.
Each cluster gets the rfc2136 DNS extension, and every other Trellis extension
that is beside this binary or on PATH. With --alone it gets only your own.`,
		Example: "  trellis up --alone --extension ./bin/my-provider --example example",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			examples, err := readExamples(examplePaths)
			if err != nil {
				return err
			}
			if opts.Extensions, err = chooseExtensions(programs, opts.Alone); err != nil {
				return err
			}
			opts.Progress = cmd.ErrOrStderr()
			err = playground.Run(cmd.Context(), opts, func(ctx context.Context, p *playground.Playground) error {
				return host(ctx, cmd, p, examples)
			})
			if cmd.Context().Err() != nil && errors.Is(err, context.Canceled) {
				return nil // Ctrl-C during the start
			}
			return err
		},
	}
	cmd.Flags().StringArrayVar(&programs, "extension", nil,
		"`path` of an extension to run too, in place of any of the same name (repeatable)")
	cmd.Flags().StringArrayVar(&opts.CRDPaths, "crds", nil, "`path` of a file or folder with CRDs to install too (repeatable)")
	cmd.Flags().BoolVar(&opts.Alone, "alone", false, "run only what --extension names, and no DNS server")
	cmd.Flags().StringArrayVar(&examplePaths, "example", nil, "`path` of a file or folder with manifests to suggest commands for (repeatable)")
	cmd.Flags().BoolVar(&opts.ResourceManager, "resource-manager", false, "apply the objects of ManagedResources, with each cluster as its own shoot")
	return cmd
}

// host says what to try, and returns when the context ends.
func host(ctx context.Context, cmd *cobra.Command, p *playground.Playground, examples playground.Examples) error {
	suggestions, err := p.SuggestionsFor(ctx, examples)
	if err == nil && p.DNS != nil {
		err = p.AddExampleSecrets(ctx)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s\n%s\nPress Ctrl-C to stop and remove everything.\n", p.Summary(), suggestions)
	if p.DNS != nil {
		p.FillExampleSecret(ctx)
	}
	<-ctx.Done()
	return nil
}

func readExamples(paths []string) (examples playground.Examples, err error) {
	for _, path := range paths {
		absolute, err := filepath.Abs(path) // The other terminal may be elsewhere.
		if err != nil {
			return examples, err
		}
		examples.Paths = append(examples.Paths, absolute)
	}
	examples.Objects, err = readManifests("--example", examples.Paths)
	return examples, err
}

func chooseExtensions(programs []string, alone bool) ([]playground.Extension, error) {
	builtIn, err := builtInExtension()
	if err != nil {
		return nil, err
	}
	var chosen []playground.Extension
	for _, program := range programs {
		path, found := findProgram(".", program)
		if !found {
			return nil, fmt.Errorf("--extension %s is not an executable file; build it first, and give the binary's path", program)
		}
		extension := playground.Extension{Name: filepath.Base(path), Program: path}
		if slices.ContainsFunc(chosen, extension.SameName) {
			return nil, fmt.Errorf("--extension names %s twice; give each binary once, under a name of its own", extension.Name)
		}
		chosen = append(chosen, extension)
	}
	if alone && len(chosen) == 0 {
		return nil, errors.New("--alone would run nothing; add --extension")
	} else if alone {
		return chosen, nil
	}
	defaults := append([]playground.Extension{builtIn}, installedExtensions(builtIn.Program)...)
	defaults = slices.DeleteFunc(defaults, func(e playground.Extension) bool { return slices.ContainsFunc(chosen, e.SameName) })
	return append(defaults, chosen...), nil
}

func installedExtensions(self string) []playground.Extension {
	var installed []playground.Extension
	for _, name := range shippedExtensions {
		if path, found := findProgram(filepath.Dir(self), name); found {
			installed = append(installed, playground.Extension{Name: name, Program: path})
		}
	}
	return installed
}

// findProgram looks in dir, then wherever a shell would.
func findProgram(dir, program string) (string, bool) {
	if beside, err := filepath.Abs(filepath.Join(dir, program)); err == nil && !filepath.IsAbs(program) {
		if path, err := exec.LookPath(beside); err == nil {
			return path, true
		}
	}
	path, err := exec.LookPath(program)
	return path, err == nil
}
