package migration_test

import (
	"context"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// keepApplying applies the team's manifests to a seed, as Flux does, until the spec ends. It returns a function
// that waits for a whole further round.
func (t *team) keepApplying(s *seed) (awaitRound func()) {
	manifests := []string{
		`{apiVersion: v1, kind: Namespace, metadata: {name: ` + t.namespace + `}}`,
		`{apiVersion: example.test/v1, kind: Widget, metadata: {name: gear, namespace: ` + t.namespace + `}, spec: {type: cloud, secretRef: {name: credentials}}}`,
		`{apiVersion: extensions.gardener.cloud/v1alpha1, kind: Extension, metadata: {name: addon, namespace: ` + t.namespace + `}, spec: {type: cloud}}`,
	}
	ctx, stop := context.WithCancel(context.Background())
	var rounds atomic.Int32
	stopped := make(chan struct{})
	DeferCleanup(func() { stop(); <-stopped })
	go func() {
		defer GinkgoRecover()
		defer close(stopped)
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			for _, manifest := range manifests {
				obj := &unstructured.Unstructured{}
				Expect(yaml.Unmarshal([]byte(manifest), obj)).To(Succeed())
				err := s.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("kustomize-controller"), client.ForceOwnership)
				Expect(err == nil || ctx.Err() != nil).To(BeTrue(), "%v", err)
			}
			rounds.Add(1)
		}
	}()
	return func() { Eventually(rounds.Load).Should(BeNumerically(">", rounds.Load()+1)) }
}

var _ = Describe("A GitOps tool that keeps applying to the source", func() {
	BeforeEach(needSeeds)

	It("is noticed, does no harm, and has its objects taken up when the namespace moves back", func(ctx context.Context) {
		t := newTeam(ctx)
		awaitRound := t.keepApplying(a)
		awaitRound()
		plan, err := migration.PlanMove(ctx, t.namespace, a.cluster(), b.cluster(), patient)
		Expect(err).NotTo(HaveOccurred())
		Expect(plan.Notes).To(ConsistOf(MatchRegexp(`Flux manages .* 1\. suspend .* 2\. migrate; 3\. point it at seed-b`)))
		Expect(plan.Run(ctx)).To(Succeed())

		expectHarmless := func() {
			GinkgoHelper()
			awaitRound()
			t.expectActiveIn(ctx, b)
			for _, obj := range t.objects {
				again := read(ctx, a, obj)
				Expect(again.GetUID()).NotTo(Equal(obj.GetUID()))
				Expect(again.GetExtensionStatus().GetLastOperation()).To(BeNil())
			}
		}
		expectHarmless()

		By("not taking what it applied for newer than what has moved")
		do(ctx, t.move)
		expectHarmless()

		By("letting it prune")
		Expect(a.Client.Delete(ctx, t.extension("addon"))).To(Succeed())
		expectHarmless()

		do(ctx, t.moveBack)
		awaitRound()
		t.expectOnlyIn(ctx, a)
	})

	It("stops the move if it takes the mark off", func(ctx context.Context) {
		t := newSmallTeam(ctx)
		_, err := frozenAt(ctx, 4, t.move, func() {
			a.patch(ctx, t.home(), `{"metadata":{"annotations":{%q:null}}}`, operation.AnnotationMovedTo)
		})
		Expect(err).To(MatchError(ContainSubstring("in seed-a: something has removed the move's annotations")))
		do(ctx, t.move)
		t.expectOnlyIn(ctx, b)
	})

	It("is noticed by Argo CD's tracking annotation", func(ctx context.Context) {
		t := newSmallTeam(ctx)
		a.annotate(ctx, t.widget("gear"), "argocd.argoproj.io/tracking-id", "app:example.test/Widget:team/gear")
		Expect(migration.PlanMove(ctx, t.namespace, a.cluster(), b.cluster(), patient)).To(HaveField("Notes", ConsistOf(HavePrefix("Argo CD manages widget/gear"))))
	})
})
