// Package board is the work behind "trellis status": a row for each extension object, once or as it changes.
package board

import (
	"time"

	corev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// waitingReleasing objects stay until "trellis release" deletes them, which no extension does.
const waitingReleasing = "Releasing"

// Row is what is shown of an object. Its text is fit for a terminal.
type Row struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	Type       string    `json:"type,omitempty"`
	Created    time.Time `json:"created"`
	Ready      bool      `json:"ready"`
	Request    string    `json:"request,omitempty"`
	Operation  string    `json:"operation,omitempty"`
	State      string    `json:"state,omitempty"`
	Progress   int32     `json:"progress"`
	// Waiting is a reason for programs, such as Paused.
	Waiting string   `json:"waiting,omitempty"`
	Error   string   `json:"error,omitempty"`
	Codes   []string `json:"codes,omitempty"`
	// Deleted marks the last row of an object that has gone during a watch.
	Deleted bool `json:"deleted,omitempty"`
}

func rowOf(obj *inventory.Object, place operation.Namespace) Row {
	last, ready := obj.Last(), actuator.Condition(obj, actuator.ConditionReady)
	row := Row{
		APIVersion: obj.GetAPIVersion(),
		Kind:       obj.GetKind(),
		Namespace:  obj.GetNamespace(),
		Name:       obj.GetName(),
		Type:       screen.Plain(obj.GetExtensionSpec().GetExtensionType()),
		Created:    obj.GetCreationTimestamp().UTC(),
		Request:    string(operation.Requested(obj)),
		Operation:  screen.Plain(string(last.Type)),
		State:      screen.Plain(string(last.State)),
		Progress:   last.Progress,
		Waiting:    string(place.Waiting(obj)),
	}
	if contract.Releasing(obj) && obj.GetDeletionTimestamp() == nil {
		row.Waiting = waitingReleasing
	}
	if ready != nil {
		row.Ready = ready.Status == corev1beta1.ConditionTrue
	} else { // Gardener's own library sets no such condition.
		row.Ready = last.State == corev1beta1.LastOperationStateSucceeded && !contract.Migrated(obj)
	}
	if failure := obj.GetExtensionStatus().GetLastError(); failure != nil {
		row.Error = screen.Plain(failure.Description)
		for _, code := range failure.Codes {
			row.Codes = append(row.Codes, screen.Plain(string(code)))
		}
	}
	return row
}

func (r Row) key() string { return r.Namespace + " " + r.Kind + " " + r.Name + " " + r.APIVersion }
