package fleet_test

import (
	"context"
	"fmt"
	"os"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func newKubeconfig(namespace, name string, config *rest.Config) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: named(namespace, name), Data: map[string][]byte{"kubeconfig": kubeconfigOf(config)}}
}

func newPlant(namespace, name, secret string) *v1alpha1.Plant {
	return &v1alpha1.Plant{ObjectMeta: named(namespace, name), Spec: v1alpha1.PlantSpec{SecretRef: v1alpha1.KubeconfigReference{Name: secret}}}
}

func newSeed(namespace, name, secret string) *v1alpha1.Seed {
	return &v1alpha1.Seed{ObjectMeta: named(namespace, name), Spec: v1alpha1.SeedSpec{SecretRef: v1alpha1.KubeconfigReference{Name: secret}}}
}

func newSource(namespace, name string) *corev1.Secret {
	source := &corev1.Secret{ObjectMeta: named(namespace, name), Data: map[string][]byte{"value": []byte("first value")}}
	source.Annotations = map[string]string{v1alpha1.AnnotationSecretType: ""}
	return source
}

func example[T client.Object](path, namespace string) T {
	GinkgoHelper()
	manifest, err := os.ReadFile(testenv.Root("example/" + path))
	Expect(err).NotTo(HaveOccurred())
	obj := objects.New[T]()
	Expect(yaml.UnmarshalStrict(manifest, obj)).To(Succeed())
	obj.SetNamespace(namespace)
	return obj
}

func create[T client.Object](ctx context.Context, on *testenv.Seed, obj T) T {
	GinkgoHelper()
	Expect(on.Client.Create(ctx, obj)).To(Succeed())
	return obj
}

func remove(ctx context.Context, on *testenv.Seed, obj client.Object) {
	GinkgoHelper()
	Expect(on.Client.Delete(ctx, obj)).To(Succeed())
}

// edit applies a merge patch, written in YAML.
func edit(ctx context.Context, on *testenv.Seed, obj client.Object, patch string) {
	GinkgoHelper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	Expect(err).NotTo(HaveOccurred())
	Expect(on.Client.Patch(ctx, objects.Blank(obj), client.RawPatch(client.Merge.Type(), body))).To(Succeed())
}

func setKubeconfig(ctx context.Context, secret *corev1.Secret, text []byte) {
	GinkgoHelper()
	edit(ctx, hub, secret, fmt.Sprintf("stringData: {kubeconfig: %q}", text))
}

// on returns a reader of the object of this kind and name in a cluster.
func on[T client.Object](ctx context.Context, server *testenv.Seed, like T) func() (T, error) {
	return func() (T, error) {
		found := objects.Blank(like)
		return found, server.Client.Get(ctx, client.ObjectKeyFromObject(like), found)
	}
}

func await[T client.Object](ctx context.Context, server *testenv.Seed, like T, matchers ...types.GomegaMatcher) (found T) {
	GinkgoHelper()
	Eventually(func() (_ T, err error) {
		found, err = on(ctx, server, like)()
		return found, err
	}).Should(And(matchers...))
	return found
}

func isAbsent[T client.Object](ctx context.Context, server *testenv.Seed, like T) bool {
	_, err := on(ctx, server, like)()
	return apierrors.IsNotFound(err)
}

func awaitGone[T client.Object](ctx context.Context, server *testenv.Seed, like T) {
	GinkgoHelper()
	Eventually(func() bool { return isAbsent(ctx, server, like) }).Should(BeTrue(), "%s is still there", like.GetName())
}

func haveCondition(conditionType gardencorev1beta1.ConditionType, status, reason, message string) types.GomegaMatcher {
	return WithTransform(func(obj actuator.Object) string {
		if c := actuator.Condition(obj, conditionType); c != nil {
			return fmt.Sprintf("%s/%s %s %s", c.Status, c.Reason, c.Message, c.Codes)
		}
		return ""
	}, And(HavePrefix(status+"/"+reason+" "), ContainSubstring(message)))
}

func beReady() types.GomegaMatcher { return haveCondition("Ready", "True", "Succeeded", "") }

func failWith(message string) types.GomegaMatcher {
	return haveCondition("Ready", "False", "Error", message)
}

// awaitWarning waits for an event that reads "KIND/NAME REASON: NOTE".
func awaitWarning(ctx context.Context, namespace, pattern string) {
	GinkgoHelper()
	awaitWarningOn(ctx, hub, namespace, pattern)
}

func awaitWarningOn(ctx context.Context, server *testenv.Seed, namespace, pattern string) {
	GinkgoHelper()
	Eventually(func() (lines []string, err error) {
		var events eventsv1.EventList
		err = server.Client.List(ctx, &events, client.InNamespace(namespace), client.MatchingFields{"type": corev1.EventTypeWarning})
		for _, e := range events.Items {
			lines = append(lines, fmt.Sprintf("%s/%s %s: %s", e.Regarding.Kind, e.Regarding.Name, e.Reason, e.Note))
		}
		return lines, err
	}).Should(ContainElement(MatchRegexp(pattern)))
}

func afterSpec(cleanUp func()) { DeferCleanup(cleanUp) }

// kubectl returns what the real kubectl prints for the hub.
func kubectl(args ...string) string {
	GinkgoHelper()
	session := testenv.Start(hub.Kubectl(), append(args, "--kubeconfig="+hub.Kubeconfig(), "--cache-dir="+GinkgoT().TempDir())...)
	Expect(session.Wait().ExitCode()).To(BeZero())
	return string(session.Out.Contents())
}
