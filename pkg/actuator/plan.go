package actuator

import (
	"context"

	"github.com/go-logr/logr"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

// Planner is an optional extra of an [Actuator], which gives its extension --plan and --plan-all.
type Planner[T Object] interface {
	// Plan returns what Reconcile would change now, or Restore if that is the type of the object's lastOperation,
	// and the error with which it would fail. It must change nothing, and return nothing after a success.
	// The object may not be stored yet. Writes through [Client] are dry runs, and count as changes.
	Plan(ctx context.Context, log logr.Logger, obj T, cluster *cluster.Cluster) ([]Change, error)
}

// DryRunner is an optional extra of an [Actuator] that changes nothing but Kubernetes objects, through [Client], the
// manager's client or a clientmap, with the call's context. It needs no Plan and no [Report]: its plan is a run of
// the method itself in which every write is a dry run, and the writes of a real call are reported for it.
type DryRunner interface {
	// DryRunSafe makes that promise by returning true.
	DryRunSafe() bool
}

// Change is one thing that a call would change, or has changed.
type Change struct {
	Action ChangeAction `json:"action"`
	// Target names the thing for a person, such as "A api.example.com" or "ConfigMap kube-system/addon".
	Target string `json:"target"`
	// Before and After describe it in lines of text, which are shown as a diff. Each is empty where it does not
	// exist. The credentials of the Secrets that the call has read are masked; leave out any others.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Disruption is empty if users will notice nothing. Otherwise it says what, such as "every pod restarts".
	Disruption string `json:"disruption,omitempty"`
}

// ChangeAction is what a [Change] does to its target.
type ChangeAction string

// The actions of a [Change].
const (
	ChangeCreate ChangeAction = "create"
	ChangeUpdate ChangeAction = "update"
	ChangeDelete ChangeAction = "delete"
	// ChangeAdopt takes over what exists, and adds nothing but marks of ownership. It is shown, but a plan that has
	// no other action counts as having no changes.
	ChangeAdopt ChangeAction = "adopt"
)

// Report tells the operator of changes that the call has made. All those of one call become one log line and one
// event, whatever its outcome. A first Create that only creates gets no event.
func Report(ctx context.Context, changes ...Change) {
	if scope, _ := scopeOf(ctx); scope.Report != nil {
		scope.Report(changes...)
	}
}
