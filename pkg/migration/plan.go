package migration

import (
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// move is one run. For an abort, from is the target of the move that it takes back.
type move struct {
	namespace string
	opts      Options
	abort     bool
	// from is nil if the objects come from a backup.
	from, to *site
	backup   *Backup

	// entry is what this move writes to both Namespaces, and seen is what the checks found there.
	entry entry
	seen  []entry
	// leaving and returning say that the source's and the target's Namespace were marked as moved.
	leaving, returning bool
	// marks is false for an abort that leaves the other cluster's own objects at work.
	marks bool
	// kinds are those that have objects in the move.
	kinds []schema.GroupVersionKind
	pairs []*pair
	// owner is the owner record, or zero.
	owner ownerRecord
	// proven are the kinds that the checks found extension objects of, and bystanders the source's objects that stay.
	proven     map[schema.GroupVersionKind]bool
	bystanders map[types.UID]bool
	// copies are the companions, as the checks or the step that copies them found them.
	copies []*pair
	// clearings is this run's part of entry.Clearing. removed has the refs of the objects that it has deleted, and
	// protected the kinds whose deletion must be confirmed.
	clearings          int
	removed, protected sync.Map
	// abandoned are the objects that were deleted before their state could be read.
	abandoned []ref
	// warnings are what the checks add to the plan's notes.
	warnings []string
}

func (m *move) planBetween(ctx context.Context, from, to Cluster) (*Plan, error) {
	var (
		group          sync.WaitGroup
		fromErr, toErr error
	)
	group.Go(func() { m.from, fromErr = connect(ctx, from, m.namespace) })
	group.Go(func() { m.to, toErr = connect(ctx, to, m.namespace) })
	group.Wait()
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	if err := checkDistinct(m.from, m.to); err != nil {
		return nil, err
	}
	return m.plan(ctx)
}

func (m *move) planRestore(ctx context.Context, to Cluster) (_ *Plan, err error) {
	if m.to, err = connect(ctx, to, m.namespace); err != nil {
		return nil, err
	}
	return m.plan(ctx)
}

func (m *move) plan(ctx context.Context) (*Plan, error) {
	plan := &Plan{Namespace: m.namespace, From: m.sourceName(), To: m.to.Name, move: m}
	if err := m.checkNamespaces(); err != nil {
		return nil, err
	}
	m.leaving, m.returning = m.from != nil && isMarked(m.from.home), isMarked(m.to.home)
	if m.abort && !m.begun() {
		return plan, nil
	}
	sources, targets, notes, err := m.scan(ctx)
	if err != nil {
		return nil, err
	}
	m.number(slices.Concat(sources, targets))
	m.pairs = m.survey(sources, targets)
	m.remember(sources)
	staying := m.staying(sources)
	m.marks = m.from != nil && (!m.abort || len(staying) == 0)
	if m.finished() {
		plan.Notes = m.keptNotes()
		return plan, nil
	}
	if err := m.checkKinds(); err != nil {
		return nil, err
	}
	companions, missing, err := m.companions(ctx)
	if err != nil {
		return nil, err
	}
	m.copies = companions
	if err := errors.Join(m.check(ctx, companions), m.checkImmovables(sources)); err != nil {
		return nil, err
	}
	if err := m.checkAdmission(ctx); err != nil {
		return nil, err
	}
	plan.Notes = slices.Concat(m.gitOpsNotes(sources), m.notes(staying), m.warnings, notes, missing, m.bucketNotes(ctx))
	plan.describe(companions)
	return plan, nil
}

func (p *Plan) describe(companions []*pair) {
	for _, pair := range p.move.pairs {
		if !p.move.leavesAlone(pair) {
			p.Objects = append(p.Objects, pair.String())
		}
	}
	for _, companion := range companions {
		p.Copies = append(p.Copies, companion.String())
	}
	for _, step := range p.move.steps() {
		p.Steps, p.due = append(p.Steps, step.title), true
	}
}

// scan reads every extension kind at both ends, and notes which of them have objects.
func (m *move) scan(ctx context.Context) (sources, targets []*object, notes []string, err error) {
	if m.from == nil {
		sources = m.backup.objects
	} else {
		var hidden []string
		if sources, hidden, err = m.from.scan(ctx, nil); err != nil {
			return nil, nil, nil, err
		}
		notes = hiddenNotes(m.from, hidden)
	}
	if targets, _, err = m.to.scan(ctx, kindsOf(sources)); err != nil {
		return nil, nil, nil, err
	}
	m.kinds = kindsOf(slices.Concat(sources, targets))
	return sources, targets, notes, nil
}

func kindsOf(objects []*object) []schema.GroupVersionKind {
	var kinds []schema.GroupVersionKind
	for _, obj := range objects {
		if kind := obj.GroupVersionKind(); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// number joins the latest move if that is this one and unfinished, and else begins the next.
func (m *move) number(objects []*object) {
	highest := 0
	for _, s := range m.sites() {
		m.seen = append(m.seen, entryOf(s.home))
		highest = max(highest, entryOf(s.home).Move)
	}
	for _, obj := range objects {
		highest = max(highest, provenanceOf(obj).Move)
	}
	m.entry = entry{Version: ledgerVersion, Move: highest, From: fromBackup, To: m.to.id, Abort: m.abort, Epoch: m.nextEpoch(objects)}
	if m.from != nil {
		m.entry.From = m.from.id
	}
	// A backup that is later than an unfinished restore needs an epoch of its own.
	unfinished := slices.ContainsFunc(m.seen, func(e entry) bool {
		return e.sameMove(m.entry) && !e.Done && (e.Epoch == 0 || e.Epoch > m.backup.epoch())
	})
	contested := slices.ContainsFunc(m.seen, func(e entry) bool { return e.Move == highest && !e.sameMove(m.entry) })
	if !unfinished || contested {
		m.entry.Move++
	}
}

// begun reports whether there is a move for an abort to take back. Every move writes to its source first.
func (m *move) begun() bool { return entryOf(m.to.home).between(m.from.id, m.to.id) }

// finished reports whether this very job has been done before, and has left nothing to do.
func (m *move) finished() bool {
	last := m.seen[0]
	return last.Done && last.From == m.entry.From && last.To == m.entry.To && !slices.ContainsFunc(m.seen, entry.unfinished) &&
		!m.returning && !slices.ContainsFunc(m.pairs, func(p *pair) bool {
		return p.departs() || idle(p.target) || m.from != nil && p.source != nil
	})
}

// remember notes which objects of loose kinds the checks found to be extensions' and which not, for [move.newcomer].
func (m *move) remember(sources []*object) {
	m.proven, m.bystanders = map[schema.GroupVersionKind]bool{}, map[types.UID]bool{}
	for _, p := range m.pairs {
		m.proven[p.kind] = true
	}
	for _, obj := range sources {
		if m.from != nil && !m.from.isExtension(obj) {
			m.bystanders[obj.GetUID()] = true
		}
	}
}

// staying returns the extension objects of the source that the move does not take.
func (m *move) staying(sources []*object) []*object {
	taken := map[*object]bool{}
	for _, p := range m.pairs {
		taken[p.source] = true
	}
	return slices.DeleteFunc(slices.Clone(sources), func(obj *object) bool {
		return m.from == nil || taken[obj] || !m.from.isExtension(obj) || obj.GetDeletionTimestamp() != nil
	})
}

// sites returns the clusters in the order in which every run writes to their Namespaces, the first move's source first.
func (m *move) sites() []*site {
	switch {
	case m.from == nil:
		return []*site{m.to}
	case m.abort:
		return []*site{m.to, m.from}
	}
	return []*site{m.from, m.to}
}

func (m *move) sourceID() string {
	if m.from == nil {
		return m.backup.source
	}
	return m.from.id
}

func (m *move) sourceName() string {
	if m.from == nil {
		return "the backup"
	}
	return m.from.Name
}
