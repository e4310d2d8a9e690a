package fleet_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

const (
	orphan  = "metadata: {annotations: {trellis.dev/deletion-policy: ' Orphan'}}"
	ifEqual = "metadata: {annotations: {trellis.dev/adopt: if-equal}}"
	// released is what "trellis release" writes.
	released = "metadata: {annotations: {trellis.dev/deletion-policy: orphan, trellis.dev/paused: 'true', trellis.dev/release: 'true'}}"
)

func beUnmarked() types.GomegaMatcher {
	return And(HaveField("Labels", BeEmpty()), HaveField("Annotations", Or(BeEmpty(), Equal(map[string]string{v1alpha1.AnnotationSecretType: ""}))))
}

var _ = Describe("Letting go", func() {
	var namespace string
	BeforeEach(func(ctx SpecContext) { namespace = hub.Namespace(ctx) })
	synced := func(ctx context.Context, name string) *corev1.Secret {
		GinkgoHelper()
		return await(ctx, east, create(ctx, hub, newSource(namespace, name)), beCopyFrom("hub"))
	}

	It("of a Seed leaves its copy and its Secrets unmarked, and if-equal takes the copy back", func(ctx SpecContext) {
		seed := addSeed(ctx, hub, namespace, "east", east.Config())
		secretsync := startExtension(ctx, "secretsync", namespace)
		secret, theirs := synced(ctx, "ours"), newSource(namespace, "theirs")
		secretsync.stop()
		theirs.Labels, theirs.Annotations[v1alpha1.AnnotationCopiedFrom] = secret.Labels, "other"
		create(ctx, east, theirs)
		startExtension(ctx, "seedsync", namespace)
		copied := await(ctx, east, await(ctx, hub, seed, beReady()))

		edit(ctx, hub, seed, orphan)
		remove(ctx, hub, seed)
		awaitGone(ctx, hub, seed)
		Expect(on(ctx, east, seed)()).To(And(beUnmarked(), HaveField("UID", copied.UID)))
		Expect(on(ctx, east, secret)()).To(And(beUnmarked(), haveValue("first value")))
		Expect(on(ctx, east, theirs)()).To(beUnchanged(theirs.ResourceVersion))

		again := newSeed(namespace, "east", "east")
		again.Spec.ExposeStrategy = v1alpha1.ExposeNodePort
		await(ctx, hub, create(ctx, hub, again), failWith("trellis.dev/adopt=if-equal"))
		edit(ctx, hub, again, ifEqual)
		await(ctx, hub, again, failWith("differs from the source in its content"))
		edit(ctx, hub, again, "spec: {exposeStrategy: null}")
		await(ctx, east, again, beCopyFrom("hub"), HaveField("UID", copied.UID))
	})

	It("of Seeds works with secretsync alone, and only under the policy", func(ctx SpecContext) {
		deleted, kept := addSeed(ctx, hub, namespace, "east", documentedAccess(ctx, east, "secretsync", "")), addSeed(ctx, hub, namespace, "west", west.Config())
		startExtension(ctx, "secretsync", namespace)
		secret := synced(ctx, "shared")
		await(ctx, west, secret)

		remove(ctx, hub, kept)
		edit(ctx, hub, deleted, orphan)
		remove(ctx, hub, &corev1.Secret{ObjectMeta: named(namespace, "east")})
		awaitWarning(ctx, namespace, "Seed/east KubeconfigUnusable") // Of two deletions at once, either may be seen first.
		remove(ctx, hub, deleted)
		await(ctx, east, secret, beUnmarked(), haveValue("first value"))
		Expect(on(ctx, west, secret)()).To(beCopyFrom("hub"))

		kept = create(ctx, hub, newSeed(namespace, "west", "west"))
		edit(ctx, hub, kept, released)
		await(ctx, west, secret, beUnmarked(), haveValue("first value"))
	})

	It("of one of two Seeds for a cluster unmarks the copies that they share, and if-equal gives them to the other", func(ctx SpecContext) {
		addSeed(ctx, hub, namespace, "east", east.Config())
		twin := addSeed(ctx, hub, namespace, "twin", east.Config())
		startExtension(ctx, "secretsync", namespace)
		secret := synced(ctx, "shared")

		edit(ctx, hub, twin, released)
		awaitWarning(ctx, namespace, "Secret/shared SecretConflict: .*trellis.dev/adopt=if-equal")
		Expect(on(ctx, east, secret)()).To(And(beUnmarked(), haveValue("first value")))
		edit(ctx, hub, secret, ifEqual)
		await(ctx, east, secret, beCopyFrom("hub"), HaveField("UID", secret.UID))
	})

	It("of a source leaves its copies, also while the extension is down, and if-equal takes them back", func(ctx SpecContext) {
		addSeed(ctx, hub, namespace, "east", documentedAccess(ctx, east, "secretsync", ""))
		running := startExtension(ctx, "secretsync", namespace)
		hasty, unseen, unclear := synced(ctx, "hasty"), synced(ctx, "unseen"), synced(ctx, "unclear")
		source := func(name string) *corev1.Secret { return newSource(namespace, name) }
		edit(ctx, hub, hasty, "metadata: {annotations: {trellis.dev/deletion-policy: orphan, trellis.dev/secret-type: null}}")
		await(ctx, east, hasty, beUnmarked(), HaveField("UID", hasty.UID))

		edit(ctx, hub, unseen, orphan)
		edit(ctx, hub, unclear, "metadata: {annotations: {trellis.dev/deletion-policy: keep}}")
		for _, secret := range []*corev1.Secret{unseen, unclear} {
			await(ctx, east, secret, HaveField("Annotations", HaveKey("trellis.dev/deletion-policy")))
		}
		running.stop()
		remove(ctx, hub, source("unseen"))
		remove(ctx, hub, source("unclear"))
		startExtension(ctx, "secretsync", namespace)
		await(ctx, east, unseen, beUnmarked(), haveValue("first value"))
		awaitWarning(ctx, namespace, `Secret/unclear SecretSyncFailed: .*the copy stays.*"keep" cannot be read`)
		Expect(on(ctx, east, unclear)()).To(beCopyFrom("hub"))

		again := source("unseen")
		again.Annotations["trellis.dev/adopt"], again.Data["value"] = "if-equal", []byte("other")
		create(ctx, hub, again)
		awaitWarning(ctx, namespace, "Secret/unseen SecretConflict: .*differs from the source in its content")
		Expect(on(ctx, east, unseen)()).To(And(beUnmarked(), haveValue("first value")))
		edit(ctx, hub, again, "stringData: {value: first value}")
		await(ctx, east, unseen, beCopyFrom("hub"), HaveField("UID", unseen.UID))
	})

	It("is the default under the operator's flag", func(ctx SpecContext) {
		addSeed(ctx, hub, namespace, "east", east.Config())
		startExtension(ctx, "secretsync", namespace, "--deletion-policy=orphan")
		left, doomed := synced(ctx, "left"), synced(ctx, "doomed")
		edit(ctx, hub, doomed, "metadata: {annotations: {trellis.dev/deletion-policy: delete}}")
		remove(ctx, hub, newSource(namespace, "left"))
		remove(ctx, hub, newSource(namespace, "doomed"))
		await(ctx, east, left, beUnmarked())
		awaitGone(ctx, east, doomed)
	})

	It("of a Plant just lets it go", func(ctx SpecContext) {
		create(ctx, hub, newKubeconfig(namespace, "east", east.Config()))
		startExtension(ctx, "plant", namespace)
		plant := await(ctx, hub, create(ctx, hub, newPlant(namespace, "east", "east")), beReady())
		edit(ctx, hub, plant, orphan)
		remove(ctx, hub, plant)
		awaitGone(ctx, hub, plant)
	})
})
