package controller_test

import (
	"context"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.uber.org/mock/gomock"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// beginDeletion has the API server look at the object's finalizers, and then holds the deletion in a webhook until finish is called.
func beginDeletion(r *rig[record]) (finish func()) {
	GinkgoHelper()
	held, released, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	hold := sync.OnceFunc(func() { close(held) })
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, req admission.Request) admission.Response {
		if *req.DryRun {
			return admission.Denied("it is registered")
		}
		hold()
		select {
		case <-released:
		case <-ctx.Done():
		}
		return admission.Allowed("")
	})})
	DeferCleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	hook := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: r.namespace}}
	hook.Webhooks = []admissionregistrationv1.ValidatingWebhook{{
		Name: "hold.example.test", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionregistrationv1.SideEffectClassNone),
		ClientConfig: admissionregistrationv1.WebhookClientConfig{URL: &server.URL, CABundle: authority}, TimeoutSeconds: new(int32(30)),
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: r.namespace}},
		Rules: []admissionregistrationv1.RuleWithOperations{{
			Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Delete},
			Rule:       admissionregistrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"dnsrecords"}},
		}},
	}}
	Expect(seed.Client.Create(r.ctx, hook)).To(Succeed())
	DeferCleanup(seed.Client.Delete, r.ctx, hook)
	Eventually(seed.Client.Delete).WithArguments(r.ctx, objects.Blank(r.obj), client.DryRunAll).Should(MatchError(ContainSubstring("it is registered")))

	go func() { ended <- seed.Client.Delete(r.ctx, objects.Blank(r.obj)) }()
	Eventually(held).Should(BeClosed())
	return func() {
		close(released)
		Eventually(ended).Should(Receive(Succeed()))
	}
}

func readsOf(r *rig[record]) testenv.Match {
	return func(req testenv.Request) bool {
		return !testenv.Writes(req) && testenv.About("dnsrecords/"+r.obj.Name)(req)
	}
}

