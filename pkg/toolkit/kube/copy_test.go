package kube_test

import (
	"context"

	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/kube"
)

var _ = Describe("CopyCredentials", func() {
	const prefix = "workloadidentity.security.gardener.cloud/"
	var ctx context.Context
	var identity *securityv1alpha1.WorkloadIdentity
	copied := func(credentials client.Object) *corev1.Secret {
		GinkgoHelper()
		key, secret := client.ObjectKey{Namespace: "seed", Name: "dns"}, &corev1.Secret{}
		user := &securityv1alpha1.ContextObject{APIVersion: "core.gardener.cloud/v1beta1", Kind: "Seed", Name: "north", UID: "1"}
		Expect(kube.CopyCredentials(ctx, credentials, key, user)).To(Succeed())
		Expect(actuator.Client(ctx).Get(ctx, key, secret)).To(Succeed())
		return secret
	}
	withToken := func() *corev1.Secret {
		secret := copied(identity)
		secret.Data["token"], secret.Annotations[prefix+"token-renew-timestamp"] = []byte("t"), "later"
		Expect(actuator.Client(ctx).Update(ctx, secret)).To(Succeed())
		return secret
	}
	BeforeEach(func() {
		ctx = with(interceptor.Funcs{}) //nolint:fatcontext // Each spec has its own.
		identity = &securityv1alpha1.WorkloadIdentity{ObjectMeta: named("robot")}
		identity.Spec.TargetSystem = securityv1alpha1.TargetSystem{Type: "aws", ProviderConfig: &runtime.RawExtension{Raw: []byte(`{"role":"r"}`)}}
	})

	It("asks gardenlet for a token", func() {
		secret := copied(identity)
		Expect(secret.Labels).To(Equal(map[string]string{"security.gardener.cloud/purpose": "workload-identity-token-requestor", prefix + "provider": "aws"}))
		Expect(secret.Annotations).To(Equal(map[string]string{
			prefix + "namespace": "ns", prefix + "name": "robot",
			prefix + "context-object": `{"kind":"Seed","apiVersion":"core.gardener.cloud/v1beta1","name":"north","uid":"1"}`,
		}))
		Expect(secret.Data).To(Equal(map[string][]byte{"config": []byte(`{"role":"r"}`)}))
	})

	It("leaves the token alone, until the identity is another", func() {
		before := withToken()
		Expect(copied(identity)).To(Equal(before))
		identity.Name = "other"
		Expect(copied(identity)).To(And(HaveField("Data", Not(HaveKey("token"))), HaveField("Annotations", Not(HaveKey(prefix+"token-renew-timestamp")))))
	})

	It("copies a Secret's data, and stops asking for a token", func() {
		withToken()
		static := &corev1.Secret{Data: map[string][]byte{"key": []byte("k")}}
		secret := copied(static)
		Expect(secret).To(And(HaveField("Data", static.Data), HaveField("Labels", BeEmpty()), HaveField("Annotations", BeEmpty())))
		Expect(copied(static)).To(Equal(secret))
	})

	It("refuses another kind", func() {
		Expect(kube.CopyCredentials(ctx, &corev1.ConfigMap{}, client.ObjectKey{Name: "dns"}, nil)).To(MatchError(ContainSubstring("refer to a Secret or")))
	})
})
