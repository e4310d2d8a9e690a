package migration

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/trellis-kit/trellis/internal/contract"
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
	add(live, m.clearSource, "Delete the objects in %s", source)
	add(true, m.finish, "Note that the move is done")
	return steps
}

// maxRounds bounds how often a run takes the steps again for a source that keeps changing.
const maxRounds = 5

// run takes the steps, and takes them again if someone has created or edited something in the source meanwhile.
func (m *move) run(ctx context.Context) error {
	err := m.takeSteps(ctx)
	for round := 1; errors.Is(err, errBehind); round++ {
		if round == maxRounds {
			err = m.from.errorf("%w, again and again; suspend what changes the namespace", err)
			break
		}
		var place operation.Namespace
		if place, err = m.sourcePlace(ctx); err == nil {
			err = m.findOwner(ctx, place) // It may be among what is new.
		}
		if err == nil {
			err = m.takeSteps(ctx)
		}
	}
	if len(m.abandoned) > 0 {
		return errors.Join(err, m.from.errorf("someone has deleted %s during the move, before its state was read, so what it made still stands; "+
			"remove that by hand, or restore the object from a backup and delete it in %s", some(m.abandoned), m.to.Name))
	}
	return err
}

func (m *move) takeSteps(ctx context.Context) error {
	for _, step := range m.steps() {
		if err := step.run(ctx, step.title); err != nil {
			return err
		}
	}
	return nil
}

