package conformance

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	resourcemanagerconfig "github.com/gardener/gardener/pkg/apis/config/resourcemanager/v1alpha1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/resourcemanager/controller/garbagecollector"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/managed"
)

var (
	addonKey       = client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "addon"}
	managedSecrets = client.MatchingLabels{"managed-by": "secrets-manager"}
	dropFinalizers = client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
)

// addonObjects returns those of the add-on's objects that the shoot has.
func addonObjects(ctx context.Context) (found []client.Object) {
	GinkgoHelper()
	for _, obj := range []client.Object{&corev1.ConfigMap{}, &appsv1.Deployment{}, &rbacv1.Role{}, &rbacv1.RoleBinding{}} {
		if err := shootServer.Client.Get(ctx, addonKey, obj); !apierrors.IsNotFound(err) {
			Expect(err).NotTo(HaveOccurred())
			found = append(found, obj)
		}
	}
	return found
}

func servedByAddon(ctx context.Context) map[string]string {
	GinkgoHelper()
	configMap := &corev1.ConfigMap{}
	Expect(shootServer.Client.Get(ctx, addonKey, configMap)).To(Succeed())
	return configMap.Data
}

// greetUntilTrusting asks until the shoot has so many CAs, since a request can overtake a change of the Cluster.
func (s *site) greetUntilTrusting(ctx context.Context, text string, cas int) {
	GinkgoHelper()
	Eventually(func() int {
		s.greet(ctx, text)
		return strings.Count(servedByAddon(ctx)["ca.crt"], "BEGIN CERTIFICATE")
	}).Should(Equal(cas))
}

// delete also plays the shoot's garbage collector, since the resource manager deletes a Deployment in the foreground.
func (s *site) delete(ctx context.Context) {
	GinkgoHelper()
	deletion, server := s.greeting(""), &appsv1.Deployment{}
	Expect(deletion.Destroy(ctx)).To(Succeed())
	Eventually(func() (*metav1.Time, error) {
		err := shootServer.Client.Get(ctx, addonKey, server)
		return server.DeletionTimestamp, err
	}).ShouldNot(BeNil())
	Expect(s.read(ctx, extensionsv1alpha1.ExtensionResource).GetFinalizers()).NotTo(BeEmpty())
	Expect(shootServer.Client.Patch(ctx, server, dropFinalizers)).To(Succeed())
	Expect(deletion.WaitCleanup(ctx)).To(Succeed())
	Expect(addonObjects(ctx)).To(BeEmpty())
}

// collectGarbage runs Gardener's collector, which here spares nothing for being young.
func (s *site) collectGarbage(ctx context.Context) {
	GinkgoHelper()
	collector := garbagecollector.Reconciler{
		TargetClient: client.NewNamespacedClient(s.seed.Client, s.Name), Clock: clock.RealClock{}, MinimumObjectLifetime: new(-time.Minute),
		Config: resourcemanagerconfig.GarbageCollectorControllerConfig{SyncPeriod: &metav1.Duration{}},
	}
	Expect(collector.Reconcile(ctx, reconcile.Request{})).Error().NotTo(HaveOccurred())
}

var _ = Describe("Gardener's resource manager, like its stand-in,", Ordered, ContinueOnFailure, func() {
	var namespace string
	BeforeAll(func(ctx context.Context) {
		needShootServer()
		namespace = source.Namespace(ctx)
		startResourceManager(source, namespace, shootServer)
	})
	managed.Specs(func() managed.Setting {
		return managed.Setting{Seed: source.Client, Shoot: shootServer.Client, Namespace: namespace}
	})
})

