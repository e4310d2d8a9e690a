package app

import (
	"context"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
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

var _ = It("The cache lists Clusters in pages, and shares their CloudProfiles before it reads on", func(ctx SpecContext) {
	source := &toolscache.ListWatch{ListWithContextFunc: func(_ context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		Expect(opts).To(And(HaveField("ResourceVersion", ""), HaveField("Limit", int64(clustersPerPage))))
		page := &extensionsv1alpha1.ClusterList{Items: make([]extensionsv1alpha1.Cluster, 1)}
		page.ResourceVersion, page.Items[0].Spec.CloudProfile.Raw = "7", []byte("{}")
		if opts.Continue == "" {
			page.Continue = "more"
		}
		return page, nil
	}}
	list, err := inPages(source).ListWithContext(ctx, metav1.ListOptions{ResourceVersion: "0", Limit: 500})
	Expect(err).NotTo(HaveOccurred())
	Expect(list).To(HaveField("ResourceVersion", "7"))
	items, err := meta.ExtractList(list)
	Expect(items, err).To(HaveLen(2))
	profile := func(i int) *byte { return &items[i].(*extensionsv1alpha1.Cluster).Spec.CloudProfile.Raw[0] }
	Expect(profile(1)).To(BeIdenticalTo(profile(0)))
})
