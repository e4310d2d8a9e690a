package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/kube"
	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

func newReconcileCommand() *cobra.Command {
	var (
		cluster kube.Flags
		wait    bool
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "reconcile KIND/NAME...",
		Short: "Ask for extension objects to be reconciled now",
		Long: `Asks for extension objects to be reconciled now. It never replaces another request.
With --wait it ends when this request has been carried out, and fails with the provider's error.`,
		Example: "  trellis reconcile dnsrecord/www -n team --wait",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, cancel := withTimeout(cmd, timeout)
			defer cancel()
			c, err := choose(ctx, &cluster, args)
			if err != nil {
				return err
			}
			requested, failures := c.objects[:0], []error{}
			for _, obj := range c.objects {
				if err := c.requestReconcile(ctx, cmd, obj); err != nil {
					failures = append(failures, err)
				} else if wait {
					requested = append(requested, obj)
				}
			}
			for _, obj := range requested {
				failures = append(failures, c.awaitReconcile(ctx, cmd, obj))
			}
			return c.Blame(errors.Join(failures...))
		},
	}
	bindChoice(cmd, &cluster)
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the outcome")
	cmd.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "how long to wait; 0 means for ever")
	return cmd
}

func (c *chosen) requestReconcile(ctx context.Context, cmd *cobra.Command, obj *inventory.Object) error {
	place := c.Place(ctx, obj)
	// The framework knows only its own requests, and would replace one that is meant for something else.
	switch pending := obj.GetAnnotations()[constants.GardenerOperation]; {
	case contract.Releasing(obj):
		return c.beingReleased(obj)
	case pending != "" && pending != string(operation.Reconcile):
		return fmt.Errorf("%s: %w (%s); wait for it with: trellis status %s --watch%s", obj, operation.ErrOtherRequest, pending, obj, c.Flags)
	case obj.GetDeletionTimestamp() != nil:
		return fmt.Errorf("%s is being deleted; see how that goes with: trellis status %s%s", obj, obj, c.Flags)
	case place.Moved, contract.Leaving(obj):
		return fmt.Errorf("%s has been handed to another cluster; reconcile it there, or take the move back: run its trellis migrate again, with --abort", obj)
	}
	if err := operation.Request(ctx, c.client, obj, operation.Reconcile); err != nil {
		return err
	}
	say(cmd, "%s reconcile requested", obj)
	if place.Waiting(obj) == operation.Paused {
		warn(cmd, "%s is paused, so the request waits for: trellis resume %s%s", obj, obj, c.Flags)
	}
	return nil
}

func (c *chosen) awaitReconcile(ctx context.Context, cmd *cobra.Command, obj *inventory.Object) error {
	err := operation.Wait(ctx, c.client, obj)
	switch codes := actuator.Codes(err); {
	case err == nil:
		say(cmd, "%s reconciled", obj)
		return nil
	case len(codes) > 0:
		err = fmt.Errorf("%w %v", err, codes)
	case ctx.Err() != nil:
		if reason := c.Place(cmd.Context(), obj).Waiting(obj); reason != "" {
			err = fmt.Errorf("%w: %s", context.Cause(ctx), reason.Explain())
		}
	}
	return fmt.Errorf("%s: %w; follow it with: trellis status %s --watch%s", obj, err, obj, c.Flags)
}
