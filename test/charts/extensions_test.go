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
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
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

func (r *release) installAsGardenlet(ctx context.Context, values ...string) {
	GinkgoHelper()
	Expect(client.IgnoreAlreadyExists(hub.Client.Create(ctx, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "gardener-system-900"}}))).To(Succeed())
	r.install(ctx, append(values, "gardener.version=v1.155.2", "gardener.seed.name=north", "gardener.seed.region=eu", "gardener.garden.clusterIdentity=garden")...)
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
		r.installAsGardenlet(ctx)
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
		network.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"kubeconfigSecretName": "` + secretName + `", "uninstallOnDelete": true}`)}
		r.liveThrough(ctx, network, remoteAccess())
	})

	It("trellis-cni serves a shoot, given gardenlet's values", func(ctx SpecContext) {
		r := newRelease(ctx, "cni")
		r.installAsGardenlet(ctx, "flags.chart-repository={cilium="+serveCNIChart()+"}")
		Expect(r.pod.Spec.Containers[0].Args).To(ContainElements("--ignore-operation-annotation=false", "--types=cilium,calico,flannel"))
		cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: r.tenant}}
		cluster.Spec.Shoot.Raw, cluster.Spec.CloudProfile.Raw = []byte(`{"apiVersion": "core.gardener.cloud/v1beta1", "kind": "Shoot"}`), []byte("{}")
		Expect(hub.Client.Create(ctx, cluster)).To(Succeed())
		Expect(hub.Client.Patch(ctx, &corev1.Namespace{ObjectMeta: cluster.ObjectMeta},
			client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"gardener.cloud/role": "shoot"}}}`)))).To(Succeed())
		Expect(hub.Client.Create(ctx, &corev1.Secret{ObjectMeta: r.meta("gardener-internal"), Data: remoteAccess()})).To(Succeed())
		r.run(ctx)

		network := &extensionsv1alpha1.Network{ObjectMeta: r.meta("network")}
		network.Annotations = map[string]string{"gardener.cloud/operation": "reconcile"}
		network.Spec.Type, network.Spec.PodCIDR, network.Spec.ServiceCIDR = "cilium", "100.96.0.0/11", "100.64.0.0/13"
		network.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"apiVersion": "cilium.networking.extensions.gardener.cloud/v1alpha1",
			"kind": "NetworkConfig", "snatToUpstreamDNS": {"enabled": false}, "uninstallOnDelete": true}`)}
		Expect(hub.Client.Create(ctx, network)).To(Succeed())
		Eventually(operation.Wait).WithArguments(ctx, hub.Client, network).Should(Succeed())
		agent := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "cilium"}}
		Expect(exists(ctx, remote, agent)()).To(BeTrue())
		Expect(agent.Labels).To(HaveKey("node.gardener.cloud/critical-component"))

		Expect(hub.Client.Patch(ctx, network, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"providerConfig": {"overlay": {"enabled": false}}}}`)))).To(Succeed())
		for _, name := range []operation.Name{operation.Reconcile, operation.Migrate, operation.Restore} {
			Expect(operation.Request(ctx, hub.Client, network, name)).To(Succeed())
			Expect(operation.Wait(ctx, hub.Client, network)).To(Succeed())
		}
		Eventually(func() ([]eventsv1.Event, error) {
			events := &eventsv1.EventList{}
			err := hub.Client.List(ctx, events, client.InNamespace(r.tenant))
			return events.Items, err
		}).Should(ContainElements(
			And(HaveField("Reason", "DisruptiveChange"), HaveField("Type", corev1.EventTypeWarning)),
			And(HaveField("Reason", "Changed"), HaveField("Note", ContainSubstring("update Helm release kube-system/cilium, was [version: 1.18.0")))))
		Expect(hub.Client.Delete(ctx, network)).To(Succeed())
		Eventually(exists(ctx, hub, network)).Should(BeFalse())
		Expect(exists(ctx, remote, agent)()).To(BeFalse())
		r.finish(ctx)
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
