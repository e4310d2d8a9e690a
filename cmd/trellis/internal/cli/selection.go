package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/board"
	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
)

const selectionUsage = " (KIND/NAME... | [KIND] -l SELECTOR | [KIND] --all)"

// selection is how a command is told its objects: by name, by labels, or all.
type selection struct {
	cluster         kube.Flags
	selector        string
	all, everywhere bool
}

func (s *selection) bind(cmd *cobra.Command) {
	bindChoice(cmd, &s.cluster)
	cmd.Args = s.checkArgs
	cmd.Flags().StringVarP(&s.selector, "selector", "l", "", cmd.Name()+" the objects with these `labels`, as in team=a,tier!=test")
	cmd.Flags().BoolVar(&s.all, "all", false, cmd.Name()+" every object of the namespace")
}

// bindEverywhere also adds -A, which only a command gets whose work can be taken back.
func (s *selection) bindEverywhere(cmd *cobra.Command) {
	s.bind(cmd)
	cmd.Flags().BoolVarP(&s.everywhere, "all-namespaces", "A", false, "in every namespace, and the kinds that have none; without -l it means --all")
}

func (s *selection) many() bool { return s.all || s.everywhere || s.selector != "" }

func (s *selection) checkArgs(cmd *cobra.Command, args []string) error {
	s.selector = strings.TrimSpace(s.selector)
	if _, err := labels.Parse(s.selector); err != nil {
		return fmt.Errorf("-l %q is not a selector (%w); write it as in team=a,tier!=test", s.selector, err)
	}
	switch named := len(args) > 1 || len(args) == 1 && strings.Contains(args[0], "/"); {
	case s.everywhere && (named || s.cluster.Namespace != ""):
		return fmt.Errorf("%s -A takes neither names nor -n; leave them out, or -A", cmd.Name())
	case s.all && cmd.Flags().Changed("selector"), named && s.many():
		return fmt.Errorf("%s takes only one of names, -l and --all; leave the others out", cmd.Name())
	case s.everywhere && s.selector == "" && cmd.Flags().Changed("selector"):
		return fmt.Errorf("the selector of -l is empty; to %s every object, leave -l out", cmd.Name())
	case !named && !s.many() && len(args) == 1:
		return fmt.Errorf("%s needs KIND/NAME, or -l SELECTOR, or --all; name an object, as in %s/NAME", cmd.Name(), args[0])
	case !named && !s.many():
		return fmt.Errorf("%s needs KIND/NAME, such as dnsrecord/www, or -l SELECTOR, or --all", cmd.Name())
	}
	return nil
}

func (s *selection) choose(ctx context.Context, cmd *cobra.Command, args []string) (*chosen, error) {
	if !s.many() {
		return choose(ctx, &s.cluster, args)
	}
	found, err := choose(ctx, &s.cluster, nil)
	if err != nil {
		return nil, err
	}
	kinds, err := found.Targets(args)
	if err != nil {
		return nil, err
	}
	if s.everywhere {
		found.Namespace = ""
	} else if i := slices.IndexFunc(kinds, func(t kube.Target) bool { return !t.Kind.Namespaced }); i >= 0 && s.all {
		return nil, fmt.Errorf("--all means a namespace, and the kind %s has none; name its objects, or use -l", kinds[i].Kind.Kind)
	}
	b, err := board.Read(ctx, found.Session, kinds, s.selector)
	if err != nil {
		return nil, err
	}
	if len(b.Hidden) > 0 {
		warn(cmd, "You may not list %s, so those stay.", strings.Join(b.Hidden, ", "))
	}
	if found.objects = b.Objects(); len(found.objects) == 0 {
		warn(cmd, "No such extension objects in %s.", found.Where())
	}
	return found, nil
}
