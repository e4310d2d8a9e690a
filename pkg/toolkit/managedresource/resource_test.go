package managedresource_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/manifests"
	"github.com/trellis-kit/trellis/internal/resourcemanager"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
)

const collectable = "resources.gardener.cloud/garbage-collectable-reference"

func configMap(name, value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: name}, Data: map[string]string{"value": value}}
}

func holding(value string) managedresource.Resource {
	return managedresource.Resource{Name: "things", Objects: []client.Object{configMap("a", value)}}
}

func manifest(text string) managedresource.Resource {
	return managedresource.Resource{Name: "things", Manifests: map[string][]byte{"chart": []byte(text)}}
}

var _ = Describe("A Resource", func() {
	var (
		ctx       context.Context
		namespace string
		traffic   *testenv.Traffic
	)
	BeforeEach(func() {
		needSeed()
		config := rest.CopyConfig(seed.Config())
		traffic = &testenv.Traffic{}
		config.Wrap(traffic.Wrap)
		c, err := client.New(config, client.Options{}) // Its scheme does not know ManagedResources.
		Expect(err).NotTo(HaveOccurred())
		ctx = actuator.WithScope(context.Background(), actuator.Scope{Client: c}) //nolint:fatcontext // Each spec starts with a new one.
		namespace = seed.Namespace(ctx)
	})
	stored := func() *resourcesv1alpha1.ManagedResource {
		mr := &resourcesv1alpha1.ManagedResource{}
		Expect(seed.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "things"}, mr)).To(Succeed())
		return mr
	}
	secret := func() *corev1.Secret {
		s := &corev1.Secret{}
		Expect(seed.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: stored().Spec.SecretRefs[0].Name}, s)).To(Succeed())
		return s
	}
	secrets := func() []corev1.Secret {
		var list corev1.SecretList
		Expect(seed.Client.List(ctx, &list, client.InNamespace(namespace))).To(Succeed())
		return list.Items
	}
	patch := func(body string) {
		Expect(seed.Client.Patch(ctx, stored(), client.RawPatch(types.MergePatchType, []byte(body)))).To(Succeed())
	}
	apply := func(r managedresource.Resource) {
		GinkgoHelper()
		Expect(r.Apply(ctx, namespace)).To(Succeed())
	}
	patchOfThings := func(r testenv.Request) bool {
		return r.Method == http.MethodPatch && strings.HasSuffix(r.Path, "/things")
	}

	It("is applied although another object's call creates it at the same moment", func() {
		ctx = actuator.WithScope(ctx, actuator.Scope{Client: testenv.Outrun{Client: seed.Client}}) //nolint:fatcontext // Each spec starts with a new one.
		apply(holding("1"))
		Expect(secrets()).To(ConsistOf(HaveField("Name", stored().Spec.SecretRefs[0].Name)))
	})

	It("is for the shoot by default, with an immutable Secret that it refers to", func() {
		r := holding("1")
		r.Origin = "tests"
		apply(r)
		Expect(secret()).To(And(HaveField("Name", MatchRegexp(`^managedresource-things-[0-9a-f]{8}$`)), HaveField("Immutable", HaveValue(BeTrue())),
			HaveField("Labels", HaveKeyWithValue(collectable, "true")), HaveField("Data", HaveKey("data.yaml.br"))))
		Expect(stored()).To(And(HaveField("Spec.Class", BeNil()), HaveField("Labels", Equal(map[string]string{"origin": "tests"})),
			HaveField("Spec.InjectLabels", HaveKey("shoot.gardener.cloud/no-cleanup")), HaveField("Annotations", ConsistOf(secret().Name))))
	})

	It("has volume claims deleted only if it says so", func() {
		apply(managedresource.Resource{Name: "things", DeleteVolumeClaims: true})
		Expect(stored().Spec.DeletePersistentVolumeClaims).To(HaveValue(BeTrue()))
		apply(managedresource.Resource{Name: "things"})
		Expect(stored().Spec.DeletePersistentVolumeClaims).To(BeNil())
	})

	It("can be read back, typed where the scheme allows", func() {
		Expect(managedresource.Objects(ctx, namespace, "things")).Error().To(MatchError(ContainSubstring("not found")))
		r := manifest("{apiVersion: acme.test/v1, kind: Widget, metadata: {name: w}}")
		r.Objects = holding("1").Objects
		apply(r)
		Expect(managedresource.Objects(ctx, namespace, "things")).To(ConsistOf(Equal(configMap("a", "1")), HaveField("GetName()", "w")))
		Expect(seed.Client.Delete(ctx, secret())).To(Succeed())
		Expect(managedresource.Objects(ctx, namespace, "things")).Error().To(MatchError(ContainSubstring("is missing")))
	})

	It("is a seed's system component outside a shoot's namespace", func() {
		apply(managedresource.Resource{Name: "things", Target: managedresource.Seed, NoSecretPrefix: true})
		Expect(stored()).To(And(HaveField("Spec.Class", HaveValue(Equal("seed"))), HaveField("Spec.InjectLabels", BeEmpty()),
			HaveField("Labels", HaveKeyWithValue("gardener.cloud/role", "seed-system-component"))))
		Expect(secret().Name).To(HavePrefix("things-"))
	})

	It("writes nothing for the same objects in another order, and keeps what others have added", func() {
		var none *corev1.Secret
		apply(managedresource.Resource{Name: "things", Objects: []client.Object{configMap("a", "1"), configMap("b", "1")}})
		patch(`{"metadata":{"labels":{"theirs":"1"},"annotations":{"theirs":"1"}}}`)
		traffic.Forget()
		apply(managedresource.Resource{Name: "things", Objects: []client.Object{configMap("b", "1"), none, nil, configMap("a", "1")}})
		Expect(traffic.Requests(testenv.Writes)).To(BeEmpty())
		apply(holding("2"))
		Expect(stored()).To(And(HaveField("Labels", HaveKey("theirs")), HaveField("Annotations", ConsistOf("1", secret().Name))))
	})

	It("leaves a former Secret to the garbage collector", func() {
		former := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "managedresource-things"}}
		Expect(seed.Client.Create(ctx, former)).To(Succeed())
		apply(holding("1"))
		patch(`{"spec":{"secretRefs":[{"name":"managedresource-things"}]}}`)
		apply(holding("1"))
		Expect(secrets()).To(And(HaveLen(2), HaveEach(HaveField("Labels", HaveKey(collectable)))))
		Expect(managedresource.Delete(ctx, namespace, "things")).To(Succeed())
		Expect(secrets()).To(BeEmpty())
	})

	It("makes a Secret again that the collector takes just as it is used again, or later", func() {
		apply(holding("A"))
		first := secret()
		apply(holding("B"))
		traffic.Disturb(1, patchOfThings, testenv.Precede(func() { Expect(seed.Client.Delete(ctx, first)).To(Succeed()) }))
		apply(holding("A"))
		Expect(secret()).To(And(HaveField("Name", first.Name), HaveField("UID", Not(Equal(first.UID)))))
		Expect(seed.Client.Delete(ctx, first)).To(Succeed())
		apply(holding("A"))
		Expect(secret().Data).To(Equal(first.Data))
	})

	It("replaces a Secret whose name is the same for other keys", func() {
		apply(manifest("# nothing"))
		apply(managedresource.Resource{Name: "things", Manifests: map[string][]byte{"renamed": []byte("# nothing")}})
		Expect(secret().Data).To(And(HaveLen(1), HaveKey("renamed")))
	})

	It("refuses to change its target", func() {
		apply(holding("1"))
		r := holding("1")
		r.Target = managedresource.Seed
		Expect(r.Apply(ctx, namespace)).To(And(MatchError(actuator.ErrTerminal), MatchError(ContainSubstring("would delete its objects"))))
		Expect(stored().Spec.Class).To(BeNil())
	})

	It("waits for a former one that is being deleted, which Update leaves alone", func() {
		apply(holding("1"))
		patch(`{"metadata":{"finalizers":["example.test/hold"]}}`)
		Expect(managedresource.Discard(ctx, namespace, "things")).To(Succeed())
		traffic.Forget()
		Expect(actuator.ResultOf(holding("2").Apply(ctx, namespace)).State).To(Equal(gardencorev1beta1.LastOperationStateProcessing))
		Expect(holding("2").Update(ctx, namespace)).To(Succeed())
		Expect(managedresource.Delete(ctx, namespace, "things")).To(MatchError(ContainSubstring("yet to delete")))
		Expect(traffic.Requests(testenv.Writes)).To(BeEmpty())
	})

	It("is not created by Update, which also respects a migration that gets in between", func() {
		Expect(holding("1").Update(ctx, namespace)).To(Succeed())
		Expect(traffic.Requests(testenv.Writes)).To(BeEmpty())
		apply(holding("1"))
		before := secret().Name
		traffic.Disturb(1, patchOfThings, testenv.Precede(func() { patch(`{"spec":{"keepObjects":true}}`) }))
		Expect(holding("2").Update(ctx, namespace)).To(Succeed())
		Expect(stored().Spec.KeepObjects).To(HaveValue(BeTrue()))
		Expect(secret().Name).NotTo(Equal(before))
	})

	It("compresses a manifest that a Secret could not hold", func() {
		apply(manifest(strings.Repeat("# a long chart\n", 100_000) + "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"))
		Expect(manifests.Decode(secret().Data)).To(ConsistOf(HaveField("GetName()", "a")))
	})

	DescribeTable("refuses, and leaves the objects as they are, for",
		func(r func() managedresource.Resource, cause string) {
			apply(holding("1"))
			traffic.Forget()
			Expect(r().Apply(ctx, namespace)).To(And(MatchError(actuator.ErrTerminal), MatchError(ContainSubstring(cause))))
			Expect(traffic.Requests(testenv.Writes)).To(BeEmpty())
		},
		Entry("malformed YAML", func() managedresource.Resource { return manifest("# fine\n---\na: [") }, "chart: document 2"),
		Entry("a document without a name", func() managedresource.Resource { return manifest("{apiVersion: v1, kind: Secret}") }, "metadata.name"),
		Entry("an object twice", func() managedresource.Resource {
			return managedresource.Resource{Name: "things", Objects: []client.Object{configMap("a", "1"), configMap("a", "2")}}
		}, "ConfigMap kube-system/a twice"),
		Entry("a type that the scheme lacks", func() managedresource.Resource {
			return managedresource.Resource{Name: "things", Objects: []client.Object{&gardencorev1beta1.Shoot{}}}
		}, "set its TypeMeta"),
		Entry("plain text under a key for Brotli", func() managedresource.Resource {
			return managedresource.Resource{Name: "things", Manifests: map[string][]byte{"chart.br": []byte("kind: Secret")}}
		}, "may end in .br"),
		Entry("more than a Secret holds", func() managedresource.Resource {
			noise := make([]byte, corev1.MaxSecretSize+1)
			_, _ = rand.Read(noise)
			return manifest("# " + base64.StdEncoding.EncodeToString(noise))
		}, "split it"),
	)

	Describe("that is awaited", func() {
		report := func(at time.Time, reason, message string) {
			mr := stored()
			mr.Status.Conditions = []gardencorev1beta1.Condition{{
				Type: resourcesv1alpha1.ResourcesApplied, Status: gardencorev1beta1.ConditionFalse, Reason: reason, Message: message,
				LastUpdateTime: metav1.NewTime(at), LastTransitionTime: metav1.NewTime(at),
			}}
			Expect(seed.Client.Status().Update(ctx, mr)).To(Succeed())
		}
		applied := func() actuator.Result { return actuator.ResultOf(managedresource.Applied(ctx, namespace, "things")) }
		const invalid = `error during apply of object "v1/ConfigMap/kube-system/a": ConfigMap "a" is invalid: data`

		It("does not take the success of its former version for its own", func() {
			apply(manifest("# 1"))
			Expect(resourcemanager.Manager{Source: seed.Client, Target: seed.Client}.Sync(ctx, namespace)).To(Succeed())
			Expect(applied().Done()).To(BeTrue())
			apply(manifest("# 2"))
			Expect(applied()).To(And(HaveField("State", gardencorev1beta1.LastOperationStateProcessing), HaveField("Message", ContainSubstring("yet to apply"))))
		})

		It("fails at once for an invalid object, but not for an earlier failure or one that may pass", func() {
			apply(holding("1"))
			report(time.Now().Add(-time.Minute), resourcesv1alpha1.ConditionApplyFailed, invalid)
			Expect(applied().Failed()).To(BeFalse())
			report(time.Now(), resourcesv1alpha1.ConditionApplyFailed, "no matches for kind")
			Expect(applied()).To(And(HaveField("Failed()", false), HaveField("Message", ContainSubstring("no matches for kind"))))
			report(time.Now(), resourcesv1alpha1.ConditionApplyFailed, invalid)
			Expect(applied()).To(And(HaveField("Failed()", true), HaveField("Codes", ConsistOf(gardencorev1beta1.ErrorConfigurationProblem))))
		})

		It("must exist", func() {
			Expect(managedresource.Healthy(ctx, namespace, "things")).To(MatchError(ContainSubstring("does not exist")))
		})
	})
})
