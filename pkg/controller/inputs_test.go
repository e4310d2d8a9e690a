package controller_test

import (
	"context"
	"fmt"
	"net/http"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
)

func secretOfRecord(obj record, _ *cluster.Cluster) []actuator.Input {
	return []actuator.Input{actuator.SecretInput(obj.Spec.SecretRef)}
}

func requirePassword(ctx context.Context, obj record, want string) error {
	secret, err := actuator.Secret(ctx, obj.Spec.SecretRef)
	if err == nil && string(secret.Data["password"]) != want {
		err = fmt.Errorf("wrong password %s for %s", secret.Data["password"], secret.Data["server"])
	}
	return actuator.Terminal(err)
}

func (r *rig[T]) secret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: "credentials"}}
}

func (r *rig[T]) putSecret(password string) {
	GinkgoHelper()
	secret := r.secret()
	_, err := controllerutil.CreateOrPatch(r.ctx, seed.Client, secret, func() error {
		secret.Data = map[string][]byte{"password": []byte(password), "server": []byte("dns.example.test")}
		return nil
	})
	Expect(err).NotTo(HaveOccurred())
}

// secretFinalizers returns "gone" for a Secret that no longer exists.
func (r *rig[T]) secretFinalizers() []string {
	GinkgoHelper()
	secret := r.secret()
	err := seed.Client.Get(r.ctx, client.ObjectKeyFromObject(secret), secret)
	if apierrors.IsNotFound(err) {
		return []string{"gone"}
	}
	Expect(err).NotTo(HaveOccurred())
	return secret.Finalizers
}

