package app

import (
	"context"
	"errors"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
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

var _ = It("The cache asks for the newest Clusters, and for any version of other kinds", func(ctx SpecContext) {
	firstList := func(sample runtime.Object) string {
		asked := make(chan string, 1)
		source := &toolscache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
				asked <- opts.ResourceVersion
				<-ctx.Done()
				return nil, ctx.Err()
			},
			WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) { return nil, errors.ErrUnsupported },
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go cacheOptions(depthFinder{}, nil, false).NewInformer(source, sample, 0, nil).RunWithContext(ctx)
		return <-asked
	}
	Expect(firstList(&extensionsv1alpha1.Cluster{})).To(BeEmpty())
	Expect(firstList(&extensionsv1alpha1.Extension{})).To(Equal("0"))
})
