package migration

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/trellis-kit/trellis/pkg/operation"
)

type step struct {
	title string
	run   func(ctx context.Context, title string) error
}

// steps is the whole protocol.
func (m *move) steps() (steps []step) {
	add := func(wanted bool, run func(context.Context, string) error, format string, args ...any) {
		if wanted {
			steps = append(steps, step{title: fmt.Sprintf(format, args...), run: run})
		}
	}
	source, target, live, owned := m.sourceName(), m.to.Name, m.from != nil, m.owner.name != ""
	add(m.marks, m.claim, "Mark the namespace in %s as moved to %s", source, target)
	add(!m.marks, m.claim, "Note the move in the namespace")
	add(live, m.migrate, "Migrate the objects in %s", source)
	add(true, m.copyCompanions, "Copy what goes with them to %s", target)
	add(true, m.stage, "Give %s the objects and their state", target)
	add(m.returning, m.open, "Clear the mark on the namespace in %s", target)
	add(owned, m.restoreOwner, "Name %s in the owner record", m.owner.seed)
	add(owned && !live, m.outwaitSource, "Wait %s for the source to notice", m.owner.bound)
	add(true, m.restoreRest, "Restore the objects in %s", target)
	add(live, m.deleteSources, "Delete the objects in %s", source)
	add(true, m.finish, "Note that the move is done")
	return steps
}

// migrate stops the source's extensions. Its first read comes after the mark, and so misses no object that they act on.
func (m *move) migrate(ctx context.Context, title string) error {
	if err := m.rescan(ctx); err != nil {
		return err
	}
	return phase{
		move: m, title: title, read: m.resurvey, at: m.from,
		pairs:   m.where(func(p *pair) bool { return p.source != nil && !p.reapplied() }),
		awaited: func(p *pair) *object { return p.source },
		done:    func(p *pair) bool { return m.stamped(p.source) && settled(p.source) },
		advance: func(ctx context.Context, p *pair, first bool) (err error) {
			p.source, err = m.from.change(ctx, p.source, func(obj *object) {
				m.restamp(obj, func(*stamp) {})
				// A new request ends the backoff of one that failed in an earlier run.
				if !idle(obj) || first && failing(obj) && !settled(obj) {
					request(obj, operation.Migrate)
					untrack(obj)
				}
			})
			return err
		},
	}.drive(ctx)
}

func (m *move) copyCompanions(ctx context.Context, title string) error {
	if m.from == nil {
		if err := m.rescan(ctx); err != nil {
			return err
		}
	}
	companions, _, err := m.companions(ctx)
	if err != nil {
		return err
	}
	return phase{
		move: m, title: title, done: m.copied,
		pairs:   func() []*pair { return companions },
		read:    func(ctx context.Context) error { return m.readTargets(ctx, companions) },
		advance: func(ctx context.Context, p *pair, _ bool) error { return m.copyCompanion(ctx, p) },
	}.drive(ctx)
}

// stage gives the target a waiting copy of each departing object, and stamps those that it has already.
func (m *move) stage(ctx context.Context, title string) error {
	return phase{
		move: m, title: title, read: m.rereadTargets,
		pairs: m.where(func(p *pair) bool { return p.source != nil || p.target != nil }),
		done: func(p *pair) bool {
			return p.target != nil && m.stamped(p.target) && (!p.departs() || staged(p) && hasStateOf(p.target, p.source))
		},
		advance: func(ctx context.Context, p *pair, _ bool) (err error) {
			if err := m.checkPair(p); err != nil {
				return refusal{err}
			}
			if p.departs() {
				return m.stageCopy(ctx, p)
			}
			p.target, err = m.to.change(ctx, p.target, func(obj *object) { m.restamp(obj, func(*stamp) {}) })
			return err
		},
	}.drive(ctx)
}

func (m *move) stageCopy(ctx context.Context, p *pair) (err error) {
	wanted := portable(p.source)
	request(wanted, operation.WaitForState)
	note(wanted, stamp{Version: ledgerVersion, Move: m.entry.Move, Origin: stampOf(p.source).Origin, From: m.sourceID(), Staged: true})
	if m.isOwner(p) {
		m.nameOwner(wanted)
	}
	if p.target == nil || !m.stamped(p.target) || !staged(p) {
		if p.target, err = m.to.put(ctx, p.target, wanted); err != nil {
			return err
		}
	}
	p.target, err = m.to.change(ctx, p.target, func(obj *object) { copyState(obj, p.source) }, "status")
	if err == nil && !hasStateOf(p.target, p.source) {
		return refusal{m.to.errorf("%s does not keep its state; install the CRD that %s has", p, m.sourceName())}
	}
	return err
}

