package migration

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// rescan pairs the objects afresh, looking at every kind.
func (m *move) rescan(ctx context.Context) error {
	sources, targets, _, err := m.scan(ctx)
	if err != nil {
		return err
	}
	m.pairs = m.survey(sources, targets)
	return m.checkKinds()
}

// resurvey pairs the objects afresh, looking at the kinds in use. It reads the source first: an object leaves
// there only after it has reached the target, so it is seen at least once.
func (m *move) resurvey(ctx context.Context) error {
	sources, err := m.from.list(ctx, m.kindsAt(m.from))
	if err != nil {
		return err
	}
	targets, err := m.to.list(ctx, m.kindsAt(m.to))
	if err == nil {
		m.pairs = m.survey(sources, targets)
	}
	return err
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
