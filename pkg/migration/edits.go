package migration

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/trellis-kit/trellis/pkg/operation"
)

// baseline is what an object held when a move copied it. Kept on the copy, it tells any later run which of the two
// has been edited since, field by field.
type baseline struct {
	// Move made the copy.
	Move int `json:"move"`
	// Of is the UID of the original.
	Of string `json:"of"`
	// Fields has a word for each field: a digest of its path, and one of its value.
	Fields string `json:"fields"`
	// Owned originals may be deleted by the garbage collector.
	Owned bool `json:"owned,omitempty"`
}

// field is the path of a label, an annotation, a member of spec, or other content such as data.
type field struct{ parent, name string }

const (
	inLabels      = "metadata.labels"
	inAnnotations = "metadata.annotations"
	inSpec        = "spec"
	digestLength  = 8
)

func (f field) String() string { return strings.TrimPrefix(f.parent+"."+f.name, ".") }

func (f field) isMetadata() bool { return f.parent == inLabels || f.parent == inAnnotations }

func (f field) path() []string {
	return append(strings.FieldsFunc(f.parent, func(r rune) bool { return r == '.' }), f.name)
}

func fieldsOf(obj *object) map[field]any {
	clean, fields := portable(obj), map[field]any{}
	for name, value := range contentOf(clean) {
		fields[field{"", name}] = value
	}
	for parent, members := range map[string]any{inSpec: clean.Object[inSpec], inLabels: metadataOf(clean)["labels"], inAnnotations: metadataOf(clean)["annotations"]} {
		if members, ok := members.(map[string]any); ok {
			delete(fields, field{"", parent})
			for name, value := range members {
				fields[field{parent, name}] = value
			}
		}
	}
	return fields
}

// digest is salted, so that equal Secrets cannot be told by it. It is empty for an absent field.
func (b baseline) digest(value any) string {
	if value == nil {
		return ""
	}
	text, _ := json.Marshal(value) // It has come from JSON.
	sum := sha256.Sum256(append(text, b.Of...))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:digestLength]
}

func (b baseline) words(obj *object) string {
	var words []string
	for f, value := range fieldsOf(obj) {
		words = append(words, b.digest(f.String())+b.digest(value))
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

// baselineFor is zero in a restore: what a source that was given up does afterwards is not to be followed.
func (m *move) baselineFor(source *object) baseline {
	if m.from == nil {
		return baseline{}
	}
	b := baseline{Move: m.entry.Move, Of: string(source.GetUID()), Owned: len(source.GetOwnerReferences()) > 0}
	b.Fields = b.words(source)
	return b
}

// copiedNow reports whether this very move has copied the object from a live source.
func (m *move) copiedNow(target *object) bool {
	return m.from != nil && target != nil && provenanceOf(target).Copied.Move == m.entry.Move
}

// lacksBaseline reports whether the first release has made the target's copy for this move.
func (m *move) lacksBaseline(p *pair) bool {
	if m.from == nil || p.source == nil || p.target == nil || provenanceOf(p.source).Staged {
		return false
	}
	s := provenanceOf(p.target)
	return s.Copied.Move == 0 && s.Move == m.entry.Move && s.From == m.from.id && (s.Staged || s.Restored == s.Move && s.Epoch == 0)
}

// baselineOf returns what the two of a pair last had in common, whichever is the copy.
func (m *move) baselineOf(p *pair) (baseline, bool) {
	if m.from == nil || p.source == nil || p.target == nil {
		return baseline{}, false
	}
	forth, back := provenanceOf(p.target).Copied, provenanceOf(p.source).Copied
	wentForth := forth.Of == string(p.source.GetUID()) || forth.Move == m.entry.Move
	if back.Of == string(p.target.GetUID()) && (wentForth && back.Move > forth.Move || !wentForth && (p.departs() || provenanceOf(p.source).Staged)) {
		return back, true
	}
	return forth, wentForth
}

// edited reports whether the source has changed since the two were last alike.
func (m *move) edited(p *pair) bool {
	base, known := m.baselineOf(p)
	return known && base.words(p.source) != base.Fields
}

// edits are new values of fields, with nil for one that is to go.
type edits map[field]any

// editsOf returns the source's edits that the target lacks. It fails if both have changed a field, to different values.
func (m *move) editsOf(p *pair) (edits, error) {
	base, known := m.baselineOf(p)
	if !known {
		return nil, nil
	}
	before := map[string]string{}
	for word := range strings.FieldsSeq(base.Fields) {
		cut := min(digestLength, len(word))
		before[word[:cut]] = word[cut:]
	}
	source, target := fieldsOf(p.source), fieldsOf(p.target)
	both := maps.Clone(source)
	maps.Copy(both, target)
	found, contested := edits{}, []string(nil)
	for f := range both {
		switch was := before[base.digest(f.String())]; {
		case base.digest(source[f]) == was, reflect.DeepEqual(source[f], target[f]):
		case m.isOwner(p) && f == field{inSpec, "values"}: // That is the move's to set.
		case p.reapplied() && source[f] == nil && f.isMetadata(): // No manifest has an extension's notes.
		case base.digest(target[f]) == was:
			found[f] = source[f]
		case !m.opts.KeepTarget && f.name != corev1.LastAppliedConfigAnnotation:
			contested = append(contested, f.String())
		}
	}
	if len(contested) > 0 {
		slices.Sort(contested)
		return nil, fmt.Errorf("%s has been changed in both %s and %s, in %s; make that equal in the two, or keep what %s has with --keep-target",
			p, m.from.Name, m.to.Name, some(contested), m.to.Name)
	}
	return found, nil
}

func (e edits) changeContent() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(e)), func(f field) bool { return !f.isMetadata() })
}

