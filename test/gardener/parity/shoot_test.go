package parity_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/extensions"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/shoot"
)

func TestServiceNames(t *testing.T) {
	g, r := NewWithT(t), rand.New(rand.NewPCG(1, 0))
	for length := 1; length < 100; length++ {
		name, port := strings.Repeat("s", length), r.Int32N(65535)+1
		g.Expect(shoot.NetworkPolicyLabel(name, port)).To(Equal(gardenerutils.NetworkPolicyLabel(name, port)))
		g.Expect(shoot.ServiceDNSNames(name, "garden")).To(Equal(kubernetesutils.DNSNamesForService(name, "garden")))
	}
	for group, inject := range map[string]func(*corev1.Service, ...networkingv1.NetworkPolicyPort) error{
		"all-scrape-targets":        gardenerutils.InjectNetworkPolicyAnnotationsForScrapeTargets,
		"all-seed-scrape-targets":   gardenerutils.InjectNetworkPolicyAnnotationsForSeedScrapeTargets,
		"all-garden-scrape-targets": gardenerutils.InjectNetworkPolicyAnnotationsForGardenScrapeTargets,
		"all-webhook-targets":       gardenerutils.InjectNetworkPolicyAnnotationsForWebhookTargets,
	} {
		ours, theirs := &corev1.Service{}, &corev1.Service{}
		shoot.AllowFrom(ours, group, 8080)
		g.Expect(inject(theirs, networkingv1.NetworkPolicyPort{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(8080))})).To(Succeed())
		g.Expect(ours).To(Equal(theirs))
	}
}

func TestAccessSecrets(t *testing.T) {
	g := NewWithT(t)
	for bits := range 32 {
		access, c := shoot.Access{Name: []string{"addon", "shoot-access-addon"}[bits&1]}, fake.NewClientBuilder().Build()
		theirs := gardenerutils.NewShootAccessSecret(access.Name, "a")
		if bits&2 > 0 {
			access.ServiceAccount = theirs.WithServiceAccountName("other").ServiceAccountName
		}
		if bits&4 > 0 {
			access.ServiceAccountNamespace = "own"
			theirs.WithServiceAccountNamespace("own")
		}
		if bits&8 > 0 {
			access.TokenLifetime = 6 * time.Hour
			theirs.WithTokenExpirationDuration([]string{"6h", "6h0m0s"}[bits>>4])
		}
		turns := []func() error{
			func() error { return theirs.Reconcile(t.Context(), c) },
			func() error { return access.Apply(actuator.WithScope(t.Context(), actuator.Scope{Client: c}), "a") },
		}
		var first, second corev1.Secret
		key := client.ObjectKey{Namespace: "a", Name: access.SecretName()}
		g.Expect(turns[bits>>4]()).To(Succeed())
		g.Expect(c.Get(t.Context(), key, &first)).To(Succeed())
		g.Expect(turns[1-bits>>4]()).To(Succeed())
		g.Expect(c.Get(t.Context(), key, &second)).To(Succeed())
		second.ResourceVersion = first.ResourceVersion // Gardener's library sends an empty patch.
		g.Expect(second).To(Equal(first))
	}
}

func TestKubeconfigVolumes(t *testing.T) {
	g := NewWithT(t)
	g.Expect(shoot.KubeconfigPath).To(Equal(gardenerutils.PathGenericKubeconfig))
	for seed := range uint64(200) {
		r, ours, resource := rand.New(rand.NewPCG(seed, 0)), &corev1.Pod{}, &extensionsv1alpha1.Cluster{}
		if r.IntN(2) == 0 {
			resource.Annotations = map[string]string{"generic-token-kubeconfig.secret.gardener.cloud/name": fmt.Sprint("generic-", seed)}
		}
		var chosen []string
		for i, volume := range r.Perm(4)[r.IntN(4):] {
			name := []string{"a", "kubeconfig", "b", "c"}[volume]
			ours.Spec.Volumes = append(ours.Spec.Volumes, corev1.Volume{Name: name})
			list := []*[]corev1.Container{&ours.Spec.Containers, &ours.Spec.InitContainers}[r.IntN(2)]
			*list = append(*list, corev1.Container{Name: fmt.Sprint(i), VolumeMounts: []corev1.VolumeMount{{Name: name}, {Name: "z"}}})
			if r.IntN(2) == 0 {
				chosen = append(chosen, fmt.Sprint(i))
			}
		}
		theirs, generic := ours.DeepCopy(), extensions.GenericTokenKubeconfigSecretNameFromCluster(&extensions.Cluster{ObjectMeta: resource.ObjectMeta})
		g.Expect(gardenerutils.InjectGenericKubeconfig(theirs, generic, "shoot-access-addon", chosen...)).To(Succeed())
		g.Expect(shoot.Access{Name: "addon"}.Mount(&ours.Spec, cluster.New(resource), chosen...)).To(Succeed())
		g.Expect(ours).To(Equal(theirs), "seed %d", seed)
	}
}