var _ = Describe("an object that goes during its first call", func() {
	var r *rig[record]
	BeforeEach(func() { r = newRig(newRecord) })

	// duringTheCall starts the extension, and returns once it has forgotten the object.
	duringTheCall := func(happen func()) {
		GinkgoHelper()
		r.onReconcile().DoAndReturn(do(func(context.Context, record) error {
			Expect(r.get().Finalizers).To(ConsistOf(recordFinalizer))
			happen()
			return nil
		}))
		r.start()
		Eventually(r.lastRead.Load).Should(HaveValue(BeEmpty()))
	}

	It("gets its Delete if the API server has overlooked the finalizer", func() {
		r.create()
		finish := beginDeletion(r)
		gomock.InOrder(r.onDelete().Return(actuator.RetryAfter(errBoom, time.Millisecond)), r.onDelete().Return(actuator.InProgress(1, "", time.Millisecond)), r.onDelete())
		duringTheCall(func() {
			finish()
			Expect(r.isGone()).To(BeTrue())
		})
		Eventually(r.mocks.Satisfied).Should(BeTrue())
		Expect(r.events()).To(BeEmpty())
	})

	It("gets its Delete also if the call has ended first", func() {
		r.create()
		finish := beginDeletion(r)
		r.onReconcile()
		r.start()
		r.await("Create/Succeeded")
		r.onDelete()
		finish()
		Eventually(r.mocks.Satisfied).Should(BeTrue())
	})

	It("keeps its Secret for that Delete, though a health check finds the object gone first", func() {
		r.funcs.InputsFunc = secretOfRecord
		r.funcs.HealthTypes = []gardencorev1beta1.ConditionType{"Sound"}
		r.funcs.CheckHealthFunc = func(context.Context, logr.Logger, record, *cluster.Cluster) ([]actuator.Health, error) {
			return nil, nil
		}
		r.putSecret("right-password")
		r.create()
		finish := beginDeletion(r)
		r.onReconcile()
		r.start()
		r.await("Create/Succeeded")
		r.settle()
		Expect(seed.Client.Delete(r.ctx, r.secret())).To(Succeed())
		r.traffic.Disturb(1, readsOf(r), testenv.Precede(func() {
			defer GinkgoRecover()
			Eventually(r.lastRead.Load).Should(HaveValue(BeEmpty()))
			r.lastRead.Store(nil)
			r.putSecret("right-password-2") // The pass that this causes begins after the first has ended.
			Eventually(r.lastRead.Load).Should(HaveValue(BeEmpty()))
		}))
		r.onDelete().DoAndReturn(do(func(ctx context.Context, obj record) error { return requirePassword(ctx, obj, "right-password-2") }))
		finish()
		Eventually(r.mocks.Satisfied).Should(BeTrue())
		Eventually(r.secretFinalizers).Should(ConsistOf("gone"))
		Expect(r.events()).To(BeEmpty())
	})

	It("gets its Delete though the API server fails to answer at first", func() {
		r.create()
		finish := beginDeletion(r)
		r.onReconcile()
		r.start()
		r.await("Create/Succeeded")
		r.traffic.Disturb(2, readsOf(r), testenv.Refuse(http.StatusServiceUnavailable))
		r.onDelete()
		finish()
		Eventually(r.mocks.Satisfied).Should(BeTrue())
	})

	It("is warned of if the API server will not say whether it is gone", func() {
		r.create()
		finish := beginDeletion(r)
		r.onReconcile()
		r.start()
		r.await("Create/Succeeded")
		r.traffic.Disturb(testenv.Always, readsOf(r), testenv.Refuse(http.StatusServiceUnavailable))
		finish()
		Eventually(r.events).Should(ContainElement(HavePrefix("Warning Abandoned: The DNSRecord %s/subject may have been deleted", r.namespace)))
	})

	It("is not warned of if its call has made nothing", func() {
		r.create()
		finish := beginDeletion(r)
		r.onReconcile().Return(actuator.Terminal(actuator.MadeNothing(errBoom)))
		r.start()
		r.await("Create/Error")
		finish()
		Eventually(r.lastRead.Load).Should(HaveValue(BeEmpty()))
		Expect(r.log.Contents()).NotTo(ContainSubstring("Abandoned"))
	})

	It("is warned of if that Delete cannot succeed", func() {
		r.create()
		r.onDelete().Return(actuator.Terminal(errBoom))
		duringTheCall(beginDeletion(r))
		Eventually(r.events).Should(ContainElement(HavePrefix("Warning Abandoned: The object was deleted just as it got its finalizer")))
	})

	DescribeTable("is given up after ten minutes, with a warning, if", func(trouble func()) {
		r.config.Wrap(r.traffic.Wrap)
		live, err := client.New(r.config, client.Options{Scheme: r.scheme})
		Expect(err).NotTo(HaveOccurred())
		clock, recorder := clocktesting.NewFakePassiveClock(time.Now()), events.NewFakeRecorder(10)
		reconciler, err := controller.NewReconciler(controller.Environment{Client: seed.Client, Live: live, Clock: clock, Events: recorder}, r.funcs, r.opts)
		Expect(err).NotTo(HaveOccurred())
		isOverAfter := func(pause time.Duration) bool {
			clock.SetTime(clock.Now().Add(pause))
			result, err := reconciler.Reconcile(r.ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(r.obj)})
			Expect(result.RequeueAfter).To(BeNumerically("<=", 10*time.Minute))
			return err == nil && result.IsZero()
		}
		r.obj.UID, r.obj.Finalizers = "vanished", []string{recordFinalizer}
		reconciler.Vanish(r.obj)
		trouble()

		Expect(isOverAfter(20*time.Minute)).To(BeFalse(), "a long first call takes none of that time")
		Expect(isOverAfter(10*time.Minute - time.Second)).To(BeFalse())
		Expect(recorder.Events).NotTo(Receive())
		isOverAfter(time.Second)
		Expect(recorder.Events).To(Receive(HavePrefix("Warning Abandoned The object was deleted just as it got its finalizer")))
		Expect(isOverAfter(0)).To(BeTrue())
	},
		Entry("Delete keeps failing", func() { r.onDelete().Return(errBoom).Times(3) }),
		Entry("Delete asks for a longer pause", func() { r.onDelete().Return(actuator.RetryAfter(errBoom, 24*time.Hour)).Times(3) }),
		Entry("its Cluster stays away", func() {
			mergePatch(r.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.namespace}}, `{"metadata":{"labels":{"gardener.cloud/role":"shoot"}}}`)
		}),
		Entry("it can no longer be read", func() {
			r.traffic.Disturb(testenv.Always, readsOf(r), testenv.Refuse(http.StatusServiceUnavailable))
		}),
	)

	DescribeTable("gets no Delete", func(happen func()) {
		r.cached = labels.SelectorFromSet(labels.Set{"shard": "ours"})
		r.obj.Labels = map[string]string{"shard": "ours"}
		r.create()
		duringTheCall(happen)
		Expect(r.log.Contents()).NotTo(ContainSubstring("Delete"))
	},
		Entry("if someone removes the finalizer, and then deletes it", func() {
			r.patch(`{"metadata":{"finalizers":null,"annotations":{%q:"true"}}}`, operation.AnnotationPaused) // Or it may be put back.
			r.delete()
		}),
		Entry("if someone deletes it, and then removes the finalizer", func() { r.delete(); r.patch(`{"metadata":{"finalizers":null}}`) }),
		Entry("if it only leaves for another shard", func() { r.patch(`{"metadata":{"labels":{"shard":"theirs"}}}`) }),
	)
})
