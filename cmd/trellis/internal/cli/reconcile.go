package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

func newReconcileCommand() *cobra.Command {
	var (
		s       selection
		wait    bool
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "reconcile" + selectionUsage,
		Short: "Ask for extension objects to be reconciled now",
		Long: `Asks for extension objects to be reconciled now. It never replaces another request.
With --wait it ends when this request has been carried out, and fails with the provider's error.`,
		Example: "  trellis reconcile dnsrecord/www -n team --wait",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, cancel := withTimeout(cmd, timeout)
			defer cancel()
			c, err := s.choose(ctx, cmd, args)
			if err != nil {
				return err
			}
			requested, failures := c.requestAll(ctx, cmd, s.many())
			if !wait {
				requested = nil
			}
			for _, obj := range requested {
				failures = append(failures, c.awaitReconcile(ctx, cmd, obj))
			}
			return c.Blame(errors.Join(failures...))
		},
	}
	s.bindEverywhere(cmd)
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the outcome")
	cmd.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "how long to wait; 0 means for ever")
	return cmd
}

// requestAll returns the objects that it has asked for. A selector is bound to meet some that cannot be, and passes them over.
func (c *chosen) requestAll(ctx context.Context, cmd *cobra.Command, many bool) (requested []*inventory.Object, failures []error) {
	places := map[string]operation.Namespace{}
	for _, obj := range c.objects {
		if ctx.Err() != nil {
			return requested, append(failures, context.Cause(ctx))
		}
		place, known := places[obj.GetNamespace()]
		if !known {
			place = c.Place(ctx, obj)
			places[obj.GetNamespace()] = place
		}
		err := c.refuseReconcile(obj, place)
		if err != nil && many {
			warn(cmd, "Passed over: %v", err)
			continue
		} else if err == nil {
			err = operation.Request(ctx, c.client, obj, operation.Reconcile)
		}
		if err != nil {
			failures = append(failures, err)
			continue
		}
		say(cmd, "%s reconcile requested", c.name(obj))
		paused := place.Waiting(obj) == operation.Paused
		if paused {
			warn(cmd, "%s is paused, so the request waits for: trellis resume %s%s", c.name(obj), obj, c.flagsFor(obj))
		}
		if !paused || !many {
			requested = append(requested, obj)
		}
	}
	return requested, failures
}

func (c *chosen) refuseReconcile(obj *inventory.Object, place operation.Namespace) error {
	// The framework knows only its own requests, and would replace one that is meant for something else.
	switch pending, name := obj.GetAnnotations()[constants.GardenerOperation], c.name(obj); {
	case contract.Releasing(obj):
		return c.beingReleased(obj)
	case pending != "" && pending != string(operation.Reconcile):
		return fmt.Errorf("%s: %w (%s); wait for it with: trellis status %s --watch%s", name, operation.ErrOtherRequest, pending, obj, c.flagsFor(obj))
	case obj.GetDeletionTimestamp() != nil:
		return fmt.Errorf("%s is being deleted; see how that goes with: trellis status %s%s", name, obj, c.flagsFor(obj))
	case place.Moved, contract.Leaving(obj):
		return fmt.Errorf("%s has been handed to another cluster; reconcile it there, or take the move back: run its trellis migrate again, with --abort", name)
	}
	return nil
}

func (c *chosen) awaitReconcile(ctx context.Context, cmd *cobra.Command, obj *inventory.Object) error {
	err := operation.Wait(ctx, c.client, obj)
	switch codes := actuator.Codes(err); {
	case err == nil:
		say(cmd, "%s reconciled", c.name(obj))
		return nil
	case len(codes) > 0:
		err = fmt.Errorf("%w %v", err, codes)
	case ctx.Err() != nil:
		if reason := c.Place(cmd.Context(), obj).Waiting(obj); reason != "" {
			err = fmt.Errorf("%w: %s", context.Cause(ctx), reason.Explain())
		}
	}
	return fmt.Errorf("%s: %w; follow it with: trellis status %s --watch%s", c.name(obj), err, obj, c.flagsFor(obj))
}
