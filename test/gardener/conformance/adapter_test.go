package conformance

import (
	"context"
	"fmt"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv/cloud"
)

var _ = Describe("An unchanged Gardener actuator, through the adapter", func() {
	It("gets the Shoot, Seed and CloudProfile", func(ctx context.Context) {
		s := newShoot(ctx)
		deploy(ctx, flowFor(recordKind, s, cloudType, first))
		Expect(theCloud.Calls(s.Name)).To(ConsistOf(HaveField("Cluster", []string{s.Name, "the-seed", "the-profile"})))
	})

	It("gets a nil Cluster outside a shoot's namespace", func(ctx context.Context) {
		s := shoot{Shoot: &gardencorev1beta1.Shoot{}, seed: source, threshold: timeout}
		s.Name = source.Namespace(ctx)
		deploy(ctx, flowFor(recordKind, s, cloudType, first))
		Expect(theCloud.Calls(s.Name)).To(ConsistOf(HaveField("Cluster", BeNil())))
	})

	It("is not called with a Cluster that cannot be read", func(ctx context.Context) {
		s := newShootWithoutCluster(ctx)
		cluster := &extensionsv1alpha1.Cluster{}
		cluster.Name, cluster.Spec.Shoot.Raw, cluster.Spec.CloudProfile.Raw = s.Name, []byte(`{}`), []byte(`{"spec":{"regions":7}}`)
		Expect(source.Client.Create(ctx, cluster)).To(Succeed())
		f := flowFor(recordKind, s.impatient(), cloudType, first)
		Expect(f.Deploy(ctx)).To(Succeed())
		Expect(f.Wait(ctx)).To(MatchError(ContainSubstring("spec.cloudProfile of Cluster %q is malformed", s.Name)))
		Expect(s.calls()).To(BeEmpty())

		Expect(source.Client.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"cloudProfile":{"spec":null}}}`)))).To(Succeed())
		s.sync(ctx)
		deploy(ctx, flowFor(recordKind, s, cloudType, first))
	})

	for _, kind := range []string{recordKind, extensionsv1alpha1.ExtensionResource} {
		It(fmt.Sprintf("keeps the delay and codes of a RequeueAfterError: %s", kind), func(ctx context.Context) {
			s, codes := newShoot(ctx), []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorInfraRateLimitsExceeded}
			theCloud.Behave(s.Name, cloud.Refuse(cloud.Reply{Error: "slow down", Codes: codes, RequeueAfter: time.Hour}))
			Expect(flowFor(kind, s, cloudType, first).Deploy(ctx)).To(Succeed())
			Eventually(s.lastError(ctx, kind)).Should(And(
				HaveField("Description", "Error reconciling "+kind+": slow down"), HaveField("Codes", codes)))

			plain := newShoot(ctx)
			theCloud.Behave(plain.Name, unavailable)
			Expect(flowFor(kind, plain, cloudType, first).Deploy(ctx)).To(Succeed())
			Eventually(func() int { return len(plain.calls()) }).Should(BeNumerically(">", 1))
			Expect(s.calls()).To(HaveLen(1), "a plain error that came later has been retried")
		})

		It(fmt.Sprintf("finds on the next seed the state that it patched in itself: %s", kind), func(ctx context.Context) {
			s := newShoot(ctx)
			deploy(ctx, flowFor(kind, s, cloudType, first))
			migrate(ctx, flowFor(kind, s, cloudType, first))
			restore(ctx, flowFor(kind, s.on(ctx, destination), cloudType, first), s.saveState(ctx))
			Expect(theCloud.Calls(s.Name)).To(ContainElement(And(HaveField("Method", "Restore"), HaveField("ID", theCloud.Resource(s.Name).ID))))
		})
	}
})
