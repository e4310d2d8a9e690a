package actuator

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/trellis-kit/trellis/internal/contract"
)

// Epoch orders the copies of one object in different clusters: of two that claim a thing, the one with the higher
// Number is the successor. A seed's name cannot say that, since a rebuilt cluster shares it with its twin, and an
// abandoned target of a move has as good a claim as the cluster that was restored in its place.
//
// Keep it in status.state, and put its Number into the mark on what you make. Then change or delete nothing whose
// mark has a higher one.
type Epoch struct {
	// Number is a time in Unix milliseconds, raised where needed to pass every epoch that is known to come before.
	Number int64 `json:"number"`
	// UID is that of the copy whose epoch this is.
	UID types.UID `json:"uid"`
}

// EpochOf returns an object's epoch, given the one in its state or the zero Epoch. It dates from the object's creation
// or from the decision to restore it, never from the call: so a cluster gains nothing by being late.
func EpochOf(obj Object, stored Epoch) Epoch {
	own := stored.Number > 0 && stored.UID == obj.GetUID()
	number, restoring := contract.RestoreEpoch(obj)
	switch {
	case own && !restoring:
		return stored
	case number == 0:
		number = createdAt(obj)
	}
	if own {
		return Epoch{Number: max(number, stored.Number), UID: stored.UID}
	}
	return Epoch{Number: max(number, stored.Number+1), UID: obj.GetUID()}
}

// createdAt adds milliseconds to the creation time, which has none, so that two copies of one second are in order too.
func createdAt(obj Object) int64 {
	second := max(obj.GetCreationTimestamp().UnixMilli(), 0)
	return min(max(time.Now().UnixMilli(), second), second+999)
}
