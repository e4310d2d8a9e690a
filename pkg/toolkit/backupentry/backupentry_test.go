package backupentry_test

import (
	"context"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	security "github.com/gardener/gardener/pkg/apis/security/v1alpha1/constants"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/backupentry"
)

func TestBackupEntry(t *testing.T) { specs.Run(t, "BackupEntry") }

const home = "shoot--team--web"

var _ = Describe("A BackupEntry", func() {
	var (
		ctx         context.Context
		seed        client.WithWatch
		credentials *corev1.Secret
		act         actuator.Funcs[*extensionsv1alpha1.BackupEntry]
		deleted     []string
	)
	BeforeEach(func() {
		credentials = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "garden", Name: "entry"}, Data: map[string][]byte{"key": []byte("static")}}
		seed = fake.NewFakeClient(credentials, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home, Finalizers: []string{"example.test/hold"}}})
		ctx, deleted = actuator.WithScope(context.Background(), actuator.Scope{Client: seed}), nil //nolint:fatcontext // Each spec starts with a new one.
		var err error
		act, err = backupentry.Provider{Delete: func(_ context.Context, entry *extensionsv1alpha1.BackupEntry) error {
			deleted = append(deleted, backupentry.Prefix(entry))
			return nil
		}}.Actuator()
		Expect(err).NotTo(HaveOccurred())
	})
	call := func(method actuator.Func[*extensionsv1alpha1.BackupEntry], name string) error {
		entry := &extensionsv1alpha1.BackupEntry{ObjectMeta: metav1.ObjectMeta{Name: name}}
		entry.Spec.BucketName, entry.Spec.SecretRef = "bucket", corev1.SecretReference{Namespace: "garden", Name: "entry"}
		return method(ctx, logr.Discard(), entry, nil)
	}
	stored := func(name string) (*corev1.Secret, error) {
		secret := &corev1.Secret{}
		if err := seed.Get(ctx, client.ObjectKey{Namespace: home, Name: name}, secret); err != nil {
			return nil, err
		}
		return secret, nil
	}
	reconciled := func() *corev1.Secret {
		GinkgoHelper()
		Expect(call(act.Reconcile, home+"--uid")).To(Succeed())
		secret, err := stored("etcd-backup")
		Expect(err).NotTo(HaveOccurred())
		return secret
	}
	useIdentity := func() {
		credentials.Labels = map[string]string{security.LabelPurpose: security.LabelPurposeWorkloadIdentityTokenRequestor, security.LabelWorkloadIdentityProvider: "cloud"}
		credentials.Annotations = map[string]string{security.AnnotationWorkloadIdentityName: "backups", security.AnnotationWorkloadIdentityNamespace: "garden"}
		credentials.Data = map[string][]byte{"config": []byte("role"), "token": []byte("the entry's"), "extra": []byte("from a webhook")}
		Expect(seed.Update(ctx, credentials)).To(Succeed())
	}
	notFound := MatchError(apierrors.IsNotFound, "IsNotFound")

	It("gives etcd the credentials and the bucket, and writes them once", func() {
		secret := reconciled()
		Expect(secret.Data).To(Equal(map[string][]byte{"key": []byte("static"), "bucketName": []byte("bucket")}))
		Expect(secret.Annotations).To(Equal(map[string]string{"backup.gardener.cloud/created-by": home + "--uid"}))
		Expect(reconciled().ResourceVersion).To(Equal(secret.ResourceVersion))
	})

	It("has a Secret of its own, and the same backups, as a migration's source", func() {
		Expect(call(act.Reconcile, "source-"+home+"--uid")).To(Succeed())
		Expect(stored("source-etcd-backup")).Error().NotTo(HaveOccurred())
		Expect(stored("etcd-backup")).Error().To(notFound)
		Expect(call(act.Delete, "source-"+home+"--uid")).To(Succeed())
		Expect(stored("source-etcd-backup")).Error().To(notFound)
		Expect(deleted).To(ConsistOf(home + "--uid/"))
	})

	It("makes nothing in a namespace that is missing or terminating", func() {
		Expect(call(act.Reconcile, "shoot--team--gone--uid")).To(Succeed())
		Expect(seed.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home}})).To(Succeed())
		Expect(call(act.Reconcile, home+"--uid")).To(Succeed())
		var all corev1.SecretList
		Expect(seed.List(ctx, &all)).To(Succeed())
		Expect(all.Items).To(ConsistOf(HaveField("Name", "entry")))
	})

	It("leaves the Secret of a newer shoot of the same name", func() {
		reconciled()
		Expect(call(act.Delete, home+"--former")).To(Succeed())
		Expect(stored("etcd-backup")).Error().NotTo(HaveOccurred())
		Expect(deleted).To(ConsistOf(home + "--former/"))
	})

	It("does not give a newer shoot of the same name the bucket of one that is retained", func() {
		Expect(seed.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home}},
			client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"shoot.gardener.cloud/uid":"uid"}}}`)))).To(Succeed())
		Expect(call(act.Reconcile, home+"--former")).To(Succeed())
		Expect(stored("etcd-backup")).Error().To(notFound)
		secret := reconciled()
		Expect(call(act.Reconcile, home+"--former")).To(Succeed())
		Expect(stored("etcd-backup")).To(Equal(secret))
	})

	It("passes on a workload identity, keeps a token that arrives during its write, and can go back", func() {
		useIdentity()
		secret := reconciled()
		Expect(secret.Data).To(Equal(map[string][]byte{"config": []byte("role"), "bucketName": []byte("bucket")}))
		Expect(secret.Labels).To(Equal(credentials.Labels))

		credentials.Data["config"] = []byte("another role")
		Expect(seed.Update(ctx, credentials)).To(Succeed())
		ctx = actuator.WithScope(ctx, actuator.Scope{Client: interceptor.NewClient(seed, interceptor.Funcs{ //nolint:fatcontext // Each spec starts with a new one.
			Update: func(ctx context.Context, c client.WithWatch, obj client.Object, _ ...client.UpdateOption) error {
				if secret.Data["token"] == nil {
					secret.Data["token"], secret.Labels["theirs"] = []byte("etcd's"), "1"
					secret.Annotations[security.AnnotationWorkloadIdentityTokenRenewTimestamp] = "later"
					Expect(c.Update(ctx, secret)).To(Succeed())
				}
				return c.Update(ctx, obj)
			},
		})})
		Expect(reconciled()).To(And(HaveField("Annotations", HaveKey(security.AnnotationWorkloadIdentityTokenRenewTimestamp)),
			HaveField("Data", And(HaveKeyWithValue("token", []byte("etcd's")), HaveKeyWithValue("config", []byte("another role"))))))

		credentials.Labels, credentials.Data = nil, map[string][]byte{"key": []byte("static")}
		Expect(seed.Update(ctx, credentials)).To(Succeed())
		Expect(reconciled()).To(And(HaveField("Data", HaveLen(2)), HaveField("Annotations", HaveLen(1)), HaveField("Labels", Equal(map[string]string{"theirs": "1"}))))
	})

	It("names what a workload identity lacks", func() {
		useIdentity()
		delete(credentials.Annotations, security.AnnotationWorkloadIdentityName)
		Expect(seed.Update(ctx, credentials)).To(Succeed())
		Expect(call(act.Reconcile, home+"--uid")).To(And(MatchError(ContainSubstring(security.AnnotationWorkloadIdentityName)),
			WithTransform(actuator.Codes, ConsistOf(gardencorev1beta1.ErrorConfigurationProblem))))
	})
})
