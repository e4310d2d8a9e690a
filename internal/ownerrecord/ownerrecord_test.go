package ownerrecord_test

import (
	"testing"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/ownerrecord"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

func records(recordType extensionsv1alpha1.DNSRecordType, names ...string) []extensionsv1alpha1.DNSRecord {
	all := make([]extensionsv1alpha1.DNSRecord, len(names))
	for i, name := range names {
		all[i].Namespace, all[i].Name, all[i].Spec.RecordType = "team", name, recordType
	}
	return all
}

func TestFind(t *testing.T) {
	g := NewWithT(t)
	resource := &extensionsv1alpha1.Cluster{}
	resource.Spec.Shoot.Raw = []byte(`{"metadata":{"name":"prod"}}`)
	shoot := cluster.New(resource)

	g.Expect(ownerrecord.Find(records("TXT", "a-owner", "team-owner", "prod-owner"), shoot)).To(HaveField("Name", "prod-owner"))
	g.Expect(ownerrecord.Find(records("TXT", "a-owner"), shoot)).To(BeNil())
	g.Expect(ownerrecord.Find(records("TXT", "a-owner", "team-owner"), nil)).To(HaveField("Name", "team-owner"))
	g.Expect(ownerrecord.Find(records("TXT", "www", "b-owner", "a-owner"), nil)).To(HaveField("Name", "a-owner"))
	g.Expect(ownerrecord.Find(records("A", "team-owner"), nil)).To(BeNil())
}

func TestBound(t *testing.T) {
	g, record := NewWithT(t), &extensionsv1alpha1.DNSRecord{}
	g.Expect(ownerrecord.Bound(record, 10*time.Second)).To(Equal(130 * time.Second))
	record.Spec.TTL = new(int64(5))
	g.Expect(ownerrecord.Bound(record, 10*time.Second)).To(Equal(15 * time.Second))
}
