// Package scaffold writes the module of a new provider.
package scaffold

import (
	"bytes"
	"embed"
	"fmt"
	"go/format"
	"io/fs"
	"regexp"
	"strings"
	"text/template"

	"golang.org/x/mod/module"
)

// Each template ends in .tmpl, so that Go takes none for code of this module. Their delimiters are [[ and ]],
// which leaves {{ and }} to Helm.
//
//go:embed all:templates
var templates embed.FS

// maxName is Helm's limit for the name of a release.
const maxName = 53

var validName = regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)

// provider is what the templates are filled with.
type provider struct {
	Name string
	kind
}

// Render returns the files of a provider for one of [Kinds], in any letter case.
func Render(name, kindName string, framework Framework) (Files, error) {
	modulePath := "example.com/" + name
	if !validName.MatchString(name) || len(name) > maxName {
		return nil, fmt.Errorf("%q cannot name a provider; use up to %d lower-case letters, digits and inner dashes, and start with a letter", name, maxName)
	}
	if module.CheckPath(modulePath) != nil {
		return nil, fmt.Errorf("%q cannot name a provider, because Go reserves it; choose another, such as provider-%s", name, name)
	}
	k, err := findKind(kindName)
	if err != nil {
		return nil, err
	}
	files, err := framework.moduleFiles(modulePath)
	if err != nil {
		return nil, err
	}
	return files, fs.WalkDir(templates, "templates", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fill(path, provider{name, k})
		if len(bytes.TrimSpace(content)) > 0 { // A file that the kind has no use for comes out blank.
			files[strings.TrimSuffix(strings.TrimPrefix(path, "templates/"), ".tmpl")] = content
		}
		return err
	})
}

func fill(path string, p provider) ([]byte, error) {
	text, err := templates.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parsed, err := template.New(path).Delims("[[", "]]").Parse(string(text))
	if err != nil {
		return nil, err
	}
	var filled bytes.Buffer
	if err := parsed.Execute(&filled, p); err != nil || !strings.HasSuffix(path, ".go.tmpl") {
		return filled.Bytes(), err
	}
	return format.Source(filled.Bytes())
}
