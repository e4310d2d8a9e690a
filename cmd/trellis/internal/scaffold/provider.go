package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"
)

const basic, cloud, addon = "basic", "cloud", "addon"

// maxName is Helm's limit for the name of a release.
const maxName = 53

var (
	validName = regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)
	usualKind = map[string]string{cloud: "Infrastructure", addon: "Extension"}
)

// Templates returns the names that [Options.Template] takes.
func Templates() []string { return []string{basic, cloud, addon} }

// Options describe a provider.
type Options struct {
	Name string
	// Kinds are each one of [Kinds], in any letter case, or an author's own as KIND.GROUP. The templates cloud and
	// addon have a default.
	Kinds []string
	// Template defaults to basic, and Module to example.com/NAME.
	Template, Module string
	Framework        Framework
}

// provider is what the templates are filled with.
type provider struct {
	Name, Module string
	Served       []served
	// Group is that of the author's own kinds, if there are any.
	Group    string
	template string
}

// served is what the templates of one kind are filled with.
type served struct {
	*provider
	kind
}

func newProvider(opts Options) (*provider, error) {
	p := &provider{
		Name: opts.Name, Module: cmp.Or(opts.Module, "example.com/"+opts.Name),
		template: cmp.Or(strings.ToLower(strings.TrimSpace(opts.Template)), basic),
	}
	if err := p.checkNames(); err != nil {
		return nil, err
	}
	if usual, ok := usualKind[p.template]; ok && len(opts.Kinds) == 0 {
		opts.Kinds = []string{usual}
	} else if len(opts.Kinds) == 0 {
		return nil, errors.New("--kind is required; " + kindChoice())
	}
	for _, name := range opts.Kinds {
		if err := p.serve(name); err != nil {
			return nil, err
		}
	}
	if k := p.Served[0]; p.Addon() && (len(p.Served) > 1 || !k.Own() && !k.is("Extension", "Network", "ContainerRuntime")) {
		return nil, errors.New("an add-on serves one kind; give --kind Extension, Network, ContainerRuntime or one of your own")
	}
	return p, nil
}

func (p *provider) checkNames() error {
	switch {
	case !validName.MatchString(p.Name) || len(p.Name) > maxName:
		return fmt.Errorf("%q cannot name a provider; use up to %d lower-case letters, digits and inner dashes, and start with a letter", p.Name, maxName)
	case module.CheckPath("example.com/"+p.Name) != nil:
		return fmt.Errorf("%q cannot name a provider, because Go reserves it; choose another, such as provider-%[1]s", p.Name)
	case p.Name == "trellis-common":
		return fmt.Errorf("%q cannot name a provider, because it has another meaning in its chart; choose another, such as provider-%[1]s", p.Name)
	case !slices.Contains(Templates(), p.template):
		return fmt.Errorf("%q is not a template; choose one of %s", p.template, strings.Join(Templates(), ", "))
	}
	if err := module.CheckPath(p.Module); err != nil {
		return fmt.Errorf("--module: %w; write it as in github.com/team/%s", err, p.Name)
	}
	return nil
}

func (p *provider) serve(name string) error {
	k, err := findKind(name)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(p.Served, func(s served) bool { return s.Resource() == k.Resource() }):
		return fmt.Errorf("--kind names %s twice; give each kind once, under a name of its own", k.Kind.Name)
	case k.Own() && p.Group != "" && p.Group != k.Kind.Group:
		return fmt.Errorf("--kind names the groups %s and %s; give your own kinds one group", p.Group, k.Kind.Group)
	case k.Own():
		p.Group = k.Kind.Group
	}
	p.Served = append(p.Served, served{p, k})
	return nil
}

func (p *provider) Cloud() bool { return p.template == cloud }

func (p *provider) Addon() bool { return p.template == addon }

func (p *provider) UsesSecret() bool { return slices.ContainsFunc(p.Served, served.HasSecret) }

// Gardeners are the kinds that Gardener knows, and Owns are the rest.
func (p *provider) Gardeners() []served { return slices.DeleteFunc(slices.Clone(p.Served), served.Own) }

func (p *provider) Owns() []served {
	return slices.DeleteFunc(slices.Clone(p.Served), func(s served) bool { return !s.Own() })
}

func (p *provider) KindNames() string {
	var names []string
	for _, s := range p.Served {
		names = append(names, s.Kind.Name)
	}
	if last := len(names) - 1; last > 0 {
		return "the kinds " + strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return "kind " + names[0]
}

// Title tells the kinds of a provider apart in the names of tests, and is empty if there is only one.
func (s served) Title() string {
	if len(s.Served) == 1 {
		return ""
	}
	return s.Kind.Name
}

// Prefix starts the names of a kind's files and things, as in dnsrecord_. It is empty if there is only one kind.
func (s served) Prefix() string {
	if s.Title() == "" {
		return ""
	}
	return strings.ToLower(s.Title()) + "_"
}

// ID returns a Go identifier for the kind, such as dnsrecordActuator for "actuator". With one kind it is the word
// itself.
func (s served) ID(word string) string {
	if s.Title() == "" {
		return word
	}
	return strings.ToLower(s.Title()) + strings.ToUpper(word[:1]) + word[1:]
}
