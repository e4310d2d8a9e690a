package migration

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

// companionsOf returns the Cluster, the Secrets and ConfigMaps that the objects name, a hub's synced Secrets,
// those that an extension persists, and what is included.
// The notes are about what they name and cannot have.
func (s *site) companionsOf(ctx context.Context, objects []*object, opts Options) (found []*object, notes []string, err error) {
	if found, err = s.included(ctx, opts.Include); err != nil {
		return nil, nil, err
	}
	known := map[ref]bool{}
	found = slices.DeleteFunc(found, func(obj *object) bool { return !firstTime(known, refOf(obj)) })
	wanted, foreign := []*pair{{ref: ref{clusterKind, s.namespace}}}, []string{}
	marked, notes, err := s.marked(ctx, objects)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range marked {
		if firstTime(known, name) {
			wanted = append(wanted, &pair{ref: name})
		}
	}
	needed := map[ref]bool{}
	for _, obj := range objects {
		for _, named := range mentions(obj) {
			needed[named.ref] = needed[named.ref] || !named.fallback
			switch secret, outside := outsideSecret(obj); {
			case outside && named == secret:
			case named.namespace != "" && named.namespace != s.namespace:
				foreign = appendNew(foreign, fmt.Sprintf("%s in the namespace %s", named.ref, named.namespace))
			case len(validation.IsDNS1123Subdomain(named.name)) > 0, !firstTime(known, named.ref):
			case named.copiable():
				wanted = append(wanted, &pair{ref: named.ref})
			default:
				foreign = append(foreign, named.String())
			}
		}
	}
	err = each(ctx, opts, wanted, func(ctx context.Context, p *pair) (err error) {
		p.source, err = s.get(ctx, p.ref)
		return err
	})
	var missing []ref
	for _, p := range wanted {
		if p.source != nil {
			found = append(found, p.source)
		} else if needed[p.ref] {
			missing = append(missing, p.ref)
		}
	}
	if len(foreign) > 0 {
		notes = append(notes, fmt.Sprintf("Named by the objects, but not copied: %s. Include them, or see that the target has them.", some(foreign)))
	}
	if len(missing) > 0 {
		notes = append(notes, fmt.Sprintf("Named by the objects, but not in %s: %s.", s.Name, some(missing)))
	}
	outside, absent, outsideErr := s.outsideSecrets(ctx, objects)
	return append(found, outside...), append(notes, absent...), cmp.Or(err, outsideErr)
}

func firstTime[K comparable](known map[K]bool, name K) bool {
	first := !known[name]
	known[name] = true
	return first
}

// companions pairs what goes with the move's objects with what the target has under those names.
func (m *move) companions(ctx context.Context) (pairs []*pair, notes []string, err error) {
	var departing, sources []*object
	for _, p := range m.where((*pair).departs)() {
		departing = append(departing, p.source)
	}
	switch users := slices.Concat(departing, m.arrived()); {
	case len(users) == 0:
		return nil, nil, nil
	case m.from == nil:
		sources = m.backup.companions
	default:
		opts := m.opts
		if m.abort {
			opts.Include = nil // The originals are still where they were.
		}
		if sources, notes, err = m.from.companionsOf(ctx, users, opts); err != nil {
			return nil, nil, err
		}
	}
	for _, source := range sources {
		pairs = append(pairs, &pair{ref: refOf(source), namespace: source.GetNamespace(), source: source})
	}
	if err := m.readTargets(ctx, pairs); err != nil {
		return nil, nil, err
	}
	notes = append(notes, m.unsyncedNotes(pairs)...)
	spares := m.sparing(departing)
	var differing []ref
	pairs = slices.DeleteFunc(pairs, func(p *pair) bool {
		spared := spares(p)
		if spared && p.target != nil && !reflect.DeepEqual(contentOf(p.source), contentOf(p.target)) {
			differing = append(differing, p.ref)
		}
		return spared
	})
	if len(differing) > 0 {
		notes = append(notes, fmt.Sprintf("Different in %s, and kept as they are there: %s.", m.to.Name, some(differing)))
	}
	return pairs, notes, nil
}

// arrived returns the objects that this move has restored, as the source has them while it does.
func (m *move) arrived() (objects []*object) {
	for _, p := range m.where(func(p *pair) bool { return m.copiedNow(p.target) && !p.departs() })() {
		objects = append(objects, cmp.Or(p.source, p.target))
	}
	return objects
}

