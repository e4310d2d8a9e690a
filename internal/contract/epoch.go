package contract

import (
	"encoding/json"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
)

// AnnotationMove holds, as JSON, what moves have noted on a Namespace or an object.
const AnnotationMove = "trellis.dev/move"

// MoveEpoch is the part of an object's [AnnotationMove] that extensions read.
type MoveEpoch struct {
	// Epoch is that of the move, in Unix milliseconds.
	Epoch int64 `json:"epoch,omitempty"`
	// Requested is the gardener.cloud/timestamp of the move's request to restore. If somebody requests another
	// restore later, the timestamps differ and Epoch is ignored.
	Requested string `json:"requested,omitempty"`
}

// RestoreEpoch reports whether the object is to be restored, and with which epoch. An epoch orders the copies of an
// object in different clusters, so that an abandoned copy cannot undo the work of a later one. It is the move's, else
// the time of the request, and zero if neither is known.
func RestoreEpoch(obj extensionsv1alpha1.Object) (number int64, restoring bool) {
	// A reconcile that is asked for meanwhile carries on with the restore, but its time says nothing about that.
	if Request(obj) != constants.GardenerOperationRestore {
		last := LastOperation(obj)
		return 0, last.Type == gardencorev1beta1.LastOperationTypeRestore && last.State != gardencorev1beta1.LastOperationStateSucceeded
	}
	var move MoveEpoch
	annotations := obj.GetAnnotations()
	if json.Unmarshal([]byte(annotations[AnnotationMove]), &move) == nil && move.Epoch > 0 && move.Requested == annotations[constants.GardenerTimestamp] {
		return move.Epoch, true
	}
	return max(RequestedAt(obj).UnixMilli(), 0), true
}
