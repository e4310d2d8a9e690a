package operation

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/ownership"
)

// Namespace is what a namespace means for the objects in it. The zero value holds nothing back.
type Namespace struct {
	// Shoot says that it is labelled as a shoot's, and so must have a Cluster.
	Shoot bool
	// Moved says that it carries [AnnotationMovedTo].
	Moved bool
	// Cluster is nil outside a shoot's namespace.
	Cluster *cluster.Cluster
}

// NamespaceOf reads a Namespace and the Cluster of its name. Either may be nil.
func NamespaceOf(namespace *corev1.Namespace, resource *extensionsv1alpha1.Cluster) Namespace {
	if namespace == nil {
		return Namespace{}
	}
	n := Namespace{Shoot: contract.IsShootNamespace(namespace)}
	_, n.Moved = contract.MovedTo(namespace)
	if n.Shoot && resource != nil {
		n.Cluster = cluster.New(resource)
	}
	return n
}

// Decide is [Decide] for an object in the namespace. It replaces the facts ShootNamespace and NamespaceMoved.
func (n Namespace) Decide(obj actuator.Object, facts Facts) Decision {
	facts.ShootNamespace, facts.NamespaceMoved = n.Shoot, n.Moved
	return Decide(obj, n.Cluster, facts)
}

// Waiting tells an onlooker why an object is not being worked on. It is empty if it is, or needs no work.
func (n Namespace) Waiting(obj actuator.Object) Reason {
	var facts Facts
	if finalizers := obj.GetFinalizers(); len(finalizers) > 0 && !contract.Migrated(obj) {
		facts.Finalizer = finalizers[0] // Which one is the extension's cannot be known, and does not matter here.
	}
	decision, ready, last := n.Decide(obj, facts), Reason(readyReason(obj)), contract.LastOperation(obj)
	switch {
	case decision.Reason == UpToDate:
		return ""
	case decision.Action == ActionWait:
		return decision.Reason
	case ready == NotOwner, ready == OwnerUnknown:
		return ready
	case last.Type == "", last.State == gardencorev1beta1.LastOperationStateSucceeded && !decision.Resync && decision.Action == ActionCall:
		return NotPickedUp
	}
	return ""
}

// The reasons that only [Namespace.Waiting] gives.
const (
	// NotPickedUp objects have work due that no extension has begun.
	NotPickedUp Reason = "NotPickedUp"
	// NotOwner objects lie in a namespace that the owner check gives to another seed.
	NotOwner Reason = ownership.ReasonNotOwner
	// OwnerUnknown objects lie in a namespace whose owner check fails.
	OwnerUnknown Reason = ownership.ReasonOwnerUnknown
)

var explanations = map[Reason]string{
	Paused:           "paused",
	SpecNotRequested: "spec changed but not requested",
	Migrated:         "migrated",
	Released:         "held by others' finalizers",
	WaitingForState:  "waiting for its state",
	NamespaceMoved:   "the namespace has moved",
	ClusterMissing:   "the namespace has no Cluster",
	ShootFailed:      "the Shoot has failed",
	ShootUnreadable:  "the Shoot in the Cluster cannot be read",
	PolicyUnreadable: "the annotation " + AnnotationDeletionPolicy + " is neither orphan nor delete",
	NotPickedUp:      "no extension has picked it up",
	NotOwner:         "not the owner",
	OwnerUnknown:     "could not tell who the owner is",
}

// Explain puts a reason to wait into words. It is empty for [UpToDate].
func (r Reason) Explain() string { return explanations[r] }
