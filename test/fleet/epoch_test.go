package fleet_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	adopting   = `metadata: {annotations: {trellis.dev/adopt: "true"}}`
	copiedKeys = "trellis.dev/copied-keys"
)

// asReleased gives an object the marks of a copy that the first release has made.
func asReleased[T client.Object](obj T, manager string) T {
	annotations := map[string]string{v1alpha1.AnnotationCopiedFrom: "hub", copiedKeys: `{"version":1}`}
	obj.SetAnnotations(annotations)
	obj.SetLabels(map[string]string{"app.kubernetes.io/managed-by": manager})
	return obj
}

// The cluster west is the second hub here, and east is the seed of both.
var _ = Describe("Two hubs", func() {
	var (
		namespace string
		first     *v1alpha1.Seed
	)
	BeforeEach(func(ctx SpecContext) {
		namespace = hub.Namespace(ctx)
		create(ctx, west, &corev1.Namespace{ObjectMeta: named("", namespace)})
		first = addSeed(ctx, hub, namespace, "east", east.Config())
	})
	startOnWest := func(ctx context.Context, name string, args ...string) {
		startExtension(ctx, name, namespace, append(args, "--kubeconfig="+west.Kubeconfig())...)
	}
	addTwin := func(ctx context.Context) *v1alpha1.Seed {
		Eventually(time.Now).Should(BeTemporally(">", first.CreationTimestamp.Add(time.Second)))
		return addSeed(ctx, west, namespace, "east", east.Config())
	}
	source := func(name string) *corev1.Secret { return newSource(namespace, name) }
	// settled returns once the first hub has had the time to act on all that came before.
	settled := func(ctx context.Context, name string) {
		GinkgoHelper()
		await(ctx, east, create(ctx, hub, source(name)))
		remove(ctx, hub, source(name))
		awaitGone(ctx, east, source(name))
	}

	It("under one name leave the Secrets to the later, with no seedsync", func(ctx SpecContext) {
		startExtension(ctx, "secretsync", namespace)
		for _, name := range []string{"shared", "claimed"} {
			await(ctx, east, create(ctx, hub, source(name)))
			later := source(name)
			later.Data["value"] = []byte("later")
			create(ctx, west, later)
		}
		addTwin(ctx)
		startOnWest(ctx, "secretsync")
		shared := await(ctx, east, source("shared"), haveValue("later"))
		awaitWarning(ctx, namespace, "Secret/shared SecretConflict: .*a successor.*clock.*trellis.dev/adopt=true")

		By("adopting, which overtakes the successor")
		await(ctx, east, source("claimed"), haveValue("later"))
		edit(ctx, hub, source("claimed"), adopting)
		claimed := await(ctx, east, source("claimed"), haveValue("first value"))
		edit(ctx, west, source("claimed"), adopting)

		remove(ctx, hub, source("shared"))
		settled(ctx, "marker")
		Expect(on(ctx, east, claimed)()).To(beUnchanged(claimed.ResourceVersion))

		By("letting go of the first hub's Seed")
		edit(ctx, hub, first, released)
		await(ctx, east, claimed, beUnmarked())
		Expect(on(ctx, east, shared)()).To(beUnchanged(shared.ResourceVersion))
	})

	It("never prune a copy whose source they have not held", func(ctx SpecContext) {
		lost := startExtension(ctx, "secretsync", namespace)
		last := await(ctx, east, create(ctx, hub, source("last")))
		await(ctx, east, create(ctx, hub, source("restored")))
		lost.stop()
		for _, name := range []string{"released", "released-with-source"} {
			create(ctx, east, asReleased(source(name), "trellis-secretsync"))
		}
		duplicate := create(ctx, east, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: "duplicate", Labels: last.Labels, Annotations: last.Annotations,
		}})

		create(ctx, west, source("restored"))
		create(ctx, west, source("released-with-source"))
		addTwin(ctx)
		rebuilt := startExtension(ctx, "secretsync", namespace, "--kubeconfig="+west.Kubeconfig())
		for _, name := range []string{"last", "released"} {
			awaitWarningOn(ctx, west, namespace, "Secret/"+name+" SourceMissing: .* stays")
		}
		Eventually(rebuilt.metric).WithArguments(`trellis_secretsync_writes_total.*verb="update"`).Should(Equal(2.0))

		By("pruning, after a restart, what it has held")
		rebuilt.stop()
		remove(ctx, west, source("restored"))
		remove(ctx, west, source("released-with-source"))
		startOnWest(ctx, "secretsync")
		awaitGone(ctx, east, source("restored"))
		awaitGone(ctx, east, source("released-with-source"))
		Expect(on(ctx, east, last)()).To(beUnchanged(last.ResourceVersion))
		Expect(on(ctx, east, duplicate)()).To(beUnchanged(duplicate.ResourceVersion))
		Expect(isAbsent(ctx, east, source("released"))).To(BeFalse())
	})

	It("under one name leave the Seed's copy to the later", func(ctx SpecContext) {
		startExtension(ctx, "seedsync", namespace, "--resync-period=400ms")
		await(ctx, hub, first, beReady())
		startOnWest(ctx, "seedsync")
		second := await(ctx, west, addTwin(ctx), beReady())
		copied := await(ctx, east, first)
		await(ctx, hub, first, failWith("a successor"))
		remove(ctx, hub, first)
		awaitGone(ctx, hub, first)
		Expect(on(ctx, east, copied)()).To(beUnchanged(copied.ResourceVersion))

		remove(ctx, west, second)
		awaitGone(ctx, east, second)
	})

	It("leave the Seed's copy to the rollback when an abandoned target returns", func(ctx SpecContext) {
		startExtension(ctx, "seedsync", namespace)
		first = await(ctx, hub, first, beReady())
		target := addTwin(ctx)
		target.Status.State = first.Status.State
		Expect(west.Client.Status().Update(ctx, target)).To(Succeed())
		Expect(operation.Request(ctx, west.Client, target, operation.Restore)).To(Succeed())

		Eventually(time.Now).Should(BeTemporally(">", time.Now().Add(time.Millisecond)))
		Expect(operation.Request(ctx, hub.Client, first, operation.Restore)).To(Succeed())
		await(ctx, hub, first, beReady(), HaveField("Status.LastOperation.Type", BeEquivalentTo("Restore")))
		copied := await(ctx, east, first)

		startOnWest(ctx, "seedsync", "--seed-name=target")
		await(ctx, west, target, failWith("a successor"))
		remove(ctx, west, target)
		awaitGone(ctx, west, target)
		Expect(on(ctx, east, copied)()).To(beUnchanged(copied.ResourceVersion))
	})
})

