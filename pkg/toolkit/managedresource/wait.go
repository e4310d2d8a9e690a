package managedresource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/internal/readiness"
)

const (
	// A wait is polled more slowly the longer it lasts, between these.
	fastestPoll = 250 * time.Millisecond
	slowestPoll = 5 * time.Second
	// patience is how long the resource manager may fail before that is an error. It fails at first, for instance,
	// for an object whose CRD is in the same ManagedResource.
	patience = 30 * time.Second
)

// Applied is in progress until the resource manager has applied the current objects of each ManagedResource. If the
// target refuses one, that is an error. Nothing is applied in a hibernated shoot, so do not wait for one.
// A plan does not wait.
func Applied(ctx context.Context, namespace string, names ...string) error {
	return await(ctx, namespace, names, existing(readiness.Applied))
}

// Healthy is [Applied], and also waits until the objects are healthy.
func Healthy(ctx context.Context, namespace string, names ...string) error {
	return await(ctx, namespace, names, existing(readiness.Healthy))
}

// Settled is [Healthy], and also waits until no workload is rolling out.
func Settled(ctx context.Context, namespace string, names ...string) error {
	return await(ctx, namespace, names, existing(readiness.Settled))
}

// goal says what a ManagedResource, or nil for none, still lacks. It is empty once the goal is reached.
type goal func(*resourcesv1alpha1.ManagedResource) (lacking string, err error)

func existing(check func(*resourcesv1alpha1.ManagedResource) string) goal {
	return func(mr *resourcesv1alpha1.ManagedResource) (string, error) {
		if mr == nil {
			return "", errors.New("it does not exist; apply it before waiting for it")
		}
		lacking := check(mr)
		if lacking != "" && readiness.Ignored(mr) {
			return "", errors.New(lacking)
		}
		return lacking, nil
	}
}

func gone(mr *resourcesv1alpha1.ManagedResource) (string, error) {
	if mr == nil {
		return "", nil
	}
	if applied := readiness.Condition(mr, resourcesv1alpha1.ResourcesApplied); strings.HasPrefix(applied.Reason, "Deletion") {
		return "it is being deleted: " + applied.Message, nil
	}
	return "the resource manager has yet to delete it", nil
}

func await(ctx context.Context, namespace string, names []string, reached goal) error {
	if writes.InPlan(ctx) {
		return nil
	}
	var waits []string
	delay := slowestPoll
	err := each(ctx, namespace, names, func(api api, name string) error {
		mr, err := api.get(ctx, name)
		if err != nil {
			return err
		}
		lacking, err := reached(mr)
		if lacking == "" {
			return err
		}
		waits = append(waits, fmt.Sprintf("ManagedResource %s: %s", name, lacking))
		delay = min(delay, max(time.Since(lastAsked(mr))/4, fastestPoll))
		return failure(mr)
	})
	if err != nil || len(waits) == 0 {
		return err
	}
	return actuator.InProgress(100*(len(names)-len(waits))/len(names), "Waiting for "+strings.Join(waits, "; "), delay)
}

// failure is nil while the resource manager may still succeed by itself.
func failure(mr *resourcesv1alpha1.ManagedResource) error {
	applied, asked := readiness.Condition(mr, resourcesv1alpha1.ResourcesApplied), lastAsked(mr)
	if !strings.HasSuffix(applied.Reason, "Failed") {
		return nil
	}
	// The condition does not say which generation has failed, so it may be about content that we have since corrected.
	// A refusal that is newer than our last change counts at once. Any other failure counts after a while, because the
	// resource manager does not update the time when the same failure happens again.
	codes := readiness.Codes(applied.Message)
	if certain := len(codes) > 0 && !applied.LastUpdateTime.Time.Before(asked); !certain && time.Since(asked) < patience {
		return nil
	}
	return actuator.RetryAfter(actuator.WithCodes(errors.New(applied.Message), codes...), slowestPoll)
}

// lastAsked is when the ManagedResource was last created, changed or deleted, to the second.
func lastAsked(mr *resourcesv1alpha1.ManagedResource) time.Time {
	last := cmp.Or(mr.DeletionTimestamp, &mr.CreationTimestamp)
	for _, writer := range mr.ManagedFields {
		if writer.Subresource == "" && last.Before(writer.Time) {
			last = writer.Time
		}
	}
	return last.Time
}
