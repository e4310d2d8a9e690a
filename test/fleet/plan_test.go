package fleet_test

import (
	"context"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

var _ = Describe("A plan", func() {
	var namespace string
	BeforeEach(func(ctx SpecContext) {
		namespace = hub.Namespace(ctx)
		create(ctx, hub, newKubeconfig(namespace, "east", east.Config()))
	})
	plan := func(ctx context.Context, name, kind string, obj client.Object, exit int) string {
		GinkgoHelper()
		obj.GetObjectKind().SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind(kind))
		manifest, err := yaml.Marshal(obj)
		Expect(err).NotTo(HaveOccurred())
		path := filepath.Join(GinkgoT().TempDir(), "manifest.yaml")
		Expect(os.WriteFile(path, manifest, 0o600)).To(Succeed())
		run := startExtension(ctx, name, namespace, "--plan="+path, "--kubeconfig="+hub.Kubeconfig())
		Eventually(run.Session).Should(gexec.Exit(exit))
		return string(run.Out.Contents()) + string(run.Err.Contents())
	}

	It("shows the copy that a Seed would get, and then how it would change", func(ctx SpecContext) {
		seed := func(strategy v1alpha1.ExposeStrategy) *v1alpha1.Seed {
			s := newSeed(namespace, "east", "east")
			s.Spec.ExposeStrategy = strategy
			return s
		}
		Expect(plan(ctx, "seedsync", "Seed", seed("NodePort"), 1)).To(MatchRegexp(`(?m)^\s*\+.*exposeStrategy: NodePort`))
		Expect(isAbsent(ctx, east, seed(""))).To(BeTrue())

		startExtension(ctx, "seedsync", namespace)
		await(ctx, hub, create(ctx, hub, seed("NodePort")), beReady())
		copied := await(ctx, east, seed(""))
		plan(ctx, "seedsync", "Seed", seed("NodePort"), 0)
		Expect(plan(ctx, "seedsync", "Seed", seed("Tunneling"), 1)).To(MatchRegexp(`(?ms)^\s*-.*NodePort.*^\s*\+.*Tunneling`))
		Expect(on(ctx, east, copied)()).To(beUnchanged(copied.ResourceVersion))
	})

	It("of a Plant has no changes, but judges the kubeconfig", func(ctx SpecContext) {
		plan(ctx, "plant", "Plant", newPlant(namespace, "east", "east"), 0)
		Expect(plan(ctx, "plant", "Plant", newPlant(namespace, "east", "mistyped"), 2)).To(ContainSubstring("mistyped"))
	})

	It("is something that secretsync does not have", func(ctx SpecContext) {
		Expect(plan(ctx, "secretsync", "Seed", newSeed(namespace, "east", "east"), 2)).To(ContainSubstring("no plan"))
	})
})
