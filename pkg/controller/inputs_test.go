package controller_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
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
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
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
		reads := len(r.traffic.Requests(testenv.About("secrets/credentials")))
		mergePatch(r.ctx, r.secret(), `{"metadata":{"labels":{"a":"b"}}}`)
		Eventually(func() int { return len(r.traffic.Requests(testenv.About("secrets/credentials"))) }).Should(BeNumerically(">", reads))
		r.settle()

		r.onReconcile().DoAndReturn(checkPassword)
		r.putSecret("wrong-password")
		r.await("Reconcile/Error")
	})

	DescribeTable("are noticed after a start, which writes only if something differs", func(named actuator.Input, change func()) {
		r.funcs.InputsFunc = func(record, *cluster.Cluster) []actuator.Input { return []actuator.Input{named} }
		r.putSecret("right-password")
		createConfigMap(r)
		r.running()
		r.stop()
		r.onReconcile()
		r.start()
		Eventually(r.mocks.Satisfied).Should(BeTrue())
		r.stop()
		Expect(r.writes()).To(HaveLen(2))

		change()
		r.onReconcile().Return(terminal("noticed"))
		r.start()
		Eventually(r.get).Should(failWith("noticed"))
	},
		Entry("a changed Secret", actuator.SecretInput(corev1.SecretReference{Name: "credentials"}), func() { r.putSecret("wrong-password") }),
		Entry("a deleted child", actuator.ObjectInput(corev1.SchemeGroupVersion.WithKind("ConfigMap"), "settings"), func() {
			Expect(seed.Client.Delete(r.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: "settings"}})).To(Succeed())
		}),
	)

	It("of progress end a wait, and resync nothing", func() {
		r.funcs.InputsFunc = func(record, *cluster.Cluster) []actuator.Input {
			return []actuator.Input{actuator.ProgressInput(corev1.SchemeGroupVersion.WithKind("Secret"), "credentials")}
		}
		r.onReconcile().Return(actuator.InProgress(50, "half done", time.Hour))
		r.start()
		r.create()
		Eventually(r.get).Should(HaveField("Status.LastOperation.Description", ContainSubstring("half done")))
		r.onReconcile()
		r.putSecret("first")
		r.await("Create/Succeeded")

		r.putSecret("second")
		r.settle()
		r.stop()
		r.start()
		r.settle()
		Expect(r.secretFinalizers()).To(BeEmpty())
	})

	It("have one watch of Secrets and one copy of each Cluster, for all kinds of a manager", func() {
		r.becomeShootNamespace()
		r.putShoot(healthyShoot)
		given := make(chan *cluster.Cluster, 2)
		mgr := r.newManager()
		serveWithSecret[record](mgr, r.opts, given)
		serveWithSecret[*Widget](mgr, r.opts, given)
		r.run(mgr)
		r.create()
		Expect(seed.Client.Create(r.ctx, newWidget(r.obj.ObjectMeta, r.obj.Spec.DefaultSpec))).To(Succeed())

		var first *cluster.Cluster
		Eventually(given).Should(Receive(&first))
		Eventually(given).Should(Receive(BeIdenticalTo(first)))
		Eventually(r.listsOf("/api/v1/secrets")).Should(Equal(r.listsOf("/api/v1/namespaces")()), "Secrets are listed and watched as often as Namespaces")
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
		Expect(r.traffic.Requests(testenv.About("secrets/credentials"))).To(ConsistOf(HaveField("Method", http.MethodGet)))
		Expect(r.traffic.Requests(testenv.About("secrets/other"))).To(BeEmpty())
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
		Expect(r.traffic.Requests(testenv.About("secrets/credentials"))).To(BeEmpty())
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

		It("from before the first call", func() {
			r.onReconcile().DoAndReturn(do(func(context.Context, record) error { Expect(r.secretFinalizers()).To(Equal(held)); return nil }))
			r.start()
			r.create()
			r.await("Create/Succeeded")
		})

		It("for another shard, and let go of many that nobody needs, with a few lists", func() {
			const each = 40
			r.obj.Finalizers, r.obj.Labels = []string{recordFinalizer}, map[string]string{operation.LabelWorkerName: "other"}
			for i := range 2 * each {
				secret := r.secret()
				secret.Name, secret.Finalizers = fmt.Sprint("held-", i), held
				Expect(seed.Client.Create(r.ctx, secret)).To(Succeed())
				if i < each {
					r.createSibling(secret.Name, func(obj record) { obj.Spec.SecretRef.Name = secret.Name })
				}
			}
			last := r.secret()
			last.Name, last.Finalizers = "last", held
			r.start()
			stillHeld := func() (int, error) {
				secrets := &corev1.SecretList{}
				err := seed.Client.List(r.ctx, secrets, client.InNamespace(r.namespace))
				return len(slices.DeleteFunc(secrets.Items, func(s corev1.Secret) bool { return len(s.Finalizers) == 0 })), err
			}
			Eventually(stillHeld).Should(Equal(each))
			Expect(seed.Client.Create(r.ctx, last)).To(Succeed()) // Its turn comes after all the others'.
			Eventually(stillHeld).Should(Equal(each))
			Expect(r.listsOf("/namespaces/" + r.namespace + "/dnsrecords")()).To(BeNumerically("<=", each/3))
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

func serveWithSecret[T actuator.Object](mgr manager.Manager, opts controller.Options, given chan<- *cluster.Cluster) {
	GinkgoHelper()
	call := func(_ context.Context, _ logr.Logger, _ T, c *cluster.Cluster) error { given <- c; return nil }
	Expect(controller.Add(mgr, actuator.Funcs[T]{ReconcileFunc: call, DeleteFunc: call, InputsFunc: func(T, *cluster.Cluster) []actuator.Input {
		return []actuator.Input{actuator.SecretInput(corev1.SecretReference{Name: "credentials"})}
	}}, opts)).To(Succeed())
}

// listsOf counts the lists and watches of a resource.
func (r *rig[T]) listsOf(path string) func() int {
	return func() int {
		return len(r.traffic.Requests(func(req testenv.Request) bool {
			return req.Method == http.MethodGet && strings.HasSuffix(req.Path, path)
		}))
	}
}

var _ = It("a Secret is held until its last user goes, also that of another shard", func(ctx SpecContext) {
	s, secret := newScript(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "credentials"}}
	secret.Data = map[string][]byte{"password": []byte("right-password")}
	s.funcs.InputsFunc, s.opts.Objects = secretOfRecord, []client.Object{secret}
	s.delete = func(ctx context.Context, obj record) error { return requirePassword(ctx, obj, "right-password") }
	read := func() (*corev1.Secret, error) {
		return secret, s.Client().Get(ctx, client.ObjectKeyFromObject(secret), secret)
	}
	s.create()
	Expect(read()).To(HaveField("Finalizers", ConsistOf("trellis.dev/dnsrecord.test")))
	sibling := sampleRecord()
	sibling.Name, sibling.Finalizers, sibling.Labels = "sibling", []string{recordFinalizer}, map[string]string{operation.LabelWorkerName: "other"}
	Expect(s.Client().Create(ctx, sibling)).To(Succeed())

	Expect(s.Client().Delete(ctx, secret)).To(Succeed())
	Expect(s.Delete().Advance(time.Hour)).To(actuatortest.BeGone())
	Expect(read()).To(HaveField("Finalizers", ConsistOf("trellis.dev/dnsrecord.test")))

	sibling.Finalizers = nil
	Expect(s.Client().Update(ctx, sibling)).To(Succeed())
	Expect(s.Apply(sampleRecord()).Delete()).To(actuatortest.BeGone())
	_, err := read()
	Expect(err).To(MatchError(apierrors.IsNotFound, "gone"))
})
