package cluster_test

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

var _ = Describe("A Cluster's facts", func() {
	const sleepy = `"spec":{"hibernation":{"enabled":true}}`

	DescribeTable("give the replicas", func(shoot string, changing bool, replicas, afterScaleDown int) {
		c := cluster.New(resourceWith(shoot))
		Expect(c.HibernatingOrWaking()).To(Equal(changing))
		Expect(c.Replicas(2)).To(BeEquivalentTo(replicas))
		Expect(c.ControlPlaneReplicas(2, false)).To(BeEquivalentTo(2))
		Expect(c.ControlPlaneReplicas(2, true)).To(BeEquivalentTo(afterScaleDown))
	},
		Entry("awake", `{}`, false, 2, 2),
		Entry("going to sleep", `{`+sleepy+`}`, true, 0, 0),
		Entry("asleep", `{`+sleepy+`,"status":{"hibernated":true}}`, false, 0, 0),
		Entry("waking up", `{"status":{"hibernated":true}}`, true, 2, 2),
		Entry("deleted in its sleep", `{`+sleepy+`,"metadata":{"deletionTimestamp":"2026-01-01T00:00:00Z"}}`, true, 0, 2),
	)

	It("give networks that the caller may change, and versions", func() {
		resource := resourceWith(`{"spec":{"kubernetes":{"version":"1.34.2","verticalPodAutoscaler":{"enabled":true}},"networking":{"pods":"10.0.0.0/16"}},
			"status":{"networking":{"pods":["fd00::/64","10.0.0.0/16"],"services":["10.1.0.0/16"]}}}`)
		resource.Spec.Seed = &runtime.RawExtension{Raw: []byte(`{"status":{"kubernetesVersion":"v1.33.1"}}`)}
		c := cluster.New(resource)
		clear(c.PodNetworks())
		clear(c.ServiceNetworks())
		Expect(c.PodNetworks()).To(Equal([]string{"10.0.0.0/16", "fd00::/64"}))
		Expect(c.ServiceNetworks()).To(Equal([]string{"10.1.0.0/16"}))
		Expect([]any{c.KubernetesVersion(), c.SeedKubernetesVersion(), c.Workerless(), c.VPAEnabled()}).To(Equal([]any{"1.34.2", "v1.33.1", true, true}))
	})

	It("are zero without a readable Shoot", func() {
		for _, c := range []*cluster.Cluster{nil, cluster.New(resourceWith(`{"spec":3}`))} {
			Expect([]any{c.PodNetworks(), c.KubernetesVersion(), c.SeedKubernetesVersion(), c.Workerless(), c.VPAEnabled()}).To(HaveEach(BeZero()))
		}
	})

	It("are read from a Shoot that was embedded as an object", func() {
		shoot := &gardencorev1beta1.Shoot{}
		shoot.Spec.Kubernetes.Version = "1.34.2"
		resource := resourceWith("")
		resource.Spec.Shoot.Object = shoot
		Expect(cluster.New(resource).KubernetesVersion()).To(Equal("1.34.2"))
	})

	It("can be read by namespace", func(ctx context.Context) {
		scheme := runtime.NewScheme()
		Expect(extensionsv1alpha1.AddToScheme(scheme)).To(Succeed())
		reader := fake.NewClientBuilder().WithScheme(scheme).WithObjects(resourceWith(`{"metadata":{"name":"a"}}`)).Build()
		Expect(cluster.Get(ctx, reader, "shoot--dev--a")).To(HaveField("ShootName()", "a"))
		Expect(cluster.Get(ctx, reader, "other")).Error().To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})
})
