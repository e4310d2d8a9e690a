package migration

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/internal/phrase"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const maxFindings = 5

// checkNamespaces refuses what would give the namespace two active homes, or none.
func (m *move) checkNamespaces() error {
	if first := m.sites()[0]; m.from != nil && first.home == nil {
		return first.errorf("there is no namespace %s; check the name, and that this is the move's source", m.namespace)
	}
	for _, s := range m.sites() {
		if s.home == nil {
			continue
		}
		if err := checkNote(s.home); err != nil {
			return s.blame(err)
		}
		if s.home.GetDeletionTimestamp() != nil {
			return s.errorf("the namespace %s is being deleted; wait until it is gone", m.namespace)
		}
		if last := entryOf(s.home); m.from != nil && last.unfinished() && !last.between(m.from.id, m.to.id) {
			return s.errorf("the namespace %s has an unfinished move, from %s to %s (UIDs of kube-system); finish or abort that one first",
				m.namespace, last.From, last.To)
		}
	}
	if m.from == nil {
		return nil
	}
	// An unfinished move between these two has passed the checks below, and has since marked its source.
	if first, other := entryOf(m.sites()[0].home), entryOf(m.sites()[1].home); first.unfinished() && first.Move >= other.Move {
		return nil
	}
	gone, leaving := movedTo(m.from.home)
	if leaving && gone != m.to.id {
		return m.from.movedElsewhere(gone)
	}
	if gone, returning := movedTo(m.to.home); returning && gone != m.from.id && (leaving || m.abort) {
		return m.to.movedElsewhere(gone)
	}
	return nil
}

func (s *site) movedElsewhere(id string) error {
	return s.errorf("the namespace %s has moved to another cluster, whose kube-system has the UID %s; move it from there, "+
		"or restore a backup if that cluster is gone", s.namespace, id)
}

func (m *move) checkKinds() error {
	var findings []error
	for _, kind := range kindsOf(m.sources()) {
		if known, _ := m.to.kind(kind.GroupKind()); !slices.Contains(known.Versions, kind.Version) {
			findings = append(findings, m.to.lacks(kind))
		}
	}
	return errors.Join(findings...)
}

// checkClusterKind covers the one kind that is neither an extension kind nor found by asking the API server.
func (m *move) checkClusterKind(p *pair) error {
	if p.kind != clusterKind || p.target != nil {
		return nil
	}
	_, err := m.to.mapper.RESTMapping(p.kind.GroupKind(), p.kind.Version)
	if meta.IsNoMatchError(err) {
		return m.to.lacks(p.kind)
	}
	return m.to.blame(err)
}

func (s *site) lacks(kind schema.GroupVersionKind) error {
	if kind.Group == clusterKind.Group || kind.Group == "trellis.dev" {
		return s.errorf("the CRD for %s is not installed; run there: trellis crds | kubectl apply --server-side -f -", kind.GroupKind())
	}
	return s.errorf("the CRD for %s is not installed, or lacks version %s; apply it there", kind.GroupKind(), kind.Version)
}

// check returns all that it finds, so that an operator need not mend one thing at a time.
func (m *move) check(ctx context.Context, companions []*pair) error {
	if len(m.pairs) == 0 && m.from != nil && !m.abort && !m.leaving && !m.returning {
		return m.from.errorf("the namespace %s has no extension object to move; check the name, and that this is the move's source", m.namespace)
	}
	place, err := m.sourcePlace(ctx)
	if err != nil {
		return err
	}
	var objects, copies []error
	owner := m.findOwner(ctx, place)
	for _, p := range m.pairs {
		objects = append(objects, m.checkPair(p), m.checkHolds(p, place))
	}
	for _, p := range companions {
		copies = append(copies, m.checkCompanion(p), m.checkClusterKind(p), m.checkTerminating(p))
	}
	return errors.Join(few(objects), few(copies), owner, m.checkServed(ctx), m.checkPermissions(ctx, companions), m.checkOutside(ctx, companions))
}

