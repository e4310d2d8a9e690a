package cluster_test

import (
	"encoding/json"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

var _ = Describe("A Cluster's contents", func() {
	DescribeTable("come back from their resource, in memory and over the wire", func(contents *cluster.Contents) {
		Expect(cluster.New(contents.Resource()).Contents()).To(Equal(contents))

		raw, err := json.Marshal(contents.Resource())
		Expect(err).NotTo(HaveOccurred())
		stored := &extensionsv1alpha1.Cluster{}
		Expect(json.Unmarshal(raw, stored)).To(Succeed())
		Expect(cluster.New(stored).Contents()).To(Equal(contents))
	},
		Entry("with no document", &cluster.Contents{}),
		Entry("with all", &cluster.Contents{
			ObjectMeta:   metav1.ObjectMeta{Name: "shoot--dev--a"},
			Shoot:        &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Name: "a"}},
			Seed:         &gardencorev1beta1.Seed{ObjectMeta: metav1.ObjectMeta{Name: "west"}},
			CloudProfile: &gardencorev1beta1.CloudProfile{ObjectMeta: metav1.ObjectMeta{Name: "local"}},
		}),
	)

	It("are copied in both directions", func() {
		given := &cluster.Contents{Shoot: &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Name: "a"}}}
		c := cluster.New(given.Resource())
		given.Shoot.Name = "b"
		read, err := c.Contents()
		Expect(err).NotTo(HaveOccurred())
		read.Shoot.Name = "c"
		Expect(c.ShootName()).To(Equal("a"))
	})

	It("are empty outside a shoot's namespace", func() {
		Expect((*cluster.Cluster)(nil).Contents()).To(Equal(&cluster.Contents{}))
	})

	It("name the document that is malformed", func() {
		resource := resourceWith(`{}`)
		resource.Spec.Seed = &runtime.RawExtension{Raw: []byte(`{"spec":3}`)}
		Expect(cluster.New(resource).Contents()).Error().To(MatchError(ContainSubstring("spec.seed")))
	})
})
