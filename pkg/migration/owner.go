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

func (m *move) findOwner(place operation.Namespace) error {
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
	record := contract.OwnerRecord(records, place.Cluster.ShootName())
	if record == nil {
		return nil
	}
	m.owner = ownerRecord{ref: ref{dnsRecordKind, record.Name}, bound: contract.OwnerBound(record, cmp.Or(m.opts.OwnerCheckPeriod, ownership.DefaultPeriod))}
	departs := slices.ContainsFunc(m.pairs, func(p *pair) bool { return m.isOwner(p) && p.departs() })
	m.owner.was = cmp.Or(record.Spec.Values...)
	switch current := m.owner.was; {
	case m.to.SeedName != "":
		m.owner.seed = m.to.SeedName
	case !departs:
		m.owner.seed = current
	case current == m.sourceID():
		m.owner.seed = m.to.id
	default: // With a wrong guess, no seed at all would act.
		return fmt.Errorf("the owner record %s names the seed %q, so seeds here do not go by the UID of kube-system; "+
			"give %s the seed name that the extensions in %s have, or if that is no owner record, give the object a name that does not end in -owner",
			m.owner.ref, current, m.seedNameFlag(), m.to.Name)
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

func (m *move) nameOwner(record *object) {
	_ = unstructured.SetNestedStringSlice(record.Object, []string{m.owner.seed}, "spec", "values") // Its spec is an object.
}

// outwaitSource gives a source that is still running, though out of reach, the time to see that it has lost
// the namespace. A run that was killed while it waited waits again in full, which needs no trust in any clock.
func (m *move) outwaitSource(ctx context.Context, title string) error {
	if !slices.ContainsFunc(m.pairs, func(p *pair) bool { return !m.isOwner(p) && idle(p.target) }) {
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
