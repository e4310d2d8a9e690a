package inputs

import (
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestOneClusterForEachVersion(t *testing.T) {
	g, ctx, scheme := NewWithT(t), t.Context(), runtime.NewScheme()
	g.Expect(extensionsv1alpha1.AddToScheme(scheme)).To(Succeed())
	resource := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "shoot--team--prod"}}
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(resource).Build()
	var known Clusters

	first, err := known.get(ctx, c, resource.Name)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(known.get(ctx, c, resource.Name)).To(SatisfyAll(Not(BeNil()), BeIdenticalTo(first)))

	resource.Spec.Shoot.Raw = []byte(`{"status":{"lastOperation":{"state":"Failed"}}}`)
	g.Expect(c.Update(ctx, resource)).To(Succeed())
	g.Expect(known.get(ctx, c, resource.Name)).To(HaveField("Failed()", true))

	g.Expect(c.Delete(ctx, resource)).To(Succeed())
	g.Expect(known.get(ctx, c, resource.Name)).To(BeNil())
	g.Expect(known.byName).To(BeEmpty())
}