// migrate asks the source's extensions to let go of each object, and waits until all have. Only then is an object's
// state final, so nothing is copied before.
func (m *move) migrate(ctx context.Context, title string) error {
	return phase{
		move: m, title: title, read: m.watchSources, at: m.from,
		pairs:   m.where(func(p *pair) bool { return p.source != nil && !p.gone && !p.reapplied() }),
		awaited: func(p *pair) *object { return p.source },
		done:    func(p *pair) bool { return m.claimed(p.source) && settled(p.source) },
		advance: func(ctx context.Context, p *pair, first bool) (err error) {
			p.source, err = m.from.change(ctx, p.source, func(obj *object) {
				m.updateProvenance(obj, func(*provenance) {})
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
	for _, p := range companions {
		if !slices.ContainsFunc(m.copies, func(other *pair) bool { return other.ref == p.ref && other.namespace == p.namespace }) {
			m.copies = append(m.copies, p)
		}
	}
	return phase{
		move: m, title: title, done: m.copied,
		pairs:   func() []*pair { return companions },
		read:    func(ctx context.Context) error { return m.readTargets(ctx, companions) },
		advance: func(ctx context.Context, p *pair, _ bool) error { return m.copyCompanion(ctx, p) },
	}.drive(ctx)
}

// stage gives the target a waiting copy of each departing object. Those that it has already are claimed, and get the
// source's edits.
func (m *move) stage(ctx context.Context, title string) error {
	return phase{
		move: m, title: title, read: m.rereadTargets, at: m.to,
		pairs: m.where(func(p *pair) bool { return p.source != nil || p.target != nil }),
		awaited: func(p *pair) *object {
			if stopping(p.target) {
				return p.target
			}
			return nil
		},
		done: func(p *pair) bool {
			return p.target != nil && m.claimed(p.target) && !m.edited(p) && !m.lacksBaseline(p) &&
				(!p.departs() || staged(p) && hasStateOf(p.target, p.source))
		},
		advance: func(ctx context.Context, p *pair, _ bool) (err error) {
			if err := m.refresh(ctx, p); err != nil {
				return err
			}
			if err := m.checkPair(p); err != nil {
				return refusal{err}
			}
			if p.departs() {
				return m.stageCopy(ctx, p)
			}
			return m.follow(ctx, p)
		},
	}.drive(ctx)
}

// waitingCopy is what the target is to hold until it is restored. It is never created with the request to restore,
// even if it has no state to wait for: a creation names no version, so that of a run which was suspended could arrive
// after an abort, and the object would then be at work in both clusters.
func (m *move) waitingCopy(p *pair) (*object, error) {
	wanted, err := m.blend(p)
	if err != nil {
		return nil, err
	}
	origin := provenanceOf(p.source).Origin
	request(wanted, operation.WaitForState)
	// An object of the target's own is stopped first, or a call that is under way could overwrite the state.
	if stopping(p.target) || p.target != nil && provenanceOf(p.target).Origin != origin && !untouched(p.target) && !settled(p.target) {
		request(wanted, operation.Migrate)
	}
	note(wanted, provenance{Version: ledgerVersion, Move: m.entry.Move, Origin: origin, From: m.sourceID(), Staged: true, Copied: m.baselineFor(p.source)})
	if m.isOwner(p) {
		m.nameOwner(wanted)
	}
	return wanted, nil
}

// stopping reports whether an object that was applied to the target is being migrated there, to make room for the state.
func stopping(target *object) bool {
	return target != nil && contract.Leaving(target) && !settled(target) && provenanceOf(target).Staged
}

// stageCopy makes two writes, since the API server drops the status of an object that is being created.
func (m *move) stageCopy(ctx context.Context, p *pair) (err error) {
	if p.target == nil || !m.claimed(p.target) || !staged(p) && !stopping(p.target) || m.edited(p) || m.lacksBaseline(p) {
		wanted, err := m.waitingCopy(p)
		if err != nil {
			return refusal{err}
		}
		stored, err := m.to.put(ctx, p.target, wanted)
		if err != nil {
			return err
		}
		p.target = stored
	}
	if stopping(p.target) {
		return nil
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

// restore asks the target's extensions to take the phase's objects over, and waits until they are Ready.
func (m *move) restore(ctx context.Context, ph phase) error {
	ph.move, ph.read, ph.at = m, m.rereadTargets, m.to
	ph.awaited = func(p *pair) *object { return p.target }
	ph.done = func(p *pair) bool {
		if p.target == nil || m.dormant(p) {
			return false
		}
		if p.reconciles && !paused(p.target) {
			return ready(p.target) && operation.Requested(p.target) != operation.Reconcile
		}
		// Nothing is deleted for an object that was never away, so it need not be better off than it was.
		neverAway := p.source == nil && operation.Requested(p.target) != operation.Restore
		return ready(p.target) || neverAway || paused(p.target) && (m.from == nil || p.source == nil)
	}
	ph.advance = func(ctx context.Context, p *pair, first bool) (err error) {
		if p.target == nil || !m.claimed(p.target) {
			return refusal{m.to.errorf("something has deleted or replaced %s during the move", p)}
		}
		if m.dormant(p) || first && failing(p.target) {
			p.target, err = m.to.change(ctx, p.target, func(obj *object) { m.wake(p, obj) })
		}
		return err
	}
	return ph.drive(ctx)
}

// dormant reports whether the target's object still needs a request to restore.
func (m *move) dormant(p *pair) bool {
	return idle(p.target) || provenanceOf(p.target).Staged || m.misnamed(p)
}

// wake makes the target's copy the one that holds the truth, in the same write that lets an extension change it.
func (m *move) wake(p *pair, obj *object) {
	m.requestRestore(obj)
	unannotate(obj, constants.ConfirmationDeletion)
	untrack(obj)
	if m.isOwner(p) {
		m.nameOwner(obj)
	}
}

// where selects pairs anew at each call, since a phase replaces them whenever it reads.
func (m *move) where(keep func(*pair) bool) func() []*pair {
	return func() []*pair {
		return slices.DeleteFunc(slices.Clone(m.pairs), func(p *pair) bool { return !keep(p) })
	}
}

// staged reports whether the target has a copy of the source's object that waits for its state.
func staged(p *pair) bool {
	target := provenanceOf(p.target)
	return target.Staged && target.Origin == provenanceOf(p.source).Origin && operation.Requested(p.target) == operation.WaitForState
}
