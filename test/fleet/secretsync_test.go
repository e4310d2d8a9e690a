package fleet_test

import (
	"context"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/lab/dnsserver"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

func haveValue(value string) types.GomegaMatcher {
	return HaveField("Data", Equal(map[string][]byte{"value": []byte(value)}))
}

func addSeed(ctx context.Context, hub *testenv.Seed, namespace, name string, config *rest.Config) *v1alpha1.Seed {
	GinkgoHelper()
	create(ctx, hub, newKubeconfig(namespace, name, config))
	return create(ctx, hub, newSeed(namespace, name, name))
}

// No resync comes within these specs, so all that happens is owed to a watch.
var _ = Describe("trellis-secretsync", Ordered, ContinueOnFailure, func() {
	var (
		namespace string
		relay     *testenv.Relay
		running   *extension
	)
	everywhere := func(ctx context.Context, secret *corev1.Secret, matchers ...types.GomegaMatcher) *corev1.Secret {
		GinkgoHelper()
		await(ctx, west, secret, matchers...)
		return await(ctx, east, secret, matchers...)
	}
	synced := func(ctx context.Context, name string) *corev1.Secret {
		GinkgoHelper()
		source := create(ctx, hub, newSource(namespace, name))
		everywhere(ctx, source, haveValue("first value"))
		return source
	}
	goneEverywhere := func(ctx context.Context, secrets ...*corev1.Secret) {
		GinkgoHelper()
		for _, secret := range secrets {
			awaitGone(ctx, east, secret)
			awaitGone(ctx, west, secret)
		}
	}
	BeforeAll(func(ctx SpecContext) {
		namespace, relay = hub.Namespace(ctx), west.Relay()
		addSeed(ctx, hub, namespace, "east", documentedAccess(ctx, east, "secretsync", ""))
		running = startExtension(ctx, "secretsync", namespace, "--remote-timeout=2s")
	})

	It("copies type and data but no steering key, and gives a new Seed everything", func(ctx SpecContext) {
		plain := create(ctx, hub, &corev1.Secret{ObjectMeta: named(namespace, "plain")})
		source := example[*corev1.Secret]("secretsync/secret.yaml", namespace)
		source.Labels = map[string]string{"team": "a", "resources.gardener.cloud/garbage-collectable-reference": "true"}
		source.Annotations[corev1.LastAppliedConfigAnnotation] = "the password"
		await(ctx, east, create(ctx, hub, source))

		addSeed(ctx, hub, namespace, "west", via(relay.URL(), documentedAccess(ctx, west, "secretsync", "")))
		copied := everywhere(ctx, source, beCopyFrom("hub"), HaveField("Type", corev1.SecretTypeBasicAuth), HaveField("Data", source.Data))
		Expect(copied.Labels).To(Equal(map[string]string{"team": "a", "app.kubernetes.io/managed-by": "trellis-secretsync"}))
		Expect(copied.Annotations).To(And(HaveKeyWithValue(v1alpha1.AnnotationSecretType, "helm"), HaveLen(3)))
		Expect(isAbsent(ctx, east, plain)).To(BeTrue())
	})

	It("follows the source, and restores a deleted copy and an edited one", func(ctx SpecContext) {
		source := synced(ctx, "edited")
		edit(ctx, hub, source, "stringData: {value: second}")
		everywhere(ctx, source, haveValue("second"))

		remove(ctx, west, source)
		edit(ctx, east, source, "{metadata: {labels: {local: kept}}, stringData: {value: tampered, extra: key}}")
		Expect(everywhere(ctx, source, haveValue("second")).Labels).To(HaveKey("local"))
	})

	It("makes a copy anew that cannot be changed into its source", func(ctx SpecContext) {
		source := synced(ctx, "rigid")
		edit(ctx, east, source, "{metadata: {labels: {local: kept}}, immutable: true}")
		Expect(everywhere(ctx, source, HaveField("Immutable", BeNil())).Labels).To(HaveKey("local"))

		edit(ctx, hub, source, "immutable: true")
		everywhere(ctx, source, HaveField("Immutable", HaveValue(BeTrue())))

		// These are what a source that was replaced while the extension was down leaves behind.
		for name, stale := range map[string]func(*corev1.Secret){
			"retyped": func(s *corev1.Secret) { s.Type = "example.test/old" },
			"frozen":  func(s *corev1.Secret) { s.Immutable, s.Data = new(true), nil },
		} {
			old, source := newSource(namespace, name), newSource(namespace, name)
			old.Annotations[v1alpha1.AnnotationCopiedFrom], source.Annotations["trellis.dev/adopt"], source.Immutable = "other", "true", new(true)
			stale(old)
			create(ctx, east, old)
			everywhere(ctx, create(ctx, hub, source), beCopyFrom("hub"), haveValue("first value"), HaveField("Type", corev1.SecretTypeOpaque))
		}
	})

	It("removes the copies of a source that is deleted, terminating or no longer annotated", func(ctx SpecContext) {
		deleted, terminating, plain := synced(ctx, "deleted"), synced(ctx, "terminating"), synced(ctx, "unannotated")
		remove(ctx, hub, deleted)
		edit(ctx, hub, terminating, "metadata: {finalizers: [example.test/hold]}")
		remove(ctx, hub, terminating)
		edit(ctx, hub, plain, "metadata: {annotations: null}")
		goneEverywhere(ctx, deleted, terminating, plain)
	})

	It("reports a stranger in the way, never touches it, and copies when it goes", func(ctx SpecContext) {
		stranger := create(ctx, east, newSource(namespace, "taken"))
		source := create(ctx, hub, newSource(namespace, "taken"))
		await(ctx, west, source, beCopyFrom("hub"))
		awaitWarning(ctx, namespace, "Secret/taken SecretConflict: Secret taken on seed east: .*not marked as a copy")
		Expect(running.metric(`trellis_secretsync_failures_total{reason="SecretConflict",seed="east"}`)).To(BeNumerically(">", 0))
		Eventually(running.metric).WithArguments(`trellis_secretsync_failing_secrets{seed="east"}`).Should(Equal(1.0))

		remove(ctx, hub, source)
		awaitGone(ctx, west, source)
		Eventually(running.metric).WithArguments(`trellis_secretsync_failing_secrets{seed="east"}`).Should(BeZero())
		Expect(on(ctx, east, stranger)()).To(beUnchanged(stranger.ResourceVersion))

		await(ctx, west, create(ctx, hub, newSource(namespace, "taken")))
		remove(ctx, east, stranger)
		await(ctx, east, source, beCopyFrom("hub"))
	})

	It("passes on no copy and no service account's token", func(ctx SpecContext) {
		copied, token := newSource(namespace, "from-above"), newSource(namespace, "token")
		copied.Annotations[v1alpha1.AnnotationCopiedFrom] = "above"
		token.Type, token.Annotations[corev1.ServiceAccountNameKey] = corev1.SecretTypeServiceAccountToken, "default"
		create(ctx, hub, copied)
		create(ctx, hub, token)
		awaitWarning(ctx, namespace, "Secret/token SecretSyncFailed: .*Opaque")
		remove(ctx, hub, token)
		synced(ctx, "later")
		Expect(isAbsent(ctx, east, copied)).To(BeTrue())
	})

	It("serves the others while a seed hangs or has no kubeconfig, and forgets it when it goes", func(ctx SpecContext) {
		silent := create(ctx, hub, newSeed(namespace, "silent", "silent"))
		awaitWarning(ctx, namespace, "Seed/silent KubeconfigUnusable: .*create the Secret")
		create(ctx, hub, newKubeconfig(namespace, "silent", silentCluster(afterSpec)))
		synced(ctx, "meanwhile")
		awaitWarning(ctx, namespace, "Seed/silent SeedUnreachable: .*timed out")
		Expect(running.metric(`trellis_secretsync_seed_up{seed="silent"}`)).To(BeZero())
		Expect(running.metric(`trellis_secretsync_failures_total{reason="SeedUnreachable",seed="silent"}`)).To(BeNumerically(">", 0))

		remove(ctx, hub, silent)
		Eventually(running.metric).WithArguments(`trellis_secretsync_.*seed="silent"`).Should(BeZero())
	})

	It("writes nothing to a seed that is the hub", func(ctx SpecContext) {
		self := addSeed(ctx, hub, namespace, "self", hub.Config())
		Eventually(running.metric).WithArguments(`trellis_secretsync_seed_up{seed="self"}`).Should(Equal(1.0))
		remove(ctx, hub, synced(ctx, "seen-twice"))
		synced(ctx, "seen-later")
		Expect(running.metric(`trellis_secretsync_(writes|failures)_total.*seed="self"`)).To(BeZero())
		remove(ctx, hub, self)
	})

	It("catches up with a seed that was down", func(ctx SpecContext) {
		doomed := synced(ctx, "doomed")
		relay.Cut()
		Eventually(running.metric).WithArguments(`trellis_secretsync_failures_total{reason="SeedUnreachable",seed="west"}`).Should(BeNumerically(">", 0))
		remove(ctx, hub, doomed)
		added := create(ctx, hub, newSource(namespace, "added"))
		await(ctx, east, added)

		relay.Mend()
		goneEverywhere(ctx, doomed)
		await(ctx, west, added)
	})

	It("leaves a moving Seed alone, and afterwards takes over the former hub's copies that have a source", func(ctx SpecContext) {
		seed := newSeed(namespace, "east", "east")
		edit(ctx, hub, seed, "metadata: {annotations: {gardener.cloud/operation: wait-for-state}}")
		Eventually(running.metric).WithArguments(`trellis_secretsync_seed_up{seed="east"}`).Should(BeZero())
		inherited, sourceless := newSource(namespace, "inherited"), newSource(namespace, "sourceless")
		for _, copied := range []*corev1.Secret{sourceless, inherited} {
			copied.Annotations[v1alpha1.AnnotationCopiedFrom] = "former"
			create(ctx, east, copied)
		}
		await(ctx, west, create(ctx, hub, newSource(namespace, "inherited")))
		seed = await(ctx, hub, seed)
		seed.Status.State = &runtime.RawExtension{Raw: []byte(`{"version":1,"hub":"hub","formerHub":"former"}`)}
		Expect(hub.Client.Status().Update(ctx, seed)).To(Succeed())

		edit(ctx, hub, seed, "metadata: {annotations: null}")
		await(ctx, east, inherited, beCopyFrom("hub"), HaveField("UID", inherited.UID))
		Expect(on(ctx, east, sourceless)()).To(beUnchanged(sourceless.ResourceVersion))
	})

	It("removes after a restart what lost its source meanwhile, and then only reads", func(ctx SpecContext) {
		deleted, plain := synced(ctx, "deleted-while-down"), synced(ctx, "unannotated-while-down")
		running.stop()
		remove(ctx, hub, deleted)
		edit(ctx, hub, plain, "metadata: {annotations: null}")

		restarted := startExtension(ctx, "secretsync", namespace, "--resync-period=200ms", "--leader-election=false")
		goneEverywhere(ctx, deleted, plain)
		restarted.expectOnlyReads(12)
		Expect(restarted.metric(`trellis_secretsync_writes_total.*verb="(create|update)"`)).To(BeZero())
		Expect(isAbsent(ctx, east, newSource(namespace, "sourceless"))).To(BeFalse())
	})
})

var _ = Describe("trellis-secretsync, on a hub that has lost the namespace,", func() {
	var namespace string
	BeforeEach(func(ctx SpecContext) {
		namespace = hub.Namespace(ctx)
		create(ctx, hub, newSource(namespace, "revoked"))
	})

	editHome := func(ctx context.Context, patch string) {
		GinkgoHelper()
		edit(ctx, hub, &corev1.Namespace{ObjectMeta: named("", namespace)}, patch)
	}
	// A Seed is looked at again only while its namespace holds it back, and may be judged on a read from before
	// the last look. So the third look from now proves that it is held.
	awaitHeld := func(running *extension) {
		GinkgoHelper()
		const looks = `controller_runtime_reconcile_total{controller="secretsync",result="requeue_after"}`
		Eventually(running.metric).WithArguments(looks).Should(BeNumerically(">=", running.metric(looks)+3))
		Expect(running.metric("trellis_secretsync_(seed_up|failures_total)")).To(BeZero())
	}

	It("serves no Seed that is applied after a move", func(ctx SpecContext) {
		editHome(ctx, "metadata: {annotations: {trellis.dev/moved-to: other}}")
		addSeed(ctx, hub, namespace, "east", east.Config())
		awaitHeld(startExtension(ctx, "secretsync", namespace))
		Expect(isAbsent(ctx, east, newSource(namespace, "revoked"))).To(BeTrue())
	})

	DescribeTable("stops at a mark that is set by hand, and goes on when it is removed", func(ctx SpecContext, change func(context.Context, *corev1.Secret)) {
		copies := func() ([]corev1.Secret, error) {
			var list corev1.SecretList
			err := east.Client.List(ctx, &list, client.InNamespace(namespace))
			return list.Items, err
		}
		addSeed(ctx, hub, namespace, "east", east.Config())
		running := startExtension(ctx, "secretsync", namespace)
		before := *await(ctx, east, newSource(namespace, "revoked"))

		editHome(ctx, "metadata: {annotations: {trellis.dev/moved-to: other}}")
		change(ctx, newSource(namespace, "revoked"))
		awaitHeld(running)
		untouched := HaveExactElements(HaveField("ResourceVersion", before.ResourceVersion))
		Expect(copies()).To(untouched)

		editHome(ctx, "metadata: {annotations: null}")
		Eventually(copies).ShouldNot(untouched)
	},
		Entry("a new source", func(ctx context.Context, _ *corev1.Secret) { create(ctx, hub, newSource(namespace, "new")) }),
		Entry("a changed source", func(ctx context.Context, source *corev1.Secret) {
			edit(ctx, hub, source, "stringData: {value: second}")
		}),
		Entry("a deleted source", func(ctx context.Context, source *corev1.Secret) { remove(ctx, hub, source) }),
	)

	It("stops warning of a seed that it cannot reach", func(ctx SpecContext) {
		addSeed(ctx, hub, namespace, "silent", silentCluster(afterSpec))
		running := startExtension(ctx, "secretsync", namespace, "--remote-timeout=100ms")
		awaitWarning(ctx, namespace, "Seed/silent SeedUnreachable")
		editHome(ctx, "metadata: {annotations: {trellis.dev/moved-to: other}}")
		awaitHeld(running)
	})

	Context("or whose namespace is a shoot's,", func() {
		BeforeEach(func(ctx SpecContext) {
			editHome(ctx, "metadata: {labels: {gardener.cloud/role: shoot}}")
			addSeed(ctx, hub, namespace, "east", east.Config())
		})

		It("waits while the Cluster is missing or the Shoot has failed", func(ctx SpecContext) {
			running := startExtension(ctx, "secretsync", namespace, "--kubeconfig="+hub.Kubeconfig())
			awaitHeld(running)
			cluster := &extensionsv1alpha1.Cluster{ObjectMeta: named("", namespace)}
			cluster.Spec.CloudProfile.Raw, cluster.Spec.Seed = []byte("{}"), &runtime.RawExtension{Raw: []byte("{}")}
			cluster.Spec.Shoot.Raw = []byte(`{"apiVersion":"core.gardener.cloud/v1beta1","kind":"Shoot","status":{"lastOperation":{"state":"Failed"}}}`)
			create(ctx, hub, cluster)
			awaitHeld(running)
			Expect(isAbsent(ctx, east, newSource(namespace, "revoked"))).To(BeTrue())

			edit(ctx, hub, cluster, "spec: {shoot: {status: null}}")
			await(ctx, east, newSource(namespace, "revoked"))
		})

		It("works without the right to read the Cluster", func(ctx SpecContext) {
			startExtension(ctx, "secretsync", namespace)
			await(ctx, east, newSource(namespace, "revoked"))
		})
	})

	It("writes nothing unless the owner check passes", func(ctx SpecContext) {
		server, err := dnsserver.Start("example.test")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(server.Close)
		owner := &extensionsv1alpha1.DNSRecord{ObjectMeta: named(namespace, "fleet-owner")}
		owner.Spec.Type, owner.Spec.Name, owner.Spec.RecordType, owner.Spec.Values = "none", "owner.example.test", "TXT", []string{"other"}
		create(ctx, hub, owner)
		addSeed(ctx, hub, namespace, "east", east.Config())
		running := startExtension(ctx, "secretsync", namespace, "--kubeconfig="+hub.Kubeconfig(),
			"--owner-check", "--owner-dns-server="+server.Addr(), "--owner-check-period=1s")
		Eventually(running.metric).WithArguments("trellis_secretsync_failing_secrets").ShouldNot(BeZero())
		Expect(isAbsent(ctx, east, newSource(namespace, "revoked"))).To(BeTrue())

		remove(ctx, hub, owner)
		await(ctx, east, newSource(namespace, "revoked"))
	})
})