func (m *move) restoreOwner(ctx context.Context, title string) error {
	return m.restore(ctx, phase{title: title, pairs: m.where(m.isOwner)})
}

// restoreRest allows for the time that the target's own extensions may take to see the new owner.
func (m *move) restoreRest(ctx context.Context, title string) error {
	return m.restore(ctx, phase{title: title, grace: m.owner.bound, pairs: m.where(func(p *pair) bool {
		return !m.isOwner(p) && (p.source != nil || p.target != nil)
	})})
}

func (m *move) restore(ctx context.Context, ph phase) error {
	ph.move, ph.read, ph.at = m, m.rereadTargets, m.to
	ph.awaited = func(p *pair) *object { return p.target }
	ph.done = func(p *pair) bool {
		if p.target == nil || m.dormant(p) {
			return false
		}
		// Nothing is deleted for an object that was never away, so it need not be better off than it was.
		neverAway := p.source == nil && operation.Requested(p.target) != operation.Restore
		return ready(p.target) || neverAway || paused(p.target) && (m.from == nil || p.source == nil)
	}
	ph.advance = func(ctx context.Context, p *pair, first bool) (err error) {
		if p.target == nil || !m.stamped(p.target) {
			return refusal{m.to.errorf("something has deleted or replaced %s during the move", p)}
		}
		if m.dormant(p) || first && failing(p.target) {
			p.target, err = m.to.change(ctx, p.target, func(obj *object) { m.wake(p, obj) })
		}
		return err
	}
	return ph.drive(ctx)
}

func (m *move) dormant(p *pair) bool {
	return idle(p.target) || stampOf(p.target).Staged || m.misnamed(p)
}

// wake makes the target's copy the one that holds the truth, in the same write that lets an extension change it.
func (m *move) wake(p *pair, obj *object) {
	m.requestRestore(obj)
	untrack(obj)
	if m.isOwner(p) {
		m.nameOwner(obj)
	}
}

func (m *move) deleteSources(ctx context.Context, title string) error {
	doomed := m.where(func(p *pair) bool { return p.source != nil })()
	return phase{
		move: m, title: title, read: m.rereadSources,
		pairs: func() []*pair { return doomed },
		done:  func(p *pair) bool { return p.source == nil || p.source.GetDeletionTimestamp() != nil },
		advance: func(ctx context.Context, p *pair, _ bool) error {
			if !settled(p.source) && !p.reapplied() {
				return refusal{m.from.errorf("something has restored %s during the move, so it is now active in both clusters", p)}
			}
			if err := m.from.remove(ctx, p.source); err != nil && !apierrors.IsNotFound(err) {
				return err
			}
			p.source = nil
			return nil
		},
	}.drive(ctx)
}

func (m *move) where(keep func(*pair) bool) func() []*pair {
	return func() []*pair {
		return slices.DeleteFunc(slices.Clone(m.pairs), func(p *pair) bool { return !keep(p) })
	}
}

func (m *move) stamped(obj *object) bool { return stampOf(obj).Move == m.entry.Move }

func (m *move) restamp(obj *object, edit func(*stamp)) {
	s := stampOf(obj)
	s.Version, s.Move = ledgerVersion, m.entry.Move
	edit(&s)
	note(obj, s)
}

func staged(p *pair) bool {
	target := stampOf(p.target)
	return target.Staged && target.Origin == stampOf(p.source).Origin && operation.Requested(p.target) == operation.WaitForState
}

// stateFields are the parts of a status that Gardener's contract hands to Restore.
var stateFields = []string{"state", "resources"}

func stateOf(obj *object) map[string]any {
	state := map[string]any{}
	for _, field := range stateFields {
		if value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "status", field); value != nil {
			state[field] = value
		}
	}
	return state
}

func hasStateOf(obj, other *object) bool { return reflect.DeepEqual(stateOf(obj), stateOf(other)) }

func copyState(to, from *object) {
	for _, field := range stateFields {
		unstructured.RemoveNestedField(to.Object, "status", field)
	}
	for field, value := range stateOf(from) {
		_ = unstructured.SetNestedField(to.Object, value, "status", field) // A status is an object.
	}
}
