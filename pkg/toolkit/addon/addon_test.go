package addon_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/addon"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
	"github.com/trellis-kit/trellis/pkg/toolkit/secrets"
	"github.com/trellis-kit/trellis/pkg/toolkit/shoot"
)

func TestAddon(t *testing.T) { specs.Run(t, "Addon") }

type (
	extension = *extensionsv1alpha1.Extension
	harness   = actuatortest.Harness[extension]
)

var (
	options   = actuatortest.Options{ResourceManager: true, Shoot: &gardencorev1beta1.Shoot{}}
	inSeed    = client.ObjectKey{Namespace: "default", Name: "controller"}
	inShoot   = client.ObjectKey{Namespace: "kube-system", Name: "agent"}
	notFound  = MatchError(apierrors.IsNotFound, "IsNotFound")
	beWaiting = HaveField("Object().Status.LastOperation.State", gardencorev1beta1.LastOperationStateProcessing)
)

func sample(version int) extension {
	obj := &extensionsv1alpha1.Extension{}
	obj.Name, obj.Spec.Type, obj.Spec.ProviderConfig = "sample", "sample", &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"version":%d}`, version)}
	return obj
}

// filling puts the version and a CA into a ConfigMap. In the shoot, version 0 has none, and a negative one is refused.
func filling(key client.ObjectKey, persist bool) func(context.Context, addon.Request[extension], *managedresource.Resource) error {
	return func(ctx context.Context, req addon.Request[extension], r *managedresource.Resource) error {
		config, err := actuator.ProviderConfig[struct {
			Version int `json:"version"`
		}](req.Object)
		if key == inShoot && config.Version < 0 {
			return actuator.Terminal(errors.New("no such version"))
		} else if err != nil || key == inShoot && config.Version == 0 {
			return err
		}
		ca, err := req.Secrets.CA(ctx, secrets.CA{Name: "ca-sample", Persist: persist})
		if err != nil {
			return err
		}
		r.Objects = []client.Object{&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
			Data:       map[string]string{"version": fmt.Sprint(config.Version), "ca": string(ca.BundlePEM())},
		}}
		return nil
	}
}

func described(persist bool) addon.Addon[extension] {
	return addon.Addon[extension]{
		Name: "sample", SecretsIdentity: "sample", Access: []shoot.Access{{Name: "sample"}},
		Resources: []addon.Resource[extension]{
			{Name: "sample-seed", Target: managedresource.Seed, Fill: filling(inSeed, persist)},
			{Name: "sample-shoot", Fill: filling(inShoot, persist)},
		},
	}
}

func built(a addon.Addon[extension]) actuator.Funcs[extension] {
	act, err := a.Actuator()
	Expect(err).NotTo(HaveOccurred())
	return act
}

func suiteOf(act actuator.Funcs[extension]) actuatortest.Suite[extension] {
	return actuatortest.Suite[extension]{
		NewActuator: func(context.Context, client.Client) actuator.Actuator[extension] { return act },
		Object:      sample(1), Change: func(obj extension) { obj.Spec = sample(2).Spec }, Options: options,
	}
}

func versionAt(c client.Client, key client.ObjectKey) (string, error) {
	var found corev1.ConfigMap
	err := c.Get(context.Background(), key, &found)
	return found.Data["version"], err
}

func secretsOf(h *harness) []corev1.Secret {
	var list corev1.SecretList
	Expect(h.Client().List(context.Background(), &list)).To(Succeed())
	return list.Items
}

func patch(c client.Client, obj client.Object, key client.ObjectKey, body string) {
	GinkgoHelper()
	obj.SetNamespace(key.Namespace)
	obj.SetName(key.Name)
	Expect(c.Patch(context.Background(), obj, client.RawPatch(types.MergePatchType, []byte(body)))).To(Succeed())
}

func patchShoot(h *harness, body string) {
	patch(h.Client(), &extensionsv1alpha1.Cluster{}, client.ObjectKey{Name: "default"}, `{"spec":{"shoot":`+body+`}}`)
}

func hibernate(h *harness, asleep bool) {
	patchShoot(h, fmt.Sprintf(`{"spec":{"hibernation":{"enabled":%t}},"status":{"hibernated":%[1]t}}`, asleep))
}

// resourceReads notes the ManagedResources that are read.
type resourceReads struct {
	client.Client
	names []string
}

func (c *resourceReads) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	if obj.GetObjectKind().GroupVersionKind().Kind == "ManagedResource" {
		c.names = append(c.names, key.Name)
	}
	return c.Client.Get(ctx, key, obj, opts...)
}

var _ = Describe("An Addon", func() {
	var h *harness
	BeforeEach(func() {
		h = actuatortest.New(GinkgoT(), built(described(true)), options).Apply(sample(1)).Settle()
		Expect(h).To(actuatortest.BeReady())
	})
	hold := func() {
		patch(h.ShootClient(), &corev1.ConfigMap{}, inShoot, `{"metadata":{"finalizers":["example.test/hold"]}}`)
	}

	It("passes conformance and the sweep", func() {
		suite := suiteOf(built(described(true)))
		suite.MaxFaults = 150
		actuatortest.Conformance(GinkgoT(), suite)
		actuatortest.Sweep(GinkgoT(), suite)
	})

	It("is ready only once the objects are there, and reports the health of both clusters", func() {
		Expect(h.Advance(time.Minute).Object().Status.Conditions).To(ContainElements(
			And(HaveField("Type", gardencorev1beta1.ShootControlPlaneHealthy), HaveField("Status", gardencorev1beta1.ConditionTrue)),
			And(HaveField("Type", gardencorev1beta1.ShootSystemComponentsHealthy), HaveField("Status", gardencorev1beta1.ConditionTrue))))
		hold()
		Expect(h.Apply(sample(0)).Advance(time.Second)).To(beWaiting)
	})

	It("reads each ManagedResource once if all is applied, and still hands every name to an author's Wait", func(ctx context.Context) {
		counting, a := &resourceReads{Client: h.Client()}, described(true)
		ctx = actuator.WithScope(ctx, actuator.Scope{Client: counting})
		Expect(built(a).Reconcile(ctx, logr.Discard(), h.Object(), nil)).To(Succeed())
		Expect(counting.names).To(Equal([]string{"sample-seed", "sample-shoot"}))

		a.Wait = func(_ context.Context, _ string, names ...string) error { return fmt.Errorf("waits for %v", names) }
		Expect(built(a).Reconcile(ctx, logr.Discard(), h.Object(), nil)).To(MatchError("waits for [sample-seed sample-shoot]"))
	})

	It("goes on waiting for a ManagedResource that is right but not yet applied", func(ctx context.Context) {
		ctx = actuator.WithScope(ctx, actuator.Scope{Client: h.Client()})
		changed := h.Object()
		changed.Spec = sample(2).Spec
		for range 2 { // The resource manager does not run in between, so the second pass has nothing to write.
			Expect(built(described(true)).Reconcile(ctx, logr.Discard(), changed, nil)).To(MatchError(ContainSubstring("Waiting for ManagedResource")))
		}
	})

	It("changes no resource if one cannot be filled", func() {
		Expect(h.Apply(sample(-1)).Object().Status.LastError.Description).To(ContainSubstring("no such version"))
		Expect(versionAt(h.Client(), inSeed)).To(Equal("1"))
		Expect(h.Delete().Settle()).To(actuatortest.BeGone())
		Expect(secretsOf(h)).To(BeEmpty())
	})

	It("plans and carries out the removal of an object that is no longer filled in", func() {
		Expect(h.Plan(sample(0))).To(HaveField("Changes", ContainElement(
			And(HaveField("Action", actuator.ChangeDelete), HaveField("Target", "ConfigMap kube-system/agent on the shoot")))))
		Expect(h.Apply(sample(0)).Settle()).To(actuatortest.BeReady())
		Expect(versionAt(h.ShootClient(), inShoot)).Error().To(notFound)
	})

	It("leaves behind, on Migrate, the shoot's objects and the CA but nothing that runs in the seed", func() {
		Expect(h.Migrate().Settle()).To(actuatortest.HaveLastOperation(gardencorev1beta1.LastOperationTypeMigrate, gardencorev1beta1.LastOperationStateSucceeded))
		Expect(versionAt(h.ShootClient(), inShoot)).To(Equal("1"))
		Expect(versionAt(h.Client(), inSeed)).Error().To(notFound)
		Expect(secretsOf(h)).To(ConsistOf(HaveField("Labels", HaveKey("persist")), HaveField("Labels", HaveKey("bundle-for"))))
	})

	It("keeps the seed's controller until the shoot's objects are gone, unless deletion is forced", func() {
		hold()
		Expect(h.Delete().Advance(time.Second)).To(beWaiting)
		Expect(versionAt(h.Client(), inSeed)).To(Equal("1"))
		h.Edit(func(obj extension) { metav1.SetMetaDataAnnotation(&obj.ObjectMeta, "trellis.dev/force-delete", "true") })
		Expect(h.Settle()).To(actuatortest.BeGone())
		Expect(secretsOf(h)).To(BeEmpty())
	})

	It("does not wait for a hibernated shoot, which gets the change when it wakes", func() {
		hibernate(h, true)
		Expect(h.Apply(sample(2)).Settle()).To(actuatortest.BeReady())
		Expect(versionAt(h.Client(), inSeed)).To(Equal("2"))
		Expect(versionAt(h.ShootClient(), inShoot)).To(Equal("1"))
		hibernate(h, false)
		Expect(versionAt(h.Settle().ShootClient(), inShoot)).To(Equal("2"))
	})

	It("can be switched off and on again in a hibernated shoot", func() {
		hibernate(h, true)
		Expect(h.Delete().Settle()).To(actuatortest.BeGone())
		Expect(h.Apply(sample(2)).Settle()).To(actuatortest.BeReady())
		hibernate(h, false)
		Expect(h.Apply(sample(2)).Settle()).To(actuatortest.BeReady())
		Expect(versionAt(h.ShootClient(), inShoot)).To(Equal("2"))
	})

	It("waits for a hibernated shoot that is being deleted", func() {
		hold()
		hibernate(h, true)
		patchShoot(h, `{"metadata":{"deletionTimestamp":"2026-01-01T00:00:00Z"}}`)
		Expect(h.Delete().Advance(time.Second)).To(beWaiting)
	})
})

var _ = It("An Addon with NoWait is ready without a resource manager", func() {
	a := described(true)
	a.Wait = addon.NoWait
	h := actuatortest.New(GinkgoT(), built(a), actuatortest.Options{AddToScheme: resourcesv1alpha1.AddToScheme})
	Expect(h.Apply(sample(1))).To(actuatortest.BeReady())
})

var _ = DescribeTable("An Addon is refused with",
	func(spoil func(*addon.Addon[extension]), cause string) {
		a := described(true)
		spoil(&a)
		_, err := a.Actuator()
		Expect(err).To(MatchError(ContainSubstring(cause)))
	},
	Entry("no resource", func(a *addon.Addon[extension]) { a.Resources = nil }, "needs Resources"),
	Entry("no Fill", func(a *addon.Addon[extension]) { a.Resources[1].Fill = nil }, "Resources[1]"),
	Entry("one name twice", func(a *addon.Addon[extension]) { a.Resources[1].Name = "sample-seed" }, "twice"),
)

// verdict is a test that keeps its failure.
type verdict struct {
	actuatortest.TB
	failure string
}

func (v *verdict) Fatalf(format string, args ...any) {
	v.failure = fmt.Sprintf(format, args...)
	panic(v)
}

var _ = DescribeTable("The test kit catches",
	func(persist bool, migrate actuator.Func[extension], finding string) {
		act := built(described(persist))
		if migrate != nil {
			act.MigrateFunc = migrate
		}
		for _, check := range []func(actuatortest.TB, actuatortest.Suite[extension]){actuatortest.Conformance[extension], actuatortest.Sweep[extension]} {
			suite, v := suiteOf(act), &verdict{TB: GinkgoT()}
			suite.MaxFaults = 30
			Expect(func() { check(v, suite) }).To(PanicWith(v))
			Expect(v.failure).To(ContainSubstring(finding))
		}
	},
	Entry("a forgotten keepObjects", true, func(ctx context.Context, _ logr.Logger, obj extension, _ *cluster.Cluster) error {
		return managedresource.Delete(ctx, obj.Namespace, "sample-shoot", "sample-seed")
	}, "the shoot's ConfigMap kube-system/agent"),
	Entry("a Migrate that leaves its ManagedResources", true, func(context.Context, logr.Logger, extension, *cluster.Cluster) error { return nil }, "is still there"),
	Entry("a CA that is not persisted", false, nil, "After Restore"),
)
