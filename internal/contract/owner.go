package contract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// AnnotationOwnerRecord says whether a DNSRecord whose name fits is the owner record: true or false.
	AnnotationOwnerRecord = "trellis.dev/owner-record"

	recordSuffix = "-owner"
	// defaultTTL is Gardener's, in seconds.
	defaultTTL = 120
)

// ErrOwnerUnpublished says that the owner record is not in DNS, so that only the record itself may be worked on.
var ErrOwnerUnpublished = errors.New("not published")

// Evidence is why a record is taken for the owner record. More is stronger.
type Evidence int

// The kinds of evidence. Each but the first is about a TXT record whose object's name fits.
const (
	NoEvidence Evidence = iota
	// FitsByName has only the object's name to show, so its value may be a verification token. That is enough to stop
	// work in a namespace, which can be undone, but not for a move to overwrite the value.
	FitsByName
	// FitsByDNSName has "owner" in the first label of its name in DNS.
	FitsByDNSName
	// NamesASeed has the name of a seed for its value.
	NamesASeed
	// NamedAfterHome is named after the Shoot or the namespace.
	NamedAfterHome
	// Declared carries [AnnotationOwnerRecord].
	Declared
)

// OwnerEvidence judges one record, given the seeds' names that are known.
func OwnerEvidence(record *extensionsv1alpha1.DNSRecord, shootName string, seeds ...string) Evidence {
	isOwner, declared := ParseSwitch(record.Annotations[AnnotationOwnerRecord])
	namesASeed := slices.ContainsFunc(record.Spec.Values, func(value string) bool { return slices.Contains(seeds, value) })
	label, _, _ := strings.Cut(strings.ToLower(record.Spec.Name), ".")
	switch {
	case record.Spec.RecordType != extensionsv1alpha1.DNSRecordTypeTXT, !FitsOwnerName(record.Name, shootName), declared && !isOwner:
		return NoEvidence
	case declared:
		return Declared
	case !namesASeed && slices.ContainsFunc(record.Spec.Values, isToken):
		return NoEvidence
	case shootName != "", record.Name == record.Namespace+recordSuffix:
		return NamedAfterHome
	case namesASeed:
		return NamesASeed
	case strings.Contains(label, "owner"):
		return FitsByDNSName
	}
	return FitsByName
}

// isToken reports whether a value looks like key=value, base64 or prose. Nobody gives a seed such a name.
func isToken(value string) bool { return strings.ContainsAny(strings.TrimSpace(value), "=+; ") }

// OwnerRecord returns the owner record among a namespace's DNSRecords, or nil: the one with the most [Evidence].
func OwnerRecord(records []extensionsv1alpha1.DNSRecord, shootName string, seeds ...string) (best *extensionsv1alpha1.DNSRecord) {
	most := NoEvidence
	for i := range records {
		evidence := OwnerEvidence(&records[i], shootName, seeds...)
		if evidence > NoEvidence && (best == nil || cmp.Or(cmp.Compare(evidence, most), cmp.Compare(best.Name, records[i].Name)) > 0) {
			best, most = &records[i], evidence
		}
	}
	return best
}

// FindOwnerRecord is [OwnerRecord] for a namespace. It lists only names, since that can hold thousands of records.
func FindOwnerRecord(ctx context.Context, reader client.Reader, namespace, shootName, seed string) (*extensionsv1alpha1.DNSRecord, error) {
	all := &metav1.PartialObjectMetadataList{}
	all.SetGroupVersionKind(extensionsv1alpha1.SchemeGroupVersion.WithKind(extensionsv1alpha1.DNSRecordResource + "List"))
	if err := reader.List(ctx, all, client.InNamespace(namespace)); meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("listing DNSRecords: %w", err)
	}
	var candidates []extensionsv1alpha1.DNSRecord
	for _, item := range all.Items {
		if !FitsOwnerName(item.Name, shootName) {
			continue
		}
		var record extensionsv1alpha1.DNSRecord
		if err := reader.Get(ctx, client.ObjectKeyFromObject(&item), &record); err != nil {
			return nil, fmt.Errorf("reading DNSRecord %s: %w", item.Name, err)
		}
		candidates = append(candidates, record)
	}
	return OwnerRecord(candidates, shootName, seed), nil
}

// FitsOwnerName reports whether an object of this name can be the owner record.
func FitsOwnerName(name string, shootName string) bool {
	base, ok := strings.CutSuffix(name, recordSuffix)
	return ok && (shootName == "" || shootName == base)
}

// OwnerBound is the longest that a seed which checks with the given period goes on acting after the record has changed.
func OwnerBound(record *extensionsv1alpha1.DNSRecord, period time.Duration) time.Duration {
	return time.Duration(ptr.Deref(record.Spec.TTL, defaultTTL))*time.Second + period
}
