package readiness

import (
	"context"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
)

type appliedKey struct{}

// NoteApplied returns a context under which a ManagedResource's Apply sets applied if it had nothing to change, and
// has seen that the resource manager is done too. A wait straight after it would only read the same object again.
func NoteApplied(ctx context.Context, applied *bool) context.Context {
	return context.WithValue(ctx, appliedKey{}, applied)
}

// Unchanged is called by Apply with a ManagedResource that it has just read from the API server, and found right.
func Unchanged(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) {
	if applied, wanted := ctx.Value(appliedKey{}).(*bool); wanted {
		*applied = Applied(mr) == ""
	}
}
