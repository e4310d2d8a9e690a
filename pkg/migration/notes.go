package migration

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/trellis-kit/trellis/internal/phrase"
)

// gitOpsTool is known by the labels and annotations that it sets, and by its field managers.
type gitOpsTool struct {
	name     string
	keys     []string
	managers []string
	suspend  string
}

var gitOpsTools = []gitOpsTool{
	{
		name:     "Flux",
		keys:     []string{"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"},
		managers: []string{"kustomize-controller", "helm-controller"},
		suspend:  "flux suspend kustomization NAME, or helmrelease NAME",
	},
	{
		name:     "Argo CD",
		keys:     []string{"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"},
		managers: []string{"argocd-controller", "argocd-application-controller"},
		suspend:  "argocd app set NAME --sync-policy none",
	},
}

func (t gitOpsTool) manages(obj *object) bool {
	keys := merged(obj.GetLabels(), obj.GetAnnotations())
	for _, field := range obj.GetManagedFields() {
		if slices.Contains(t.managers, field.Manager) {
			return true
		}
	}
	return slices.ContainsFunc(t.keys, func(key string) bool { return keys[key] != "" })
}

func (m *move) gitOpsNotes(sources []*object) (notes []string) {
	if m.from == nil || m.from.home == nil || m.abort {
		return nil
	}
	candidates := append([]*object{m.from.home}, sources...)
	for _, tool := range gitOpsTools {
		if i := slices.IndexFunc(candidates, tool.manages); i >= 0 {
			notes = append(notes, fmt.Sprintf("%s manages %s. The order is: 1. suspend it (%s); 2. migrate; 3. point it at %s and resume it. "+
				"What it applies to %s meanwhile does no harm.", tool.name, candidates[i], tool.suspend, m.to.Name, m.from.Name))
		}
	}
	return notes
}

func (m *move) notes(staying []*object) (notes []string) {
	if len(staying) > 0 && !m.abort {
		notes = append(notes, fmt.Sprintf("%s cannot move. Delete them first: once the namespace has moved, what they have made is no longer cleaned up.",
			some(staying)))
	}
	if m.owner.was != m.owner.seed {
		notes = append(notes, fmt.Sprintf("%s is taken for the owner record: its value %q becomes %q.", m.owner.ref, m.owner.was, m.owner.seed))
	}
	if sick := slices.DeleteFunc(m.sources(), func(obj *object) bool { return !failing(obj) || m.claimed(obj) }); len(sick) > 0 {
		notes = append(notes, fmt.Sprintf("Failing already: %s. Neither a move nor its abort ends until they are Ready; mend or delete them first.", some(sick)))
	}
	if strays := m.where(func(p *pair) bool { return m.unserved(p) && p.target == nil })(); len(strays) > 0 && !m.abort {
		notes = append(notes, fmt.Sprintf("Not picked up by any extension: %s. The move does not end until one in %s serves them, "+
			"nor its abort until one in %s does; if none is meant to, delete them first.", some(strays), m.to.Name, m.from.Name))
	}
	if kept := m.where(m.overrules)(); len(kept) > 0 {
		notes = append(notes, fmt.Sprintf("The spec in %s differs from that in %s, and is kept: %s.", m.to.Name, m.sourceName(), some(kept)))
	}
	if m.from != nil {
		return notes
	}
	notes = append(notes, m.keptNotes()...)
	if m.owner.name == "" {
		notes = append(notes, "The namespace has no owner record. If its source returns, only extensions that heed epochs, as DNS does, will hold back there.")
	}
	if held := slices.DeleteFunc(m.sources(), func(obj *object) bool { return !paused(obj) }); len(held) > 0 {
		notes = append(notes, fmt.Sprintf("Paused in the backup, and restored only once resumed: %s.", some(held)))
	}
	return notes
}

// overrules reports whether the source's object will be given up although the target's says something else.
func (m *move) overrules(p *pair) bool {
	if _, followed := m.baselineOf(p); followed || p.source == nil || p.target == nil || m.isOwner(p) || m.leavesAlone(p) {
		return false
	}
	return (m.opts.KeepTarget || !p.departs()) && !reflect.DeepEqual(contentOf(p.source), contentOf(p.target))
}

func (m *move) warn(format string, args ...any) {
	m.warnings = append(m.warnings, fmt.Sprintf(format, args...))
}

func (m *move) keptNotes() []string {
	kept := m.where(m.leavesAlone)()
	if len(kept) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Already at work in %s, and not rolled back to the backup: %s.", m.to.Name, some(kept))}
}

func hiddenNotes(s *site, hidden []string) []string {
	if len(hidden) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("These credentials may not list %s in %s. If those are extensions' kinds, their objects stay behind.", some(hidden), s.Name)}
}

// some lists the first items, and counts the rest.
func some[T any](items []T) string { return phrase.FirstFew(items, maxFindings) }
