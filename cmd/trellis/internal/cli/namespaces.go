package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trellis-kit/trellis/pkg/migration"
)

// namespaceChoice is how a command is told its namespaces: by name, with -l, or with -A.
type namespaceChoice struct {
	names []string
	// selector is nil if there are names.
	selector labels.Selector

	labels string
	all    bool
}

func (c *namespaceChoice) bind(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&c.labels, "selector", "l", "", "the namespaces whose labels match this `selector`, such as tier=dev")
	cmd.Flags().BoolVarP(&c.all, "all-namespaces", "A", false, "every namespace that has extension objects")
}

// parse takes the names that the command was given, and checks the flags against them.
func (c *namespaceChoice) parse(cmd *cobra.Command, names []string) (err error) {
	selects := c.all || cmd.Flags().Changed("selector")
	switch {
	case len(names) > 0 && selects:
		return fmt.Errorf("got the namespace %q as well as -l or -A; give either names or those flags", names[0])
	case len(names) == 0 && !selects:
		return fmt.Errorf("%s needs one NAMESPACE or more, -l SELECTOR or -A; see %q", cmd.Name(), cmd.CommandPath()+" --help")
	case cmd.Flags().Changed("selector") && strings.TrimSpace(c.labels) == "": // Most likely a variable that is not set.
		return errors.New("the selector of -l is empty; write one such as tier=dev, or use -A for all namespaces")
	case selects:
		if c.selector, err = labels.Parse(c.labels); err != nil {
			return fmt.Errorf("-l %q is not a label selector: %w; write one such as tier=dev", c.labels, err)
		}
	}
	for _, name := range names {
		if !slices.Contains(c.names, name) {
			c.names = append(c.names, name)
		}
	}
	return nil
}

// one reports whether exactly one namespace was named.
func (c *namespaceChoice) one() bool { return len(c.names) == 1 }

// resolve returns the names as due, or else what find makes of the selector. It says what that passes over.
func (c *namespaceChoice) resolve(cmd *cobra.Command, find func(labels.Selector) (*migration.Selection, error)) (*migration.Selection, error) {
	if c.selector == nil {
		return &migration.Selection{Due: c.names}, nil
	}
	found, err := find(c.selector)
	if err != nil {
		return nil, err
	}
	for _, note := range found.Notes {
		warn(cmd, "Note: %s", note)
	}
	if len(found.Elsewhere) > 0 {
		warn(cmd, "Note: Passed over, because they have moved to another cluster: %s.", firstFew(found.Elsewhere))
	}
	return found, nil
}
