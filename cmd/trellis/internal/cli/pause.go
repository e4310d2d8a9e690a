package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/operation"
)

func newPauseCommand() *cobra.Command {
	return pauseSwitch(true, &cobra.Command{
		Use:     "pause KIND/NAME...",
		Short:   "Stop all work on extension objects, deletion included",
		Long:    "Stops all work on extension objects, deletion included. A call that is running finishes first.",
		Example: "  trellis pause dnsrecord/www -n team",
	})
}

func newResumeCommand() *cobra.Command {
	return pauseSwitch(false, &cobra.Command{
		Use:     "resume KIND/NAME...",
		Short:   "Let paused extension objects be worked on again",
		Example: "  trellis resume dnsrecord/www -n team",
	})
}

func pauseSwitch(pause bool, cmd *cobra.Command) *cobra.Command {
	var cluster kube.Flags
	bindChoice(cmd, &cluster)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := choose(cmd.Context(), &cluster, args)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(c.objects, func(obj *inventory.Object) bool { return contract.Releasing(obj) }); i >= 0 {
			return c.beingReleased(c.objects[i])
		}
		for _, obj := range c.objects {
			was, _ := operation.Switch(obj, operation.AnnotationPaused) // A value that cannot be read is replaced below.
			_, err := patch.Metadata(cmd.Context(), c.client, obj, setPaused(pause))
			switch {
			case err != nil:
				return c.Blame(fmt.Errorf("%s %s: %w", cmd.Name(), obj, err))
			case was != pause:
				say(cmd, "%s %sd", obj, cmd.Name())
			case pause:
				say(cmd, "%s is already paused", obj)
			default:
				say(cmd, "%s is not paused", obj)
			}
		}
		return nil
	}
	return cmd
}

func setPaused(pause bool) patch.Change[*inventory.Object] {
	return func(obj *inventory.Object) error {
		annotations := obj.GetAnnotations()
		if annotations == nil {
			annotations = map[string]string{}
		}
		if delete(annotations, operation.AnnotationPaused); pause {
			annotations[operation.AnnotationPaused] = "true"
		}
		obj.SetAnnotations(annotations)
		return nil
	}
}
