// Package scaffold writes the module of a new provider.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"go/format"
	"io/fs"
	"path"
	"strings"
	"text/template"

	"github.com/trellis-kit/trellis/charts"
)

// Each template ends in .tmpl, so that Go takes none for code of this module. Their delimiters are [[ and ]],
// which leaves {{ and }} to Helm. A provider gets those in common, and those in the folder that it has chosen.
//
//go:embed all:templates
var templates embed.FS

// perKind in a template's name has it filled once for each kind, and is replaced by that kind's prefix.
const perKind = "KIND_"

// Render returns the files of a provider.
func Render(opts Options) (Files, error) {
	p, err := newProvider(opts)
	if err != nil {
		return nil, err
	}
	files, err := opts.Framework.moduleFiles(p.Module)
	if err != nil {
		return nil, err
	}
	for _, folder := range []string{"templates/common/", "templates/" + p.template + "/"} {
		err = errors.Join(err, eachFile(templates, path.Clean(folder), func(source string, text []byte) error {
			return p.fill(files, strings.TrimSuffix(strings.TrimPrefix(source, folder), ".tmpl"), string(text))
		}))
	}
	return files, errors.Join(err, p.completeChart(files))
}

func (p *provider) fill(files Files, name, text string) error {
	parsed, err := template.New(name).Delims("[[", "]]").ParseFS(templates, "templates/parts.tmpl")
	if err == nil {
		_, err = parsed.Parse(text)
	}
	if err != nil {
		return err
	}
	if !strings.Contains(name, perKind) {
		return files.add(name, parsed, p)
	}
	for _, s := range p.Served {
		err = errors.Join(err, files.add(strings.Replace(name, perKind, s.Prefix(), 1), parsed, s))
	}
	return err
}

// add leaves out a file that the provider has no use for, which comes out blank.
func (f Files) add(name string, parsed *template.Template, data any) (err error) {
	var filled bytes.Buffer
	if err := parsed.Execute(&filled, data); err != nil || len(bytes.TrimSpace(filled.Bytes())) == 0 {
		return err
	}
	if f[name] = filled.Bytes(); path.Ext(name) == ".go" {
		f[name], err = format.Source(f[name])
	}
	return err
}

// completeChart copies the library chart in, so that the chart renders without a download.
func (p *provider) completeChart(files Files) error {
	err := eachFile(charts.Common(), ".", func(name string, content []byte) error {
		if name == "extension.schema.json" {
			files["chart/values.schema.json"] = content
		} else {
			files["chart/charts/trellis-common/"+name] = content
		}
		return nil
	})
	for _, s := range p.Owns() {
		crd, crdErr := s.crd()
		files["chart/crds/"+s.Kind.Group+"_"+s.Resource()+".yaml"], err = crd, errors.Join(err, crdErr)
	}
	return err
}

func eachFile(tree fs.FS, root string, visit func(name string, content []byte) error) error {
	return fs.WalkDir(tree, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		return visit(name, content)
	})
}
