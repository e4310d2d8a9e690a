package conformance

import (
	"context"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// subject is an extension under test, with its backend, for one shoot.
type subject struct {
	// flow asks for first or second.
	flow func(s shoot, want string) flow
	// backend returns which of the two the backend holds, or nothing.
	backend func(context.Context) string
	// refuse makes the backend refuse the extension, or stop doing so. It holds from the next step of a flow.
	refuse func(refused bool)
	// code is what a refusal must be reported as.
	code gardencorev1beta1.ErrorCode
	// calls, if the actuator's calls can be seen, returns their methods.
	calls func() []string
}

func (sub subject) expectCalls(methods ...string) {
	GinkgoHelper()
	if sub.calls != nil {
		Expect(sub.calls()).To(Equal(methods))
	}
}

// particulars are where Gardener treats a kind unlike the rest.
type particulars struct {
	immovable, neverForced, ignoresFailedShoot bool
}

// itFollowsGardenlet declares the specs that every extension must pass.
func itFollowsGardenlet(kind string, is particulars, newSubject func(context.Context, shoot) subject) {
	var (
		s   shoot
		sub subject
	)
	BeforeEach(func(ctx context.Context) {
		s = newShoot(ctx)
		sub = newSubject(ctx, s)
	})

	// awaitLaterShoot returns once the extension has seen all Clusters and objects so far. The backend refuses
	// that shoot, since it may be one that all shoots share.
	awaitLaterShoot := func(ctx context.Context) {
		GinkgoHelper()
		later := newShoot(ctx)
		refused := newSubject(ctx, later)
		refused.refuse(true)
		Expect(refused.flow(later, first).Deploy(ctx)).To(Succeed())
		Eventually(later.lastError(ctx, kind)).Should(HaveField("Codes", ConsistOf(refused.code)))
		later.setState(ctx, gardencorev1beta1.LastOperationStateFailed) // ends the retries
	}

	It("is created, changed, reconciled again and deleted", func(ctx context.Context) {
		for _, want := range []string{first, second, second} {
			deploy(ctx, sub.flow(s, want))
			Expect(sub.backend(ctx)).To(Equal(want))
			Expect(health.CheckExtensionObject(s.read(ctx, kind))).To(Succeed())
		}
		destroy(ctx, sub.flow(s, second))
		Expect(sub.backend(ctx)).To(BeEmpty())
		sub.expectCalls("Reconcile", "Reconcile", "Reconcile", "Delete")
	})

	It("hands gardenlet an error's code, and recovers", func(ctx context.Context) {
		sub.refuse(true)
		failing := sub.flow(s.impatient(), first)
		Expect(failing.Deploy(ctx)).To(Succeed())
		Expect(v1beta1helper.ExtractErrorCodes(failing.Wait(ctx))).To(ConsistOf(sub.code))
		Expect(sub.backend(ctx)).To(BeEmpty())

		sub.refuse(false)
		deploy(ctx, sub.flow(s, first))
		Expect(sub.backend(ctx)).To(Equal(first))
		destroy(ctx, sub.flow(s, first))
	})

	if !is.immovable {
		It("moves to another seed, and the backend keeps serving", func(ctx context.Context) {
			deploy(ctx, sub.flow(s, first))
			state := s.saveState(ctx) // For most kinds gardenlet saves it before it asks them to migrate.
			migrate(ctx, sub.flow(s, first))
			Expect(sub.backend(ctx)).To(Equal(first))
			destroy(ctx, sub.flow(s, first))
			Expect(sub.backend(ctx)).To(Equal(first))

			moved := s.on(ctx, destination)
			restore(ctx, sub.flow(moved, first), state)
			Expect(sub.backend(ctx)).To(Equal(first))
			deploy(ctx, sub.flow(moved, second))
			Expect(sub.backend(ctx)).To(Equal(second))
			destroy(ctx, sub.flow(moved, second))
			Expect(sub.backend(ctx)).To(BeEmpty())
			sub.expectCalls("Reconcile", "Migrate", "Restore", "Reconcile", "Delete")
		})
	}

	if !is.neverForced {
		It("stays while it cannot be deleted, and goes when the Shoot is deleted by force", func(ctx context.Context) {
			deploy(ctx, sub.flow(s, first))
			sub.refuse(true)
			deletion := sub.flow(s, first)
			Expect(deletion.Destroy(ctx)).To(Succeed())
			Eventually(s.lastError(ctx, kind)).Should(HaveField("Codes", ConsistOf(sub.code)))

			s.markForForceDeletion(ctx)
			Expect(deletion.WaitCleanup(ctx)).To(Succeed())
			Expect(sub.backend(ctx)).To(Equal(first), "what cannot be deleted is abandoned")
		})
	}

	if !is.ignoresFailedShoot {
		It("is left alone while the Shoot is failed, and keeps the request for the retry", func(ctx context.Context) {
			deploy(ctx, sub.flow(s, first))
			s.setState(ctx, gardencorev1beta1.LastOperationStateFailed)
			awaitLaterShoot(ctx) // Else the request could overtake the Cluster.
			Expect(sub.backend(ctx)).To(Equal(first))
			held := sub.flow(s, second)
			Expect(held.Deploy(ctx)).To(Succeed())
			awaitLaterShoot(ctx)
			Expect(sub.backend(ctx)).To(Equal(first))
			Expect(s.read(ctx, kind).GetAnnotations()).To(HaveKey(constants.GardenerOperation))

			s.setState(ctx, gardencorev1beta1.LastOperationStateProcessing)
			Expect(held.Wait(ctx)).To(Succeed())
			Expect(sub.backend(ctx)).To(Equal(second))
			destroy(ctx, held)
			sub.expectCalls("Reconcile", "Reconcile", "Delete")
		})
	}
}
