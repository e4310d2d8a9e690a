package kube

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/dynamic"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/internal/inventory"
)

// completionTimeout keeps a cluster that does not answer from freezing the shell. Any failure completes nothing.
const completionTimeout = 5 * time.Second

// CompleteNamespaces completes the name of a namespace.
func (f *Flags) CompleteNamespaces(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	if cluster, err := f.Load(); err == nil {
		if c, err := dynamic.NewForConfig(cluster.Config); err == nil {
			return completions(names(ctx, c.Resource(Namespaces), ""))
		}
	}
	return completions(nil)
}

// CompleteTargets completes KIND/NAME.
func (f *Flags) CompleteTargets(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	s, err := f.Connect(ctx)
	if err != nil {
		return completions(nil)
	}
	kindName, _, named := strings.Cut(typed, "/")
	prefix := kindName + "/"
	if len(args) > 0 && !strings.Contains(args[0], "/") {
		kindName, prefix, named = args[0], "", true
	}
	if kind, err := s.kind(kindName); named && err == nil {
		return completions(names(ctx, s.API(kind), prefix))
	}
	var kinds []string
	for _, kind := range s.Kinds {
		if name := (Target{Kind: kind}).String(); strings.HasPrefix(name, typed) {
			kinds = append(kinds, name)
		}
	}
	return kinds, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func names(ctx context.Context, api dynamic.ResourceInterface, prefix string) (found []string) {
	objects, _ := inventory.List(ctx, api)
	for _, obj := range objects {
		found = append(found, prefix+obj.GetName())
	}
	return found
}

func completions(words []string) ([]string, cobra.ShellCompDirective) {
	for i, word := range words {
		words[i] = screen.Plain(word)
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}
