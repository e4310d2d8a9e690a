package contract_test

import (
	"testing"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/contract"
)

func records(recordType extensionsv1alpha1.DNSRecordType, names ...string) []extensionsv1alpha1.DNSRecord {
	all := make([]extensionsv1alpha1.DNSRecord, len(names))
	for i, name := range names {
		all[i].Namespace, all[i].Name, all[i].Spec.RecordType = "team", name, recordType
	}
	return all
}

func TestOwnerRecord(t *testing.T) {
	g := NewWithT(t)
	const shoot = "prod"

	g.Expect(contract.OwnerRecord(records("TXT", "a-owner", "team-owner", "prod-owner"), shoot)).To(HaveField("Name", "prod-owner"))
	g.Expect(contract.OwnerRecord(records("TXT", "a-owner"), shoot)).To(BeNil())
	g.Expect(contract.OwnerRecord(records("TXT", "a-owner", "team-owner"), "")).To(HaveField("Name", "team-owner"))
	g.Expect(contract.OwnerRecord(records("TXT", "www", "b-owner", "a-owner"), "")).To(HaveField("Name", "a-owner"))
	g.Expect(contract.OwnerRecord(records("A", "team-owner"), "")).To(BeNil())
}

func TestOwnerRecordAmongTokens(t *testing.T) {
	g := NewWithT(t)
	all := records("TXT", "domain-owner", "site-owner")
	all[0].Spec.Values, all[1].Spec.Values = []string{"c0ffee"}, []string{"north"}
	g.Expect(contract.OwnerRecord(all, "", "north")).To(HaveField("Name", "site-owner"))
	g.Expect(contract.OwnerRecord(all[1:], "", "south")).NotTo(BeNil(), "a standby holds back")

	all[0].Spec.Values = []string{"site-verification=c0ffee"}
	g.Expect(contract.OwnerRecord(all[:1], "", "north")).To(BeNil())
	all[0].Annotations = map[string]string{contract.AnnotationOwnerRecord: "True"}
	g.Expect(contract.OwnerRecord(all, "", "north")).To(HaveField("Name", "domain-owner"))
	for _, no := range []string{" false", "N"} {
		all[1].Annotations = map[string]string{contract.AnnotationOwnerRecord: no}
		g.Expect(contract.OwnerRecord(all[1:], "", "north")).To(BeNil())
	}
}

func TestOwnerBound(t *testing.T) {
	g, record := NewWithT(t), &extensionsv1alpha1.DNSRecord{}
	g.Expect(contract.OwnerBound(record, 10*time.Second)).To(Equal(130 * time.Second))
	record.Spec.TTL = new(int64(5))
	g.Expect(contract.OwnerBound(record, 10*time.Second)).To(Equal(15 * time.Second))
}
