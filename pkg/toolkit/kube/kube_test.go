package kube_test

import (
	"context"
	"errors"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/kube"
)

func named(name string, finalizers ...string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "ns", Name: name, Finalizers: finalizers}
}

func with(funcs interceptor.Funcs, objects ...client.Object) context.Context {
	scheme := runtime.NewScheme()
	Expect(errors.Join(corev1.AddToScheme(scheme), securityv1alpha1.AddToScheme(scheme))).To(Succeed())
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).WithInterceptorFuncs(funcs).Build()
	return actuator.WithScope(context.Background(), actuator.Scope{Client: c})
}

var _ = Describe("Delete", func() {
	var deleted []string
	var funcs interceptor.Funcs
	failReads := func(err error) {
		funcs.Get = func(context.Context, client.WithWatch, client.ObjectKey, client.Object, ...client.GetOption) error {
			return err
		}
	}
	BeforeEach(func() {
		deleted = nil
		funcs = interceptor.Funcs{Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
			deleted = append(deleted, obj.GetName())
			return c.Delete(ctx, obj, opts...)
		}}
	})

	It("writes once for each object that is there", func() {
		plain, held := &corev1.Secret{ObjectMeta: named("plain")}, &corev1.Secret{ObjectMeta: named("held", "a.b/c")}
		ctx := with(funcs, plain, held)
		for range 2 {
			Expect(kube.Delete(ctx, &corev1.Secret{ObjectMeta: named("absent")}, plain, held)).To(Succeed())
		}
		Expect(deleted).To(Equal([]string{"plain", "held"}))
	})

	It("passes over a kind that is not installed", func() {
		failReads(&meta.NoKindMatchError{})
		Expect(kube.Delete(with(funcs), &corev1.Secret{ObjectMeta: named("a")})).To(Succeed())
		Expect(deleted).To(BeEmpty())
	})

	It("needs no right to read", func() {
		failReads(apierrors.NewForbidden(corev1.Resource("secrets"), "a", errors.New("no")))
		Expect(kube.Delete(with(funcs), &corev1.Secret{ObjectMeta: named("a")})).To(Succeed())
		Expect(deleted).To(Equal([]string{"a"}))
	})

	It("says what a context without a client lacks", func() {
		Expect(kube.Delete(context.Background())).To(MatchError(ContainSubstring("actuator.WithScope")))
	})
})

var _ = Describe("A reference", func() {
	entry := func(name, apiVersion, kind, target string) gardencorev1beta1.NamedResourceReference {
		return gardencorev1beta1.NamedResourceReference{Name: name, ResourceRef: autoscalingv1.CrossVersionObjectReference{APIVersion: apiVersion, Kind: kind, Name: target}}
	}
	resources := []gardencorev1beta1.NamedResourceReference{
		entry("login", "v1", "Secret", "a"), entry("rules", "v1", "ConfigMap", "a"), entry("late", "v1", "Secret", "b"),
		entry("identity", "security.gardener.cloud/v1alpha1", "WorkloadIdentity", "a"),
	}
	var ctx context.Context
	BeforeEach(func() {
		ctx = with(interceptor.Funcs{}, &corev1.Secret{ObjectMeta: named("ref-a")}, &corev1.ConfigMap{ObjectMeta: named("ref-a")}, //nolint:fatcontext // Each spec starts with a new one.
			&corev1.Secret{ObjectMeta: named("workload-identity-ref-a")}, &securityv1alpha1.WorkloadIdentity{ObjectMeta: named("a")})
	})

	DescribeTable("of the Shoot is read from its copy", func(name string, into client.Object, copyName string) {
		Expect(kube.Referenced(ctx, "ns", resources, name, into)).To(Succeed())
		Expect(into.GetName()).To(Equal(copyName))
	},
		Entry(nil, "login", &corev1.Secret{}, "ref-a"),
		Entry(nil, "rules", &corev1.ConfigMap{}, "ref-a"),
		Entry(nil, "identity", &corev1.Secret{}, "workload-identity-ref-a"),
	)

	DescribeTable("of the Shoot fails with a cure", func(name, message string) {
		Expect(kube.Referenced(ctx, "ns", resources, name, &corev1.Secret{})).To(MatchError(ContainSubstring(message)))
	},
		Entry("if it is not listed", "a", `no entry named "a"; add one`),
		Entry("if it is of another kind, though a Secret has that name", "rules", `spec.resources[1] of the Shoot, named "rules", has the kind "ConfigMap"`),
		Entry("if it is not copied yet", "late", `secrets "ref-b" not found; reconcile the Shoot`),
	)

	It("to a Secret goes through the call's reader, which masks it", func() {
		masking := actuator.WithScope(ctx, actuator.Scope{Client: actuator.Client(ctx), Secret: func(context.Context, client.ObjectKey) (*corev1.Secret, error) {
			return nil, errors.New("the call's reader")
		}})
		Expect(kube.Referenced(masking, "ns", resources, "login", &corev1.Secret{})).To(MatchError("the call's reader"))
		Expect(kube.Credentials(masking, corev1.ObjectReference{APIVersion: "v1", Kind: "Secret", Name: "a"})).Error().To(MatchError("the call's reader"))
	})

	It("to credentials gives an object of their kind", func() {
		ref := corev1.ObjectReference{APIVersion: "security.gardener.cloud/v1alpha1", Kind: "WorkloadIdentity", Namespace: "ns", Name: "a"}
		Expect(kube.Credentials(ctx, ref)).To(BeAssignableToTypeOf(&securityv1alpha1.WorkloadIdentity{}))
		ref.APIVersion, ref.Kind = "v1", "Secret"
		Expect(kube.Credentials(ctx, ref)).Error().To(And(MatchError(apierrors.IsNotFound, "IsNotFound"), MatchError(HaveSuffix("correct credentialsRef.name"))))
		ref.Name = "ref-a"
		Expect(kube.Credentials(ctx, ref)).To(BeAssignableToTypeOf(&corev1.Secret{}))
		ref.Kind = "ConfigMap"
		Expect(kube.Credentials(ctx, ref)).Error().To(MatchError(ContainSubstring("refer to a Secret")))
	})
})
