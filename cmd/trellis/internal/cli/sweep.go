package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/sweep"
	"github.com/trellis-kit/trellis/internal/lab/tether"
	"github.com/trellis-kit/trellis/internal/objectfile"
	"github.com/trellis-kit/trellis/internal/yamlfile"
	"github.com/trellis-kit/trellis/pkg/sandbox"
)

const sweepUsage = "trellis sweep -f OBJECT.yaml -- COMMAND"

type sweepFlags struct {
	sweep.Options
	files, crds, operations []string
	change, replay          string
}

func newSweepCommand() *cobra.Command {
	var f sweepFlags
	cmd := &cobra.Command{
		Use:   "sweep -f OBJECT.yaml [flags] -- COMMAND...",
		Short: "Crash-test an extension binary, whichever library it is built on",
		Long: `Runs COMMAND against a local cluster, which it finds in $KUBECONFIG, and takes the object
through create, reconcile, delete, migrate and restore. At each write of each operation it
kills the command before the write, kills it after, and loses the reply. It prints the story
of each broken guarantee, and then ends with status 1.

The extension does its real work, some dozens of times. Give it a test account or a fake.`,
		Example: `  trellis sweep -f record.yaml -- ./bin/my-extension
  trellis sweep -f example/ --observe 'cloud list --names' -- ./bin/my-extension --log-level=debug`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.complete(cmd, args); err != nil {
				return err
			}
			return f.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringArrayVarP(&f.files, "filename", "f", nil, "`path` of a file or folder with one extension object and what the extension reads; - is standard input (repeatable)")
	flags.StringArrayVar(&f.crds, "crds", nil, "`path` of a file or folder with CRDs to install too (repeatable)")
	flags.StringVar(&f.Observe, "observe", "", "shell `command` that prints a line for each thing that exists outside the cluster")
	flags.StringVar(&f.change, "change", "", "`fields` of the spec to change for the reconcile, in YAML or JSON, as in '{values: [192.0.2.2]}'")
	flags.StringSliceVar(&f.operations, "operations", nil, "operations to disturb: create, reconcile, delete, migrate, restore (default all)")
	flags.StringVar(&f.replay, "replay", "", "run only this `story`, such as reconcile/kill-after/1")
	flags.DurationVar(&f.Patience, "patience", time.Minute, "how long one operation may take")
	flags.StringVar(&f.Log, "log", "", "`file` in which to keep the extension's output")
	return cmd
}

// complete refuses what it can before a server is started.
func (f *sweepFlags) complete(cmd *cobra.Command, args []string) (err error) {
	switch {
	case len(args) == 0:
		return errors.New("give the command that runs the extension, as in: " + sweepUsage)
	case len(f.files) == 0:
		return errors.New("give an object that the extension serves, as in: " + sweepUsage)
	case f.Patience <= 0:
		return errors.New("--patience must be positive")
	case f.replay != "" && len(f.operations) > 0:
		return errors.New("--replay runs one story, which names its operation; remove --operations")
	}
	if _, err := exec.LookPath(args[0]); err != nil {
		return fmt.Errorf("%s is not an executable file; build it first, and give the binary's path", args[0])
	}
	if f.replay != "" {
		story, err := sweep.ParseStory(f.replay)
		if err != nil {
			return fmt.Errorf("--replay: %w", err)
		}
		f.Replay = &story
	}
	if f.Operations, err = sweep.ParseOperations(f.operations); err != nil {
		return fmt.Errorf("--operations: %w", err)
	}
	if f.Change, err = parseChange(f.change); err != nil {
		return err
	}
	f.Command, f.Again, f.Out, f.Progress = args, replayLine(cmd, args), cmd.OutOrStdout(), cmd.ErrOrStderr()
	f.Manifests, err = readManifests("-f", f.files)
	return err
}

func (f *sweepFlags) run(cmd *cobra.Command) error {
	warn(cmd, "Starting a Kubernetes API server")
	seed, err := sandbox.StartSeed(cmd.Context(), sandbox.Options{CRDPaths: f.crds, Progress: cmd.ErrOrStderr()})
	if err != nil {
		return err
	}
	f.Config, f.Kubeconfig = seed.Config(), seed.Kubeconfig()
	f.Log = cmp.Or(f.Log, filepath.Join(filepath.Dir(seed.Kubeconfig()), "extension.log"))
	err = sweep.Run(cmd.Context(), f.Options)
	if cmd.Context().Err() != nil {
		err = errors.New("the sweep was interrupted; what its last story has made outside is still there")
	}
	return errors.Join(err, seed.Stop())
}

func parseChange(text string) (fields map[string]any, err error) {
	if text == "" {
		return nil, nil
	}
	documents, err := yamlfile.Documents([]byte(text), yamlfile.Limits{Text: 1 << 20})
	if err != nil {
		return nil, fmt.Errorf("--change: %w", err)
	}
	if len(documents) != 1 || json.Unmarshal(documents[0], &fields) != nil || len(fields) == 0 {
		return nil, errors.New("--change must be fields of the spec, as in '{values: [192.0.2.2]}'")
	}
	return fields, nil
}

// replayLine repeats the flags that were given, but for those that choose stories.
func replayLine(cmd *cobra.Command, command []string) func(sweep.Story) string {
	var words []string
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if flag.Name != "replay" && flag.Name != "operations" {
				words = append(words, "--"+flag.Name, tether.Quote(value))
			}
		}
	})
	words = append(words, "--")
	for _, word := range command {
		words = append(words, tether.Quote(word))
	}
	return func(story sweep.Story) string {
		return fmt.Sprintf("%s --replay %s %s", cmd.CommandPath(), story, strings.Join(words, " "))
	}
}

// readManifests takes of a folder the files that kubectl would.
func readManifests(flag string, paths []string) (all []*unstructured.Unstructured, err error) {
	for _, path := range paths {
		files := []string{path}
		if entries, err := os.ReadDir(path); err == nil {
			files = nil
			for _, entry := range entries {
				if !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) {
					files = append(files, filepath.Join(path, entry.Name()))
				}
			}
		}
		for _, file := range files {
			objects, err := objectfile.Read(file)
			if err != nil {
				return nil, fmt.Errorf("%s %s: %w", flag, file, err)
			}
			all = append(all, objects...)
		}
	}
	if len(paths) > 0 && len(all) == 0 {
		return nil, fmt.Errorf("%s %s holds no object; give a .yaml, .yml or .json file that does, or its folder", flag, paths[0])
	}
	return all, nil
}