var _ = Describe("One hub", func() {
	var namespace string
	BeforeEach(func(ctx SpecContext) { namespace = hub.Namespace(ctx) })
	duplicateOf := func(obj client.Object) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: namespace, Name: "duplicate", Labels: obj.GetLabels(), Annotations: obj.GetAnnotations()}
	}

	It("leaves the duplicate of a copy alone", func(ctx SpecContext) {
		seed := addSeed(ctx, hub, namespace, "east", east.Config())
		startExtension(ctx, "seedsync", namespace)
		startExtension(ctx, "secretsync", namespace)
		source := create(ctx, hub, newSource(namespace, "original"))
		secret := create(ctx, east, &corev1.Secret{ObjectMeta: duplicateOf(await(ctx, east, source))})
		copied := create(ctx, east, &v1alpha1.Seed{ObjectMeta: duplicateOf(await(ctx, east, seed)), Spec: seed.Spec})

		namesake := await(ctx, hub, create(ctx, hub, newSeed(namespace, "duplicate", "east")), failWith("not marked as a copy"))
		edit(ctx, hub, source, "stringData: {value: second}")
		await(ctx, east, source, haveValue("second"))
		remove(ctx, hub, namesake)
		awaitGone(ctx, hub, namesake)
		remove(ctx, hub, source)
		awaitGone(ctx, east, source)
		Expect(on(ctx, east, secret)()).To(beUnchanged(secret.ResourceVersion))
		Expect(on(ctx, east, copied)()).To(beUnchanged(copied.ResourceVersion))
	})

	It("leaves the first release's copy of a Seed as it is, until that changes", func(ctx SpecContext) {
		seed := addSeed(ctx, hub, namespace, "east", east.Config())
		seed.Status.State = &runtime.RawExtension{Raw: []byte(`{"version":1,"hub":"hub"}`)}
		Expect(hub.Client.Status().Update(ctx, seed)).To(Succeed())
		create(ctx, east, &corev1.Namespace{ObjectMeta: named("", namespace)})
		copied := create(ctx, east, asReleased(newSeed(namespace, "east", "east"), "trellis-seedsync"))
		startExtension(ctx, "seedsync", namespace)
		await(ctx, hub, seed, beReady())
		Expect(on(ctx, east, copied)()).To(beUnchanged(copied.ResourceVersion))

		edit(ctx, hub, seed, "spec: {exposeStrategy: NodePort}")
		await(ctx, east, seed, HaveField("Annotations", HaveKeyWithValue(copiedKeys, ContainSubstring(`"epoch":`))))
		remove(ctx, hub, seed)
		awaitGone(ctx, east, seed)
	})

	It("reads a kubeconfig as Cluster API writes it, and suggests its key", func(ctx SpecContext) {
		create(ctx, hub, &corev1.Secret{
			ObjectMeta: named(namespace, "east-kubeconfig"), Type: "cluster.x-k8s.io/secret", Data: map[string][]byte{"value": kubeconfigOf(east.Config())},
		})
		seed, plant := create(ctx, hub, newSeed(namespace, "east", "east-kubeconfig")), create(ctx, hub, newPlant(namespace, "east", "east-kubeconfig"))
		for _, name := range []string{"seedsync", "secretsync", "plant"} {
			startExtension(ctx, name, namespace)
		}
		const hint = `set secretRef.key to "value"`
		await(ctx, hub, seed, failWith(hint))
		await(ctx, hub, plant, failWith(hint))
		awaitWarning(ctx, namespace, "Seed/east KubeconfigUnusable: .*"+hint)

		edit(ctx, hub, seed, "spec: {secretRef: {key: value}}")
		edit(ctx, hub, plant, "spec: {secretRef: {key: value}}")
		await(ctx, hub, seed, beReady())
		await(ctx, hub, plant, beReady())
		await(ctx, east, create(ctx, hub, newSource(namespace, "sent")))
	})
})
