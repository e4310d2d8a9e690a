package inventory

import (
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/ownership"
)

// Clusters is the resource of the kind Cluster.
var Clusters = extensionsv1alpha1.SchemeGroupVersion.WithResource("clusters")

// The reasons to wait that the framework's own decision does not have.
const (
	NotPickedUp  operation.Reason = "NotPickedUp"
	NotOwner     operation.Reason = ownership.ReasonNotOwner
	OwnerUnknown operation.Reason = ownership.ReasonOwnerUnknown
)

var explanations = map[operation.Reason]string{
	operation.Paused:           "paused",
	operation.SpecNotRequested: "spec changed but not requested",
	operation.Migrated:         "migrated",
	operation.Released:         "held by others' finalizers",
	operation.WaitingForState:  "waiting for its state",
	operation.NamespaceMoved:   "the namespace has moved",
	operation.ClusterMissing:   "the namespace has no Cluster",
	operation.ShootFailed:      "the Shoot has failed",
	NotPickedUp:                "no extension has picked it up",
	NotOwner:                   "not the owner",
	OwnerUnknown:               "could not tell who the owner is",
}

// Explain puts a reason to wait into words.
func Explain(reason operation.Reason) string { return explanations[reason] }

// Place is what a namespace means for the objects in it. The zero value holds nothing back.
type Place struct {
	Shoot, Moved bool
	Cluster      *cluster.Cluster
}

// PlaceOf takes nil for a Namespace or Cluster that does not exist.
func PlaceOf(namespace, clusterObject *Object) Place {
	if namespace == nil {
		return Place{}
	}
	place := Place{Shoot: namespace.GetLabels()[constants.GardenRole] == constants.GardenRoleShoot}
	_, place.Moved = namespace.GetAnnotations()[operation.AnnotationMovedTo]
	if place.Shoot && clusterObject != nil {
		if typed, err := As[extensionsv1alpha1.Cluster](clusterObject); err == nil {
			place.Cluster = cluster.New(typed)
		}
	}
	return place
}

// Waiting says why an object is not being worked on, or nothing if it is, or needs no work.
func (p Place) Waiting(o *Object) operation.Reason {
	opts := operation.Facts{ShootNamespace: p.Shoot, NamespaceMoved: p.Moved}
	if finalizers := o.GetFinalizers(); len(finalizers) > 0 && !o.Last().Is(gardencorev1beta1.LastOperationTypeMigrate, gardencorev1beta1.LastOperationStateSucceeded) {
		opts.Finalizer = finalizers[0] // Which one is the extension's cannot be known, and does not matter here.
	}
	decision, ready, last := operation.Decide(o, p.Cluster, opts), actuator.Condition(o, actuator.ConditionReady), o.Last()
	switch {
	case decision.Reason == operation.UpToDate:
		return ""
	case decision.Action == operation.ActionWait:
		return decision.Reason
	case ready != nil && (ready.Reason == ownership.ReasonNotOwner || ready.Reason == ownership.ReasonOwnerUnknown):
		return operation.Reason(ready.Reason)
	case last.Type == "", last.State == gardencorev1beta1.LastOperationStateSucceeded && !decision.Resync && decision.Action == operation.ActionCall:
		return NotPickedUp
	}
	return ""
}

// Last is an object's last operation. It is zero if there has been none.
type Last gardencorev1beta1.LastOperation

// Last returns the object's last operation.
func (o *Object) Last() Last {
	if last := decode[extensionsv1alpha1.DefaultStatus](o, "status", "lastOperation").LastOperation; last != nil {
		return Last(*last)
	}
	return Last{}
}

// Is compares type and state.
func (l Last) Is(operationType gardencorev1beta1.LastOperationType, state gardencorev1beta1.LastOperationState) bool {
	return l.Type == operationType && l.State == state
}

func (l Last) String() string { return fmt.Sprintf("%s/%s", l.Type, l.State) }
