package limits_test

import (
	"context"
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
)

func podWith(containers int) []byte {
	return repeated{`{"spec":{"containers":[`, "{},", containers - 1, "{}]}}"}.bytes()
}

// update has a webhook rename a pod.
func update(ctx context.Context, pod, old []byte) admission.Response {
	GinkgoHelper()
	rename := webhook.Mutate(func(_ context.Context, req webhook.Request[*corev1.Pod]) error {
		req.New.Name = "renamed"
		return nil
	})
	handler, err := webhook.Webhook{Name: "test", Handlers: []webhook.Handler{rename}}.Handler(fake.NewFakeClient())
	Expect(err).NotTo(HaveOccurred())
	return handler.Handle(ctx, admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
		Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, Object: runtime.RawExtension{Raw: pod}, OldObject: runtime.RawExtension{Raw: old},
	}})
}

var _ = Describe("A pod of 3 MB of empty containers", func() {
	It("runs out of memory without our limits", func() {
		specs.ExceedsCaps(func() { _ = json.Unmarshal(podWith(1_000_000), &corev1.Pod{}) })
	})

	DescribeTable("is denied by a webhook under the caps", func(ctx SpecContext, containers, oldContainers int) {
		specs.Capped(func() {
			Expect(update(ctx, podWith(containers), podWith(oldContainers))).To(HaveField("Result.Message", ContainSubstring("limit of 50000; make it smaller")))
		})
	}, Entry("as the new object", 1_000_000, 1), Entry("as the old one", 1, 1_000_000))
})

var _ = It("Under the caps, a webhook changes a pod with the longest list that the limits allow", func(ctx SpecContext) {
	specs.Capped(func() {
		Expect(update(ctx, podWith(50_000), podWith(50_000))).To(And(HaveField("Allowed", true), HaveField("Patches", HaveLen(1))))
	})
})
