package imagevector

import (
	"crypto/x509"
	"fmt"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"
)

var entryFields = []string{"name", "ref", "repository", "tag", "version", "runtimeVersion", "targetVersion", "architectures"}

// parse reads one file. It works on YAML's nodes, so that errors have a line and the tag 1.10 does not become 1.1.
func parse(name string, data []byte) (*Vector, error) {
	vector := &Vector{name: name}
	root, err := document(data)
	if err == nil && root != nil {
		err = vector.decode(root)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return vector, nil
}

func (v *Vector) decode(root *yaml.Node) error {
	// An entry's field can only be here by a slip of indentation.
	top, err := fieldsOf(root, append([]string{"images", "caBundle"}, entryFields...)...)
	if root.Kind != yaml.MappingNode || err == nil && len(top) == 0 && len(root.Content) > 0 {
		return faultAt(root, `there is no key "images"; put the list of images below "images:"`)
	} else if err != nil {
		return err
	}
	for _, name := range entryFields {
		if stray, found := top[name]; found {
			return faultAt(stray, "%s belongs to an image; indent it below its entry in images", name)
		}
	}
	items, err := itemsOf(top["images"], "images")
	if err != nil {
		return err
	}
	for _, item := range items {
		e, err := decodeEntry(item)
		if err != nil {
			return err
		}
		e.origin = fmt.Sprintf("%s: line %d", v.name, item.Line)
		v.entries = append(v.entries, e)
	}
	if bundle := top["caBundle"]; !isNull(bundle) {
		v.caBundle, err = decodeCABundle(bundle)
	}
	return err
}

func decodeEntry(node *yaml.Node) (e entry, err error) {
	fields, err := fieldsOf(node, entryFields...)
	if err != nil {
		return e, err
	}
	read := func(name string, decode func(*yaml.Node, string) error) {
		if err == nil && !isNull(fields[name]) {
			err = decode(fields[name], name)
		}
	}
	read("name", text(&e.Name))
	read("version", text(&e.Version))
	read("ref", reference(&e.Ref))
	read("repository", reference(&e.Repository))
	read("tag", reference(&e.Tag))
	read("runtimeVersion", e.runtime.decode)
	read("targetVersion", e.target.decode)
	read("architectures", e.decodeArchitectures)
	switch {
	case err != nil:
		return e, err
	case e.Name == "":
		return e, faultAt(node, "the image has no name; add one")
	case !imageName.MatchString(e.Name):
		return e, faultAt(node, `the name %.200q may have only letters, digits and any of "-_./"`, e.Name)
	case e.Image == Image{Name: e.Name}:
		return e, faultAt(node, "the image %q sets nothing; give it a ref, or repository and tag", e.Name)
	}
	return e, nil
}

var imageName = regexp.MustCompile(`^[\w./-]+$`)

// text decodes a scalar as it was typed, less the space around it.
func text(into *string) func(*yaml.Node, string) error {
	return func(node *yaml.Node, name string) error {
		if *into = strings.TrimSpace(node.Value); node.Kind != yaml.ScalarNode || *into == "" {
			return faultAt(node, "%s is empty or not text; give it one value, or leave it out", name)
		}
		return nil
	}
}

// referencePart also keeps out what could be more than text where a chart does not quote the image.
var referencePart = regexp.MustCompile(`^(\w|\[[\da-fA-F:]+\])([\w.+/:@-]*\w)?$`)

func reference(into *string) func(*yaml.Node, string) error {
	return func(node *yaml.Node, name string) error {
		err := text(into)(node, name)
		if err == nil && (!referencePart.MatchString(*into) || strings.Contains(*into, "//")) {
			return faultAt(node, "the %s %.200q cannot be part of an image such as registry.example.com/app:v1.2; remove spaces, quotes and any https://", name, *into)
		}
		return err
	}
}

func (c *constraint) decode(node *yaml.Node, name string) (err error) {
	if err := text(&c.text)(node, name); err != nil {
		return err
	}
	if c.parsed, err = semver.NewConstraint(c.text); err != nil {
		return faultAt(node, `the %s %.200q is no range of versions; write one such as "1.33.x" or ">= 1.33"`, name, c.text)
	}
	return nil
}

func (e *entry) decodeArchitectures(node *yaml.Node, name string) error {
	items, err := itemsOf(node, name)
	e.architectures = make([]string, len(items))
	for i, item := range items {
		if err := text(&e.architectures[i])(item, "an architecture"); err != nil {
			return err
		}
		e.architectures[i] = strings.ToLower(e.architectures[i])
	}
	return err
}

func decodeCABundle(node *yaml.Node) (*string, error) {
	fields, err := fieldsOf(node, "inline")
	inline := fields["inline"]
	if err != nil || isNull(inline) {
		return new(""), err
	}
	if !x509.NewCertPool().AppendCertsFromPEM([]byte(inline.Value)) {
		return nil, faultAt(inline, `caBundle.inline holds no certificate; put the PEM text below "inline: |"`)
	}
	return &inline.Value, nil
}
