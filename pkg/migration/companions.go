package migration

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trellis-kit/trellis/pkg/operation"
)

// companionsOf returns the Cluster, the Secrets and ConfigMaps that the objects name, and what is included.
// The notes are about what they name and cannot have.
func (s *site) companionsOf(ctx context.Context, objects []*object, opts Options) (found []*object, notes []string, err error) {
	if found, err = s.included(ctx, opts.Include); err != nil {
		return nil, nil, err
	}
	known := map[ref]bool{}
	found = slices.DeleteFunc(found, func(obj *object) bool { return !firstTime(known, refOf(obj)) })
	wanted, foreign := []*pair{{ref: ref{clusterKind, s.namespace}}}, []string{}
	for _, obj := range objects {
		for _, named := range mentions(obj) {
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
		} else if p.kind != clusterKind {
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

func firstTime(known map[ref]bool, name ref) bool {
	first := !known[name]
	known[name] = true
	return first
}

// companions pairs what goes with the departing objects with what the target has under those names.
// What only the objects that have arrived name is left alone: their Restore may have changed it.
func (m *move) companions(ctx context.Context) (pairs []*pair, notes []string, err error) {
	var departing, sources []*object
	for _, p := range m.pairs {
		if p.departs() {
			departing = append(departing, p.source)
		}
	}
	switch {
	case len(departing) == 0:
		return nil, nil, nil
	case m.from == nil:
		sources = m.backup.companions
	default:
		opts := m.opts
		if m.abort {
			opts.Include = nil // The originals are still where they were.
		}
		if sources, notes, err = m.from.companionsOf(ctx, departing, opts); err != nil {
			return nil, nil, err
		}
	}
	for _, source := range sources {
		pairs = append(pairs, &pair{ref: refOf(source), source: source})
	}
	if err := m.readTargets(ctx, pairs); err != nil {
		return nil, nil, err
	}
	return m.sparingNewer(pairs, departing), notes, nil
}

// sparingNewer lets an abort, a restore or a second move bring state, but not undo, say, the renewal of a credential.
func (m *move) sparingNewer(pairs []*pair, departing []*object) []*pair {
	state := map[ref]bool{}
	for _, obj := range departing {
		for _, named := range mentions(obj) {
			state[named.ref] = state[named.ref] || named.inState
		}
	}
	// Where the namespace is at work already, the target's copies are the newer ones.
	atWork := !m.returning && slices.ContainsFunc(m.pairs, func(p *pair) bool { return p.target != nil && !p.departs() })
	return slices.DeleteFunc(pairs, func(p *pair) bool {
		return p.target != nil && !state[p.ref] && (m.abort || (m.from == nil || atWork) && m.replaces(p))
	})
}

func (m *move) readTargets(ctx context.Context, pairs []*pair) error {
	return each(ctx, m.opts, pairs, func(ctx context.Context, p *pair) (err error) {
		p.target, err = m.to.in(p.source.GetNamespace()).get(ctx, p.ref)
		return err
	})
}

// replaces reports whether the target's companion is an earlier version of the source's.
func (m *move) replaces(p *pair) bool {
	source, target := stampOf(p.source), stampOf(p.target)
	return target.Move != m.entry.Move && (m.returning && !m.isOutside(p) || source.Origin == target.Origin)
}

func (m *move) copied(p *pair) bool {
	return p.target != nil && !m.replaces(p) && m.checkCompanion(p) == nil
}

func (m *move) checkCompanion(p *pair) error {
	if p.target == nil {
		return nil
	}
	immutable, _, _ := unstructured.NestedBool(p.target.Object, "immutable")
	switch {
	case p.target.GetDeletionTimestamp() != nil:
		return m.to.errorf("%s is being deleted; wait until it is gone", p)
	case reflect.DeepEqual(contentOf(p.source), contentOf(p.target)), stampOf(p.target).Move == m.entry.Move:
		return nil
	case !m.replaces(p):
		return m.to.errorf("an unrelated %s with other content is in the way; remove it, or make it equal to the one in %s", p, m.sourceName())
	case immutable, p.source.Object["type"] != p.target.Object["type"] && p.kind == secretKind:
		return m.to.errorf("an earlier %s is in the way and cannot be changed; delete it", p)
	}
	return nil
}

func (m *move) copyCompanion(ctx context.Context, p *pair) (err error) {
	if err := m.checkCompanion(p); err != nil {
		return refusal{err}
	}
	wanted := portable(p.source)
	note(wanted, stamp{Version: ledgerVersion, Move: m.entry.Move, Origin: stampOf(p.source).Origin, From: m.sourceID()})
	p.target, err = m.to.put(ctx, p.target, wanted)
	return err
}

// put creates an object, or gives its content to the one that is in its place.
func (s *site) put(ctx context.Context, present, wanted *object) (*object, error) {
	if present == nil {
		return s.create(ctx, wanted)
	}
	return s.change(ctx, present, func(obj *object) {
		for field := range contentOf(obj) {
			delete(obj.Object, field)
		}
		maps.Copy(obj.Object, contentOf(wanted))
		obj.SetLabels(wanted.GetLabels())
		obj.SetAnnotations(wanted.GetAnnotations())
	})
}

// portable returns the object without what ties it to its cluster: status, finalizers, owners, UID and the like.
func portable(obj *object) *object {
	clean := &object{}
	clean.Object = contentOf(obj.Copy())
	clean.SetGroupVersionKind(obj.GroupVersionKind())
	clean.SetNamespace(obj.GetNamespace())
	clean.SetName(obj.GetName())
	clean.SetLabels(obj.GetLabels())
	clean.SetAnnotations(obj.GetAnnotations())
	unannotate(clean, annotationMove, operation.AnnotationMovedTo, constants.GardenerOperation, constants.GardenerTimestamp)
	switch obj.GroupVersionKind().GroupKind().String() {
	case "Namespace":
		delete(clean.Object, "spec") // It holds only finalizers.
	case "Service":
		if address, _, _ := unstructured.NestedString(obj.Object, "spec", "clusterIP"); address != "None" {
			unstructured.RemoveNestedField(clean.Object, "spec", "clusterIP")
			unstructured.RemoveNestedField(clean.Object, "spec", "clusterIPs")
		}
	}
	return clean
}

// contentOf shares the object's spec, data and the like.
func contentOf(obj *object) map[string]any {
	content := maps.Clone(obj.Object)
	for _, field := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(content, field)
	}
	return content
}
