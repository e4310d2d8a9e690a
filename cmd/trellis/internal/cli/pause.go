package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/operation"
)

func newPauseCommand() *cobra.Command {
	return pauseSwitch(true, &cobra.Command{
		Use:     "pause" + selectionUsage,
		Short:   "Stop all work on extension objects, deletion included",
		Long:    "Stops all work on extension objects, deletion included. A call that is running finishes first.",
		Example: "  trellis pause dnsrecord/www -n team",
	})
}

func newResumeCommand() *cobra.Command {
	return pauseSwitch(false, &cobra.Command{
		Use:     "resume" + selectionUsage,
		Short:   "Let paused extension objects be worked on again",
		Example: "  trellis resume dnsrecord/www -n team",
	})
}

func pauseSwitch(pause bool, cmd *cobra.Command) *cobra.Command {
	var s selection
	s.bindEverywhere(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := s.choose(cmd.Context(), cmd, args)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(c.objects, func(obj *inventory.Object) bool { return contract.Releasing(obj) }); i >= 0 && !s.many() {
			return c.beingReleased(c.objects[i])
		}
		var failures []error
		for _, obj := range c.objects {
			if contract.Releasing(obj) {
				warn(cmd, "Passed over: %v", c.beingReleased(obj))
			} else if err := c.switchPause(cmd, obj, pause); err != nil {
				failures = append(failures, fmt.Errorf("%s %s: %w", cmd.Name(), c.name(obj), err))
			}
			if cmd.Context().Err() != nil {
				return c.Blame(context.Cause(cmd.Context()))
			}
		}
		return c.Blame(errors.Join(failures...))
	}
	return cmd
}

func (c *chosen) switchPause(cmd *cobra.Command, obj *inventory.Object, pause bool) error {
	was, _ := operation.Switch(obj, operation.AnnotationPaused) // A value that cannot be read is replaced below.
	_, err := patch.Metadata(cmd.Context(), c.client, obj, setPaused(pause))
	switch {
	case err != nil:
	case was != pause:
		say(cmd, "%s %sd", c.name(obj), cmd.Name())
	case pause:
		say(cmd, "%s is already paused", c.name(obj))
	default:
		say(cmd, "%s is not paused", c.name(obj))
	}
	return err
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
