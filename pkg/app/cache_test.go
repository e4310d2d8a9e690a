package app

import (
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var _ = It("The cache keeps one copy of each CloudProfile in use, and forgets the others", func() {
	transform := slimDown()
	store := func(profile string) *byte {
		cluster := &extensionsv1alpha1.Cluster{}
		cluster.ManagedFields, cluster.Spec.CloudProfile.Raw = []metav1.ManagedFieldsEntry{{Manager: "gardenlet"}}, []byte(profile)
		Expect(transform(cluster)).To(BeIdenticalTo(cluster))
		Expect(cluster.ManagedFields).To(BeEmpty())
		Expect(string(cluster.Spec.CloudProfile.Raw)).To(Equal(profile))
		return &cluster.Spec.CloudProfile.Raw[0]
	}
	retired, inUse := store(`{"v":"a"}`), store(`{"v":"b"}`)
	for i := range sharedProfiles {
		store(fmt.Sprintf(`{"v":%d}`, i))
		Expect(store(`{"v":"b"}`)).To(BeIdenticalTo(inUse))
	}
	Expect(store(`{"v":"a"}`)).NotTo(BeIdenticalTo(retired))
})
