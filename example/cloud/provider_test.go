package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/example/cloud/internal/cloud"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/webhooktest"
)

var (
	tokenSecret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "cloudprovider"}, Data: map[string][]byte{"token": []byte("not-a-real-token")}}
	tokenRef    = corev1.SecretReference{Namespace: "default", Name: "cloudprovider"}
)

// conforms runs conformance and the sweep on the actuator that build makes.
func conforms[T actuator.Object](t *testing.T, build func() (actuator.Actuator[T], error), suite actuatortest.Suite[T]) {
	act, err := build()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	suite.NewActuator = func(context.Context, client.Client) actuator.Actuator[T] { return act }
	actuatortest.Conformance(t, suite)
	actuatortest.Sweep(t, suite)
}

func network(cidr string) infrastructure {
	infra := &extensionsv1alpha1.Infrastructure{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
	infra.Spec.Type, infra.Spec.SecretRef = providerType, corev1.SecretReference{Name: tokenRef.Name}
	infra.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"cidr":"` + cidr + `"}`)}
	return infra
}

func TestInfrastructure(t *testing.T) {
	server := &cloud.Server{Dir: t.TempDir()}
	conforms(t, account{transport: actuatortest.Transport(server)}.newInfrastructure, actuatortest.Suite[infrastructure]{
		Neighbour: func(infrastructure) {},
		Object:    network("10.0.0.0/16"),
		Change:    func(infra infrastructure) { infra.Spec = network("10.0.0.0/12").Spec },
		Observe: func(context.Context, client.Client) (actuatortest.World, error) {
			networks, err := server.Networks()
			world := actuatortest.World{}
			for _, n := range networks {
				world[n.ID] = n.Tag + " " + n.CIDR
			}
			return world, err
		},
		Options: actuatortest.Options{Objects: []client.Object{tokenSecret}},
	})
}

func TestControlPlane(t *testing.T) {
	sample := &extensionsv1alpha1.ControlPlane{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
	sample.Spec.Type, sample.Spec.Region, sample.Spec.SecretRef = providerType, "north", tokenRef
	conforms(t, newControlPlane, actuatortest.Suite[*extensionsv1alpha1.ControlPlane]{
		Object: sample,
		Options: actuatortest.Options{
			ResourceManager: true, Objects: []client.Object{tokenSecret},
			Shoot: &gardencorev1beta1.Shoot{Spec: gardencorev1beta1.ShootSpec{Kubernetes: gardencorev1beta1.Kubernetes{Version: "1.35.2"}}},
		},
		MaxFaults: 30,
	})
}

func backupEntry(bucket string) *extensionsv1alpha1.BackupEntry {
	entry := &extensionsv1alpha1.BackupEntry{ObjectMeta: metav1.ObjectMeta{Name: "default--uid"}}
	entry.Spec.Type, entry.Spec.Region, entry.Spec.BucketName, entry.Spec.SecretRef = providerType, "north", bucket, tokenRef
	return entry
}

func TestBackupEntry(t *testing.T) {
	conforms(t, account{transport: actuatortest.Transport(&cloud.Server{Dir: t.TempDir()})}.newBackupEntry, actuatortest.Suite[*extensionsv1alpha1.BackupEntry]{
		Object: backupEntry("first"),
		Change: func(entry *extensionsv1alpha1.BackupEntry) { entry.Spec.BucketName = "second" },
		Observe: func(ctx context.Context, c client.Client) (actuatortest.World, error) {
			var etcd corev1.Secret
			if err := c.Get(ctx, client.ObjectKey{Namespace: "default", Name: "etcd-backup"}, &etcd); err != nil {
				return nil, client.IgnoreNotFound(err)
			}
			return actuatortest.World{etcd.Name: string(etcd.Data["region"]) + " " + string(etcd.Data["bucketName"])}, nil
		},
		Options:   actuatortest.Options{Objects: []client.Object{tokenSecret}},
		MaxFaults: 60,
	})
}

func TestBackupEntryDeletesItsOwnBackups(t *testing.T) {
	g, server := NewWithT(t), &cloud.Server{Dir: t.TempDir()}
	ours, others := filepath.Join(server.Dir, "buckets/first/default--uid"), filepath.Join(server.Dir, "buckets/first/default--uid2")
	g.Expect([]error{os.MkdirAll(ours, 0o700), os.MkdirAll(others, 0o700)}).To(HaveEach(Succeed()))
	act, err := account{transport: server}.newBackupEntry()
	g.Expect(err).NotTo(HaveOccurred())
	h := actuatortest.New(t, act, actuatortest.Options{Objects: []client.Object{tokenSecret}})
	g.Expect(h.Apply(backupEntry("first")).Delete()).To(actuatortest.BeGone())
	g.Expect(ours).NotTo(BeADirectory())
	g.Expect(others).To(BeADirectory())
}

func TestControlPlaneWebhook(t *testing.T) {
	manager := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "kube-controller-manager"}}
	manager.Spec.Template.Spec.Containers = []corev1.Container{{Name: manager.Name, Command: []string{"kube-controller-manager", "--cloud-provider=none", "--v=2"}}}
	g, req := NewWithT(t), webhooktest.Request[*appsv1.Deployment]{New: manager, Shoot: &gardencorev1beta1.Shoot{}}
	webhooks, err := newWebhooks()
	g.Expect(err).NotTo(HaveOccurred())
	webhooktest.Conformance(t, webhooks[0], req)
	g.Expect(webhooktest.Call(t, webhooks[0], req)).To(HaveField("Spec.Template.Spec.Containers",
		ConsistOf(HaveField("Command", Equal([]string{"kube-controller-manager", "--cloud-provider=external", "--v=2"})))))

	manager.Name = "machine-controller-manager"
	webhooktest.Conformance(t, webhooks[0], req)
	g.Expect(webhooktest.Call(t, webhooks[0], req)).To(HaveField("Spec.Template.Spec.Containers",
		ContainElement(HaveField("Image", "example.test/cloud/machine-provider:v1.0.0"))))
}

func TestValidator(t *testing.T) {
	g, bad := NewWithT(t), network("10.0.0.0/99")
	_, err := webhooktest.Call(t, validator(), webhooktest.Request[infrastructure]{New: bad, Old: network("10.0.0.0/16")})
	g.Expect(err).To(MatchError(ContainSubstring("spec.providerConfig.cidr")))
	g.Expect(webhooktest.Call(t, validator(), webhooktest.Request[infrastructure]{New: bad, Old: bad})).Error().NotTo(HaveOccurred())
}
