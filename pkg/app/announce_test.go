package app_test

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/trellis-kit/trellis/internal/presence"
)

var _ = Describe("An extension's announcement", func() {
	BeforeEach(needNamespace)

	announced := func(ctx context.Context) ([]presence.Extension, error) {
		census, err := presence.Read(ctx, coordinationclient.NewForConfigOrDie(seed.Config()))
		return slices.DeleteFunc(census.Extensions, func(e presence.Extension) bool { return e.Lease.Namespace != namespace }), err
	}

	It("is on the leader's Lease, and outlasts the leader", func(ctx context.Context) {
		probe := start("--seed-name=north", "--owner-check", "--worker-name=blue", "--types="+namespace, "--extension-classes=seed")
		Eventually(announced).WithContext(ctx).Should(ConsistOf(And(
			HaveField("Lease.Name", "probe-blue-leader-election"), HaveField("Live", true), HaveField("SeedName", "north"), HaveField("OwnerCheck", true),
			HaveField("Serves", ConsistOf(presence.Service{
				Group: "extensions.gardener.cloud", Kind: "Extension", Types: []string{namespace}, Shard: "blue",
				Classes: []extensionsv1alpha1.ExtensionClass{"seed"},
				Rules:   presence.Rules{Finalizer: "extensions.gardener.cloud/" + namespace, Timeout: metav1.Duration{Duration: 3 * time.Minute}},
			})))))
		Eventually(probe.Terminate()).Should(gexec.Exit(0))
		Expect(announced(ctx)).To(ConsistOf(And(HaveField("Live", false), HaveField("SeedName", "north"))))
	})

	It("is on a Lease of its own for as long as it runs without an election", func(ctx context.Context) {
		probe := start("--leader-election=false", "--types="+namespace)
		start("--leader-election=false", "--types="+namespace+"-b")
		Eventually(announced).WithContext(ctx).Should(And(HaveLen(2), HaveEach(And(HaveField("Live", true), HaveField("OwnerCheck", false)))))
		Eventually(probe.Terminate()).Should(gexec.Exit(0))
		Expect(announced(ctx)).To(HaveLen(1))
	})

	It("is left out in silence where Leases are forbidden", func(ctx context.Context) {
		named := metav1.ObjectMeta{Name: namespace}
		Expect(seed.Client.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: named, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"", "extensions.gardener.cloud", "events.k8s.io"}, Resources: []string{"*"}, Verbs: []string{"*"}},
		}})).To(Succeed())
		Expect(seed.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: namespace}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: namespace}},
		})).To(Succeed())
		config, err := clientcmd.LoadFromFile(seed.Kubeconfig())
		Expect(err).NotTo(HaveOccurred())
		for _, user := range config.AuthInfos {
			user.Impersonate = namespace
		}
		path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		Expect(clientcmd.WriteToFile(*config, path)).To(Succeed())

		probe := start("--leader-election=false", "--log-level=debug", "--kubeconfig="+path)
		Eventually(probe.Err).Should(gbytes.Say(`"level":"debug".*Not announcing this extension`))
		Eventually(stateOf(ctx, create(ctx, "served"))).Should(Equal("Create/Succeeded"))
		Expect(string(probe.Err.Contents())).NotTo(ContainSubstring(`"level":"error"`))
	})
})
