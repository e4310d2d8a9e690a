package webhook_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing/iotest"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/trellis-kit/trellis/internal/standin"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
)

type (
	podRequest    = webhook.Request[*corev1.Pod]
	secretRequest = webhook.Request[*corev1.Secret]
)

// note is the internal form of a ConfigMap.
type note struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	Text string
}

func (n *note) DeepCopyObject() runtime.Object {
	return &note{n.TypeMeta, *n.ObjectMeta.DeepCopy(), n.Text}
}

func addNote(scheme *runtime.Scheme) error {
	scheme.AddKnownTypeWithName(schema.GroupVersionKind{Version: runtime.APIVersionInternal, Kind: "ConfigMap"}, &note{})
	return errors.Join(
		scheme.AddConversionFunc(&corev1.ConfigMap{}, &note{}, func(from, to any, _ conversion.Scope) error {
			*to.(*note) = note{ObjectMeta: from.(*corev1.ConfigMap).ObjectMeta, Text: from.(*corev1.ConfigMap).Data["text"]}
			return nil
		}),
		scheme.AddConversionFunc(&note{}, &corev1.ConfigMap{}, func(from, to any, _ conversion.Scope) error {
			*to.(*corev1.ConfigMap) = corev1.ConfigMap{ObjectMeta: from.(*note).ObjectMeta, Data: map[string]string{"text": from.(*note).Text}}
			return nil
		}))
}

func requestFor(kind, namespace, object string) admission.Request {
	return admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
		UID: "1", Kind: metav1.GroupVersionKind{Version: "v1", Kind: kind}, Namespace: namespace, Object: runtime.RawExtension{Raw: []byte(object)},
	}}
}

func clusterOf(namespace, shoot string) *extensionsv1alpha1.Cluster {
	c := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	c.Spec.CloudProfile.Raw, c.Spec.Seed = []byte("{}"), &runtime.RawExtension{Raw: []byte("{}")}
	c.Spec.Shoot.Raw = fmt.Appendf(nil, `{"metadata":{"name":%q}}`, shoot)
	return c
}

