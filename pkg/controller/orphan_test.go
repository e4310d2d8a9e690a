package controller_test

import (
	"context"
	"errors"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const policyKey = operation.AnnotationDeletionPolicy

var _ = Describe("The deletion policy", func() {
	var s *script
	BeforeEach(func() { s = newScript() })
	methods := func() (called []actuatortest.Method) {
		for _, call := range s.Calls()[1:] {
			called = append(called, call.Method)
		}
		return called
	}

	DescribeTable("chooses the call", func(fallback operation.DeletionPolicy, want actuatortest.Method, annotations ...string) {
		s.funcs.OrphanFunc, s.opts.Controller.DeletionPolicy = do(returns(nil)), fallback
		s.create(annotations...)
		Expect(s.Delete()).To(actuatortest.BeGone())
		Expect(methods()).To(HaveExactElements(want))
	},
		Entry("by default", operation.DeletionPolicy(""), actuatortest.Delete),
		Entry("by the annotation, as typed", operation.DeletionPolicy(""), actuatortest.Orphan, policyKey, " Orphan\n"),
		Entry("by the operator's default", operation.PolicyOrphan, actuatortest.Orphan),
		Entry("by the annotation over that", operation.PolicyOrphan, actuatortest.Delete, policyKey, "DELETE"),
		Entry("in a force deletion too", operation.PolicyDelete, actuatortest.Orphan, policyKey, "orphan", operation.AnnotationForceDelete, "true"),
	)

	It("makes no call for an actuator without marks, and spares what the object owns", func(ctx context.Context) {
		child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "child"}}
		s.reconcile = func(ctx context.Context, obj record) error {
			c := actuator.Client(ctx)
			return errors.Join(controllerutil.SetControllerReference(obj, child, c.Scheme()), c.Create(ctx, child))
		}
		s.create(policyKey, "orphan")
		Expect(s.Delete()).To(actuatortest.BeGone())
		Expect(methods()).To(BeEmpty())
		Expect(s.Client().Get(ctx, client.ObjectKeyFromObject(child), child)).To(Succeed())
	})

	DescribeTable("holds a deletion while it cannot be read", func(value string) {
		s.create(policyKey, value, operation.AnnotationForceDelete, "true")
		s.Delete()
		s.expectRest(time.Hour)
		Expect(methods()).To(BeEmpty())
		s.annotate(policyKey, "delete")
		Expect(methods()).To(HaveExactElements(actuatortest.ForceDelete))
	}, Entry("with a typo", "orphaned"), Entry("when empty", ""), Entry("with another tool's word", "Retain"))

	It("ends a deletion that has failed for good", func() {
		s.delete = returns(actuator.Terminal(errors.New("no such account")))
		s.create()
		s.Delete()
		s.annotate(policyKey, "orphan")
		Expect(s.Harness).To(actuatortest.BeGone())
	})

	DescribeTable("gives up on marks", func(err error, still, gone time.Duration) {
		s.funcs.OrphanFunc = do(returns(err))
		s.create(policyKey, "orphan")
		Expect(s.Delete().Advance(still)).NotTo(actuatortest.BeGone())
		Expect(s.Advance(gone - still)).To(actuatortest.BeGone())
		Expect(methods()).To(HaveEach(actuatortest.Orphan))
	},
		Entry("after ten seconds of failures", errors.New("down"), 9*time.Second, 13*time.Second),
		Entry("whatever delay they ask for", actuator.RetryAfter(errors.New("throttled"), time.Hour), 9*time.Second, 13*time.Second),
		Entry("after a call's deadline of progress", actuator.InProgress(1, "queued", time.Second), 170*time.Second, 190*time.Second),
	)

	It("lets go without a deletion when the command line asks, past the pause that holds older extensions", func() {
		s.funcs.OrphanFunc = do(returns(nil))
		s.create()
		s.Edit(func(obj record) {
			obj.Annotations = map[string]string{operation.AnnotationPaused: "true", contract.AnnotationRelease: "now"}
		})
		Expect(s.Restart().Advance(time.Hour).Object().Finalizers).To(BeEmpty())
		Expect(methods()).To(HaveExactElements(actuatortest.Orphan))
	})
})

