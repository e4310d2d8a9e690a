package webhooktest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/edit"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/webhooktest"
)

func TestWebhooktest(t *testing.T) { specs.Run(t, "Webhook test kit") }

type (
	podRequest = webhook.Request[*corev1.Pod]
	podCall    = webhooktest.Request[*corev1.Pod]
)

type fatal string

type doomed struct{}

func (doomed) Helper()                           {}
func (doomed) Fatalf(format string, args ...any) { panic(fatal(fmt.Sprintf(format, args...))) }

// failureOf returns the message with which a test fails, or "" if it passes.
func failureOf(test func(webhooktest.TB)) (message string) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case fatal:
			message = string(value)
		default:
			panic(value)
		}
	}()
	test(doomed{})
	return ""
}

func hookOf(handler webhook.Handler) webhook.Webhook {
	return webhook.Webhook{Name: "test", Handlers: []webhook.Handler{handler}}
}

func mutator[T client.Object](change func(req webhook.Request[T])) webhook.Handler {
	return webhook.Mutate(func(_ context.Context, req webhook.Request[T]) error {
		change(req)
		return nil
	})
}

func verdict[T client.Object](handler webhook.Handler, sample T) string {
	return failureOf(func(t webhooktest.TB) {
		webhooktest.Conformance(t, hookOf(handler), webhooktest.Request[T]{New: sample})
	})
}

func newPod() *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "n", Name: "p", Annotations: map[string]string{"a": "b"}}}
	pod.Spec.Containers = []corev1.Container{{Name: "main", Env: []corev1.EnvVar{{Name: "A"}, {Name: "B"}}}, {Name: "other"}}
	pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse("1")}
	pod.Spec.NodeSelector = map[string]string{"a": "b"}
	pod.Spec.Tolerations = []corev1.Toleration{{Key: "a"}, {Key: "b"}}
	return pod
}

var _ = Describe("Call", func() {
	DescribeTable("lends the old object, the Shoot and the other objects, and changes none", func(target webhook.Target, namespace string) {
		hook := hookOf(webhook.Mutate(func(ctx context.Context, req podRequest) error {
			c, clusterErr := req.Cluster(ctx)
			secret, err := actuator.Secret(ctx, corev1.SecretReference{Namespace: "n", Name: "s"})
			if err := errors.Join(clusterErr, err); err != nil {
				return err
			}
			req.New.Spec.Hostname = fmt.Sprintln(req.Admission.Operation, req.Old.Name, c.ShootName(), secret.Name)
			return nil
		}))
		hook.Target = target
		pod, secret := newPod(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "n", Name: "s"}}
		pod.Namespace = namespace
		want := pod.DeepCopy()
		want.Spec.Hostname = "UPDATE p bar s\n"

		got, err := webhooktest.Call(GinkgoT(), hook, podCall{
			New: pod, Old: pod, Objects: []client.Object{secret}, Shoot: &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Name: "bar"}},
		})
		Expect(err).NotTo(HaveOccurred())
		Expect(got).To(BeComparableTo(want))
		Expect(pod.Spec.Hostname + pod.Kind + secret.ResourceVersion).To(BeEmpty())
	},
		Entry("in a seed", webhook.Seed, "n"),
		Entry("for an object with no namespace", webhook.Seed, ""),
		Entry("in a shoot", webhook.Shoot, "kube-system"),
	)

	It("lends the test's own client, and takes no objects beside it", func(ctx SpecContext) {
		seen := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "n", Name: "seen"}}
		hook := hookOf(webhook.Validate(func(ctx context.Context, _ podRequest) error {
			return actuator.Client(ctx).Create(ctx, seen.DeepCopy())
		}))
		req := podCall{New: newPod(), Client: fake.NewFakeClient()}
		Expect(webhooktest.Call(GinkgoT(), hook, req)).To(BeComparableTo(newPod()))
		Expect(req.Client.Get(ctx, client.ObjectKeyFromObject(seen), seen)).To(Succeed())

		req.Shoot = &gardencorev1beta1.Shoot{}
		Expect(failureOf(func(t webhooktest.TB) { _, _ = webhooktest.Call(t, hook, req) })).To(ContainSubstring("put them into the client"))
	})

	It("returns a denial with its fields", func() {
		hook := hookOf(webhook.Validate(func(context.Context, podRequest) error { return field.Required(field.NewPath("spec", "x"), "") }))
		_, err := webhooktest.Call(GinkgoT(), hook, podCall{New: newPod()})
		Expect(err).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
		Expect(err).To(HaveField("ErrStatus.Details.Causes", ConsistOf(HaveField("Field", "spec.x"))))
	})

	DescribeTable("fails the test, rather than seem a denial,", func(hook webhook.Webhook, pod *corev1.Pod, complaint string) {
		Expect(failureOf(func(t webhooktest.TB) { _, _ = webhooktest.Call(t, hook, podCall{New: pod}) })).To(ContainSubstring(complaint))
	},
		Entry("with no object", hookOf(mutator(func(podRequest) {})), nil, "set New"),
		Entry("for an invalid webhook", webhook.Webhook{Name: "test"}, newPod(), "Handlers are empty"),
		Entry("for another kind", hookOf(mutator(func(webhook.Request[*corev1.Secret]) {})), newPod(), "no handler"),
	)
})

