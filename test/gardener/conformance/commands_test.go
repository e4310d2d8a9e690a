package conformance

import (
	"context"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/cloud"
)

var _ = Describe("The trellis command, under Gardener's admission webhooks", func() {
	for _, kind := range []string{recordKind, extensionsv1alpha1.InfrastructureResource} {
		Context(kind, func() {
			var (
				s, moved shoot
				made     cloud.Resource
			)
			BeforeEach(func(ctx context.Context) {
				s = newShoot(ctx)
				moved = s
				moved.seed = destination
				deploy(ctx, flowFor(kind, s, cloudType, first))
				made = theCloud.Resource(s.Name)
				s.expectProtected(ctx, kind)
			})

			move := func(ctx context.Context, flags ...string) *gexec.Session {
				return command(ctx, append([]string{"migrate", s.Name, "--from-kubeconfig=" + source.Kubeconfig(), "--to-kubeconfig=" + destination.Kubeconfig()}, flags...)...)
			}
			expectAtWork := func(ctx context.Context, here, notThere shoot) {
				GinkgoHelper()
				notThere.expectGone(ctx, kind)
				here.expectProtected(ctx, kind)
				Expect(s.calls()).NotTo(ContainElement("Delete"))
				deploy(ctx, flowFor(kind, here, cloudType, second))
				Expect(theCloud.Resource(s.Name)).To(Equal(cloud.Resource{ID: made.ID, Address: second}))
				destroy(ctx, flowFor(kind, here, cloudType, second))
				Expect(theCloud.Resource(s.Name)).To(BeZero())
			}

			It("moves a shoot, which gardenlet then drives on the new seed", func(ctx context.Context) {
				Eventually(move(ctx)).Should(gexec.Exit(0))
				expectAtWork(ctx, moved, s)
			})

			It("takes back a move whose restore fails", func(ctx context.Context) {
				theCloud.Behave(s.Name, func(_ context.Context, call cloud.Call, carryOut func() cloud.Reply) cloud.Reply {
					if call.Method == "Restore" {
						return cloud.Reply{Error: "the cloud is unavailable"}
					}
					return carryOut()
				})
				running := move(ctx)
				Eventually(s.calls).Should(ContainElement("Restore"))
				kill(running)
				theCloud.Behave(s.Name, nil)

				Eventually(move(ctx, "--abort")).Should(gexec.Exit(0))
				expectAtWork(ctx, s, moved)
			})

			It("releases an object, and leaves what it made", func(ctx context.Context) {
				released := command(ctx, "release", kind+"/"+s.Name, "--namespace="+s.Name, "--kubeconfig="+source.Kubeconfig())
				Eventually(released).Should(gexec.Exit(0))
				s.expectGone(ctx, kind)
				Expect(theCloud.Resource(s.Name)).To(Equal(made))
			})
		})
	}
})

func command(ctx context.Context, args ...string) *gexec.Session {
	GinkgoHelper()
	return testenv.Start(testenv.Build(ctx, "cmd/trellis"), args...)
}

// expectProtected sees the webhook refuse a deletion that nobody has confirmed.
func (s shoot) expectProtected(ctx context.Context, kind string) {
	GinkgoHelper()
	Expect(s.seed.Client.Delete(ctx, s.blank(kind))).To(MatchError(And(ContainSubstring("denied the request"), ContainSubstring(constants.ConfirmationDeletion))))
}

func (s shoot) expectGone(ctx context.Context, kind string) {
	GinkgoHelper()
	obj := s.blank(kind)
	Expect(s.seed.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj)).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
}
