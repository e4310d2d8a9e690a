package migration_test

import (
	"context"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/operation"
)

var _ = Describe("What no field names", func() {
	BeforeEach(needSeeds)

	var t *team
	BeforeEach(func(ctx context.Context) { t = newSmallTeam(ctx) })
	plan := func(ctx context.Context) (*migration.Plan, error) {
		return migration.PlanMove(ctx, t.namespace, a.cluster(), b.cluster(), patient)
	}
	expectTaken := func(ctx context.Context, names ...string) {
		GinkgoHelper()
		names = append(names, "secret/credentials")
		Expect(plan(ctx)).To(And(HaveField("Copies", ConsistOf(names)), HaveField("Notes", Not(ContainElement(ContainSubstring("but not in"))))))
		Expect(t.backUp(ctx, a).Contents()).To(ContainElements(names))
	}

	It("goes along if a hub syncs it, but not if it is another hub's copy", func(ctx context.Context) {
		copied := t.syncedSecret("copied")
		copied.Annotations[v1alpha1.AnnotationCopiedFrom] = "north"
		a.create(ctx, t.syncedSecret("pull"), copied, t.secret("plain", "x"))
		expectTaken(ctx, "secret/pull")
	})

	It("goes along if an extension's secrets manager persists it, but not if it is one of Gardener's own", func(ctx context.Context) {
		managed := func(name, identity, persist string) *corev1.Secret {
			secret := t.secret(name, "x")
			secret.Labels = map[string]string{"managed-by": "secrets-manager", "manager-identity": identity, "persist": persist}
			return secret
		}
		a.create(ctx, managed("ca-addon", "addon", "true"), managed("server", "addon", ""), managed("ca", "gardenlet", "true"))
		expectTaken(ctx, "secret/ca-addon")
	})

	It("goes along if it is a Network's default kubeconfig, unless the target has its own", func(ctx context.Context) {
		network := &extensionsv1alpha1.Network{ObjectMeta: t.meta("pods")}
		network.Spec.Type, network.Spec.ProviderConfig = "none", &runtime.RawExtension{Raw: []byte(`{"kubeconfigSecretName":"credentials"}`)}
		a.create(ctx, network, t.secret("gardener", "x"))
		expectTaken(ctx)
		a.patch(ctx, network, `{"spec":{"providerConfig":null}}`)
		expectTaken(ctx, "secret/gardener")
		b.create(ctx, t.home(), t.secret("gardener", "theirs"))
		Expect(plan(ctx)).To(HaveField("Notes", ContainElement(HaveSuffix("kept as they are there: secret/gardener."))))
	})

	It("goes along if the object declares it", func(ctx context.Context) {
		a.create(ctx, t.secret("tls", "x"), &corev1.ConfigMap{ObjectMeta: t.meta("settings")})
		a.annotate(ctx, t.widget("gear"), operation.AnnotationCompanions, " Secret/tls,\r\nconfigmaps/settings, pod/web")
		expectTaken(ctx, "secret/tls", "configmap/settings")
		Expect(plan(ctx)).To(HaveField("Notes", ConsistOf(ContainSubstring("not copied: pod/web"))))
	})
})
