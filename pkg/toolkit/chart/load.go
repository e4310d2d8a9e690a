// Package chart renders Helm charts with Helm's engine, for a ManagedResource or to apply them directly. There are
// no releases in the cluster, no hooks and no lookups.
package chart

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/ignore"
)

// Chart is a loaded chart with its subcharts. It is safe for concurrent use.
type Chart struct {
	chart *helmchart.Chart
	// usesTpl and usesKubeVersion say what any of the templates mention.
	usesTpl, usesKubeVersion bool
	recent                   *recent
}

// Load reads the chart in a folder, and checks what can be checked without values. Call it at start-up. Embed the
// folder with "//go:embed all:DIR": without "all:", Go leaves out files such as _helpers.tpl.
func Load(fsys fs.FS, dir string) (*Chart, error) {
	loaded, err := load(fsys, path.Clean(dir))
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", dir, err)
	}
	family := withSubcharts(loaded)
	return &Chart{
		chart:           loaded,
		recent:          newRecent(),
		usesTpl:         mentions("tpl", family...),
		usesKubeVersion: mentions("Capabilities.KubeVersion", family...),
	}, nil
}

// Name returns the name in Chart.yaml.
func (c *Chart) Name() string { return c.chart.Name() }

func load(fsys fs.FS, dir string) (*helmchart.Chart, error) {
	if _, err := fs.Stat(fsys, path.Join(dir, "Chart.yaml")); err != nil {
		return nil, fmt.Errorf("%w; name the folder that holds Chart.yaml, as the go:embed line does", err)
	}
	root, err := fs.Sub(fsys, dir)
	if err != nil {
		return nil, err
	}
	files, err := readFiles(root)
	if err != nil {
		return nil, err
	}
	loaded, err := loader.LoadFiles(files)
	if err != nil {
		return nil, fmt.Errorf("%w; correct Chart.yaml or the file named, until helm lint accepts the chart", err)
	}
	for _, c := range withSubcharts(loaded) {
		if err := checkParts(c); err != nil {
			return nil, err
		}
	}
	return loaded, checkTemplates(loaded, dir)
}

// readFiles returns what .helmignore leaves.
func readFiles(root fs.FS) (files []*archive.BufferedFile, err error) {
	patterns, err := fs.ReadFile(root, ignore.HelmIgnore)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules, err := ignore.Parse(bytes.NewReader(patterns))
	if err != nil {
		return nil, fmt.Errorf("%s: %w; correct the pattern", ignore.HelmIgnore, err)
	}
	rules.AddDefaults()
	err = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if ignored := rules.Ignore(name, info); ignored && entry.IsDir() {
			return fs.SkipDir
		} else if ignored || entry.IsDir() {
			return nil
		}
		data, err := fs.ReadFile(root, name)
		files = append(files, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(data, []byte("\ufeff"))})
		return err
	})
	return files, err
}

func checkParts(c *helmchart.Chart) error {
	if c.Schema != nil && !json.Valid(c.Schema) {
		return fmt.Errorf("%s/values.schema.json is not JSON; correct or remove it", c.ChartFullPath())
	}
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(sub *helmchart.Chart) bool { return sub.Name() == wanted.Name }) {
			return fmt.Errorf("%s/Chart.yaml depends on %q, which is not in charts/; copy it there, since go:embed follows no links",
				c.ChartFullPath(), wanted.Name)
		}
	}
	return nil
}

func withSubcharts(c *helmchart.Chart) []*helmchart.Chart {
	family := []*helmchart.Chart{c}
	for _, sub := range c.Dependencies() {
		family = append(family, withSubcharts(sub)...)
	}
	return family
}

func mentions(word string, charts ...*helmchart.Chart) bool {
	for _, c := range charts {
		for _, file := range c.Templates {
			if bytes.Contains(file.Data, []byte(word)) {
				return true
			}
		}
	}
	return false
}

// clone copies what Helm changes when it decides which subcharts are enabled. Files and values are shared.
func clone(c *helmchart.Chart) *helmchart.Chart {
	copied, metadata := *c, *c.Metadata
	copied.Metadata, metadata.Dependencies = &metadata, slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		metadata.Dependencies[i] = new(*dependency)
	}
	copied.SetDependencies()
	for _, sub := range c.Dependencies() {
		copied.AddDependency(clone(sub))
	}
	return &copied
}
