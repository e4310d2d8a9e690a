// Package managed has the specs that gardener-resource-manager and its stand-in for tests must both pass.
package managed

import (
	"context"
	"errors"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
)

// Setting is a shoot's resource manager with its two clusters. The shoot must be a real API server.
type Setting struct {
	Seed, Shoot client.Client
	// Namespace is the seed's namespace that it serves.
	Namespace string
	// Step, if set, gives it a turn.
	Step func(context.Context) error
}

// run is one spec's ManagedResource. Its objects have names of their own, so specs can share a Setting.
type run struct {
	Setting
	ctx  context.Context
	name string
}

// Specs declares the specs in the container that calls it. setting runs before each.
func Specs(setting func() Setting) {
	r := &run{}
	BeforeEach(func() {
		*r = run{Setting: setting(), name: "spec-" + rand.String(8)}
		r.ctx = actuator.WithScope(context.Background(), actuator.Scope{Client: r.Seed})
		DeferCleanup(func() { r.until(managedresource.Delete).Should(Succeed()) })
	})
	applying(r)
	removing(r)
	failing(r)
}

func applying(r *run) {
	It("applies typed objects and manifests, with the injected labels", func() {
		r.deploy(managedresource.Resource{
			Objects:   []client.Object{r.configMap("typed", "1")},
			Manifests: map[string][]byte{"chart": []byte("---\n# empty\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + r.name + "-plain}}\n")},
		})
		r.until(managedresource.Settled).Should(Succeed())
		plain := r.configMap("plain", "")
		plain.Namespace = metav1.NamespaceDefault
		for _, obj := range []client.Object{r.configMap("typed", ""), plain} {
			Expect(r.read(obj)).To(HaveField("GetLabels()", Equal(map[string]string{
				"shoot.gardener.cloud/no-cleanup": "true", resourcesv1alpha1.ManagedBy: "gardener",
			})))
		}
	})

	It("injects labels into pod templates, and drops the namespace of a cluster-scoped object", func() {
		pods := map[string]string{"app": r.name}
		workload := &appsv1.Deployment{ObjectMeta: r.meta("pods"), Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: pods},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: pods}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}},
			},
		}}
		r.deployObjects(workload, &rbacv1.ClusterRole{ObjectMeta: r.meta("role")})
		Expect(r.read(workload)).To(HaveField("Spec.Template.Labels", And(HaveKey("app"), HaveKey("shoot.gardener.cloud/no-cleanup"))))
		Expect(r.read(&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: r.name + "-role"}})).Error().NotTo(HaveOccurred())
		// No collector runs here to finish a deletion in the foreground.
		Expect(managedresource.Keep(r.ctx, r.Namespace, r.name)).To(Succeed())
	})

	It("takes over an object, keeps the labels of others and removes its own former ones", func() {
		first := r.configMap("a", "theirs")
		first.Labels = map[string]string{"theirs": "1"}
		Expect(r.Shoot.Create(r.ctx, first)).To(Succeed())
		ours := r.configMap("a", "1")
		ours.Labels = map[string]string{"former": "1"}
		r.deployObjects(ours)
		Expect(r.read(ours)).To(HaveField("Labels", HaveKey("former")))
		r.deployObjects(r.configMap("a", "2"))
		Expect(r.read(ours)).To(And(HaveField("UID", first.UID), HaveField("Data", Equal(map[string]string{"value": "2"})),
			HaveField("Labels", And(HaveKey("theirs"), Not(HaveKey("former"))))))
	})

	It("creates an object that is annotated to be ignored, and never updates it", func() {
		for _, value := range []string{"1", "2"} {
			obj := r.configMap("a", value)
			obj.Annotations = map[string]string{resourcesv1alpha1.Ignore: "true"}
			r.deployObjects(obj)
			Expect(r.read(obj)).To(HaveField("Data", HaveKeyWithValue("value", "1")))
		}
	})
}

