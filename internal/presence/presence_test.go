package presence_test

import (
	"testing"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/internal/presence"
)

// version1 stands for what running extensions have written, and must never change.
const version1 = `{"version":1,"name":"dns","holder":"pod-1","seedName":"north","ownerCheck":true,"later":"field",
"serves":[{"group":"extensions.gardener.cloud","kind":"DNSRecord","types":["rfc2136"],"classes":["shoot"],"shard":"blue","namespace":"team"}]}`

var renewed = time.Unix(1e9, 0)

func census(text, holder string, age time.Duration) presence.Census {
	lease := coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "dns-leader-election", Annotations: map[string]string{presence.Annotation: text}}}
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: &holder, RenewTime: &metav1.MicroTime{Time: renewed}, LeaseDurationSeconds: new(int32(15))}
	return presence.CensusOf([]coordinationv1.Lease{lease, {ObjectMeta: metav1.ObjectMeta{Name: "kube-scheduler"}}}, renewed.Add(age))
}

func TestCensus(t *testing.T) {
	g := NewWithT(t)
	g.Expect(census(version1, "pod-1", time.Second)).To(And(HaveField("Silent", BeEmpty()),
		HaveField("Extensions", ConsistOf(And(HaveField("Live", true), HaveField("SeedName", "north"), HaveField("OwnerCheck", true))))))
	g.Expect(census(version1, "pod-1", time.Minute).Extensions).To(ConsistOf(HaveField("Live", false)))
	for _, silent := range []presence.Census{census(version1, "older-pod", 0), census(`{"version":2}`, "", 0), census("{", "", 0)} {
		g.Expect(silent).To(And(HaveField("Extensions", BeEmpty()), HaveField("Silent", HaveLen(1))))
	}
}

func TestTakes(t *testing.T) {
	g, dns := NewWithT(t), census(version1, "pod-1", 0).Extensions[0]
	type record = extensionsv1alpha1.DNSRecord
	takes := func(shard string, edit func(*record)) bool {
		r := &record{}
		r.SetGroupVersionKind(extensionsv1alpha1.SchemeGroupVersion.WithKind("DNSRecord"))
		r.Namespace, r.Spec.Type = "team", "rfc2136"
		edit(r)
		return dns.Takes(r, shard)
	}
	g.Expect(takes("blue", func(*record) {})).To(BeTrue())
	g.Expect(takes("", func(*record) {})).To(BeFalse())
	g.Expect(takes("blue", func(r *record) { r.Kind = "Network" })).To(BeFalse())
	g.Expect(takes("blue", func(r *record) { r.Namespace = "other" })).To(BeFalse())
	g.Expect(takes("blue", func(r *record) { r.Spec.Type = "other" })).To(BeFalse())
	g.Expect(takes("blue", func(r *record) { r.Spec.Class = new(extensionsv1alpha1.ExtensionClassSeed) })).To(BeFalse())
}