var _ = Describe("The add-on, with Gardener's resource manager,", func() {
	var s shoot
	BeforeEach(needShootServer)
	BeforeEach(needAddon)
	BeforeEach(func(ctx context.Context) {
		for _, left := range addonObjects(ctx) {
			Expect(shootServer.Client.Delete(ctx, left)).To(Succeed())
			Expect(client.IgnoreNotFound(shootServer.Client.Patch(ctx, left, dropFinalizers))).To(Succeed())
		}
		s = newShootWithoutCluster(ctx)
		s.Spec.Kubernetes.Version = "1.35.2"
		s.sync(ctx)
	})

	It("is deployed, watched, changed and deleted", func(ctx context.Context) {
		here := newSite(s, trellis)
		deploy(ctx, here.greeting("Hello"))
		Expect(servedByAddon(ctx)).To(HaveKeyWithValue("greeting", "Hello"))
		Expect(addonObjects(ctx)).To(And(HaveLen(4), HaveEach(HaveField("GetLabels()", HaveKeyWithValue(constants.ShootNoCleanup, "true")))))

		By("giving a token that may do what the chart grants, and no more")
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: string(here.accessSecret(ctx).Data["token"]), Audiences: []string{"gardener"}}}
		Expect(shootServer.Client.Create(ctx, review)).To(Succeed())
		Expect(review.Status.User.Username).To(Equal("system:serviceaccount:kube-system:addon"))
		config := shootServer.Config() // Unlike a real shoot's, this server does not take that audience for its own.
		config.Impersonate.UserName = review.Status.User.Username
		account, err := client.New(config, client.Options{})
		Expect(err).NotTo(HaveOccurred())
		Eventually(account.Get).WithArguments(ctx, addonKey, &corev1.ConfigMap{}).Should(Succeed())
		Expect(account.List(ctx, &corev1.SecretList{})).To(Satisfy(apierrors.IsForbidden))

		By("reporting the health of its Deployment")
		conditions := func() []gardencorev1beta1.Condition {
			return s.read(ctx, extensionsv1alpha1.ExtensionResource).GetExtensionStatus().GetConditions()
		}
		health := HaveField("Type", gardencorev1beta1.ShootSystemComponentsHealthy)
		Eventually(conditions).Should(ContainElement(And(health,
			HaveField("Status", Not(Equal(gardencorev1beta1.ConditionTrue))), HaveField("Message", ContainSubstring("kube-system/addon")))))
		server := &appsv1.Deployment{}
		Expect(shootServer.Client.Get(ctx, addonKey, server)).To(Succeed())
		server.Status = appsv1.DeploymentStatus{ObservedGeneration: server.Generation, Conditions: []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue}}}
		Expect(shootServer.Client.Status().Update(ctx, server)).To(Succeed())
		Eventually(conditions).Should(ContainElement(And(health, HaveField("Status", gardencorev1beta1.ConditionTrue))))

		By("writing nothing when nothing has changed, also after a restart")
		Expect(here.door.Requests(here.besidesStatus)).NotTo(BeEmpty())
		here.serveWith(trellis)
		here.door.Forget()
		deploy(ctx, here.greeting("Hello"))
		deploy(ctx, here.greeting("Hello"))
		Expect(here.door.Requests(here.besidesStatus)).To(BeEmpty())

		deploy(ctx, here.greeting("Good evening"))
		Expect(servedByAddon(ctx)).To(HaveKeyWithValue("greeting", "Good evening"))

		here.delete(ctx)
		Expect(here.managedResources(ctx)).To(BeEmpty())
		here.collectGarbage(ctx)
		Expect(here.secrets(ctx)).To(BeEmpty())
	})

	It("does not wait for a hibernated shoot, and catches up when it wakes", func(ctx context.Context) {
		here := newSite(s, trellis)
		deploy(ctx, here.greeting("Hello"))
		s.Spec.Hibernation, s.Status.IsHibernated = &gardencorev1beta1.Hibernation{Enabled: new(true)}, true
		s.sync(ctx)
		kill(here.resourceManager)
		deploy(ctx, here.greeting("Good morning"))
		Expect(servedByAddon(ctx)).To(HaveKeyWithValue("greeting", "Hello"))

		s.Spec.Hibernation.Enabled = new(false)
		s.sync(ctx)
		waking := here.greeting("Good morning")
		Expect(waking.Deploy(ctx)).To(Succeed())
		Eventually(func() *gardencorev1beta1.LastOperation {
			return s.read(ctx, extensionsv1alpha1.ExtensionResource).GetExtensionStatus().GetLastOperation()
		}).Should(HaveField("Description", ContainSubstring("Waiting for ManagedResource")))
		startResourceManager(s.seed, s.Name, shootServer)
		Expect(waking.Wait(ctx)).To(Succeed())
		Expect(servedByAddon(ctx)).To(HaveKeyWithValue("greeting", "Good morning"))
		here.delete(ctx)
	})

	It("stays while its objects cannot be deleted, and goes when the Shoot is deleted by force", func(ctx context.Context) {
		here := newSite(s, trellis)
		deploy(ctx, here.greeting("Hello"))
		kill(here.resourceManager)
		deletion := here.greeting("")
		Expect(deletion.Destroy(ctx)).To(Succeed())
		Eventually(func() *metav1.Time { return here.managedResource(ctx).DeletionTimestamp }).ShouldNot(BeNil())
		Expect(s.read(ctx, extensionsv1alpha1.ExtensionResource).GetFinalizers()).NotTo(BeEmpty())

		s.markForForceDeletion(ctx)
		Expect(deletion.WaitCleanup(ctx)).To(Succeed())
		Expect(here.secrets(ctx)).To(BeEmpty())
		Expect(addonObjects(ctx)).To(HaveLen(4))
	})

	It("survives the collection of a Secret that it uses again", func(ctx context.Context) {
		here := newSite(s, trellis)
		deploy(ctx, here.greeting("A"))
		reused := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Name, Name: here.managedResource(ctx).Spec.SecretRefs[0].Name}}
		deploy(ctx, here.greeting("B"))
		here.door.Disturb(1, testenv.Patches(reused.Name), testenv.Precede(func() {
			defer GinkgoRecover()
			here.collectGarbage(ctx)
			Expect(here.secrets(ctx)).NotTo(ContainElement(HaveField("Name", reused.Name)))
		}))
		deploy(ctx, here.greeting("A"))
		Expect(here.door.Pending()).To(BeZero())
		Expect(servedByAddon(ctx)).To(HaveKeyWithValue("greeting", "A"))

		By("and of one that the collector had chosen before, but deletes after the pass")
		Expect(s.seed.Client.Delete(ctx, reused)).To(Succeed())
		deploy(ctx, here.greeting("A"))
		here.collectGarbage(ctx)
		Expect(here.secrets(ctx, client.HasLabels{"resources.gardener.cloud/garbage-collectable-reference"})).To(ConsistOf(HaveField("Name", reused.Name)))
		here.delete(ctx)
	})

	It("keeps a token that is renewed while it sets its access secret right", func(ctx context.Context) {
		here := newSite(s, trellis)
		deploy(ctx, here.greeting("Hello"))
		access := here.accessSecret(ctx)
		edit := func(format, annotation string) {
			Expect(s.seed.Client.Patch(ctx, access, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, annotation)))).To(Succeed())
		}
		edit(`{"metadata":{"annotations":{%q:"1h"}}}`, resourcesv1alpha1.ServiceAccountTokenExpirationDuration)

		isPatch := func(r testenv.Request) bool {
			return r.Method == http.MethodPatch && testenv.About("secrets/"+access.Name)(r)
		}
		here.door.Disturb(1, isPatch, testenv.Precede(func() {
			defer GinkgoRecover()
			edit(`{"data":null,"metadata":{"annotations":{%q:null}}}`, resourcesv1alpha1.ServiceAccountTokenRenewTimestamp)
			here.accessSecret(ctx)
		}))
		deploy(ctx, here.greeting("Hello"))
		Expect(here.door.Requests(isPatch)).To(ContainElements(HaveField("Code", http.StatusConflict), HaveField("Code", http.StatusOK)))
		Expect(here.door.Requests(isPatch)).To(HaveEach(HaveField("Body", Not(MatchRegexp(`"data"|token-renew`)))))
		Expect(here.accessSecret(ctx).Annotations).To(And(
			HaveKey(resourcesv1alpha1.ServiceAccountTokenRenewTimestamp), Not(HaveKey(resourcesv1alpha1.ServiceAccountTokenExpirationDuration))))
		here.delete(ctx)
	})

	DescribeTable("moves in the middle of a rotation, and keeps its objects and CAs though the migration is repeated", func(ctx context.Context, from, to library) {
		here := newSite(s, from)
		here.greet(ctx, "Hello")
		here.rotate(ctx, gardencorev1beta1.RotationPreparing)
		here.greetUntilTrusting(ctx, "Hello", 2)
		before := addonObjects(ctx)

		leaving := here.greeting("Hello")
		migrate(ctx, leaving)
		migrate(ctx, leaving)
		state := s.saveState(ctx)
		destroy(ctx, leaving)
		Expect(here.managedResources(ctx)).To(BeEmpty())
		Expect(here.secrets(ctx)).NotTo(ContainElement(HaveField("Name", HavePrefix("shoot-access-"))))
		Expect(s.saveState(ctx).Spec.Gardener).To(Equal(state.Spec.Gardener))
		Expect(addonObjects(ctx)).To(Equal(before))

		there := newSite(s.on(ctx, destination), to)
		there.arrive(ctx, state, "Hello")
		Expect(addonObjects(ctx)).To(Equal(before))
		there.accessSecret(ctx)
		there.rotate(ctx, gardencorev1beta1.RotationCompleting)
		there.greetUntilTrusting(ctx, "Hello", 1)
		Expect(before[0].(*corev1.ConfigMap).Data["ca.crt"]).To(HavePrefix(servedByAddon(ctx)["ca.crt"]))
		there.delete(ctx)
	},
		func(from, to library) string { return fmt.Sprintf("from %s to %s", from, to) },
		Entry(nil, trellis, trellis), Entry(nil, gardener, trellis), Entry(nil, trellis, gardener),
	)

	DescribeTable("changes libraries in each phase of a rotation, and nothing else changes", func(ctx context.Context, one, other library) {
		here := newSite(s, one)
		inSeed := func() []any { // without the status and the token, which the resource manager writes
			access, mr := here.accessSecret(ctx), here.managedResource(ctx)
			delete(access.Annotations, resourcesv1alpha1.ServiceAccountTokenRenewTimestamp)
			immutable := slices.DeleteFunc(here.secrets(ctx), func(s corev1.Secret) bool { return s.Name == access.Name })
			return []any{immutable, access.UID, access.Labels, access.Annotations, mr.UID, mr.Generation, mr.Labels, mr.Annotations}
		}
		for _, step := range []struct {
			phase gardencorev1beta1.CredentialsRotationPhase
			cas   int
		}{{"", 1}, {gardencorev1beta1.RotationPreparing, 2}, {gardencorev1beta1.RotationCompleting, 1}} {
			if step.phase != "" {
				here.rotate(ctx, step.phase)
			}
			here.greetUntilTrusting(ctx, "Grüß dich", step.cas)
			Expect(here.secrets(ctx, managedSecrets)).To(HaveLen(step.cas + 1))
			seedBefore, shootBefore := inSeed(), addonObjects(ctx)

			one, other = other, one
			here.serveWith(one)
			here.door.Forget()
			here.greet(ctx, "Grüß dich")
			Expect(inSeed()).To(BeComparableTo(seedBefore))
			Expect(addonObjects(ctx)).To(BeComparableTo(shootBefore))
			if one == trellis {
				Expect(here.door.Requests(here.besidesStatus)).To(BeEmpty())
			}
		}
		here.delete(ctx)
		here.collectGarbage(ctx)
		Expect(here.secrets(ctx)).To(BeEmpty())
	},
		Entry("beginning on Gardener's", gardener, trellis), Entry("beginning on Trellis", trellis, gardener),
	)
})
