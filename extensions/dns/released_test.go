package dns

import (
	"encoding/json"
	"os"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/updater"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// releasedRecord stands for the DNSRecords in users' clusters, so its file must never change.
func releasedRecord(g Gomega) *extensionsv1alpha1.DNSRecord {
	text, err := os.ReadFile("testdata/dnsrecord-v1.json")
	g.Expect(err).NotTo(HaveOccurred())
	obj := &extensionsv1alpha1.DNSRecord{}
	g.Expect(json.Unmarshal(text, obj)).To(Succeed())
	return obj
}

func TestOpensReleasedState(t *testing.T) {
	g := NewWithT(t)
	obj := releasedRecord(g)
	set, err := record.FromSpec(obj.Spec)
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(stateOf(obj)).To(Equal(state{Format: "dns.trellis.dev/v1", Seed: "seed-a", Adopted: true, Places: []place{
		{
			Provider: "rfc2136", Secret: corev1.SecretReference{Name: "tsig"},
			Zone: backend.Zone{ID: "old.test", Name: "old.test"}, Name: "api.old.test", Type: "CNAME", Inherited: true,
		},
		{
			Provider: "aws-route53", Secret: corev1.SecretReference{Namespace: "garden", Name: "aws"}, Region: "eu-west-1",
			Zone: backend.Zone{ID: "Z1", Name: "example.test"}, Name: "api.example.test", Type: "A",
			Written: updater.Digest([]record.Set{set}), // The stored digest is of use only while today's equals it.
		},
	}}))
}

func TestOpensReleasedFirstPlace(t *testing.T) {
	g := NewWithT(t)
	var first firstPlace
	g.Expect(json.Unmarshal([]byte(releasedRecord(g).Annotations[annotationFirst]), &first)).To(Succeed())
	g.Expect(first).To(Equal(firstPlace{Format: stateFormat, Spec: extensionsv1alpha1.DNSRecordSpec{
		DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: "aws-route53"}, SecretRef: corev1.SecretReference{Namespace: "garden", Name: "aws"},
		Region: new("eu-west-1"), Zone: new("Z1"), Name: "api.example.test", RecordType: "A", Values: []string{},
	}}))
}
