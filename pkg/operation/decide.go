package operation

import (
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

const (
	typeCreate    = gardencorev1beta1.LastOperationTypeCreate
	typeReconcile = gardencorev1beta1.LastOperationTypeReconcile
	typeRestore   = gardencorev1beta1.LastOperationTypeRestore
	typeMigrate   = gardencorev1beta1.LastOperationTypeMigrate
	typeDelete    = gardencorev1beta1.LastOperationTypeDelete
)

// Decide says what to do next with an object. It is a pure function of its arguments.
func Decide(obj actuator.Object, c *cluster.Cluster, facts Facts) Decision {
	s := situation{Facts: facts, obj: obj, cluster: c, request: Requested(obj)}
	if last := obj.GetExtensionStatus().GetLastOperation(); last != nil {
		s.last, s.finished = last.Type, last.State == gardencorev1beta1.LastOperationStateSucceeded
	}
	due := s.due()
	if reason := s.hold(due); reason != "" {
		return Decision{Action: ActionWait, Type: due.Type, Reason: reason}
	}
	return due
}

type situation struct {
	Facts
	obj      actuator.Object
	cluster  *cluster.Cluster
	request  Name
	last     gardencorev1beta1.LastOperationType
	finished bool
}

// due is the work that the object needs, whether or not something holds it back.
func (s situation) due() Decision {
	switch {
	case s.obj.GetDeletionTimestamp() != nil, contract.Releasing(s.obj):
		return s.dueInDeletion()
	case s.request == Restore:
		return call(typeRestore)
	case contract.Leaving(s.obj):
		return s.dueInMigration()
	case s.last == "":
		return call(typeCreate)
	case !s.finished && (s.last == typeCreate || s.last == typeRestore):
		return call(s.last)
	case !s.finished && !contract.Resyncing(s.obj), s.request == Reconcile, s.FollowSpec && s.specChanged():
		return call(typeReconcile)
	case s.specChanged():
		return wait(SpecNotRequested)
	case s.Resync, !s.finished, contract.NeedsRepeat(s.obj):
		return Decision{Action: ActionCall, Type: typeReconcile, Resync: true}
	}
	return wait(UpToDate)
}

func (s situation) dueInMigration() Decision {
	switch {
	case !contract.Migrated(s.obj):
		return call(typeMigrate)
	case s.hasFinalizer(), s.request == Migrate:
		return release(typeMigrate)
	}
	return wait(Migrated)
}

// dueInDeletion never calls Delete for an object that may have moved, or be about to.
func (s situation) dueInDeletion() Decision {
	moving := contract.Leaving(s.obj) || s.NamespaceMoved && !contract.TraitsOf(s.obj).Immovable
	switch {
	case !s.hasFinalizer() && s.request != Migrate:
		return wait(Released)
	case s.request == WaitForState, moving && s.forced():
		return release(typeDelete)
	case moving:
		return s.dueInMigration()
	case s.NamespaceMoved, s.last == typeDelete && s.finished, contract.NothingCreated(s.obj):
		return release(typeDelete)
	}
	policy, _ := s.policy()
	return Decision{Action: ActionCall, Type: typeDelete, Force: s.forced(), Orphan: policy == PolicyOrphan}
}

// hold names what keeps the object from being worked on. Only a pause also holds a release, which calls nothing.
func (s situation) hold(due Decision) Reason {
	switch _, unreadable := s.policy(); {
	case s.switchedOn(AnnotationPaused) && !contract.Releasing(s.obj): // The pause is then meant for older extensions.
		return Paused
	case due.Action == ActionRelease, due.Reason == Released:
		return ""
	case s.request == WaitForState:
		return WaitingForState
	case due.Reason == Migrated:
		return ""
	case s.NamespaceMoved && due.Type != typeMigrate:
		return NamespaceMoved
	case due.Type == typeDelete && unreadable != nil:
		return PolicyUnreadable
	case due.Force && s.switchedOn(AnnotationForceDelete):
		return "" // The way out must work whatever has become of the Cluster.
	case s.ShootNamespace && s.cluster == nil:
		return ClusterMissing
	case s.cluster.ShootErr() != nil:
		return ShootUnreadable
	case !contract.TraitsOf(s.obj).IgnoresFailedShoot && s.cluster.Failed():
		return ShootFailed
	}
	return ""
}

func (s situation) policy() (DeletionPolicy, error) {
	if contract.Releasing(s.obj) {
		return PolicyOrphan, nil
	}
	return DeletionPolicyOf(s.obj, s.DeletionPolicy)
}

func (s situation) forced() bool {
	if s.switchedOn(AnnotationForceDelete) {
		return true
	}
	if contract.TraitsOf(s.obj).ForcedByOwnAnnotation {
		return s.obj.GetAnnotations()[constants.AnnotationConfirmationForceDeletion] == "true" // As Gardener reads it.
	}
	return s.cluster.Forced()
}

func (s situation) switchedOn(key string) bool {
	on, _ := Switch(s.obj, key) // The controller reports a value that cannot be read.
	return on
}

func (s situation) hasFinalizer() bool {
	return slices.Contains(s.obj.GetFinalizers(), s.Finalizer)
}

func (s situation) specChanged() bool {
	return s.obj.GetGeneration() != s.obj.GetExtensionStatus().GetObservedGeneration()
}
