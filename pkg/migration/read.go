package migration

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// rescan pairs the objects afresh, looking at every kind of the source.
func (m *move) rescan(ctx context.Context) (err error) {
	var sources []*object
	if m.from == nil {
		sources = m.backup.objects
	} else if sources, _, err = m.from.scan(ctx, nil); err != nil {
		return err
	}
	m.kinds = appendNew(m.kinds, kindsOf(sources)...)
	if err := m.pairWith(ctx, sources); err != nil {
		return err
	}
	return m.checkKinds()
}

// resurvey pairs the objects afresh, looking at the kinds in use. It reads the source first: an object leaves
// there only after it has reached the target, so it is seen at least once.
func (m *move) resurvey(ctx context.Context) error {
	sources, err := m.from.list(ctx, m.kindsAt(m.from))
	if err != nil {
		return err
	}
	return m.pairWith(ctx, sources)
}

func (m *move) pairWith(ctx context.Context, sources []*object) error {
	targets, err := m.to.list(ctx, m.kindsAt(m.to))
	if err == nil {
		m.pairs = m.survey(sources, targets)
	}
	return err
}

// watchSources is resurvey behind the mark, where a deletion calls no Delete and so must not pass unnoticed.
// An object whose state is final still moves, so that it can be deleted in earnest on the target.
func (m *move) watchSources(ctx context.Context) error {
	before := m.pairs
	if err := m.resurvey(ctx); err != nil || !m.marks {
		return err
	}
	now := map[ref]*pair{}
	for _, p := range m.pairs {
		now[p.ref] = p
	}
	vanished := slices.DeleteFunc(before, func(p *pair) bool {
		current := now[p.ref]
		return p.source == nil || untouched(p.source) || p.source.Last().Type == typeDelete || !p.departs() ||
			isBackupEntry(p.source) && !idle(p.source) || // No mark holds its Delete back.
			current != nil && (current.target != nil || current.source.GetUID() == p.source.GetUID())
	})
	if len(vanished) == 0 {
		return nil
	}
	if err := m.verify(ctx); err != nil || entryOf(m.from.home).Clearing != m.clearings || entryOf(m.from.home).Done {
		return err
	}
	for _, p := range vanished {
		if !settled(p.source) {
			m.abandoned = append(m.abandoned, p.ref)
			continue
		}
		m.pairs = append(slices.DeleteFunc(m.pairs, func(other *pair) bool { return other.ref == p.ref }), &pair{ref: p.ref, source: p.source, gone: true})
	}
	return nil
}

func (m *move) rereadTargets(ctx context.Context) error {
	return m.reread(ctx, m.to, func(p *pair, current *object) { p.target = current })
}

// rereadSources ignores what has been applied in the place of a deleted object, or deleting would never end.
func (m *move) rereadSources(ctx context.Context) error {
	return m.reread(ctx, m.from, func(p *pair, current *object) {
		if p.source == nil || current != nil && current.GetUID() != p.source.GetUID() {
			current = nil
		}
		p.source = current
	})
}

func (m *move) reread(ctx context.Context, s *site, update func(*pair, *object)) error {
	objects, err := s.list(ctx, m.kindsAt(s))
	if err != nil {
		return err
	}
	current := map[ref]*object{}
	for _, obj := range objects {
		current[refOf(obj)] = obj
	}
	for _, p := range m.pairs {
		update(p, current[p.ref])
	}
	return nil
}

func (m *move) kindsAt(s *site) []schema.GroupVersionKind {
	return slices.DeleteFunc(slices.Clone(m.kinds), func(kind schema.GroupVersionKind) bool {
		known, _ := s.kind(kind.GroupKind())
		return !slices.Contains(known.Versions, kind.Version)
	})
}
