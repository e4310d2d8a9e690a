package migration_test

import (
	"context"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const resourceInState = `{"status":{"resources":[{"name":"tf","resourceRef":{"apiVersion":"v1","kind":"Secret","name":"terraform"}}]}}`

var _ = Describe("A move", func() {
	BeforeEach(needSeeds)

	var t *team
	BeforeEach(func(ctx context.Context) { t = newTeam(ctx) })

	plan := func(ctx context.Context, opts migration.Options) *migration.Plan {
		GinkgoHelper()
		p, err := migration.PlanMove(ctx, t.namespace, a.cluster(), b.cluster(), opts)
		Expect(err).NotTo(HaveOccurred())
		return p
	}
	addState := func(ctx context.Context) {
		a.create(ctx, t.secret("terraform", "state 1"))
		Expect(a.Client.Status().Patch(ctx, t.extension("addon"), mergePatch(resourceInState))).To(Succeed())
	}

	It("copies the Namespace, the Cluster and what the objects name, and says what it leaves", func(ctx context.Context) {
		empty := runtime.RawExtension{Raw: []byte("{}")}
		cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: t.namespace}}
		cluster.Spec.Shoot, cluster.Spec.CloudProfile, cluster.Spec.Seed = empty, empty, &empty
		settings := &corev1.ConfigMap{ObjectMeta: t.meta("settings"), Data: map[string]string{"size": "large"}}
		settings.Finalizers = []string{"example.test/keep"}
		settings.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: "owner", UID: "1"}}
		bastion := &extensionsv1alpha1.Bastion{ObjectMeta: t.meta("door")}
		bastion.Spec.Type, bastion.Spec.UserData, bastion.Spec.Ingress = "none", []byte("x"), []extensionsv1alpha1.BastionIngressPolicy{}
		a.create(ctx, cluster, settings, bastion, t.secret("unnamed", "x"))
		addState(ctx)
		configured := t.extension("configured")
		configured.Labels = map[string]string{"tier": "web"}
		configured.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(
			`{"configMapRef":{"name":"settings"},"secretName":"absent","tlsSecretRef":{"name":"tls","namespace":"other"}}`)}
		t.add(ctx, configured)
		a.patch(ctx, t.home(), `{"metadata":{"labels":{%q:"shoot"},"annotations":{"owner":"team"}}}`, constants.GardenRole)

		p := plan(ctx, patient)
		Expect(p.Objects).To(ConsistOf("widget/gear", "extension/addon", "extension/configured"))
		Expect(p.Copies).To(ConsistOf("cluster/"+t.namespace, "secret/credentials", "secret/terraform", "configmap/settings"))
		Expect(p.Notes).To(ConsistOf(ContainSubstring("bastion/door"), ContainSubstring("secret/absent"), ContainSubstring("secret/tls in the namespace other")))
		Expect(p.Run(ctx)).To(Succeed())

		t.expectOnlyIn(ctx, b)
		Expect(read(ctx, b, configured)).To(And(HaveField("Spec", configured.Spec), HaveField("Labels", configured.Labels),
			HaveField("Status.LastOperation.Type", gardencorev1beta1.LastOperationTypeRestore)))
		Expect(read(ctx, b, t.extension("addon")).Status.Resources).To(ConsistOf(HaveField("ResourceRef.Name", "terraform")))
		Expect(read(ctx, b, settings)).To(And(HaveField("Data", settings.Data), HaveField("Finalizers", BeEmpty()), HaveField("OwnerReferences", BeEmpty())))
		Expect(read(ctx, b, cluster).Spec).To(Equal(cluster.Spec))
		Expect(read(ctx, b, t.home())).To(And(HaveField("Labels", HaveKey(constants.GardenRole)), HaveField("Annotations", HaveKey("owner"))))
		Expect(b.exists(ctx, t.secret("unnamed", ""))).To(BeFalse())
		Expect(read(ctx, a, t.home()).Annotations).To(HaveKeyWithValue(operation.AnnotationMovedTo, b.id(ctx)))
		Expect(p.LeftBehind(ctx)).To(Equal([]string{"bastion/door", "configmap/settings", "secret/credentials", "secret/terraform", "secret/unnamed"}))
	})

	It("copies more when asked, but never an extension object as a plain one", func(ctx context.Context) {
		service := &corev1.Service{ObjectMeta: t.meta("web"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
		a.create(ctx, service, &corev1.ConfigMap{ObjectMeta: t.meta("kube-root-ca.crt")}, t.secret("tls", "key"), t.secret("unnamed", "x"))
		p := plan(ctx, migration.Options{Patience: patience, Include: []string{"svc", "secret/tls", "secrets/tls", "widgets", "configmaps"}})
		Expect(p.Copies).To(ConsistOf("service/web", "secret/tls", "secret/credentials"))
		Expect(p.Run(ctx)).To(Succeed())
		Expect(read(ctx, b, service).Spec.Ports).To(HaveLen(1))
		Expect(t.tokenIn(ctx, b, "tls")).To(Equal("key"))
	})

	It("has nothing to do when it is done, and can be made the other way", func(ctx context.Context) {
		do(ctx, t.move)
		Eventually(func() []string { return read(ctx, a, t.secret("credentials", "")).Finalizers }).Should(BeEmpty())
		Eventually(func() []string { return read(ctx, b, t.secret("credentials", "")).Finalizers }).Should(ConsistOf("trellis.dev/widget.cloud"))
		Expect(plan(ctx, patient).Steps).To(BeEmpty())
		b.patch(ctx, t.secret("credentials", ""), `{"stringData":{"token":"renewed"}}`)
		do(ctx, t.moveBack)
		t.expectOnlyIn(ctx, a)
		Expect(t.tokenIn(ctx, a, "credentials")).To(Equal("renewed"))
		Expect(read(ctx, b, t.home()).Annotations).To(HaveKeyWithValue(operation.AnnotationMovedTo, a.id(ctx)))
	})

	It("brings a latecomer without undoing the renewal of a Secret on the target", func(ctx context.Context) {
		do(ctx, t.move)
		b.patch(ctx, t.secret("credentials", ""), `{"stringData":{"token":"renewed"}}`)
		late := t.widget("late")
		late.Annotations = map[string]string{constants.GardenerOperation: string(operation.Reconcile)}
		a.create(ctx, late)
		do(ctx, t.move)
		Expect(b.exists(ctx, late)).To(BeTrue())
		Expect(t.tokenIn(ctx, b, "credentials")).To(Equal("renewed"))
	})

	It("goes on to a cluster that the namespace once left for a third", func(ctx context.Context) {
		former := t.home()
		former.Annotations = map[string]string{operation.AnnotationMovedTo: "third"}
		b.create(ctx, former)
		const firstRequest = 3
		Expect(killedAt(ctx, firstRequest, t.move)).To(BeTrue())
		do(ctx, t.abort)
		t.expectOnlyIn(ctx, a)
		Expect(killedAt(ctx, firstRequest, t.move)).To(BeTrue())
		do(ctx, t.move)
		t.expectOnlyIn(ctx, b)
	})

	It("drops the managed fields of an object only if nobody applies it", func(ctx context.Context) {
		applied := &unstructured.Unstructured{}
		applied.SetGroupVersionKind(extensionsv1alpha1.SchemeGroupVersion.WithKind("Extension"))
		applied.SetNamespace(t.namespace)
		applied.SetName("addon")
		applied.SetLabels(map[string]string{"tier": "web"})
		Expect(a.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), client.FieldOwner("flux"))).To(Succeed())
		const firstCopy = 6
		Expect(killedAt(ctx, firstCopy, t.move)).To(BeTrue())
		Expect(read(ctx, a, t.widget("gear")).ManagedFields).To(BeEmpty())
		Expect(read(ctx, a, t.extension("addon")).ManagedFields).To(ContainElement(HaveField("Manager", "flux")))
	})

	It("warns of an object that fails already", func(ctx context.Context) {
		t.fail(a, "Reconcile", "out of addresses")
		gear := t.widget("gear")
		Expect(operation.Request(ctx, a.Client, gear, operation.Reconcile)).To(Succeed())
		Expect(operation.Wait(ctx, a.Client, gear)).To(MatchError(operation.ErrFailed))
		Expect(plan(ctx, patient).Notes).To(ConsistOf(HavePrefix("Failing already: widget/gear.")))
	})

	It("reports a failing Restore, deletes nothing, and goes on once that is mended", func(ctx context.Context) {
		t.fail(b, "Restore", "out of addresses")
		var troubles []string
		opts := hasty
		opts.Progress = func(p migration.Progress) { troubles = append(troubles, p.Trouble) }
		Eventually(func() error { return t.move(ctx, a.cluster(), b.cluster(), opts) }).Should(And(
			MatchError(migration.ErrStalled), MatchError(MatchRegexp("(?s)in seed-b: .*widget/gear: .*out of addresses"))))
		Expect(troubles).To(ContainElement(ContainSubstring("out of addresses")))
		for _, obj := range t.objects {
			Expect(a.exists(ctx, obj)).To(BeTrue())
		}
		t.fail(b, "Restore", "")
		do(ctx, t.move)
		t.expectOnlyIn(ctx, b)
	})

	It("creates nothing while a Migrate fails, and can be aborted then", func(ctx context.Context) {
		t.fail(a, "Migrate", "cannot export")
		Eventually(func() error { return t.move(ctx, a.cluster(), b.cluster(), hasty) }).Should(MatchError(MatchRegexp("in seed-a: .*cannot export")))
		Expect(b.exists(ctx, t.widget("gear"))).To(BeFalse())
		do(ctx, t.abort)
		t.expectOnlyIn(ctx, a)
	})

	It("says that no extension serves an object", func(ctx context.Context) {
		stray := t.extension("stray")
		stray.Spec.Type = "unserved"
		a.create(ctx, stray)
		Expect(plan(ctx, patient).Notes).To(ConsistOf(HavePrefix("Not picked up by any extension: extension/stray.")))
		const cure = "is meant to serve extension/stray, delete them in both clusters"
		Eventually(func() error { return t.move(ctx, a.cluster(), b.cluster(), hasty) }).Should(MatchError(And(
			ContainSubstring(`in seed-b: extension/stray: no extension has picked it up (is one running for the type "unserved"?)`), ContainSubstring(cure))))
		Eventually(func() error { return t.abort(ctx, a.cluster(), b.cluster(), hasty) }).Should(MatchError(ContainSubstring(cure)))

		Expect(a.Client.Delete(ctx, stray)).To(Succeed())
		Expect(b.Client.Delete(ctx, stray)).To(Succeed())
		do(ctx, t.abort)
		t.expectOnlyIn(ctx, a)
	})

	It("ends although others' finalizers keep a source object", func(ctx context.Context) {
		a.patch(ctx, t.widget("gear"), `{"metadata":{"finalizers":["example.test/widget","example.test/other"]}}`)
		p := plan(ctx, patient)
		Expect(p.Run(ctx)).To(Succeed())
		t.expectActiveIn(ctx, b)
		Expect(read(ctx, b, t.widget("gear")).Finalizers).To(ConsistOf("example.test/widget"))
		Expect(p.LeftBehind(ctx)).To(ContainElement("widget/gear"))
		Expect(plan(ctx, patient).Steps).To(BeEmpty())
	})

	It("reports each step of the plan, in order, up to its end", func(ctx context.Context) {
		var finished []string
		p := plan(ctx, migration.Options{Patience: patience, Progress: func(p migration.Progress) {
			if p.Done == p.Total && !strings.HasSuffix(strings.Join(finished, ""), p.Step) {
				finished = append(finished, p.Step)
			}
		}})
		Expect(p.Run(ctx)).To(Succeed())
		Expect(finished).To(Equal(p.Steps))
	})

	Describe("when aborted", func() {
		It("brings back state, and keeps a credential that was renewed at home", func(ctx context.Context) {
			addState(ctx)
			do(ctx, t.move)
			b.patch(ctx, t.secret("terraform", ""), `{"stringData":{"token":"state 2"}}`)
			a.patch(ctx, t.secret("credentials", ""), `{"stringData":{"token":"renewed"}}`)
			do(ctx, t.abort)
			t.expectOnlyIn(ctx, a)
			Expect(t.tokenIn(ctx, a, "terraform")).To(Equal("state 2"))
			Expect(t.tokenIn(ctx, a, "credentials")).To(Equal("renewed"))
		})

		It("leaves the target's own objects at work", func(ctx context.Context) {
			native := &team{namespace: t.namespace}
			native.objects = append(native.objects, t.extension("native"))
			b.create(ctx, t.home(), native.objects[0])
			Expect(operation.Wait(ctx, b.Client, native.objects[0])).To(Succeed())
			do(ctx, t.move)
			do(ctx, t.abort)
			t.expectOnlyIn(ctx, a)
			native.expectOnlyIn(ctx, b)
		})

		It("changes nothing if it has not begun", func(ctx context.Context) {
			traffic := &testenv.Traffic{}
			Expect(t.abort(ctx, a.through(traffic), b.through(traffic), patient)).To(Succeed())
			Expect(traffic.Requests(writes)).To(BeEmpty())
		})
	})
})