func (m *move) checkPair(p *pair) error {
	if p.source != nil {
		if err := checkNote(p.source); err != nil {
			return fmt.Errorf("in %s: %w", m.sourceName(), err)
		}
	}
	switch {
	case p.target == nil:
		return nil
	case checkNote(p.target) != nil:
		return m.to.blame(checkNote(p.target))
	case m.clashes(p) && p.target.GetAnnotations()[v1alpha1.AnnotationCopiedFrom] != "":
		return m.to.errorf("%s is a copy that the hub %q keeps there; if that hub is gone, delete the copy; "+
			"if it is the one that moves, delete its Seed first; else rename the one in %s", p, p.target.GetAnnotations()[v1alpha1.AnnotationCopiedFrom], m.sourceName())
	case m.clashes(p) && m.keepable(p):
		return m.to.errorf("an unrelated %s is in the way; if it stands for the same thing, as when a GitOps tool has applied it, "+
			"--keep-target keeps its spec and gives it the state; else rename it, or the one in %s", p, m.sourceName())
	case m.clashes(p):
		return m.to.errorf("an unrelated %s is in the way; rename or remove it, or the one in %s", p, m.sourceName())
	case p.target.GetDeletionTimestamp() != nil:
		return m.to.errorf("%s is being deleted; wait until it is gone", p)
	case m.from == nil && p.source != nil && m.brought(p.target) && !hasStateOf(p.target, p.source):
		return m.to.errorf("%s has state from an unfinished move, which may be newer than the backup's; "+
			"run trellis backup there and restore that file first, or delete the object to use this backup's state", p)
	}
	_, err := m.editsOf(p)
	return err
}

// checkImmovables finds what has no Migrate, and would be let go without Delete once the namespace is marked.
func (m *move) checkImmovables(sources []*object) error {
	live := slices.DeleteFunc(slices.Clone(sources), func(obj *object) bool { return movable(obj) || len(obj.GetFinalizers()) == 0 })
	if len(live) == 0 || !m.marks || m.leaving {
		return nil
	}
	return m.from.errorf("%s cannot move, and what it has made would never be cleaned up; delete it, which destroys that, and wait until it is gone", some(live))
}

// checkTerminating finds what only the finalizers of its users keep, which Migrate takes off.
func (m *move) checkTerminating(p *pair) error {
	if m.from == nil || p.source.GetDeletionTimestamp() == nil || p.target != nil || m.leaving || m.abort {
		return nil
	}
	return m.from.errorf("%s is being deleted, and would be gone once the objects are migrated; create it in %s first, or have the objects name another", p, m.to.Name)
}

// brought reports whether the target's object waits with state that a move gave it, which may be the only copy.
func (m *move) brought(target *object) bool {
	last := entryOf(m.to.home)
	return provenanceOf(target).Staged && len(stateOf(target)) > 0 && last.unfinished() && last.From != fromBackup
}

// checkHolds finds what would keep an extension from migrating or restoring the object.
func (m *move) checkHolds(p *pair, place operation.Namespace) error {
	if m.from == nil || p.source == nil || p.reapplied() {
		return nil
	}
	switch claimed := provenanceOf(p.source).Move > 0; {
	case claimed && settled(p.source):
		return nil
	case contract.Releasing(p.source):
		return m.from.errorf("%s is being released; finish that there: trellis release -n %s %s", p, m.namespace, p)
	case paused(p.source):
		return m.from.errorf("%s is paused, so it cannot be migrated; run there: trellis resume -n %s %s", p, m.namespace, p)
	case !claimed && place.Waiting(p.source) == operation.PolicyUnreadable:
		return m.from.errorf("the deletion of %s is held, because %s; mend that first", p, operation.PolicyUnreadable.Explain())
	case !claimed && p.source.GetDeletionTimestamp() != nil && p.departs():
		return m.from.errorf("%s is being deleted; wait until it is gone", p)
	case !claimed && operation.Requested(p.source) == operation.WaitForState:
		return m.from.errorf("%s waits for state from elsewhere; let that restore finish, or delete it", p)
	}
	asked := p.source.Copy()
	request(asked, operation.Migrate)
	shootHolds := []operation.Reason{operation.ClusterMissing, operation.ShootFailed, operation.ShootUnreadable}
	if reason := place.Waiting(asked); !untouched(p.source) && slices.Contains(shootHolds, reason) {
		return m.from.errorf("%s cannot be migrated, because %s; mend that first", p, reason.Explain())
	}
	return nil
}

func (m *move) sourcePlace(ctx context.Context) (operation.Namespace, error) {
	if m.from == nil {
		return operation.NamespaceOf(inventory.Home(m.backup.home, m.backup.find(ref{clusterKind, m.namespace}))), nil
	}
	return m.from.place(ctx)
}

func (m *move) sources() []*object {
	var sources []*object
	for _, p := range m.pairs {
		if p.source != nil {
			sources = append(sources, p.source)
		}
	}
	return sources
}

// few joins the first errors, and counts the rest.
func few(findings []error) error { return phrase.FirstErrors(findings, maxFindings) }
