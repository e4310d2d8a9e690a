package charts_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	trellisv1alpha1 "github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const secretName = "access"

func (r *release) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.tenant, Name: name}
}

func exists(ctx context.Context, seed *testenv.Seed, obj client.Object) func() (bool, error) {
	return func() (bool, error) {
		err := seed.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj)
		return !apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	}
}

// liveThrough takes an object from a failure for want of its Secret through every operation.
func (r *release) liveThrough(ctx context.Context, obj actuator.Object, secret map[string][]byte, meanwhile ...func()) {
	GinkgoHelper()
	Expect(hub.Client.Create(ctx, obj)).To(Succeed())
	r.awaitWarning(ctx)
	Expect(hub.Client.Create(ctx, &corev1.Secret{ObjectMeta: r.meta(secretName), Data: secret})).To(Succeed())
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	Eventually(operation.Wait).WithArguments(ctx, hub.Client, obj).Should(Succeed())
	for _, name := range []operation.Name{operation.Reconcile, operation.Migrate, operation.Restore} {
		Expect(operation.Request(ctx, hub.Client, obj, name)).To(Succeed())
		Expect(operation.Wait(ctx, hub.Client, obj)).To(Succeed())
	}
	for _, check := range meanwhile {
		check()
	}
	Expect(hub.Client.Delete(ctx, obj)).To(Succeed())
	Eventually(exists(ctx, hub, obj)).Should(BeFalse())
	r.finish(ctx)
}

func remoteAccess() map[string][]byte {
	kubeconfig, err := os.ReadFile(remote.Kubeconfig())
	Expect(err).NotTo(HaveOccurred())
	return map[string][]byte{"kubeconfig": kubeconfig}
}

func (r *release) newSeed() *trellisv1alpha1.Seed {
	seed := &trellisv1alpha1.Seed{ObjectMeta: r.meta("europe")}
	seed.Spec.SecretRef.Name = secretName
	return seed
}

func (r *release) newRecord() *extensionsv1alpha1.DNSRecord {
	record := &extensionsv1alpha1.DNSRecord{ObjectMeta: r.meta("www")}
	record.Spec.Type, record.Spec.SecretRef.Name = "rfc2136", secretName
	record.Spec.Name, record.Spec.RecordType, record.Spec.Values = "www.example.test", extensionsv1alpha1.DNSRecordTypeA, []string{"192.0.2.1"}
	return record
}

// serveCNIChart returns the URL of a repository with a stand-in for Cilium's chart.
func serveCNIChart() string {
	dir := GinkgoT().TempDir()
	helm("package", testenv.Root("extensions/cni/testdata/chart"), "--destination="+dir)
	helm("repo", "index", dir)
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	DeferCleanup(server.Close)
	return server.URL
}

var _ = Describe("With only the permissions of its chart", func() {
	It("trellis-dns works, with the owner check", func(ctx SpecContext) {
		r, zone := newRelease(ctx, "dns"), testenv.StartOwnerZone()
		zone.Publish("north")
		Expect(hub.Client.Create(ctx, zone.Record(r.tenant))).To(Succeed())
		r.install(ctx, "seedName=north", "ownerCheck=true", "flags.owner-dns-server="+zone.Addr())
		Expect(r.pod.Spec.Containers[0].Args).To(ContainElement("--ignore-operation-annotation=true"))
		r.run(ctx)
		r.liveThrough(ctx, r.newRecord(), zone.SecretData())
	})

	It("trellis-dns works by Gardener's rules, given gardenlet's values", func(ctx SpecContext) {
		r := newRelease(ctx, "dns")
		needSeedPriority(ctx)
		r.install(ctx, "gardener.version=v1.155.2", "gardener.seed.name=north", "gardener.seed.region=eu", "gardener.garden.clusterIdentity=garden")
		Expect(r.pod.Labels).To(HaveKeyWithValue("networking.gardener.cloud/to-runtime-apiserver", "allowed"))
		Expect(r.pod.Spec.Containers[0].Args).To(ContainElements("--ignore-operation-annotation=false", "--seed-name=north", "--types=rfc2136,cloudflare-dns"))
		r.pod.Spec.Containers[0].Args = append(r.pod.Spec.Containers[0].Args, "--heartbeat-renew-interval-seconds=1")
		r.run(ctx)

		r.liveThrough(ctx, r.newRecord(), testenv.StartOwnerZone().SecretData(), func() {
			heartbeat := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: r.own, Name: "gardener-extension-heartbeat"}}
			Eventually(exists(ctx, hub, heartbeat)).Should(BeTrue())
			Eventually(func() (string, error) {
				_, err := exists(ctx, hub, heartbeat)()
				return heartbeat.ResourceVersion, err
			}).ShouldNot(Equal(heartbeat.ResourceVersion))
		})
	})

	It("trellis-cni works", func(ctx SpecContext) {
		r := newRelease(ctx, "cni")
		r.install(ctx, "types={cilium}", "flags.chart-repository={cilium="+serveCNIChart()+"}")
		r.run(ctx)
		network := &extensionsv1alpha1.Network{ObjectMeta: r.meta("network")}
		network.Spec.Type, network.Spec.PodCIDR, network.Spec.ServiceCIDR = "cilium", "100.96.0.0/11", "100.64.0.0/13"
		// Only a Secret that is named is a failure when absent; the default one is waited for.
		network.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"kubeconfigSecretName": "` + secretName + `"}`)}
		r.liveThrough(ctx, network, remoteAccess())
	})

	It("trellis-plant works", func(ctx SpecContext) {
		r := newRelease(ctx, "plant")
		r.install(ctx)
		r.run(ctx)
		plant := &trellisv1alpha1.Plant{ObjectMeta: r.meta("edge")}
		plant.Spec.SecretRef.Name = secretName
		r.liveThrough(ctx, plant, remoteAccess())
	})

	It("trellis-seedsync works, and reads no other namespace's Secrets", func(ctx SpecContext) {
		r := newRelease(ctx, "seedsync")
		r.install(ctx, "watchNamespace="+r.tenant)
		r.run(ctx)
		Expect(r.may(ctx, "list", "", "secrets", "default")).To(BeFalse())
		r.liveThrough(ctx, r.newSeed(), remoteAccess(), func() { Expect(exists(ctx, remote, r.newSeed())()).To(BeTrue()) })
	})

	It("trellis-secretsync works, and reads no other namespace's Secrets", func(ctx SpecContext) {
		r := newRelease(ctx, "secretsync")
		r.install(ctx, "watchNamespace="+r.tenant)
		r.run(ctx)
		Expect(r.may(ctx, "list", "", "secrets", "default")).To(BeFalse())
		source, replica := &corev1.Secret{ObjectMeta: r.meta("shared")}, &corev1.Secret{ObjectMeta: r.meta("shared")}
		source.Annotations = map[string]string{"trellis.dev/secret-type": "test"}
		Expect(hub.Client.Create(ctx, source)).To(Succeed())
		Expect(hub.Client.Create(ctx, r.newSeed())).To(Succeed())
		r.awaitWarning(ctx)

		Expect(hub.Client.Create(ctx, &corev1.Secret{ObjectMeta: r.meta(secretName), Data: remoteAccess()})).To(Succeed())
		Eventually(exists(ctx, remote, replica)).Should(BeTrue())
		Expect(hub.Client.Delete(ctx, source)).To(Succeed())
		Eventually(exists(ctx, remote, replica)).Should(BeFalse())
		r.finish(ctx)
	})
})
