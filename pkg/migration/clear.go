package migration

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
)

// errBehind says that the source has been changed since it was read, so that the steps must be taken again.
var errBehind = errors.New("changed during the move")

// clearSource deletes the source's objects, and sees before and after that nothing is there which the target lacks.
func (m *move) clearSource(ctx context.Context, title string) error {
	arrived := map[types.UID]bool{}
	for _, source := range m.sources() {
		arrived[source.GetUID()] = true
	}
	late := func(p *pair) bool {
		return p.source != nil && !arrived[p.source.GetUID()] && !p.reapplied() || m.edited(p)
	}
	compare := func(read func(context.Context) error) error {
		if err := read(ctx); err != nil {
			return err
		}
		if err := m.verify(ctx); err != nil {
			return err
		}
		if changed := m.where(late)(); len(changed) > 0 {
			return behind(changed)
		}
		return m.checkDeletions()
	}
	if err := compare(m.resurvey); err != nil {
		return err
	}
	if err := m.deleteSources(ctx, title); err != nil {
		return err
	}
	if err := compare(m.rescan); err != nil {
		return err
	}
	return m.compareCompanions(ctx)
}

func behind(changed []*pair) error { return fmt.Errorf("%s %w", some(changed), errBehind) }

// checkDeletions finds what someone has deleted in the source. It is not carried over, since it may be a GitOps tool's
// pruning, which must destroy nothing. Once another run has begun to clear the source, nobody can tell who it was.
func (m *move) checkDeletions() error {
	if last := entryOf(m.from.home); last.Done || last.Clearing != m.clearings || m.from.home == nil {
		return nil
	}
	return m.refuseDeletions(m.where(func(p *pair) bool {
		_, ours := m.removed.Load(p.ref)
		return p.source == nil && m.copiedNow(p.target) && !ours
	})(), ", which destroys what it has made")
}

func (m *move) refuseDeletions(deleted []*pair, effect string) error {
	if len(deleted) == 0 || m.opts.KeepTarget {
		return nil
	}
	return m.from.errorf("someone has deleted %s during the move, and %s still has it; delete it there too%s, or keep it with --keep-target",
		some(deleted), m.to.Name, effect)
}

func (m *move) deleteSources(ctx context.Context, title string) error {
	doomed := m.where(func(p *pair) bool { return p.source != nil })()
	if len(doomed) == 0 {
		return nil
	}
	err := m.editHome(ctx, m.from, func(home *object) error {
		last := entryOf(home)
		last.Clearing++
		err := m.checkOurs(m.from, home)
		note(home, last)
		return err
	})
	if err != nil {
		return err
	}
	m.clearings++
	return phase{
		move: m, title: title, read: m.rereadSources,
		pairs: func() []*pair { return doomed },
		done:  func(p *pair) bool { return p.source == nil || p.source.GetDeletionTimestamp() != nil },
		advance: func(ctx context.Context, p *pair, _ bool) error {
			switch {
			case !settled(p.source) && !p.reapplied():
				return refusal{m.from.errorf("something has restored %s during the move, so it is now active in both clusters", p)}
			case m.edited(p):
				return refusal{behind([]*pair{p})}
			}
			err := m.deleteSource(ctx, p)
			if !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) { // Its reply may have been lost.
				m.removed.Store(p.ref, true)
			}
			if err != nil && !apierrors.IsNotFound(err) {
				return err
			}
			p.source = nil
			return nil
		},
	}.drive(ctx)
}

// deleteSource confirms the deletion where Gardener's webhook asks for that. Not sooner, so that the object is
// protected for as long as it may be needed.
func (m *move) deleteSource(ctx context.Context, p *pair) (err error) {
	if _, protected := m.protected.Load(p.kind); !protected {
		err = m.from.remove(ctx, p.source)
		if _, answered := errors.AsType[*apierrors.StatusError](err); !answered || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return err
		}
		m.protected.Store(p.kind, true)
	}
	p.source, err = m.from.change(ctx, p.source, func(obj *object) { annotate(obj, constants.ConfirmationDeletion, "true") })
	if err != nil {
		return err
	}
	return m.from.remove(ctx, p.source)
}

// compareCompanions finds the Secrets and the like that were edited, added or deleted after they were copied.
func (m *move) compareCompanions(ctx context.Context) error {
	earlier := m.copies
	current, _, err := m.companions(ctx)
	if err != nil {
		return err
	}
	if changed := slices.DeleteFunc(slices.Clone(current), m.copied); len(changed) > 0 {
		return behind(changed)
	}
	if m.leaving { // Only the target knows what an earlier run has copied.
		theirs, _, err := m.to.companionsOf(ctx, m.arrived(), Options{Parallelism: m.opts.Parallelism})
		if err != nil {
			return err
		}
		for _, target := range theirs {
			earlier = append(earlier, &pair{ref: refOf(target), namespace: target.GetNamespace()})
		}
	}
	known := map[mention]bool{}
	for _, p := range current {
		known[mention{ref: p.ref, namespace: p.namespace}] = p.source.GetDeletionTimestamp() == nil
	}
	return m.checkCompanionsRemain(ctx, slices.DeleteFunc(slices.Clone(earlier), func(p *pair) bool {
		return !firstTime(known, mention{ref: p.ref, namespace: p.namespace})
	}))
}

// checkCompanionsRemain tells those that were deleted from those that merely nothing names any more.
func (m *move) checkCompanionsRemain(ctx context.Context, unseen []*pair) error {
	err := each(ctx, m.opts, unseen, func(ctx context.Context, p *pair) (err error) {
		if p.source, err = m.from.in(p.namespace).get(ctx, p.ref); err == nil {
			p.target, err = m.to.in(p.namespace).get(ctx, p.ref)
		}
		return err
	})
	if err != nil {
		return err
	}
	return m.refuseDeletions(slices.DeleteFunc(unseen, func(p *pair) bool {
		return p.source != nil && p.source.GetDeletionTimestamp() == nil || !m.copiedNow(p.target) ||
			provenanceOf(p.target).Copied.Owned || p.target.GetDeletionTimestamp() != nil
	}), "")
}
