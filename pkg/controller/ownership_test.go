package controller_test

import (
	"context"
	"sync/atomic"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/ownership"
)

type stalledChecker struct{ *gate }

func (s stalledChecker) Check(ctx context.Context, _ string, c *cluster.Cluster) error {
	return s.call(ctx, logr.Discard(), nil, c)
}

type countingChecker struct {
	ownership.Checker
	checks atomic.Int32
}

func (c *countingChecker) Check(ctx context.Context, namespace string, shoot *cluster.Cluster) error {
	c.checks.Add(1)
	return c.Checker.Check(ctx, namespace, shoot)
}

var _ = Describe("The owner check", func() {
	var r *rig[record]
	var zone testenv.OwnerZone
	var checker *countingChecker

	awaitReason := func(reason string) record {
		GinkgoHelper()
		var obj record
		Eventually(func() *gardencorev1beta1.Condition {
			obj = r.get()
			return actuator.Condition(obj, actuator.ConditionReady)
		}).Should(HaveValue(HaveField("Reason", reason)))
		return obj
	}

	// awaitChecks returns once a further try has had its check, and has ended.
	awaitChecks := func() {
		GinkgoHelper()
		Eventually(checker.checks.Load).Should(BeNumerically(">", checker.checks.Load()+1))
	}

	// lose publishes another owner, and waits until the watchdog has noticed.
	lose := func() {
		GinkgoHelper()
		zone.Publish("south")
		guarded, done := r.opts.Owner.Guard(r.ctx, r.namespace, nil)
		defer done()
		Eventually(guarded.Done()).Should(BeClosed())
	}

	BeforeEach(func() {
		r, zone = newRig(newRecord), testenv.StartOwnerZone()
		config := seed.Config()
		config.Wrap(r.traffic.Wrap)
		reader, err := client.New(config, client.Options{Scheme: r.scheme, Mapper: seed.Client.RESTMapper()})
		Expect(err).NotTo(HaveOccurred())
		checker = &countingChecker{Checker: ownership.DNSChecker{Reader: reader, SeedName: "north", Server: zone.Addr()}}
		r.opts.Owner = ownership.NewWatchdog(checker, 2*time.Second)
	})

	It("does not apply in a namespace without an owner record", func() {
		Expect(zone.Close()).To(Succeed())
		r.running()
	})

	It("lets no call through when a shutdown cuts it short", func() {
		checker := stalledChecker{newGate()}
		r.opts.Owner = ownership.NewWatchdog(checker, time.Hour)
		r.obj.Finalizers = []string{recordFinalizer}
		r.create()
		r.editStatus(func(obj record) {
			obj.Status.ObservedGeneration = 1
			obj.Status.LastOperation = &gardencorev1beta1.LastOperation{Type: "Create", State: "Succeeded", LastUpdateTime: metav1.Now()}
		})
		r.opts.ResyncPeriod = time.Millisecond // A resync has no write before its call that could fail.
		r.start()
		checker.awaitEntry()

		r.stop()

		checker.result <- ownership.ErrNotOwner
		Expect(stateOf(r.get())).To(Equal("Create/Succeeded"))
	})

	Describe("in a namespace with an owner record", func() {
		BeforeEach(func() {
			zone.Publish("north")
			Expect(seed.Client.Create(r.ctx, zone.Record(r.namespace))).To(Succeed())
		})

		DescribeTable("calls nothing, and says why once", func(disturb func(), reason, text string) {
			disturb()
			r.start()
			r.create()

			obj := awaitReason(reason)
			Expect(obj).To(failWith(text))
			Expect(obj.Finalizers).To(BeEmpty())
			awaitChecks()
			Expect(r.get()).To(Equal(obj))
			Expect(r.listsOf("/namespaces/"+r.namespace+"/dnsrecords")()).To(Equal(1), "the owner record is looked for once")
		},
			Entry("for another owner", func() { zone.Publish("south") }, ownership.ReasonNotOwner, `does not name "north"`),
			Entry("for no owner", func() { zone.Publish() }, ownership.ReasonOwnerUnknown, "not published"),
			Entry("for two owners", func() { zone.Publish("north", "south") }, ownership.ReasonOwnerUnknown, "has 2 values"),
			Entry("without a DNS server", func() { _ = zone.Close() }, ownership.ReasonOwnerUnknown, "--owner-dns-server"),
		)

		It("answers a request but keeps it, and carries it out when the namespace comes back", func() {
			r.running()
			lose()

			Expect(operation.Wait(r.ctx, seed.Client, r.request(operation.Reconcile))).To(MatchError(ContainSubstring("not the owner")))
			Expect(r.get()).To(haveRequest(operation.Reconcile))
			r.onReconcile()
			zone.Publish("north")
			r.await("Reconcile/Succeeded")
		})

		It("cancels a running call", func() {
			g := newGate()
			r.onReconcile().DoAndReturn(g.call)
			r.start()
			r.create()
			g.awaitEntry()

			zone.Publish("south")

			Expect(awaitReason(ownership.ReasonNotOwner).Finalizers).To(ConsistOf(recordFinalizer))
		})

		It("stops health checks", func() {
			var checks atomic.Int32
			r.opts.HealthPeriod, r.funcs.HealthTypes = 50*time.Millisecond, []gardencorev1beta1.ConditionType{"Fit"}
			r.funcs.CheckHealthFunc = func(context.Context, logr.Logger, record, *cluster.Cluster) ([]actuator.Health, error) {
				checks.Add(1)
				return []actuator.Health{{Type: "Fit", Status: gardencorev1beta1.ConditionTrue}}, nil
			}
			r.running()
			Eventually(r.get).Should(haveCondition("Fit", gardencorev1beta1.ConditionTrue))

			lose()

			Eventually(r.get).Should(HaveField("Status.Conditions", ContainElement(HaveField("Message", ContainSubstring("not the owner")))))
			made := checks.Load()
			awaitChecks()
			Expect(checks.Load()).To(Equal(made))
		})

		DescribeTable("calls no Delete, and lets the object go", func(letGo func()) {
			r.running()
			lose()
			r.delete()
			Expect(stateOf(awaitReason(ownership.ReasonNotOwner))).To(Equal("Delete/Error"))

			letGo()

			Eventually(r.isGone).Should(BeTrue())
		},
			Entry("by a migration", func() {
				r.onMigrate()
				r.patchNamespace(`{"metadata":{"annotations":{"trellis.dev/moved-to":"south"}}}`)
			}),
			Entry("by force", func() { r.annotate(operation.AnnotationForceDelete, "true") }),
		)
	})

	Describe("for the owner record itself", func() {
		BeforeEach(func() {
			r.obj = zone.Record(r.namespace)
			r.obj.Spec.Type = r.namespace
		})

		It("allows a create, a restore and a requested reconcile, whoever is published", func() {
			zone.Publish("south")
			r.running()
			r.onRestore()
			r.carryOut(operation.Restore)
			r.onReconcile()
			r.carryOut(operation.Reconcile)
		})

		It("does not hold for another record whose name ends alike", func() {
			zone.Publish("south")
			Expect(seed.Client.Create(r.ctx, zone.Record(r.namespace))).To(Succeed())
			r.obj.Name, r.obj.Spec.Name, r.obj.Spec.Values = "domain-owner", "example.test", []string{"c0ffee"}
			r.start()
			r.create()
			awaitReason(ownership.ReasonNotOwner)
		})

		It("is not rewritten by a resync that hears this seed's name, which a resolver may repeat for a TTL", func() {
			zone.Publish("north")
			r.opts.ResyncPeriod = 20 * time.Millisecond
			r.running()
			awaitChecks()
			Expect(r.get()).To(haveCondition("Ready", gardencorev1beta1.ConditionTrue))
		})

		It("outlasts a force deletion on a seed that has lost the namespace, until that is marked as moved", func() {
			zone.Publish("south")
			r.running()
			r.annotate(operation.AnnotationForceDelete, "true")
			r.delete()
			Expect(r.await("Delete/Error")).To(failWith(operation.AnnotationMovedTo))

			r.patchNamespace(`{"metadata":{"annotations":{"trellis.dev/moved-to":"south"}}}`)
			Eventually(r.isGone).Should(BeTrue())
		})

		It("lets a resync repair it, but neither a resync nor a deletion undo another seed's claim", func() {
			var calls atomic.Int32
			r.opts.ResyncPeriod = 50 * time.Millisecond
			r.onReconcile().DoAndReturn(do(func(context.Context, record) error { calls.Add(1); return nil })).AnyTimes()
			r.start()
			r.create()
			Eventually(calls.Load).Should(BeNumerically(">", 2))

			zone.Publish("south")
			awaitReason(ownership.ReasonNotOwner)
			made := calls.Load()
			awaitChecks()
			Expect(calls.Load()).To(Equal(made))

			r.delete()
			r.await("Delete/Error")
			r.onDelete()
			zone.Publish("north")
			Eventually(r.isGone).Should(BeTrue())
		})
	})
})
