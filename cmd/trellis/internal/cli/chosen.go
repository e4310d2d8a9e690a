package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/internal/inventory"
)

// chosen are the objects that a command's arguments name.
type chosen struct {
	*kube.Session
	client  client.Client
	objects []*inventory.Object
}

// bindChoice makes a command take KIND/NAME arguments.
func bindChoice(cmd *cobra.Command, cluster *kube.Flags) {
	cmd.Args, cmd.ValidArgsFunction = needs("KIND/NAME, such as dnsrecord/www"), cluster.CompleteTargets
	cluster.Bind(cmd)
	cluster.BindNamespace(cmd)
}

// choose reads every object first, so that a mistyped name changes nothing.
func choose(ctx context.Context, cluster *kube.Flags, args []string) (*chosen, error) {
	session, err := cluster.Connect(ctx)
	if err != nil {
		return nil, err
	}
	targets, err := session.Targets(args)
	if err != nil {
		return nil, err
	}
	c := &chosen{Session: session}
	for _, target := range targets {
		obj, err := session.Get(ctx, target)
		if err != nil {
			return nil, err
		}
		c.objects = append(c.objects, obj)
	}
	// The default would be kubectl-trellis for the plugin, and Flux undoes what managers called kubectl* have written.
	c.client, err = client.New(session.Config, client.Options{FieldOwner: "trellis"})
	return c, session.Blame(err)
}

// beingReleased refuses to carry on with an object whose marks and owner references may be off already.
func (c *chosen) beingReleased(obj *inventory.Object) error {
	return fmt.Errorf("%s is being released; finish that with: trellis release %s%s; to have the object back, apply it again afterwards", c.name(obj), obj, c.flagsFor(obj))
}

// name has the namespace if the objects are from all.
func (c *chosen) name(obj *inventory.Object) string {
	if c.Namespace != "" || obj.GetNamespace() == "" {
		return obj.String()
	}
	return obj.String() + " in " + obj.GetNamespace()
}

// flagsFor end a suggested command about the object.
func (c *chosen) flagsFor(obj *inventory.Object) string {
	if c.Namespace != "" {
		return c.Flags
	}
	return c.FlagsIn(obj.GetNamespace())
}
