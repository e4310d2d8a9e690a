package kube

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// contextList is a --context that can be repeated. Completion goes by the last.
type contextList struct{ flags *Flags }

func (l contextList) String() string { return strings.Join(l.flags.contexts, ",") }
func (l contextList) Type() string   { return "stringArray" }

func (l contextList) Set(name string) error {
	l.flags.Context, l.flags.contexts = name, append(l.flags.contexts, name)
	return nil
}

// BindMany is Bind for a command that takes several contexts; see [Flags.Each].
func (f *Flags) BindMany(cmd *cobra.Command) {
	f.Bind(cmd)
	flag := cmd.Flags().Lookup("context")
	flag.Value, flag.Usage = contextList{f}, "`name` of a kubeconfig's context; repeat it, or use commas, for several (default the current one)"
	cmd.Flags().BoolVar(&f.allContexts, "all-contexts", false, "every context of the kubeconfig")
}

// Each returns the flags for each context that was named.
func (f *Flags) Each() ([]*Flags, error) {
	loader, _ := f.loader()
	raw, _ := loader.RawConfig() // Connect reports a kubeconfig that cannot be read.
	var names []string
	for _, typed := range f.contexts {
		if raw.Contexts[typed] != nil {
			names = append(names, typed)
		} else {
			names = append(names, strings.FieldsFunc(typed, func(r rune) bool { return r == ',' })...)
		}
	}
	if f.allContexts {
		names = append(names, slices.Sorted(maps.Keys(raw.Contexts))...)
	}
	var each []*Flags
	for _, name := range names {
		if raw.Contexts[name] == nil {
			name = strings.TrimSpace(name)
		}
		if !slices.ContainsFunc(each, func(other *Flags) bool { return other.Context == name }) {
			one := *f
			one.Context, each = name, append(each, &one)
		}
	}
	switch o := f.overrides; {
	case len(each) == 0:
		return []*Flags{f}, nil
	case len(each) > 1 && o.ClusterInfo.Server+o.Context.Cluster+o.AuthInfo.Token != "":
		return nil, errors.New("--server, --cluster and --token are for one cluster; leave them out, or give one context")
	}
	return each, nil
}