// sparing returns a test for the companions that the target keeps as they are. Say that a credential is renewed on the
// target, and a second move then brings an object that came late: the source's old Secret must not replace the new one.
// The same goes for an abort and a restore. What status.resources names is state, and does come along with its object.
func (m *move) sparing(departing []*object) func(*pair) bool {
	state, restored, needed, fallback := map[ref]bool{}, map[ref]bool{}, map[ref]bool{}, map[ref]bool{}
	for i, obj := range slices.Concat(departing, m.arrived()) {
		for _, named := range mentions(obj) {
			switch {
			case named.inState && i < len(departing):
				state[named.ref] = true
			case named.inState:
				restored[named.ref] = true
			case named.fallback:
				fallback[named.ref] = true
			default:
				needed[named.ref] = true
			}
		}
	}
	// Where the namespace is at work already, the target's copies are the newer ones.
	atWork := !m.returning && slices.ContainsFunc(m.pairs, func(p *pair) bool { return p.target != nil && !p.departs() })
	return func(p *pair) bool {
		switch {
		case m.copiedNow(p.target):
			return false
		case restored[p.ref] && !state[p.ref]: // Restore may have changed or deleted it.
			return true
		case p.target == nil:
			return false
		case !m.replaces(p):
			return m.opts.KeepTarget || !state[p.ref] && (m.abort || fallback[p.ref] && !needed[p.ref])
		case m.isOutside(p): // Other namespaces use it there, and may have had it renewed.
			return true
		}
		return !state[p.ref] && (m.abort || m.from == nil || atWork || m.opts.KeepTarget && p.kind != clusterKind)
	}
}

func (m *move) readTargets(ctx context.Context, pairs []*pair) error {
	return each(ctx, m.opts, pairs, func(ctx context.Context, p *pair) (err error) {
		p.target, err = m.to.in(p.namespace).get(ctx, p.ref)
		return err
	})
}

// replaces reports whether the target's companion is an earlier version of the source's.
func (m *move) replaces(p *pair) bool {
	source, target := provenanceOf(p.source), provenanceOf(p.target)
	return target.Move != m.entry.Move && (m.returning && !m.isOutside(p) || source.Origin == target.Origin)
}

// copied reports whether a companion needs no write.
func (m *move) copied(p *pair) bool {
	return p.source == nil || p.target != nil && !m.replaces(p) && (!m.copiedNow(p.target) || !m.edited(p)) && m.checkCompanion(p) == nil
}

// checkCompanion refuses what the target has under a companion's name, unless that is equal or may be replaced.
func (m *move) checkCompanion(p *pair) error {
	if p.target == nil {
		return nil
	}
	immutable, _, _ := unstructured.NestedBool(p.target.Object, "immutable")
	switch {
	case p.target.GetDeletionTimestamp() != nil:
		return m.to.errorf("%s is being deleted; wait until it is gone", p)
	case m.copiedNow(p.target):
		found, err := m.editsOf(p)
		if _, retyped := found[field{"", "type"}]; retyped || immutable && found.changeContent() {
			return m.to.errorf("%s was replaced in %s during the move, and its copy cannot be changed; delete the copy", p, m.from.Name)
		}
		return err
	case reflect.DeepEqual(contentOf(p.source), contentOf(p.target)):
		return nil
	case provenanceOf(p.target).Move == m.entry.Move && (m.from == nil || p.kind != secretKind && p.kind != configMapKind):
		return nil // There is no baseline, and the API server may have filled it in.
	case !m.replaces(p):
		return m.to.errorf("an unrelated %s with other content is in the way; keep it with --keep-target, or make it equal to the one in %s", p, m.sourceName())
	case immutable, p.source.Object["type"] != p.target.Object["type"] && p.kind == secretKind:
		return m.to.errorf("an earlier %s is in the way and cannot be changed; delete it", p)
	}
	return nil
}

func (m *move) copyCompanion(ctx context.Context, p *pair) error {
	if err := m.refresh(ctx, p); err != nil || m.copied(p) {
		return err
	}
	wanted, err := m.companionCopy(p)
	if err != nil {
		return refusal{err}
	}
	p.target, err = m.to.put(ctx, p.target, wanted)
	return err
}

func (m *move) companionCopy(p *pair) (wanted *object, err error) {
	if wanted, err = portable(p.source), m.checkCompanion(p); err == nil && m.copiedNow(p.target) {
		wanted, err = m.blend(p)
	}
	note(wanted, provenance{Version: ledgerVersion, Move: m.entry.Move, Origin: provenanceOf(p.source).Origin, From: m.sourceID(), Copied: m.baselineFor(p.source)})
	return wanted, err
}
