package parity_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/resourcemanager/controller/garbagecollector/references"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
)

type resourceDice struct{ *rand.Rand }

func (d resourceDice) name() string {
	return []string{"a", "a-b", "a.b", "ab", "system:a", "b-"}[d.IntN(6)]
}

func (d resourceDice) data() map[string]string {
	data := map[string]string{}
	for range d.IntN(4) {
		data[fmt.Sprint("key", d.IntN(5))] = []string{"", "true", "two\nlines\n", "Grüße", fmt.Sprint(d.Int())}[d.IntN(5)]
	}
	return data
}

func (d resourceDice) objects() (objects []client.Object) {
	for _, i := range d.Perm(8)[d.IntN(8):] {
		meta := metav1.ObjectMeta{Name: fmt.Sprint(d.name(), i), Namespace: []string{"kube-system", "default"}[d.IntN(2)]}
		objects = append(objects, []client.Object{
			&corev1.ConfigMap{ObjectMeta: meta, Data: d.data()}, &corev1.ServiceAccount{ObjectMeta: meta}, &corev1.Service{ObjectMeta: meta},
			&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: meta.Name}}, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Template: d.pod()}},
		}[d.IntN(5)])
	}
	return objects
}

func (d resourceDice) pod() (pod corev1.PodTemplateSpec) {
	ref := func() corev1.LocalObjectReference {
		return corev1.LocalObjectReference{Name: fmt.Sprint("n", d.IntN(30))}
	}
	container := func() []corev1.Container {
		return []corev1.Container{{
			EnvFrom: []corev1.EnvFromSource{
				{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: ref()}}, {ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: ref()}},
			}[d.IntN(3):],
			Env: []corev1.EnvVar{
				{ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: ref()}}},
				{ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: ref()}}}, {Value: "plain"},
			}[d.IntN(3):],
		}}
	}
	pod.Annotations = map[string]string{"own": "kept"}
	pod.Spec = corev1.PodSpec{Containers: container(), InitContainers: container(), ImagePullSecrets: []corev1.LocalObjectReference{ref()}[d.IntN(2):]}
	for _, source := range []corev1.VolumeSource{
		{Secret: &corev1.SecretVolumeSource{SecretName: ref().Name}}, {ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: ref()}},
		{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
			{Secret: &corev1.SecretProjection{LocalObjectReference: ref()}}, {ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: ref()}},
		}}},
	}[d.IntN(4):] {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{VolumeSource: source})
	}
	return pod
}

// TestManagedResources has each library write a resource twice, with other content, into a cluster of its own.
func TestManagedResources(t *testing.T) {
	g := NewWithT(t)
	contents := func(c client.Client) (found []any) {
		var resources resourcesv1alpha1.ManagedResourceList
		var secrets corev1.SecretList
		g.Expect(c.List(t.Context(), &resources)).To(Succeed())
		g.Expect(c.List(t.Context(), &secrets)).To(Succeed())
		for _, mr := range resources.Items {
			found = append(found, mr.Name, mr.Labels, mr.Annotations, mr.Spec)
		}
		for _, s := range secrets.Items {
			found = append(found, s.Name, s.Labels, s.Annotations, s.Type, s.Immutable, s.Data)
		}
		return found
	}
	for seed := range uint64(40) {
		d := resourceDice{rand.New(rand.NewPCG(seed, 0))}
		ours, theirs := fake.NewClientBuilder().WithScheme(kubernetes.SeedScheme).Build(), fake.NewClientBuilder().WithScheme(kubernetes.SeedScheme).Build()
		namespace := []string{"shoot--dev--a", "shoot-a", "garden"}[d.IntN(3)]
		r := managedresource.Resource{Name: fmt.Sprint("extension-", seed), KeepObjects: d.IntN(2) == 0}
		for range 2 {
			r.Objects, r.Manifests = d.objects(), nil
			data, err := managedresources.NewRegistry(kubernetes.SeedScheme, kubernetes.SeedCodec, kubernetes.SeedSerializer).AddAllAndSerialize(r.Objects...)
			g.Expect(err).NotTo(HaveOccurred())
			if d.IntN(2) == 0 {
				data = map[string][]byte{"chart": fmt.Appendf(nil, "{apiVersion: v1, kind: ConfigMap, metadata: {name: n%d}}", d.Int())}
				r.Objects, r.Manifests = nil, data
			}
			if seed%2 == 0 {
				r.Origin = "addon"
				g.Expect(managedresources.CreateForShoot(t.Context(), theirs, namespace, r.Name, r.Origin, r.KeepObjects, data)).To(Succeed())
			} else {
				r.Target = managedresource.Seed
				g.Expect(managedresources.CreateForSeed(t.Context(), theirs, namespace, r.Name, r.KeepObjects, data)).To(Succeed())
			}
			g.Expect(r.Apply(actuator.WithScope(t.Context(), actuator.Scope{Client: ours}), namespace)).To(Succeed())
			g.Expect(contents(ours)).To(BeComparableTo(contents(theirs)), "seed %d", seed)
		}
	}
}

func TestUniqueNamesAndReferences(t *testing.T) {
	g := NewWithT(t)
	for seed := range uint64(200) {
		d := resourceDice{rand.New(rand.NewPCG(seed, 0))}
		meta, binary := metav1.ObjectMeta{Name: d.name()}, map[string][]byte{fmt.Sprint("key", 5+d.IntN(2)): {0, byte(seed)}}
		configMap, secret := &corev1.ConfigMap{ObjectMeta: meta, Data: d.data(), BinaryData: binary}, &corev1.Secret{ObjectMeta: meta, StringData: d.data(), Data: binary}
		workload := &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Template: d.pod()}}
		workload.Annotations = map[string]string{"own": "kept", references.AnnotationKey(references.KindSecret, "stale"): "stale"}
		theirMap, theirSecret, theirWorkload := configMap.DeepCopy(), secret.DeepCopy(), workload.DeepCopy()

		managedresource.MakeUnique(configMap)
		managedresource.MakeUnique(secret)
		managedresource.Refer(workload, &workload.Spec.Template)
		g.Expect(kubernetesutils.MakeUnique(theirMap)).To(Succeed())
		g.Expect(kubernetesutils.MakeUnique(theirSecret)).To(Succeed())
		g.Expect(references.InjectAnnotations(theirWorkload)).To(Succeed())
		g.Expect([]any{configMap, secret, workload}).To(BeComparableTo([]any{theirMap, theirSecret, theirWorkload}), "seed %d", seed)
	}
}
