// Package actuator is the contract between Trellis and a provider.
//
// A provider implements [Actuator] for one kind. The framework decides which method is due, and keeps finalizers,
// annotations and status right. These rules hold for every method:
//
//   - It is called at least once for each request, and exactly once when nothing fails, so it must be safe to repeat.
//   - It is never called twice at once for one object, but is called at once for different objects.
//   - It must return when its context ends.
//   - Changes to the object's status are saved with the outcome, on errors too. lastOperation, lastError,
//     observedGeneration and the conditions Ready, Created and Resyncing belong to the framework.
//     Other changes are dropped.
//   - The Cluster is nil outside a shoot's namespace.
//   - The returned error says what happens next. A plain error is retried with backoff; for the rest see
//     [InProgress], [RetryAfter], [Terminal], [MadeNothing], [RepeatAfter] and [WithCodes]. They survive wrapping.
//     Joined errors count as progress, as terminal or as having made nothing only if each of them does.
//     [ResultOf] reads an error as the framework does.
package actuator

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

// Object is one of Gardener's extension kinds, or any custom resource with the same accessors.
type Object = extensionsv1alpha1.Object

// Actuator makes the outside world match the objects of one kind.
type Actuator[T Object] interface {
	// Reconcile creates or updates what the spec describes. It should leave in status.state all that Restore
	// needs, because Gardener saves the state of some kinds before it asks them to migrate.
	Reconcile(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) error
	// Restore takes over, in a new cluster, what was made from another. Of the old status, only state and
	// resources have come along.
	Restore(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) error
	// Migrate lets go of what was made, without destroying it, so that another cluster can restore it.
	Migrate(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) error
	// Delete removes what was made. It must succeed when that is already gone, or was never made.
	Delete(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) error
}

// ForceDeleter is an optional extra of an [Actuator]. Without it, a force deletion tries Delete once and
// lets the object go whatever the outcome.
type ForceDeleter[T Object] interface {
	// ForceDelete replaces Delete when the Shoot is marked for force deletion, or the object is annotated
	// trellis.dev/force-delete=true. It should succeed even if it has to abandon what was made.
	ForceDelete(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) error
}

// Orphaner is an optional extra of an [Actuator] that marks what it makes as its own. Without it, an object whose
// deletion policy is orphan goes with no call.
type Orphaner[T Object] interface {
	// Orphan replaces Delete under that policy. It takes the marks off, and leaves all else standing. Marks are not
	// worth holding an object for: after ten seconds of failures it goes anyway, with the last error in an event,
	// so that error should name what remains. The framework itself removes owner references to the object.
	Orphan(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) error
}

// Validator is an optional extra of an [Actuator].
type Validator[T Object] interface {
	// Validate runs before Reconcile and Restore, and must make nothing. Its error ends the operation, with the
	// code ERR_CONFIGURATION_PROBLEM unless it has codes of its own or is a timeout or a field.InternalError.
	Validate(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) error
}

// HealthChecker is an optional extra of an [Actuator].
type HealthChecker[T Object] interface {
	// HealthConditions names the conditions that CheckHealth reports.
	HealthConditions() []gardencorev1beta1.ConditionType
	// CheckHealth runs periodically between operations, until the object is migrated or deleted. A named
	// condition that it does not report, because it failed or ran out of time, becomes Unknown.
	// For Gardener's kinds it is not called while the Shoot has hibernation enabled.
	CheckHealth(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) ([]Health, error)
}

// InputWatcher is an optional extra of an [Actuator].
type InputWatcher[T Object] interface {
	// Inputs names what the actuator reads besides the object's spec. When one of them changes, failed work is
	// retried at once and finished work is resynced. So is an object with inputs after each start of the extension,
	// which cannot know what changed while it was down. It is called often: it must be quick, and change nothing.
	Inputs(obj T, cluster *cluster.Cluster) []Input
}

// Annotator is an optional extra of an [Actuator].
type Annotator[T Object] interface {
	// InitialAnnotations are stored in the same write as the finalizer, and so before the first call. They can note
	// where that call is about to make something, at no cost of a write. They are left out if the object has its
	// finalizer already or has no room for them, so look for them in the call, and use [SaveStatus] without them.
	InitialAnnotations(obj T) map[string]string
}
