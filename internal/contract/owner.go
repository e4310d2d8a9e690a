package contract

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/utils/ptr"
)

const (
	recordSuffix = "-owner"
	// defaultTTL is Gardener's, in seconds.
	defaultTTL = 120
)

// ErrOwnerUnpublished says that the owner record is not in DNS, so that only the record itself may be worked on.
var ErrOwnerUnpublished = errors.New("not published")

// OwnerRecord returns the owner record among a namespace's DNSRecords, or nil. It is the TXT record whose object is
// named after the Shoot, plus "-owner". Without a Shoot any name with that ending counts, the namespace's own first.
func OwnerRecord(records []extensionsv1alpha1.DNSRecord, shootName string) *extensionsv1alpha1.DNSRecord {
	var found []*extensionsv1alpha1.DNSRecord
	for i := range records {
		if record := &records[i]; record.Spec.RecordType == extensionsv1alpha1.DNSRecordTypeTXT && FitsOwnerName(record.Name, shootName) {
			found = append(found, record)
		}
	}
	if len(found) == 0 {
		return nil
	}
	rank := func(record *extensionsv1alpha1.DNSRecord) string {
		if record.Name == record.Namespace+recordSuffix {
			return ""
		}
		return record.Name
	}
	return slices.MinFunc(found, func(a, b *extensionsv1alpha1.DNSRecord) int { return cmp.Compare(rank(a), rank(b)) })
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
