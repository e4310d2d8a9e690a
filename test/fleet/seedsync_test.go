package fleet_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/trellis-kit/trellis/internal/inventory"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/operation"
)

func beCopyFrom(hubName string) types.GomegaMatcher {
	return HaveField("Annotations", HaveKeyWithValue(v1alpha1.AnnotationCopiedFrom, hubName))
}

func beUnchanged(version string) types.GomegaMatcher { return HaveField("ResourceVersion", version) }

const forceDelete = `metadata: {annotations: {trellis.dev/force-delete: "true"}}`

var _ = Describe("trellis-seedsync", Ordered, ContinueOnFailure, func() {
	var (
		namespace string
		access    *rest.Config
		running   *extension
	)
	BeforeAll(func(ctx SpecContext) {
		namespace, access = hub.Namespace(ctx), documentedAccess(ctx, east, "seedsync", "")
		create(ctx, hub, newKubeconfig(namespace, "europe", access))
		running = startExtension(ctx, "seedsync", namespace, "--resync-period=400ms", "--remote-timeout=2s")
	})

	It("makes the namespace and a marked copy, follows the source, and repairs the copy", func(ctx SpecContext) {
		seed := example[*v1alpha1.Seed]("seedsync/seed.yaml", namespace)
		seed.Annotations = map[string]string{"note": "kept", "gardener.cloud/operation": "reconcile", corev1.LastAppliedConfigAnnotation: "{}"}
		await(ctx, hub, create(ctx, hub, seed), beReady())
		copied := await(ctx, east, seed, beCopyFrom("hub"), HaveField("Spec", seed.Spec), HaveField("Status", BeZero()), HaveField("Finalizers", BeEmpty()))
		Expect(copied.Labels).To(Equal(map[string]string{"example.test/tier": "production", "app.kubernetes.io/managed-by": "trellis-seedsync"}))
		Expect(copied.Annotations).To(And(HaveKeyWithValue("note", "kept"), HaveKey("trellis.dev/copied-keys"), HaveLen(3)))

		edit(ctx, east, seed, "{metadata: {labels: {local: kept}, annotations: {gardener.cloud/operation: migrate}}, spec: {exposeStrategy: NodePort}}")
		edit(ctx, hub, seed, "metadata: {labels: {example.test/tier: null, added: later}}")
		await(ctx, east, seed, HaveField("Spec", seed.Spec), HaveField("Annotations", HaveLen(3)),
			HaveField("Labels", And(HaveKey("local"), HaveKey("added"), Not(HaveKey("example.test/tier")))))

		edit(ctx, hub, seed, "spec: {exposeStrategy: Tunneling}")
		await(ctx, east, seed, HaveField("Spec.ExposeStrategy", v1alpha1.ExposeTunneling))
		remove(ctx, east, seed)
		await(ctx, east, seed, HaveField("UID", Not(Equal(copied.UID))))
		running.expectOnlyReads(4)
	})

	DescribeTable("leaves no copy when the source is deleted", func(ctx SpecContext, copyGoesFirst bool) {
		seed := await(ctx, hub, create(ctx, hub, newSeed(namespace, "doomed", "europe")), beReady())
		if copyGoesFirst {
			remove(ctx, east, seed)
		}
		remove(ctx, hub, seed)
		awaitGone(ctx, hub, seed)
		Expect(isAbsent(ctx, east, seed)).To(BeTrue())
	}, Entry("after the copy", true), Entry("with the copy present", false))

	It("waits for a copy that a finalizer holds", func(ctx SpecContext) {
		seed := await(ctx, hub, create(ctx, hub, newSeed(namespace, "held", "europe")), beReady())
		edit(ctx, east, seed, "metadata: {finalizers: [example.test/hold]}")
		remove(ctx, hub, seed)
		await(ctx, hub, seed, haveCondition("Ready", "False", "Processing", "example.test/hold"))
		edit(ctx, east, seed, "metadata: {finalizers: null}")
		awaitGone(ctx, hub, seed)
	})

	It("refuses an unknown strategy, and lets Seeds go that never had a copy", func(ctx SpecContext) {
		create(ctx, hub, newKubeconfig(namespace, "unheard", silentCluster(afterSpec)))
		invalid, lost := newSeed(namespace, "invalid", "unheard"), newSeed(namespace, "lost", "absent")
		invalid.Spec.ExposeStrategy = "nodeport"
		await(ctx, hub, create(ctx, hub, invalid), failWith(`spec.exposeStrategy: Unsupported value: "nodeport": supported values: "NodePort", "LoadBalancer", "Tunneling"`))
		await(ctx, hub, create(ctx, hub, lost), failWith("create the Secret"))
		for _, seed := range []*v1alpha1.Seed{invalid, lost} {
			remove(ctx, hub, seed)
			awaitGone(ctx, hub, seed)
		}
	})

	It("never changes or deletes a Seed that is no copy, and takes another hub's only when told to", func(ctx SpecContext) {
		stranger := create(ctx, east, newSeed(namespace, "taken", "theirs"))
		seed := newSeed(namespace, "taken", "europe")
		seed.Annotations = map[string]string{"trellis.dev/adopt": "true"}
		await(ctx, hub, create(ctx, hub, seed), failWith("not marked as a copy"))
		remove(ctx, hub, seed)
		awaitGone(ctx, hub, seed)
		await(ctx, east, stranger, beUnchanged(stranger.ResourceVersion))

		edit(ctx, east, stranger, "metadata: {annotations: {trellis.dev/copied-from: other}}")
		await(ctx, hub, create(ctx, hub, newSeed(namespace, "taken", "europe")), failWith(`copy from the hub "other"`))
		edit(ctx, hub, seed, `metadata: {annotations: {trellis.dev/adopt: "true"}}`)
		await(ctx, east, seed, beCopyFrom("hub"), HaveField("Spec", seed.Spec))
	})

	It("acts on no copy, and on no Seed of another namespace", func(ctx SpecContext) {
		copied := newSeed(namespace, "copied", "europe")
		copied.Annotations = map[string]string{v1alpha1.AnnotationCopiedFrom: "above", "gardener.cloud/operation": "reconcile"}
		ignored := []*v1alpha1.Seed{create(ctx, hub, copied), create(ctx, hub, newSeed(hub.Namespace(ctx), "outside", "europe"))}
		await(ctx, hub, create(ctx, hub, newSeed(namespace, "later", "europe")), beReady())
		for _, seed := range ignored {
			Expect(on(ctx, hub, seed)()).To(beUnchanged(seed.ResourceVersion))
		}
	})

	It("has its copies passed over by the tools that make requests", func(ctx SpecContext) {
		seed := await(ctx, hub, create(ctx, hub, newSeed(namespace, "listed", "europe")), beReady())
		kind := inventory.Kind{GroupVersionKind: v1alpha1.SchemeGroupVersion.WithKind("Seed")}
		for server, included := range map[*testenv.Seed]bool{hub: true, east: false} {
			obj := &inventory.Object{}
			obj.SetAnnotations(await(ctx, server, seed).Annotations)
			Expect(kind.Includes(obj)).To(Equal(included))
		}
	})

	It("leaves the copy to the hub that restores the Seed", func(ctx SpecContext) {
		seed := await(ctx, hub, create(ctx, hub, newSeed(namespace, "moving", "europe")), beReady())
		Expect(operation.Request(ctx, hub.Client, seed, operation.Migrate)).To(Succeed())
		await(ctx, hub, seed, HaveField("Finalizers", BeEmpty()))
		remove(ctx, hub, seed)
		edit(ctx, east, seed, "metadata: {annotations: {trellis.dev/copied-from: former}}")
		copied := await(ctx, east, seed)

		restored := newSeed(namespace, "moving", "europe")
		restored.Annotations = map[string]string{"gardener.cloud/operation": "restore"}
		await(ctx, hub, create(ctx, hub, restored), beReady())
		await(ctx, east, seed, beCopyFrom("hub"), HaveField("UID", copied.UID))
	})

	It("serves others while a seed hangs, and shows that it blocks its deletion until forced", func(ctx SpecContext) {
		secret := create(ctx, hub, newKubeconfig(namespace, "silent", silentCluster(afterSpec)))
		silent := create(ctx, hub, newSeed(namespace, "silent", "silent"))
		await(ctx, hub, create(ctx, hub, newSeed(namespace, "healthy", "europe")), beReady())
		await(ctx, hub, silent, HaveField("Status.State", Not(BeNil())))

		remove(ctx, hub, secret)
		remove(ctx, hub, silent)
		awaitWarning(ctx, namespace, "Seed/silent DeleteFailed: .*no answer within 2s.*trellis.dev/force-delete=true")
		await(ctx, hub, silent, HaveField("Status.LastError", HaveValue(HaveField("Description", ContainSubstring("force-delete")))))
		await(ctx, hub, secret, HaveField("Finalizers", ConsistOf("trellis.dev/seed")))

		edit(ctx, hub, silent, forceDelete)
		awaitGone(ctx, hub, silent)
		awaitGone(ctx, hub, secret)
	})

	It("writes nothing, with secretsync, to a seed that is the hub", func(ctx SpecContext) {
		secrets := startExtension(ctx, "secretsync", namespace)
		kubeconfig := create(ctx, hub, newKubeconfig(namespace, "self", hub.Config()))
		source := create(ctx, hub, newSource(namespace, "shared"))
		seed := newSeed(namespace, "self", "self")
		seed.Finalizers = []string{"example.test/hold"}
		await(ctx, hub, create(ctx, hub, seed), beReady(), HaveField("Annotations", BeEmpty()), HaveField("Labels", BeEmpty()))
		Eventually(secrets.metric).WithArguments(`trellis_secretsync_seed_up{seed="self"}`).Should(Equal(1.0))
		Expect(secrets.metric(`trellis_secretsync_(writes|failures)_total.*seed="self"`)).To(BeZero())

		remove(ctx, hub, seed)
		await(ctx, hub, seed, HaveField("Finalizers", ConsistOf("example.test/hold")))
		edit(ctx, hub, seed, "metadata: {finalizers: null}")
		awaitGone(ctx, hub, seed)
		await(ctx, hub, source, beUnchanged(source.ResourceVersion))
		await(ctx, hub, kubeconfig, HaveField("UID", kubeconfig.UID), HaveField("Finalizers", BeEmpty()))
	})
})
