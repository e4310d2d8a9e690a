// Package operation says which operation is due for an extension object, and lets a client ask for one and wait.
package operation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	// AnnotationPaused is a [Switch] that stops all work on an object, its deletion included.
	AnnotationPaused = "trellis.dev/paused"
	// AnnotationForceDelete is a [Switch] that makes the deletion of an object a force deletion.
	AnnotationForceDelete = "trellis.dev/force-delete"
	// AnnotationAdopt is a [Switch] that lets an object take over what someone else made. It is for actuators to honour,
	// and has one more value; see [AdoptsIfEqual].
	AnnotationAdopt = "trellis.dev/adopt"
	// AnnotationDeletionPolicy holds an object's [DeletionPolicy].
	AnnotationDeletionPolicy = "trellis.dev/deletion-policy"
	// AnnotationMovedTo with any value marks a Namespace that another cluster has taken over.
	// Nothing but Migrate is called there.
	AnnotationMovedTo = contract.AnnotationMovedTo
	// AnnotationCompanions names what a move or a backup must take along though no field of the object names it, as in
	// "secret/tls, configmap/settings". An actuator can set it with InitialAnnotations.
	AnnotationCompanions = "trellis.dev/companions"
	// LabelWorkerName gives an object to the extension that runs with that --worker-name.
	LabelWorkerName = "trellis.dev/worker-name"
)

// Name is a value of the annotation gardener.cloud/operation.
type Name string

// The requests that an object can carry.
const (
	None         Name = ""
	Reconcile    Name = constants.GardenerOperationReconcile
	Restore      Name = constants.GardenerOperationRestore
	Migrate      Name = constants.GardenerOperationMigrate
	WaitForState Name = constants.GardenerOperationWaitForState
)

// ErrOtherRequest says that the object carries a request that is not the caller's.
var ErrOtherRequest = errors.New("another request is pending")

// Requested returns the object's request. One that is unknown, or that its kind does not have, is None.
func Requested(obj actuator.Object) Name {
	return Name(contract.Request(obj))
}

// RequestedAt returns the time of the object's last request, or the zero time.
func RequestedAt(obj actuator.Object) time.Time {
	return contract.RequestedAt(obj)
}

// Request annotates the object with a request and the current time, and updates obj to the stored version.
// Reconcile never replaces a different request, and fails with [ErrOtherRequest]; the others replace any.
// The client must not read from a cache.
func Request(ctx context.Context, c client.Client, obj actuator.Object, name Name) error {
	if !contract.Supports(obj, string(name)) {
		return fmt.Errorf("%q is not an operation of %s; every kind has %q, and most have %q and %q",
			name, client.ObjectKeyFromObject(obj), Reconcile, Migrate, Restore)
	}
	latest, err := patch.Refresh(ctx, c, obj)
	if err == nil {
		latest, err = patch.Metadata(ctx, c, latest, annotate(name, time.Now()))
	}
	if err != nil {
		return fmt.Errorf("requesting %s of %s: %w", name, client.ObjectKeyFromObject(obj), err)
	}
	objects.Assign(obj, latest)
	return nil
}

func annotate(name Name, now time.Time) patch.Change[actuator.Object] {
	timestamp := now.UTC().Format(time.RFC3339Nano)
	return func(obj actuator.Object) error {
		annotations := obj.GetAnnotations()
		if annotations[constants.GardenerTimestamp] == timestamp {
			return nil // Our write landed and only its reply was lost. The request may be done by now.
		}
		if pending := Requested(obj); name == Reconcile && pending != None && pending != Reconcile {
			return fmt.Errorf("%w (%s); wait for it to finish", ErrOtherRequest, pending)
		}
		if annotations == nil {
			annotations = map[string]string{}
		}
		annotations[constants.GardenerOperation], annotations[constants.GardenerTimestamp] = string(name), timestamp
		obj.SetAnnotations(annotations)
		return nil
	}
}
