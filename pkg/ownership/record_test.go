package ownership_test

import (
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/ownership"
)

func records(recordType extensionsv1alpha1.DNSRecordType, names ...string) []extensionsv1alpha1.DNSRecord {
	all := make([]extensionsv1alpha1.DNSRecord, len(names))
	for i, name := range names {
		all[i].Namespace, all[i].Name, all[i].Spec.RecordType = "team", name, recordType
	}
	return all
}

func TestRecord(t *testing.T) {
	g := NewWithT(t)
	resource := &extensionsv1alpha1.Cluster{}
	resource.Spec.Shoot.Raw = []byte(`{"metadata":{"name":"prod"}}`)
	shoot := cluster.New(resource)

	g.Expect(ownership.Record(records("TXT", "a-owner", "team-owner", "prod-owner"), shoot)).To(HaveField("Name", "prod-owner"))
	g.Expect(ownership.Record(records("TXT", "a-owner"), shoot)).To(BeNil())
	g.Expect(ownership.Record(records("TXT", "a-owner", "team-owner"), nil)).To(HaveField("Name", "team-owner"))
	g.Expect(ownership.Record(records("TXT", "www", "b-owner", "a-owner"), nil)).To(HaveField("Name", "a-owner"))
	g.Expect(ownership.Record(records("A", "team-owner"), nil)).To(BeNil())
}
