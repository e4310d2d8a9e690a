package conformance

import (
	"context"
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/extensions"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv/cloud"
)

// handed is an object that changes hands.
type handed struct {
	shoot
	kind, specType string
	// open is the flow that gardenlet is in when the controller is replaced.
	open flow
	// made is what the first controller made.
	made cloud.Resource
	// version is the resourceVersion that it left.
	version string
}

func (h *handed) begin(address string) flow {
	h.open = flowFor(h.kind, h.shoot, h.specType, address)
	return h.open
}

// stall leaves the step's call running.
func (h *handed) stall(ctx context.Context, step func(context.Context) error) {
	GinkgoHelper()
	before := len(h.calls())
	theCloud.Behave(h.Name, cloud.HoldUntil(nil))
	Expect(step(ctx)).To(Succeed())
	Eventually(func() int { return len(h.calls()) }).Should(BeNumerically(">", before))
}

// fail leaves the step in error.
func (h *handed) fail(ctx context.Context, behaviour cloud.Behaviour, step func(context.Context) error) {
	GinkgoHelper()
	theCloud.Behave(h.Name, behaviour)
	Expect(step(ctx)).To(Succeed())
	Eventually(h.lastError(ctx, h.kind)).ShouldNot(BeNil())
}

func (h *handed) create(ctx context.Context) { deploy(ctx, h.begin(first)) }

// leave migrates the object and deletes it, and returns the step that brings it back.
func (h *handed) leave(ctx context.Context) func(context.Context) error {
	GinkgoHelper()
	h.create(ctx)
	state := h.saveState(ctx)
	migrate(ctx, h.open)
	destroy(ctx, h.open)
	return func(ctx context.Context) error { return h.begin(first).Restore(ctx, state) }
}

// becomesReady expects the open flow to end well, and the object to live out its life.
func (h *handed) becomesReady(address string) func(context.Context) {
	return func(ctx context.Context) {
		GinkgoHelper()
		Expect(h.open.Wait(ctx)).To(Succeed())
		Expect(theCloud.Resource(h.Name)).To(Equal(cloud.Resource{ID: h.made.ID, Address: address}))
		deploy(ctx, h.begin("192.0.2.3"))
		Expect(theCloud.Resource(h.Name)).To(Equal(cloud.Resource{ID: h.made.ID, Address: "192.0.2.3"}))
		h.isDeleted(ctx)
	}
}

func (h *handed) isDeleted(ctx context.Context) {
	GinkgoHelper()
	destroy(ctx, h.open)
	Expect(theCloud.Resource(h.Name)).To(BeZero())
}

func (h *handed) isMigrated(ctx context.Context) {
	GinkgoHelper()
	Expect(h.open.WaitMigrate(ctx)).To(Succeed())
	destroy(ctx, h.open)
	Expect(theCloud.Resource(h.Name)).To(Equal(h.made))
}

// moment is a point in an object's life. reach takes it there under the first controller, and returns the
// check of what the second makes of it.
type moment struct {
	name  string
	reach func(context.Context, *handed) func(context.Context)
}

var unavailable = cloud.Refuse(cloud.Reply{Error: "the cloud is unavailable"})

var moments = []moment{
	{"finished, and not touched until it is asked for", func(ctx context.Context, h *handed) func(context.Context) {
		h.create(ctx)
		return func(ctx context.Context) {
			catchUp(ctx, flowFor(h.kind, newShoot(ctx), h.specType, first))
			Expect(h.read(ctx, h.kind).GetResourceVersion()).To(Equal(h.version))
			h.becomesReady(first)(ctx)
		}
	}},
	{"in the middle of its creation", func(ctx context.Context, h *handed) func(context.Context) {
		h.stall(ctx, h.begin(first).Deploy)
		return h.becomesReady(first)
	}},
	{"after a creation that erred", func(ctx context.Context, h *handed) func(context.Context) {
		h.fail(ctx, cloud.LoseReply, h.begin(first).Deploy)
		return h.becomesReady(first)
	}},
	{"in the middle of a change", func(ctx context.Context, h *handed) func(context.Context) {
		h.create(ctx)
		h.stall(ctx, h.begin(second).Deploy)
		return h.becomesReady(second)
	}},
	{"in the middle of a migration", func(ctx context.Context, h *handed) func(context.Context) {
		h.create(ctx)
		h.stall(ctx, h.open.Migrate)
		return h.isMigrated
	}},
	{"migrated", func(ctx context.Context, h *handed) func(context.Context) {
		h.create(ctx)
		migrate(ctx, h.open)
		return h.isMigrated
	}},
	{"in the middle of a restore", func(ctx context.Context, h *handed) func(context.Context) {
		h.stall(ctx, h.leave(ctx))
		return h.becomesReady(first)
	}},
	{"waiting for its state", func(ctx context.Context, h *handed) func(context.Context) {
		h.create(ctx)
		migrate(ctx, h.open)
		Eventually(func() map[string]string { return h.read(ctx, h.kind).GetAnnotations() }).ShouldNot(HaveKey(constants.GardenerOperation))
		Expect(extensions.AnnotateObjectWithOperation(ctx, h.seed.Client, h.read(ctx, h.kind), constants.GardenerOperationWaitForState)).To(Succeed())
		return func(ctx context.Context) {
			Expect(h.calls()).NotTo(ContainElement("Restore"))
			Expect(h.begin(first).Restore(ctx, &gardencorev1beta1.ShootState{})).To(Succeed())
			h.becomesReady(first)(ctx)
		}
	}},
	{"after a deletion that failed", func(ctx context.Context, h *handed) func(context.Context) {
		h.create(ctx)
		h.fail(ctx, unavailable, h.open.Destroy)
		return h.isDeleted
	}},
}

var _ = Describe("A live object", func() {
	itChangesHands(gardener, trellis)
	itChangesHands(trellis, gardener)
})

// itChangesHands takes an object of each kind to each moment, and then replaces the controller under them all.
func itChangesHands(from, to library) {
	Context(fmt.Sprintf("handed from %s to %s", from, to), Ordered, ContinueOnFailure, func() {
		specType := strings.ToLower(fmt.Sprintf("%s-to-%s", from, to))
		var objects []*handed
		var preparations []func(context.Context)

		BeforeAll(func(ctx context.Context) {
			for _, h := range objects {
				h.shoot = newShoot(ctx) // Gardener's library drops an object that it sees before its Cluster.
			}
			predecessor := startProvider(from, specType, source.Kubeconfig())
			for _, prepare := range preparations {
				prepare(ctx)
			}
			kill(predecessor)
			for _, h := range objects {
				h.made, h.version = theCloud.Resource(h.Name), h.read(ctx, h.kind).GetResourceVersion()
				Expect(h.made).NotTo(BeZero())
				theCloud.Behave(h.Name, nil)
			}
			startProvider(to, specType, source.Kubeconfig())
		})

		for _, kind := range []string{recordKind, extensionsv1alpha1.NetworkResource, extensionsv1alpha1.ExtensionResource} {
			for _, m := range moments {
				h := &handed{kind: kind, specType: specType}
				var check func(context.Context)
				objects = append(objects, h)
				preparations = append(preparations, func(ctx context.Context) { check = m.reach(ctx, h) })
				It(fmt.Sprintf("carries on: %s %s", kind, m.name), func(ctx context.Context) { check(ctx) })
			}
		}
	})
}
