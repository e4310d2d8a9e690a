package operation

import (
	"context"
	"errors"
	"fmt"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/ownership"
)

const (
	firstPoll   = 5 * time.Millisecond
	slowestPoll = 500 * time.Millisecond
)

// ErrFailed says that the actuator failed at the request. The extension keeps trying, unless the error is terminal.
var ErrFailed = errors.New("the operation failed")

// Wait waits for the request that obj carries, as [Request] left it, or for its first operation if it has none.
// It returns what finished says, and leaves in obj the last version that it read.
func Wait(ctx context.Context, live client.Reader, obj actuator.Object) error {
	requested := objects.Copy(obj)
	for pause := firstPoll; ; pause = min(pause*3/2, slowestPoll) {
		latest, unreadable := patch.Refresh(ctx, live, obj)
		if errors.Is(unreadable, patch.ErrGone) || apierrors.IsForbidden(unreadable) {
			return fmt.Errorf("waiting for %s: %w", client.ObjectKeyFromObject(obj), unreadable)
		}
		objects.Assign(obj, latest)
		if done, err := finished(requested, obj); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s (%s): %w", client.ObjectKeyFromObject(obj), describe(obj, unreadable), context.Cause(ctx))
		case <-time.After(pause):
		}
	}
}

// finished reports whether current, a later version of the object, has carried out the request that requested
// carries. The error is [ErrFailed], with the actuator's text and codes, or [ErrOtherRequest].
func finished(requested, current actuator.Object) (bool, error) {
	name, pending := Requested(requested), Requested(current)
	status := current.GetExtensionStatus()
	last := status.GetLastOperation()
	switch {
	case pending != None && pending != name && pending != Reconcile:
		return false, fmt.Errorf("%w: %s has replaced ours on %s", ErrOtherRequest, pending, client.ObjectKeyFromObject(current))
	case last == nil, pending == Reconcile && name != Migrate && !disowned(current), !serves(last.Type, name):
		return false, nil
	case last.LastUpdateTime.Time.Before(RequestedAt(requested).Truncate(time.Second)) && name != Migrate:
		return false, nil
	case last.State == gardencorev1beta1.LastOperationStateError:
		return false, failureSince(requested, current)
	}
	upToDate := name == Migrate || status.GetObservedGeneration() >= requested.GetGeneration()
	return last.State == gardencorev1beta1.LastOperationStateSucceeded && upToDate && (pending == None || pending != name), nil
}

// disowned objects keep their request, though it has been answered.
func disowned(obj actuator.Object) bool {
	return readyReason(obj) == ownership.ReasonNotOwner
}

func readyReason(obj actuator.Object) string {
	return contract.Condition(obj, actuator.ConditionReady).Reason
}

func serves(operation gardencorev1beta1.LastOperationType, name Name) bool {
	return (operation == gardencorev1beta1.LastOperationTypeMigrate) == (name == Migrate)
}

// failureSince ignores the failure of an older spec, and the one that a restore or migrate request found when it was made.
func failureSince(requested, current actuator.Object) error {
	failure := current.GetExtensionStatus().GetLastError()
	refused := disowned(current) || readyReason(current) == ownership.ReasonOwnerUnknown // That observes no generation.
	outdated := !refused && current.GetExtensionStatus().GetObservedGeneration() < requested.GetGeneration()
	if failure == nil || outdated || Requested(current) != None && current.GetResourceVersion() == requested.GetResourceVersion() {
		return nil
	}
	return actuator.WithCodes(fmt.Errorf("%w: %s", ErrFailed, failure.Description), failure.Codes...)
}

func describe(obj actuator.Object, unreadable error) string {
	last := obj.GetExtensionStatus().GetLastOperation()
	switch {
	case unreadable != nil && !errors.Is(unreadable, context.DeadlineExceeded) && !errors.Is(unreadable, context.Canceled):
		return unreadable.Error()
	case last == nil:
		return "no extension has picked it up"
	}
	return fmt.Sprintf("last operation %s/%s: %s", last.Type, last.State, last.Description)
}
