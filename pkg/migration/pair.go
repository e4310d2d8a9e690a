package migration

import (
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	typeDelete     = gardencorev1beta1.LastOperationTypeDelete
	typeRestore    = gardencorev1beta1.LastOperationTypeRestore
	stateSucceeded = gardencorev1beta1.LastOperationStateSucceeded
)

// ref names an object in the namespace, or the Namespace or its Cluster.
type ref struct {
	kind schema.GroupVersionKind
	name string
}

func refOf(obj *object) ref { return ref{obj.GroupVersionKind(), obj.GetName()} }

func (r ref) String() string { return strings.ToLower(r.kind.Kind) + "/" + r.name }

// pair is what the two ends hold under one name. Either may be nil.
type pair struct {
	ref
	source, target *object
	// namespace is set for a companion, which may lie in another.
	namespace string
	// gone says that source is the last that was seen of an object that someone has deleted.
	gone bool
	// reconciles says that the target has been asked to apply an edit.
	reconciles bool
}

// departs reports whether the source holds the truth, which the target is yet to get.
func (p *pair) departs() bool {
	if p.source == nil || p.target == nil {
		return p.source != nil
	}
	source, target := provenanceOf(p.source), provenanceOf(p.target)
	if source.Origin != target.Origin {
		return !p.reapplied()
	}
	return target.Staged || !source.Staged && source.restoredAfter(target)
}

// reapplied reports whether the source is only what a GitOps tool has put in the place of an object that has moved.
func (p *pair) reapplied() bool {
	if p.source == nil || p.target == nil || !untouched(p.source) {
		return false
	}
	source, target := provenanceOf(p.source), provenanceOf(p.target)
	return source.Move == 0 && source.Origin != target.Origin && (target.Restored > 0 || target.Copied.Move > 0)
}

// survey pairs the objects of the two ends, and keeps those that the move is about.
func (m *move) survey(sources, targets []*object) []*pair {
	unpaired := map[ref]*object{}
	for _, target := range targets {
		unpaired[refOf(target)] = target
	}
	var pairs []*pair
	for _, source := range sources {
		if p := (&pair{ref: refOf(source), source: source, target: unpaired[refOf(source)]}); m.takes(p) {
			pairs = append(pairs, p)
			delete(unpaired, p.ref)
		}
	}
	for _, target := range targets {
		if unpaired[refOf(target)] != nil && m.awaits(target) {
			pairs = append(pairs, &pair{ref: refOf(target), target: target})
		}
	}
	return pairs
}

// takes reports whether the move is about an object of the source. An abort takes only what the move has brought.
func (m *move) takes(p *pair) bool {
	if m.from != nil && !m.from.isExtension(p.source) && !m.newcomer(p) || !movable(p.source) {
		return false
	}
	source := provenanceOf(p.source)
	if p.source.GetDeletionTimestamp() != nil && source.Move > 0 && !p.departs() {
		return false // A move has deleted it, and only others' finalizers keep it.
	}
	if home, _ := movedTo(m.sourceHome()); home == m.to.id && untouched(p.source) {
		return true // It was created behind the mark, where nothing will ever act on it.
	}
	return !m.abort || source.From == m.to.id || source.Move > 0 && idle(p.source) ||
		p.target != nil && provenanceOf(p.target).Origin == source.Origin
}

// newcomer reports whether an object of a loose kind was created behind the mark, where no extension gives it the
// status that would tell. It counts if it replaces one of the move's, or if others of its kind do.
func (m *move) newcomer(p *pair) bool {
	return m.copiedNow(p.target) || m.marks && m.proven[p.kind] && !m.bystanders[p.source.GetUID()]
}

// awaits reports whether the move is about an object that only the target has: one that an earlier run has
// brought, or that a move the other way has stopped or may be about to stop.
func (m *move) awaits(target *object) bool {
	if !m.to.isExtension(target) || !movable(target) || target.GetDeletionTimestamp() != nil {
		return false
	}
	s := provenanceOf(target)
	return m.returning || s.Move > 0 && (s.From == m.sourceID() || s.Move == m.entry.Move || idle(target))
}

// clashes reports whether the target's object has nothing to do with the source's, and must not be replaced.
func (m *move) clashes(p *pair) bool {
	switch {
	case p.source == nil, p.target == nil, provenanceOf(p.source).Origin == provenanceOf(p.target).Origin:
		return false
	case m.opts.KeepTarget && m.keepable(p):
		return false
	case p.reapplied():
		return !m.leaving && !m.copiedNow(p.target)
	}
	return !m.returning || !untouched(p.target) && !migrated(p.target)
}

// keepable reports whether the source's state would mean anything to the target's unrelated object.
func (m *move) keepable(p *pair) bool {
	return p.target.GetAnnotations()[v1alpha1.AnnotationCopiedFrom] == "" &&
		p.source.GetExtensionSpec().GetExtensionType() == p.target.GetExtensionSpec().GetExtensionType()
}

// leavesAlone reports whether a restore finds the object at work, and not by the doing of an earlier run of its own.
func (m *move) leavesAlone(p *pair) bool {
	if m.from != nil || p.target == nil || p.departs() || m.dormant(p) {
		return false
	}
	s := provenanceOf(p.target)
	return s.Restored != m.entry.Move || s.From != m.sourceID()
}

// unserved reports whether no extension in either cluster has begun anything for the object, and it holds no state.
func (m *move) unserved(p *pair) bool {
	blank := func(obj *object) bool { return obj == nil || untouched(obj) && len(stateOf(obj)) == 0 }
	return m.from != nil && p.source != nil && blank(p.source) && blank(p.target)
}

func movable(obj *object) bool { return !contract.TraitsOf(obj).Immovable }

// untouched reports whether no extension has begun anything for the object.
func untouched(obj *object) bool { return obj.Last().Type == "" && len(obj.GetFinalizers()) == 0 }

// idle reports whether the object gets no Reconcile until it is restored.
func idle(obj *object) bool {
	requested := operation.Requested(obj)
	return requested == operation.WaitForState || requested != operation.Restore && contract.Leaving(obj)
}

func migrated(obj *object) bool {
	requested := operation.Requested(obj)
	return contract.Migrated(obj) && requested != operation.Migrate && requested != operation.Restore
}

// settled reports whether the object's state is final, and its deletion would call no Delete.
func settled(obj *object) bool {
	requested := operation.Requested(obj)
	return migrated(obj) || requested == operation.WaitForState || requested == operation.Migrate && untouched(obj)
}

// ready also takes an object without the condition Ready, as Gardener's own library leaves it.
func ready(obj *object) bool {
	condition, requested := actuator.Condition(obj, actuator.ConditionReady), operation.Requested(obj)
	if idle(obj) || obj.Last().State != stateSucceeded || obj.GetDeletionTimestamp() != nil ||
		condition != nil && condition.Status != gardencorev1beta1.ConditionTrue {
		return false
	}
	// An actuator that asks to be called again keeps the request for as long as it does.
	return requested != operation.Restore || obj.Last().Type == typeRestore && contract.NeedsRepeat(obj)
}

func failing(obj *object) bool { return obj.GetExtensionStatus().GetLastError() != nil }

func paused(obj *object) bool {
	on, _ := operation.Switch(obj, operation.AnnotationPaused) // What cannot be read pauses, as it does for the extension.
	return on
}