var _ = Describe("inputs", func() {
	var (
		r             *rig[record]
		checkPassword = do(func(ctx context.Context, obj record) error { return requirePassword(ctx, obj, "right-password") })
	)
	BeforeEach(func() {
		r = newRig(newRecord)
		r.funcs.InputsFunc = secretOfRecord
	})

	It("heal a terminal failure when the Secret appears, and when it is corrected", func() {
		r.funcs.ReconcileFunc = checkPassword
		r.start()
		r.create()
		Eventually(r.get).Should(failWith(`secrets "credentials" not found in namespace `+r.namespace+"; create the Secret", misconfigured))
		r.putSecret("wrong-password")
		Eventually(r.get).Should(failWith("wrong password"))
		r.putSecret("right-password")
		r.await("Create/Succeeded")
	})

	It("resync finished work for a Secret's content, not for its metadata", func() {
		r.putSecret("right-password")
		r.running()
		mergePatch(r.ctx, r.secret(), `{"metadata":{"labels":{"a":"b"}}}`)
		Consistently(r.mocks.Satisfied).Should(BeTrue())
		r.onReconcile().DoAndReturn(checkPassword)
		r.putSecret("wrong-password")
		r.await("Reconcile/Error")
	})

	It("read a named Secret from memory, and any other never", func() {
		r.opts.UnderGardener = true
		r.putSecret("right-password")
		Expect(seed.Client.Create(r.ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: "other"}})).To(Succeed())
		r.funcs.ReconcileFunc = checkPassword
		r.start()
		r.create()
		r.await("Create/Succeeded")
		r.carryOut(operation.Reconcile)
		Expect(r.traffic.about("secrets/credentials")).To(ConsistOf(HaveField("Method", http.MethodGet)))
		Expect(r.traffic.about("secrets/other")).To(BeEmpty())
	})

	It("keep credentials, but not addresses, out of status, events and logs", func() {
		r.putSecret("hunter2-hunter2")
		r.funcs.ReconcileFunc = func(ctx context.Context, log logr.Logger, obj record, _ *cluster.Cluster) error {
			err := requirePassword(ctx, obj, "")
			log.WithValues("known", []byte("hunter2-hunter2")).Error(err, "Tried hunter2-hunter2", "cause", err)
			panic(err)
		}
		r.opts.MinBackoff = time.Hour
		r.start()
		r.create()
		Eventually(r.get).Should(failWith("wrong password [redacted] for dns.example.test"))
		Eventually(r.events).Should(ConsistOf(ContainSubstring("[redacted]")))
		Expect(string(r.log.Contents())).To(And(ContainSubstring("Tried [redacted]"), Not(ContainSubstring("hunter2"))))
	})

	It("refuse a Secret of another namespace unless the operator allows it", func() {
		elsewhere := newRig(newRecord)
		elsewhere.putSecret("right-password")
		r.obj.Spec.SecretRef.Namespace = elsewhere.namespace
		r.funcs.ReconcileFunc = checkPassword
		r.start()
		r.create()
		Eventually(r.get).Should(failWith("--allow-cross-namespace-secrets", misconfigured))
		Expect(r.traffic.about("secrets/credentials")).To(BeEmpty())
		r.stop()
		r.opts.AllowCrossNamespaceSecrets = true
		r.start()
		r.await("Create/Succeeded")
	})

	DescribeTable("wake an object", func(named func(*cluster.Cluster) actuator.Input, change func()) {
		r.becomeShootNamespace()
		r.putShoot(healthyShoot)
		r.funcs.InputsFunc = func(_ record, c *cluster.Cluster) []actuator.Input { return []actuator.Input{named(c)} }
		r.running()
		r.onReconcile().Return(terminal("woken"))
		change()
		Eventually(r.get).Should(failWith("woken"))
	},
		Entry("for a named object",
			func(*cluster.Cluster) actuator.Input {
				return actuator.ObjectInput(corev1.SchemeGroupVersion.WithKind("ConfigMap"), "settings")
			},
			func() { createConfigMap(r) }),
		Entry("for any object of a kind",
			func(*cluster.Cluster) actuator.Input {
				return actuator.ObjectInput(corev1.SchemeGroupVersion.WithKind("ConfigMap"), "")
			},
			func() { createConfigMap(r) }),
		Entry("for a cluster-scoped object",
			func(*cluster.Cluster) actuator.Input {
				return actuator.ObjectInput(corev1.SchemeGroupVersion.WithKind("Namespace"), r.namespace)
			},
			func() { r.patchNamespace(`{"metadata":{"labels":{"a":"b"}}}`) }),
		Entry("for a value from the Cluster",
			func(c *cluster.Cluster) actuator.Input {
				return actuator.ValueInput(fmt.Sprint(c.HibernationEnabled()))
			},
			func() {
				r.putShoot(gardencorev1beta1.Shoot{Spec: gardencorev1beta1.ShootSpec{Hibernation: &gardencorev1beta1.Hibernation{Enabled: new(true)}}})
			}),
	)

	It("report a panic while they are named", func() {
		r.funcs.InputsFunc = func(record, *cluster.Cluster) []actuator.Input { panic("oops") }
		r.start()
		r.create()
		Eventually(r.get).Should(failWith("panic in Inputs: oops"))
	})

	Describe("hold a Secret", func() {
		var held []string
		BeforeEach(func() {
			held = []string{"trellis.dev/dnsrecord." + r.namespace}
			r.putSecret("right-password")
		})

		It("until its last user goes, also that of another shard", func() {
			r.running()
			Expect(r.secretFinalizers()).To(Equal(held))
			sibling := r.obj.DeepCopy()
			sibling.Name, sibling.Finalizers, sibling.Labels = "sibling", []string{recordFinalizer}, map[string]string{operation.LabelWorkerName: "other"}
			Expect(seed.Client.Create(r.ctx, sibling)).To(Succeed())

			Expect(seed.Client.Delete(r.ctx, r.secret())).To(Succeed())
			r.onDelete().Times(2).DoAndReturn(checkPassword)
			r.delete()
			Eventually(r.isGone).Should(BeTrue())
			Consistently(r.secretFinalizers).Should(Equal(held))

			Expect(seed.Client.Delete(r.ctx, sibling)).To(Succeed())
			mergePatch(r.ctx, sibling, `{"metadata":{"labels":null}}`)
			Eventually(r.secretFinalizers).Should(ConsistOf("gone"))
		})

		DescribeTable("no longer", func(letGo func()) {
			r.running()
			letGo()
			Eventually(r.secretFinalizers).Should(BeEmpty())
		},
			Entry("once its user refers to another", func() { r.patch(`{"spec":{"secretRef":{"name":"another"}}}`) }),
			Entry("once its user has migrated", func() { r.onMigrate(); r.carryOut(operation.Migrate) }),
			Entry("once its user went while the controller was down", func() {
				r.stop()
				r.patch(`{"metadata":{"finalizers":null}}`)
				r.delete()
				r.start()
			}),
		)

		DescribeTable("not", func(arrange func()) {
			arrange()
			r.running()
			Expect(r.secretFinalizers()).To(BeEmpty())
		},
			Entry("under Gardener", func() { r.opts.UnderGardener = true }),
			Entry("in a shoot's namespace", func() { r.becomeShootNamespace(); r.putShoot(healthyShoot) }),
		)
	})
})

func createConfigMap(r *rig[record]) {
	GinkgoHelper()
	Expect(seed.Client.Create(r.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: "settings"}})).To(Succeed())
}
