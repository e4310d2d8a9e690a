package migration

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"

	"github.com/trellis-kit/trellis/pkg/operation"
)

// claim enters the move in both Namespaces, and marks the source as moved.
func (m *move) claim(ctx context.Context, title string) error {
	if err := m.prepareTarget(ctx); err != nil {
		return err
	}
	for _, s := range m.sites() {
		if err := m.editHome(ctx, s, func(home *object) error { return m.enter(s, home) }); err != nil {
			return err
		}
		// After the mark, so that no object is missed that an extension acts on. At once, so that a deletion is seen.
		if s == m.from {
			if err := m.rescan(ctx); err != nil {
				return err
			}
		}
	}
	m.report(Progress{Step: title, Done: 1, Total: 1})
	return nil
}

// enter writes the move into one Namespace. It fails if another move has come there since the checks read it. If another
// run of this same move has, its epoch is taken over.
func (m *move) enter(s *site, home *object) error {
	last := entryOf(home)
	if !last.sameMove(m.entry) {
		expected := last.between(m.entry.From, m.entry.To) || slices.ContainsFunc(m.seen, last.sameMove) || last.Move == 0
		if last.Move >= m.entry.Move || !expected {
			return s.blame(ErrSuperseded)
		}
		last = m.entry
	}
	m.entry.Epoch = cmp.Or(last.Epoch, m.entry.Epoch)
	last.Epoch = m.entry.Epoch
	note(home, last)
	if s == m.from && m.marks {
		annotate(home, operation.AnnotationMovedTo, m.to.id)
	}
	if s == m.to && !m.abort {
		original := portable(m.sourceHome())
		home.SetLabels(merged(original.GetLabels(), home.GetLabels()))
		home.SetAnnotations(merged(original.GetAnnotations(), home.GetAnnotations()))
	}
	return nil
}

func (m *move) sourceHome() *object {
	if m.from == nil {
		return m.backup.home
	}
	return m.from.home
}

// open lets the target's extensions act again, now that nothing there can be mistaken for a new object.
func (m *move) open(ctx context.Context, title string) error {
	m.report(Progress{Step: title, Done: 1, Total: 1})
	return m.editHome(ctx, m.to, func(home *object) error {
		unannotate(home, operation.AnnotationMovedTo)
		return m.checkOurs(m.to, home)
	})
}

// finish ends with the Namespace whose entry tells a later run that the job is done.
func (m *move) finish(ctx context.Context, title string) error {
	if err := m.outliveEpoch(ctx); err != nil {
		return err
	}
	done := m.entry
	done.Done = true
	for _, s := range slices.Backward(m.sites()) {
		err := m.editHome(ctx, s, func(home *object) error {
			err := m.checkOurs(s, home)
			note(home, done)
			return err
		})
		if err != nil {
			return err
		}
	}
	m.report(Progress{Step: title, Done: 1, Total: 1})
	return nil
}

// verify checks that both Namespaces still name this move. It is called after reading objects and before writing to
// them: a move that begins later changes each object before it relies on it, so our write to the version read then fails.
func (m *move) verify(ctx context.Context) error {
	for _, s := range m.sites() {
		if err := s.readHome(ctx); err != nil {
			return err
		}
		if err := m.checkOurs(s, s.home); err != nil {
			return refusal{err}
		}
	}
	return nil
}

func (m *move) checkOurs(s *site, home *object) error {
	switch last := entryOf(home); {
	case m.abort && s == m.from && home == nil:
		return nil
	case last.Move == 0, last.sameMove(m.entry) && s == m.from && m.marks && !isMarked(home):
		return s.errorf("something has removed the move's annotations from the namespace %s; suspend what applies it", m.namespace)
	case !last.sameMove(m.entry):
		return s.blame(ErrSuperseded)
	}
	return nil
}

// editHome changes the newest version of a Namespace. It creates the target's, and leaves the source without one.
func (m *move) editHome(ctx context.Context, s *site, edit func(*object) error) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	backoff := retry.DefaultRetry
	backoff.Steps = 50
	return retry.OnError(backoff, raced, func() error {
		if err := s.readHome(ctx); err != nil {
			return err
		}
		var wanted *object
		switch {
		case s.home != nil:
			wanted = s.home.Copy()
		case m.abort && s == m.from:
			return nil
		case s == m.to && !m.abort:
			wanted = portable(m.sourceHome())
		default:
			return s.blame(fmt.Errorf("the namespace %s is gone", m.namespace))
		}
		if err := edit(wanted); err != nil {
			return err
		}
		stored, err := s.put(ctx, s.home, wanted)
		if err == nil {
			s.home = stored
		}
		return err
	})
}