var _ = Describe("A handler", func() {
	const pod = `{"apiVersion":"v1","kind":"Pod","spec":{"future":1,"containers":[{"name":"main","future":2}]}}`
	var c client.Client

	BeforeEach(func() { c = fake.NewClientBuilder().WithScheme(testenv.Scheme()).Build() })

	handlerOf := func(handlers ...webhook.Handler) admission.Handler {
		GinkgoHelper()
		handler, err := webhook.Webhook{Name: "test", Handlers: handlers}.Handler(c)
		Expect(err).NotTo(HaveOccurred())
		return handler
	}
	mutated := func(ctx context.Context, req admission.Request, handlers ...webhook.Handler) []byte {
		GinkgoHelper()
		response := handlerOf(handlers...).Handle(ctx, req)
		Expect(response.Allowed).To(BeTrue(), response.Result.Message)
		patch, err := jsonpatch.DecodePatch(response.Patch)
		Expect(err).NotTo(HaveOccurred())
		result, err := patch.Apply(req.Object.Raw)
		Expect(err).NotTo(HaveOccurred())
		return result
	}
	nothing := func(context.Context, podRequest) error { return nil }

	It("runs mutators in order, and keeps unknown fields where they were", func(ctx context.Context) {
		Expect(mutated(ctx, requestFor("Pod", "a", pod),
			webhook.Mutate(func(_ context.Context, req podRequest) error {
				req.New.Spec.Containers = slices.Insert(req.New.Spec.Containers, 0, corev1.Container{Name: "first"})
				return nil
			}),
			webhook.Mutate(func(_ context.Context, req podRequest) error {
				req.New.Spec.Containers[1].Resources.Claims = []corev1.ResourceClaim{{Name: "c"}}
				return nil
			}),
		)).To(MatchJSON(`{"apiVersion":"v1","kind":"Pod","spec":{"future":1,"containers":[
			{"name":"first","resources":{}},{"name":"main","future":2,"resources":{"claims":[{"name":"c"}]}}]}}`))
	})

	It("sends no patch if nothing changed, nor for a validator's changes", func(ctx context.Context) {
		for _, handler := range []webhook.Handler{webhook.Mutate(nothing), webhook.Validate(func(_ context.Context, req podRequest) error {
			req.New.Name = "changed"
			return nil
		})} {
			response := handlerOf(handler).Handle(ctx, requestFor("Pod", "a", pod))
			Expect(response).To(And(HaveField("Allowed", true), HaveField("Patch", BeEmpty()), HaveField("PatchType", BeNil())))
		}
	})

	It("converts an internal type both ways, with the version's defaults", func(ctx context.Context) {
		Expect(addNote(c.Scheme())).To(Succeed())
		c.Scheme().AddTypeDefaultingFunc(&corev1.ConfigMap{}, func(obj any) { obj.(*corev1.ConfigMap).Name = "default" })
		req := requestFor("ConfigMap", "a", `{"data":{"text":"new","more":"kept"}}`)
		req.OldObject.Raw = []byte(`{"data":{"text":"old"}}`)
		Expect(mutated(ctx, req, webhook.Mutate(func(_ context.Context, req webhook.Request[*note]) error {
			req.New.Text += " " + req.Old.Text + " " + req.New.Name
			return nil
		}))).To(MatchJSON(`{"data":{"text":"new old default","more":"kept"}}`))
	})

	It("takes a kind that the scheme lacks", func(ctx context.Context) {
		handler := webhook.Mutate(func(_ context.Context, req webhook.Request[*unstructured.Unstructured]) error {
			req.New.SetName("named")
			return nil
		})
		Expect(mutated(ctx, requestFor("Thing", "a", `{"kind":"Thing"}`), handler.For(schema.GroupVersionKind{Version: "v1", Kind: "Thing"}))).
			To(MatchJSON(`{"kind":"Thing","metadata":{"name":"named"}}`))
	})

	It("names each field in a denial", func(ctx context.Context) {
		response := handlerOf(webhook.Validate(func(context.Context, podRequest) error {
			spec := field.NewPath("spec")
			return fmt.Errorf("no: %w", field.ErrorList{field.Required(spec.Child("a"), "set it"), field.Invalid(spec.Child("b"), 1, "too\x1bsmall")}.ToAggregate())
		})).Handle(ctx, requestFor("Pod", "a", pod))
		Expect(response.Allowed).To(BeFalse())
		Expect(response.Result.Message).To(Equal(`no: [spec.a: Required value: set it, spec.b: Invalid value: 1: too\x1bsmall]`))
		Expect(response.Result.Details.Causes).To(HaveExactElements(HaveField("Field", "spec.a"), HaveField("Field", "spec.b")))
	})

	DescribeTable("denies what it cannot handle", func(ctx context.Context, kind string, object func() string, code int, message string) {
		response := handlerOf(webhook.Mutate(nothing)).Handle(ctx, requestFor(kind, "a", object()))
		Expect(response.Allowed).To(BeFalse())
		Expect(response.Result).To(And(HaveField("Code", BeEquivalentTo(code)), HaveField("Message", ContainSubstring(message))))
	},
		Entry("another kind", "Node", func() string { return "{}" }, 400, "no handler for"),
		Entry("a field of the wrong type", "Pod", func() string { return `{"spec":{"containers":1}}` }, 400, "spec.containers"),
		Entry("an object over the limit", "Pod", func() string { return `{"x":"` + strings.Repeat("x", 3<<20) + `"}` }, 413, "3 MiB"),
	)

	It("takes an object that only its escapes make large", func(ctx context.Context) {
		object := `{"x":"` + strings.Repeat(`\u003c`, 600_000) + `"}`
		Expect(handlerOf(webhook.Mutate(nothing)).Handle(ctx, requestFor("Pod", "a", object)).Allowed).To(BeTrue())
	})

	DescribeTable("masks credentials in the denial and the log", func(ctx context.Context, fail func(context.Context, secretRequest) error) {
		Expect(c.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "read"}, Data: map[string][]byte{"token": []byte("hunter2-read")}})).To(Succeed())
		sent, err := json.Marshal(corev1.Secret{Data: map[string][]byte{"privateKey": []byte("hunter2\n<line>")}})
		Expect(err).NotTo(HaveOccurred())
		req := requestFor("Secret", "a", string(sent))
		req.OldObject.Raw = []byte(`{"stringData":{"password":"hunter2-old"}}`)
		var logged strings.Builder
		ctx = log.IntoContext(ctx, funcr.New(func(_, line string) { logged.WriteString(line) }, funcr.Options{}))
		response := handlerOf(webhook.Mutate(fail)).Handle(ctx, req)
		Expect(response.Allowed).To(BeFalse())
		for _, text := range []string{response.Result.String(), logged.String()} {
			Expect(text).To(And(ContainSubstring("[redacted]"), Not(ContainSubstring("hunter2"))))
		}
	},
		Entry("of the new object, in a field error", func(_ context.Context, req secretRequest) error {
			return field.Invalid(field.NewPath("data"), string(req.New.Data["privateKey"]), "bad")
		}),
		Entry("of the old one, in a panic", func(_ context.Context, req secretRequest) error { panic(req.Old.StringData["password"]) }),
		Entry("that the mutator added", func(_ context.Context, req secretRequest) error {
			req.New.Data["token"] = []byte("hunter2-added")
			return errors.New("hunter2-added")
		}),
		Entry("that it read", func(ctx context.Context, _ secretRequest) error {
			secret, err := actuator.Secret(ctx, corev1.SecretReference{Name: "read"})
			return errors.Join(err, errors.New(string(secret.Data["token"])))
		}),
	)

	It("writes nothing for a dry run", func(ctx context.Context) {
		req, written := requestFor("Pod", "a", pod), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "written"}}
		req.DryRun = new(true)
		write := func(ctx context.Context, _ podRequest) error { return actuator.Client(ctx).Create(ctx, written) }
		Expect(handlerOf(webhook.Validate(write)).Handle(ctx, req).Allowed).To(BeTrue())
		Expect(c.Get(ctx, client.ObjectKeyFromObject(written), written)).To(MatchError(ContainSubstring("not found")))
	})

	It("decodes a Cluster once for each version, and misses it only in a shoot's namespace", func(ctx context.Context) {
		var seen []*cluster.Cluster
		handler := handlerOf(webhook.Validate(func(ctx context.Context, req podRequest) error {
			found, err := req.Cluster(ctx)
			seen = append(seen, found)
			return err
		}))
		req, resource := requestFor("Pod", "shoot--a--b", pod), clusterOf("shoot--a--b", "first")
		Expect(handler.Handle(ctx, req).Result.Message).To(ContainSubstring("the Cluster shoot--a--b cannot be read"))
		Expect(handler.Handle(ctx, requestFor("Pod", "garden", pod)).Allowed).To(BeTrue())
		Expect(c.Create(ctx, resource)).To(Succeed())
		handler.Handle(ctx, req)
		handler.Handle(ctx, req)
		resource.Spec = clusterOf("", "second").Spec
		Expect(c.Update(ctx, resource)).To(Succeed())
		handler.Handle(ctx, req)
		Expect(seen).To(HaveExactElements(BeNil(), BeNil(), HaveField("ShootName()", "first"), BeIdenticalTo(seen[2]), HaveField("ShootName()", "second")))
	})

	It("never takes a namespace inside a shoot for one of the seed", func(ctx context.Context) {
		Expect(errors.Join(c.Create(ctx, clusterOf("shoot--a--b", "own")), c.Create(ctx, clusterOf("shoot--c--d", "other")))).To(Succeed())
		handler, err := webhook.ForShoot(webhook.Validate(func(ctx context.Context, req podRequest) error {
			found, err := req.Cluster(ctx)
			return errors.Join(err, errors.New(found.ShootName()))
		})).Handler(c)
		Expect(err).NotTo(HaveOccurred())
		req := requestFor("Pod", "shoot--c--d", pod)
		Expect(handler.Handle(standin.WithCaller(ctx, "shoot--a--b"), req).Result.Message).To(Equal("own"))
		Expect(handler.Handle(ctx, req).Result.Message).To(ContainSubstring("webhooktest"))
	})

	DescribeTable("is not made of a faulty Webhook", func(spoil func(*webhook.Webhook), message string) {
		w := webhook.Webhook{Name: "test", Handlers: []webhook.Handler{webhook.Mutate(nothing)}}
		spoil(&w)
		Expect(w.Handler(c)).Error().To(MatchError(ContainSubstring(message)))
	},
		Entry(nil, func(w *webhook.Webhook) { w.Name = "Test" }, "Name"),
		Entry(nil, func(w *webhook.Webhook) { w.Path = "/a/{b}" }, "Path"),
		Entry(nil, func(w *webhook.Webhook) { w.FailurePolicy = "fail" }, "FailurePolicy"),
		Entry(nil, func(w *webhook.Webhook) { w.Timeout = time.Minute }, "Timeout"),
		Entry(nil, func(w *webhook.Webhook) { w.ObjectSelector = webhook.Labelled("a b", "c") }, "ObjectSelector"),
		Entry(nil, func(w *webhook.Webhook) { w.Handlers = nil }, "Handlers"),
		Entry(nil, func(w *webhook.Webhook) { w.Handlers = append(w.Handlers, webhook.Validate(nothing)) }, "mix"),
		Entry(nil, func(w *webhook.Webhook) {
			w.Handlers[0] = webhook.Mutate(func(context.Context, webhook.Request[*note]) error { return nil })
		}, "add *webhook_test.note to the App's scheme"),
	)

	Describe("over HTTP", func() {
		post := func(body io.Reader, length int64) (int, admissionv1.AdmissionReview) {
			GinkgoHelper()
			req, recorder := httptest.NewRequest(http.MethodPost, "/", body), httptest.NewRecorder()
			req.Header.Set("Content-Type", "application/json; charset=utf-8")
			req.ContentLength = length
			handlerOf(webhook.Validate(func(_ context.Context, req podRequest) error {
				return fmt.Errorf("%s by %s, old: %t", req.New.Name, req.Admission.UserInfo.Username, req.Old != nil)
			})).(http.Handler).ServeHTTP(recorder, req)
			var reply admissionv1.AdmissionReview
			Expect(json.Unmarshal(recorder.Body.Bytes(), &reply)).To(Succeed())
			return recorder.Code, reply
		}
		const review = `{"apiVersion": "admission.k8s.io/v1beta1", "request": {"uid": "7", "kind": {"version": "v1", "kind": "Pod"},
			"userInfo": {"username": "ann"}, "object": {"metadata": {"name": "p"}}, "oldObject": null}}`

		It("answers in the version of the request", func() {
			code, reply := post(strings.NewReader(review), -1)
			Expect(code).To(Equal(http.StatusOK))
			Expect(reply).To(And(HaveField("APIVersion", "admission.k8s.io/v1beta1"), HaveField("Response.UID", BeEquivalentTo("7")),
				HaveField("Response.Result.Message", "p by ann, old: false")))
		})

		It("refuses a request that is cut short anywhere", func() {
			for i := range len(review) {
				code, _ := post(strings.NewReader(review[:i]), int64(i))
				Expect(code).To(Equal(http.StatusBadRequest), review[:i])
			}
		})

		It("refuses a request that is too large, unread if it says so", func() {
			code, _ := post(iotest.ErrReader(errors.New("it was read")), 8<<20)
			Expect(code).To(Equal(http.StatusRequestEntityTooLarge))
			body := bytes.NewReader(make([]byte, 16<<20))
			code, _ = post(body, -1)
			Expect(code).To(Equal(http.StatusRequestEntityTooLarge))
			Expect(body.Len()).To(BeNumerically(">", 8<<20))
		})
	})
})