func (e edits) apply(obj *object) {
	for f, value := range e {
		if value == nil {
			unstructured.RemoveNestedField(obj.Object, f.path()...)
		} else {
			_ = unstructured.SetNestedField(obj.Object, value, f.path()...) // Its parents are objects.
		}
	}
}

// blend returns what the target is to hold: the source's content, without undoing what was changed on the target.
func (m *move) blend(p *pair) (*object, error) {
	if _, known := m.baselineOf(p); !known && (p.target == nil || !m.opts.KeepTarget) {
		return portable(p.source), nil
	}
	found, err := m.editsOf(p)
	wanted := portable(p.target)
	found.apply(wanted)
	return wanted, err
}

// refresh reads the source of an edited pair again, after the target. A run that has slept would else take what it
// remembers for an edit, and undo a real one that another run has carried over.
func (m *move) refresh(ctx context.Context, p *pair) error {
	if !m.edited(p) {
		return nil
	}
	current, err := m.from.in(p.namespace).get(ctx, p.ref)
	if err == nil {
		p.source = current
	}
	return err
}

// follow claims a target that holds the truth, and gives it the source's edits.
func (m *move) follow(ctx context.Context, p *pair) error {
	found, err := m.editsOf(p)
	if err != nil {
		return refusal{err}
	}
	edited := m.edited(p) || m.lacksBaseline(p)
	p.target, err = m.to.change(ctx, p.target, func(obj *object) {
		found.apply(obj)
		m.updateProvenance(obj, func(s *provenance) {
			// A waiting copy whose original is gone must not pass for one that a move has seen through.
			if s.Staged && s.Copied.Move > 0 && p.source == nil {
				s.Copied.Move = m.entry.Move
			} else if edited {
				s.Copied = m.baselineFor(p.source)
			}
		})
		switch {
		case len(found) == 0, m.dormant(p):
		case operation.Requested(obj) == operation.Restore:
			m.requestRestore(obj)
		default:
			request(obj, operation.Reconcile)
			p.reconciles = true
		}
	})
	return err
}