var _ = Describe("An orphan on a real cluster", func() {
	var r *rig[record]
	BeforeEach(func() { r = newRig(newRecord) })

	It("says that its policy cannot be read, before and during the deletion", func() {
		r.running()
		r.annotate(policyKey, "keep")
		Eventually(r.events).Should(ContainElement(And(HavePrefix("Warning UnreadableSwitch"), ContainSubstring(`deletion-policy="keep"`))))
		r.delete()
		Eventually(r.events).Should(ContainElement(HavePrefix("Warning PolicyUnreadable: The deletion waits")))
		Expect(r.isGone()).To(BeFalse())
	})

	It("names the marks that remain", func() {
		r.funcs.OrphanFunc = do(returns(actuator.Terminal(errors.New("the tag owner=subject is still there"))))
		r.opts.DeletionPolicy = operation.PolicyOrphan
		r.running()
		r.delete()
		Eventually(r.isGone).Should(BeTrue())
		Eventually(r.events).Should(ContainElement(And(HavePrefix("Warning MarksRemain"), HaveSuffix("the tag owner=subject is still there"))))
	})

	It("cuts short a Delete that is running", func() {
		deleting := newGate()
		r.funcs.DeleteFunc = deleting.call
		r.running()
		r.delete()
		deleting.awaitEntry()
		r.annotate(policyKey, "orphan")
		Eventually(r.isGone).Should(BeTrue())
	})

	It("does not wait for a call that hangs", func() {
		entered, unblock := make(chan struct{}), make(chan struct{})
		defer close(unblock)
		r.opts.Timeout, r.opts.DeletionPolicy = 100*time.Millisecond, operation.PolicyOrphan
		r.funcs.ReconcileFunc = do(func(context.Context, record) error { close(entered); <-unblock; return nil })
		r.start()
		r.create()
		Eventually(entered).Should(BeClosed())
		r.delete()
		Eventually(r.isGone).Should(BeTrue())
	})

	It("finds a dependent that is newer than another orphan's search", func() {
		r.opts.DeletionPolicy = operation.PolicyOrphan
		r.onReconcile()
		r.createSibling("first")
		r.running()
		first := sampleRecord()
		first.Namespace, first.Name = r.namespace, "first"
		Eventually(func() (string, error) {
			return stateOf(first), seed.Client.Get(r.ctx, client.ObjectKeyFromObject(first), first)
		}).Should(Equal("Create/Succeeded"))
		Expect(seed.Client.Delete(r.ctx, first)).To(Succeed())
		Eventually(func() error { return seed.Client.Get(r.ctx, client.ObjectKeyFromObject(first), first) }).ShouldNot(Succeed())

		child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: "child"}}
		Expect(errors.Join(controllerutil.SetOwnerReference(r.get(), child, r.scheme), seed.Client.Create(r.ctx, child))).To(Succeed())
		r.delete()
		Eventually(r.isGone).Should(BeTrue())
		Expect(seed.Client.Get(r.ctx, client.ObjectKeyFromObject(child), child)).To(Succeed())
		Expect(child.OwnerReferences).To(BeEmpty())
	})

	It("stays until its own reference, and no other, is off its dependents", func() {
		r.running()
		other := metav1.OwnerReference{APIVersion: "v1", Kind: "Pod", Name: "other", UID: "other"}
		child := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: "child", OwnerReferences: []metav1.OwnerReference{other}}}
		Expect(controllerutil.SetControllerReference(r.get(), child, r.scheme)).To(Succeed())
		Expect(seed.Client.Create(r.ctx, child)).To(Succeed())

		r.traffic.Disturb(testenv.Always, testenv.About("serviceaccounts/child"), testenv.Refuse(http.StatusForbidden))
		r.patch(`{"metadata":{"annotations":{%q:"orphan",%q:"true"}}}`, policyKey, operation.AnnotationForceDelete)
		r.delete()
		Expect(r.await("Delete/Error").Status.LastError.Description).To(And(ContainSubstring("ServiceAccount child"), ContainSubstring("trellis release")))

		r.traffic.Mend()
		Eventually(r.isGone).Should(BeTrue())
		Expect(seed.Client.Get(r.ctx, client.ObjectKeyFromObject(child), child)).To(Succeed())
		Expect(child.OwnerReferences).To(HaveExactElements(other))
	})
})