func removing(r *run) {
	It("deletes an object that leaves the data, unless it is annotated to stay", func() {
		kept := r.configMap("kept", "1")
		kept.Annotations = map[string]string{resourcesv1alpha1.KeepObject: "true"}
		r.deployObjects(r.configMap("a", "1"), r.configMap("b", "1"), kept)
		r.deployObjects(r.configMap("a", "1"))
		Expect(r.read(r.configMap("b", ""))).Error().To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		Expect(r.read(kept)).Error().NotTo(HaveOccurred())
	})

	It("deletes the objects with the ManagedResource, which stays for as long as one does", func() {
		held := r.configMap("held", "1")
		r.deployObjects(r.configMap("a", "1"), held)
		r.patch(held, `{"metadata":{"finalizers":["example.test/hold"]}}`)
		r.until(managedresource.Delete).Should(MatchError(ContainSubstring(held.Name)))
		r.patch(held, `{"metadata":{"finalizers":null}}`)
		r.until(managedresource.Delete).Should(Succeed())
		Expect(r.read(r.configMap("a", ""))).Error().To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})

	It("leaves the objects after keepObjects, for a later ManagedResource to take over", func() {
		r.deployObjects(r.configMap("a", "1"))
		before, err := r.read(r.configMap("a", ""))
		Expect(errors.Join(err, managedresource.Keep(r.ctx, r.Namespace, r.name))).To(Succeed())
		r.until(managedresource.Delete).Should(Succeed())
		r.deployObjects(r.configMap("a", "1"))
		Expect(r.read(before)).To(HaveField("UID", before.GetUID()))
	})
}

func failing(r *run) {
	It("reports an object that the shoot refuses, and recovers when it is mended", func() {
		invalid := r.configMap("a", "1")
		invalid.Data["no spaces"] = "1"
		Expect(managedresource.Resource{Name: r.name, Objects: []client.Object{invalid}}.Apply(r.ctx, r.Namespace)).To(Succeed())
		r.until(managedresource.Applied).Should(And(MatchError(ContainSubstring("no spaces")),
			WithTransform(actuator.Codes, ConsistOf(gardencorev1beta1.ErrorConfigurationProblem))))
		r.deployObjects(r.configMap("a", "1"))
	})

	It("applies no change while the ManagedResource is annotated to be ignored", func() {
		r.deployObjects(r.configMap("a", "1"))
		mr := objects.Named(resourcesv1alpha1.SchemeGroupVersion.WithKind("ManagedResource"), client.ObjectKey{Namespace: r.Namespace, Name: r.name})
		Expect(r.Seed.Patch(r.ctx, mr, mergePatch(`{"metadata":{"annotations":{"`+resourcesv1alpha1.Ignore+`":"true"}}}`))).To(Succeed())
		Expect(managedresource.Resource{Name: r.name, Objects: []client.Object{r.configMap("a", "2")}}.Apply(r.ctx, r.Namespace)).To(Succeed())
		r.until(managedresource.Applied).Should(MatchError(ContainSubstring("remove the annotation")))
		Expect(r.read(r.configMap("a", ""))).To(HaveField("Data", HaveKeyWithValue("value", "1")))
	})
}

func (r *run) meta(suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: r.name + "-" + suffix}
}

func (r *run) configMap(suffix, value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: r.meta(suffix), Data: map[string]string{"value": value}}
}

func (r *run) deployObjects(list ...client.Object) {
	GinkgoHelper()
	r.deploy(managedresource.Resource{Objects: list})
}

func (r *run) deploy(resource managedresource.Resource) {
	GinkgoHelper()
	resource.Name = r.name
	Expect(resource.Apply(r.ctx, r.Namespace)).To(Succeed())
	r.until(managedresource.Applied).Should(Succeed())
}

func (r *run) until(wait func(context.Context, string, ...string) error) AsyncAssertion {
	return Eventually(func() error {
		if r.Step != nil {
			Expect(r.Step(r.ctx)).To(Succeed())
		}
		return wait(r.ctx, r.Namespace, r.name)
	}).WithOffset(1)
}

func (r *run) read(like client.Object) (client.Object, error) {
	obj := objects.Blank(like)
	if err := r.Shoot.Get(r.ctx, client.ObjectKeyFromObject(like), obj); err != nil {
		return nil, err
	}
	return obj, nil
}

func (r *run) patch(obj client.Object, body string) {
	GinkgoHelper()
	Expect(r.Shoot.Patch(r.ctx, objects.Blank(obj), mergePatch(body))).To(Succeed())
}

func mergePatch(body string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(body)) }
