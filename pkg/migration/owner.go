package migration

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/ownership"
)

var dnsRecordKind = extensionsv1alpha1.SchemeGroupVersion.WithKind(extensionsv1alpha1.DNSRecordResource)

// ownerRecord is the DNSRecord that says which seed may act in the namespace.
type ownerRecord struct {
	ref
	// seed is what it is to say, in place of was.
	seed, was string
	// bound is how long other seeds may take to see that.
	bound time.Duration
}

// findOwner looks for the owner record among the objects of the move, and chooses the seed name that it is to get.
func (m *move) findOwner(ctx context.Context, place operation.Namespace) error {
	var records []extensionsv1alpha1.DNSRecord
	for _, p := range m.pairs {
		if p.kind != dnsRecordKind {
			continue
		}
		holder := p.target
		if p.departs() {
			holder = p.source
		}
		record, err := inventory.As[extensionsv1alpha1.DNSRecord](holder)
		if err != nil {
			return fmt.Errorf("%s is not a valid DNSRecord: %w", p, err)
		}
		records = append(records, *record)
	}
	shoot := place.Cluster.ShootName()
	if !slices.ContainsFunc(records, func(r extensionsv1alpha1.DNSRecord) bool { return contract.FitsOwnerName(r.Name, shoot) }) {
		return nil
	}
	seeds := slices.Concat([]string{m.sourceID(), m.to.id}, m.sourceSeedNames(ctx), m.to.seedNames(ctx))
	record := contract.OwnerRecord(records, shoot, seeds...)
	if record == nil {
		return nil
	}
	found := ownerRecord{
		ref: ref{dnsRecordKind, record.Name}, was: cmp.Or(record.Spec.Values...),
		bound: contract.OwnerBound(record, cmp.Or(m.opts.OwnerCheckPeriod, ownership.DefaultPeriod)),
	}
	if evidence := contract.OwnerEvidence(record, shoot, seeds...); evidence < contract.NamesASeed {
		if genuine, err := m.judgeOwner(ctx, found, evidence); !genuine {
			return err
		}
	}
	m.owner = found
	return m.chooseSeed(ctx)
}

func (m *move) sourceSeedNames(ctx context.Context) []string {
	if m.from == nil {
		return slices.DeleteFunc([]string{entryOf(m.backup.home).Seed}, func(name string) bool { return name == "" })
	}
	return m.from.seedNames(ctx)
}

// judgeOwner decides about a record that only its name speaks for, and whose value is no seed's that is known.
func (m *move) judgeOwner(ctx context.Context, record ownerRecord, evidence contract.Evidence) (genuine bool, err error) {
	there := m.to.residents(ctx)
	checked := slices.ContainsFunc(there, checksOwner)
	switch {
	case len(m.sourceSeedNames(ctx)) > 0, len(there) > 0 && !checked && evidence < contract.FitsByDNSName:
		m.warn("%s names no seed, so it is not taken for the owner record. If it is one, annotate it with %s=true.", record.ref, contract.AnnotationOwnerRecord)
		return false, nil
	case evidence == contract.FitsByDNSName, m.from == nil && checked:
		return true, nil
	}
	return false, fmt.Errorf("%s may be the owner record, whose value %q would be replaced; annotate it in %s with %s=true if it is, and =false if not",
		record.ref, record.was, m.sourceName(), contract.AnnotationOwnerRecord)
}

// chooseSeed finds what the owner record is to say.
func (m *move) chooseSeed(ctx context.Context) error {
	departs := slices.ContainsFunc(m.pairs, func(p *pair) bool { return m.isOwner(p) && p.departs() })
	switch names := m.to.seedNames(ctx); {
	case !departs && m.to.SeedName == "":
		m.owner.seed = m.owner.was
	case len(names) == 1:
		m.owner.seed = names[0]
	case len(names) > 1:
		return m.to.disagreement(ctx, m.seedNameFlag())
	case m.owner.was == m.sourceID():
		m.owner.seed = m.to.id
	default: // With a wrong guess, no seed at all would act.
		return fmt.Errorf("the owner record %s names the seed %q, so seeds here do not go by the UID of kube-system, and no Lease in %s tells its name; "+
			"give %s the seed name that the extensions there have, or if that is no owner record, annotate it with %s=false",
			m.owner.ref, m.owner.was, m.to.Name, m.seedNameFlag(), contract.AnnotationOwnerRecord)
	}
	return nil
}

// seedNameFlag is the command line's name for the target's SeedName.
func (m *move) seedNameFlag() string {
	switch {
	case m.from == nil:
		return "--seed-name"
	case m.abort:
		return "--from-seed-name"
	}
	return "--to-seed-name"
}

func (m *move) isOwner(p *pair) bool { return p.ref == m.owner.ref }

// misnamed reports whether the target's object is the owner record, and does not name the target.
func (m *move) misnamed(p *pair) bool {
	if !m.isOwner(p) {
		return false
	}
	values, _, _ := unstructured.NestedStringSlice(p.target.Object, "spec", "values")
	return !slices.Equal(values, []string{m.owner.seed})
}

// nameOwner also declares the record, so that a name which turns out wrong does not make it look like a token.
func (m *move) nameOwner(record *object) {
	annotate(record, contract.AnnotationOwnerRecord, "true")
	_ = unstructured.SetNestedStringSlice(record.Object, []string{m.owner.seed}, "spec", "values") // Its spec is an object.
}

// outwaitSource gives a source that is still running, though out of reach, the time to see that it has lost
// the namespace. A run that was killed while it waited waits again in full, which needs no trust in any clock.
func (m *move) outwaitSource(ctx context.Context, title string) error {
	if !slices.ContainsFunc(m.pairs, func(p *pair) bool { return !m.isOwner(p) && p.target != nil && idle(p.target) }) {
		return nil
	}
	start := time.Now()
	total := int((m.owner.bound + time.Second - 1) / time.Second)
	for left := m.owner.bound; left > 0; left = m.owner.bound - time.Since(start) {
		m.report(Progress{Step: title, Done: int(time.Since(start) / time.Second), Total: total})
		if err := sleep(ctx, min(left, time.Second)); err != nil {
			return err
		}
	}
	m.report(Progress{Step: title, Done: total, Total: total})
	return nil
}