var _ = Describe("Conformance", func() {
	It("passes a mutator that sets, removes and reorders", func() {
		Expect(verdict(mutator(func(req podRequest) {
			spec := &req.New.Spec
			edit.Remove(&edit.Find(spec.Containers, "main").Env, "A")
			edit.Set(&spec.Containers, corev1.Container{Name: "other", Image: "x"}, corev1.Container{Name: "new"})
			slices.SortFunc(spec.Containers, func(a, b corev1.Container) int { return len(a.Name) - len(b.Name) })
			spec.Tolerations, spec.NodeSelector = []corev1.Toleration{{Key: "b"}}, map[string]string{"c": "d"}
		}), newPod())).To(BeEmpty())
	})

	It("passes a mutator that only acts on a create", func() {
		Expect(verdict(mutator(func(req podRequest) {
			if req.Old == nil {
				req.New.Spec.Hostname = "h"
			}
		}), newPod())).To(BeEmpty())
	})

	DescribeTable("catches a mutator that", func(change func(*corev1.Container, podRequest), findings ...string) {
		message := verdict(mutator(func(req podRequest) { change(&req.New.Spec.Containers[0], req) }), newPod())
		for _, finding := range findings {
			Expect(message).To(ContainSubstring(finding))
		}
	},
		Entry("ignores the sample", func(*corev1.Container, podRequest) {}, `"It changes the sample"`),
		Entry("panics", func(*corev1.Container, podRequest) { panic("oops") }, "denies the sample", "oops"),
		Entry("appends", func(c *corev1.Container, _ podRequest) { c.Args = append(c.Args, "--x") }, `"It is idempotent"`, "+ ", "--x"),
		Entry("counts updates", func(c *corev1.Container, req podRequest) {
			if c.Image = "x"; req.Old != nil {
				c.Image += req.Old.Spec.Containers[0].Image
			}
		}, `"It is idempotent"`, "update that changes nothing"),
		Entry("skips what the old object has", func(c *corev1.Container, req podRequest) {
			if req.Old == nil || req.Old.Spec.Containers[0].Image == "" {
				c.Image = "x"
			}
		}, `"It is idempotent"`, "update twice"),
		Entry("walks a map", func(c *corev1.Container, _ podRequest) {
			for name := range map[string]bool{"X": true, "Y": true} {
				edit.Set(&c.Env, corev1.EnvVar{Name: name})
			}
		}, `"It is deterministic"`),
		Entry("stamps the time once", func(c *corev1.Container, _ podRequest) {
			edit.Add(&c.Env, corev1.EnvVar{Name: "T", Value: strconv.FormatInt(time.Now().Unix(), 10)})
		}, `"It is deterministic"`),
	)

	It("catches a mutator that passes an unstructured object through a type", func() {
		Expect(verdict(mutator(func(req webhook.Request[*unstructured.Unstructured]) {
			pod := &corev1.Pod{}
			Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(req.New.Object, pod)).To(Succeed())
			pod.Spec.Containers[1].Image = "x"
			whole, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
			Expect(err).NotTo(HaveOccurred())
			containers, _, _ := unstructured.NestedSlice(whole, "spec", "containers")
			Expect(unstructured.SetNestedSlice(req.New.Object, containers, "spec", "containers")).To(Succeed())
		}).For(corev1.SchemeGroupVersion.WithKind("Pod")), newPod())).To(ContainSubstring(".spec.containers[0].fieldOfALaterVersion was lost"))
	})

	Describe("with an embedded document", func() {
		type config struct {
			MTU int `json:"mtu"`
		}
		network := &extensionsv1alpha1.Network{}
		network.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"mtu":1}`)}

		It("catches a mutator that writes it from its own type", func() {
			Expect(verdict(mutator(func(req webhook.Request[*extensionsv1alpha1.Network]) {
				req.New.Spec.ProviderConfig.Raw, _ = json.Marshal(config{MTU: 2})
			}), network)).To(ContainSubstring(".spec.providerConfig.fieldOfALaterVersion was lost"))
		})

		It("passes one that refuses what it does not know", func() {
			Expect(verdict(webhook.Mutate(func(_ context.Context, req webhook.Request[*extensionsv1alpha1.Network]) error {
				_, err := actuator.ProviderConfig[config](req.New)
				req.New.Spec.ProviderConfig.Raw, _ = json.Marshal(config{MTU: 2})
				return err
			}), network)).To(BeEmpty())
		})
	})

	It("catches a mutator that writes the kubelet's file from its own type", func() {
		config := &extensionsv1alpha1.OperatingSystemConfig{}
		config.Spec.Files = []extensionsv1alpha1.File{{Path: "/var/lib/kubelet/config/kubelet"}}
		config.Spec.Files[0].Content.Inline = &extensionsv1alpha1.FileContentInline{Data: "maxPods: 1"}
		Expect(verdict(mutator(func(req webhook.Request[*extensionsv1alpha1.OperatingSystemConfig]) {
			req.New.Spec.Files[0].Content.Inline.Data = "maxPods: 2"
		}), config)).To(ContainSubstring("of the kubelet's configuration was lost"))
	})
})
