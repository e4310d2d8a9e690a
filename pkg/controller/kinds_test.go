package controller_test

import (
	"context"
	"fmt"
	"reflect"
	"time"

	ext "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// migration is what a migrate request does to a kind.
type migration int

const (
	clearsAllFinalizers migration = iota
	clearsOwnFinalizer
	isIgnored
)

type meta = metav1.ObjectMeta

// describeKind takes a kind through its whole life. A finalizer with %s in it is named after spec.type.
func describeKind[T actuator.Object](finalizer string, timeout time.Duration, migrating migration, build func(meta, ext.DefaultSpec) T) {
	It(reflect.TypeFor[T]().Elem().Name()+" has its finalizer, operations and timeout", func() {
		r := newRig(build)
		if finalizer == "extensions.gardener.cloud/%s" {
			finalizer = fmt.Sprintf(finalizer, r.namespace)
		}
		r.obj.SetFinalizers([]string{otherFinalizer})
		r.onReconcile().DoAndReturn(do(func(ctx context.Context, obj T) error {
			deadline, _ := ctx.Deadline()
			Expect(time.Until(deadline)).To(BeNumerically("~", timeout, time.Minute))
			return actuator.SetProviderStatus(obj, handle{ID: "7"})
		}))
		r.start()
		r.create()
		obj := r.await("Create/Succeeded")
		Expect(obj.GetFinalizers()).To(ConsistOf(otherFinalizer, finalizer))
		Expect(actuator.ProviderStatus[handle](obj)).To(Equal(handle{ID: "7"}))
		_, isRecord := actuator.Object(obj).(record)
		Expect(actuator.Condition(obj, "Created") != nil).To(Equal(isRecord))

		if migrating == isIgnored {
			Expect(operation.Request(r.ctx, seed.Client, obj, operation.Migrate)).To(MatchError(ContainSubstring("not an operation")))
			r.annotate(requestKey, "migrate")
		} else {
			r.onMigrate()
			Expect(r.carryOut(operation.Migrate).GetFinalizers()).To(HaveLen(int(migrating)))
			r.onRestore()
			r.carryOut(operation.Restore)
		}

		r.patch(`{"metadata":{"finalizers":[%q]}}`, finalizer)
		r.onDelete()
		r.delete()
		Eventually(r.isGone).Should(BeTrue())
	})
}

// clusterScoped moves an object out of its namespace, where its Secret stays.
func clusterScoped(m meta) (meta, corev1.SecretReference) {
	return meta{Name: m.Namespace}, corev1.SecretReference{Namespace: m.Namespace, Name: "credentials"}
}

func newBucket(m meta, s ext.DefaultSpec) *ext.BackupBucket {
	m, ref := clusterScoped(m)
	return &ext.BackupBucket{ObjectMeta: m, Spec: ext.BackupBucketSpec{DefaultSpec: s, SecretRef: ref}}
}

func newEntry(m meta, s ext.DefaultSpec) *ext.BackupEntry {
	m, ref := clusterScoped(m)
	return &ext.BackupEntry{ObjectMeta: m, Spec: ext.BackupEntrySpec{DefaultSpec: s, SecretRef: ref}}
}

func newBastion(m meta, s ext.DefaultSpec) *ext.Bastion {
	return &ext.Bastion{ObjectMeta: m, Spec: ext.BastionSpec{DefaultSpec: s, UserData: []byte("x"), Ingress: []ext.BastionIngressPolicy{}}}
}

func newOSC(m meta, s ext.DefaultSpec) *ext.OperatingSystemConfig {
	return &ext.OperatingSystemConfig{ObjectMeta: m, Spec: ext.OperatingSystemConfigSpec{DefaultSpec: s, Purpose: ext.OperatingSystemConfigPurposeProvision}}
}

func newWorker(m meta, s ext.DefaultSpec) *ext.Worker {
	return &ext.Worker{ObjectMeta: m, Spec: ext.WorkerSpec{DefaultSpec: s, Pools: []ext.WorkerPool{}}}
}

func newWidget(m meta, s ext.DefaultSpec) *Widget { return &Widget{ObjectMeta: m, Spec: s} }

var _ = Describe("the kind", func() {
	const prefix, short, long = "extensions.gardener.cloud/", 3 * time.Minute, 20 * time.Minute

	describeKind(prefix+"backupbucket", short, isIgnored, newBucket)
	describeKind(prefix+"backupentry", short, clearsAllFinalizers, newEntry)
	describeKind(prefix+"bastion", long, isIgnored, newBastion)
	describeKind(prefix+"containerruntime", short, clearsAllFinalizers, func(m meta, s ext.DefaultSpec) *ext.ContainerRuntime {
		return &ext.ContainerRuntime{ObjectMeta: m, Spec: ext.ContainerRuntimeSpec{DefaultSpec: s}}
	})
	describeKind(prefix+"controlplane", short, clearsAllFinalizers, func(m meta, s ext.DefaultSpec) *ext.ControlPlane {
		return &ext.ControlPlane{ObjectMeta: m, Spec: ext.ControlPlaneSpec{DefaultSpec: s}}
	})
	describeKind(prefix+"dnsrecord", short, clearsAllFinalizers, newRecord)
	describeKind(prefix+"%s", short, clearsAllFinalizers, func(m meta, s ext.DefaultSpec) *ext.Extension {
		return &ext.Extension{ObjectMeta: m, Spec: ext.ExtensionSpec{DefaultSpec: s}}
	})
	describeKind(prefix+"infrastructure", long, clearsOwnFinalizer, func(m meta, s ext.DefaultSpec) *ext.Infrastructure {
		return &ext.Infrastructure{ObjectMeta: m, Spec: ext.InfrastructureSpec{DefaultSpec: s}}
	})
	describeKind(prefix+"network", short, clearsAllFinalizers, func(m meta, s ext.DefaultSpec) *ext.Network {
		return &ext.Network{ObjectMeta: m, Spec: ext.NetworkSpec{DefaultSpec: s}}
	})
	describeKind(prefix+"operatingsystemconfigs", short, clearsAllFinalizers, newOSC)
	describeKind(prefix+"selfhostedshootexposure", long, isIgnored, func(m meta, s ext.DefaultSpec) *ext.SelfHostedShootExposure {
		return &ext.SelfHostedShootExposure{ObjectMeta: m, Spec: ext.SelfHostedShootExposureSpec{DefaultSpec: s, Port: 443, Endpoints: []ext.ControlPlaneEndpoint{}}}
	})
	describeKind(prefix+"worker", long, clearsOwnFinalizer, newWorker)
	describeKind("example.test/widget", short, clearsOwnFinalizer, newWidget)

	It("BackupBucket holds its Secret, under Gardener too, until the last bucket of any type goes", func(ctx SpecContext) {
		needSeed()
		namespace, succeed := seed.Namespace(ctx), do(func(context.Context, *ext.BackupBucket) error { return nil })
		secret := &corev1.Secret{ObjectMeta: meta{Namespace: namespace, Name: "credentials"}}
		read := func() (*corev1.Secret, error) {
			return secret, seed.Client.Get(ctx, client.ObjectKeyFromObject(secret), secret)
		}
		h := actuatortest.New(GinkgoT(), actuator.Funcs[*ext.BackupBucket]{ReconcileFunc: succeed, DeleteFunc: succeed}, actuatortest.Options{
			APIServer: seed.Config(), Objects: []client.Object{secret}, Controller: controller.Options{UnderGardener: true},
		})
		other := h.Apply(newBucket(meta{Namespace: namespace}, ext.DefaultSpec{Type: namespace})).Object()
		Expect(read()).To(HaveField("Finalizers", ConsistOf(prefix+"backupbucket")))
		other.ObjectMeta, other.Spec.Type = meta{Name: namespace + "-other", Finalizers: other.Finalizers}, "other"
		Expect(seed.Client.Create(ctx, other)).To(Succeed())
		Expect(h.Delete().Advance(time.Hour)).To(actuatortest.BeGone())
		Expect(read()).To(HaveField("Finalizers", HaveLen(1)))
	})

	It("BackupEntry lets its Secret go when it migrates, and is still deleted when the Secret is missing", func() {
		r := newRig(newEntry)
		r.putSecret("password")
		r.running()
		Eventually(r.secretFinalizers).Should(ConsistOf(prefix + "backupentry"))
		r.onMigrate()
		r.carryOut(operation.Migrate)
		Expect(seed.Client.Delete(r.ctx, r.secret())).To(Succeed())
		Eventually(r.secretFinalizers).Should(ConsistOf("gone"))
		r.onRestore()
		r.onReconcile().MaxTimes(1) // The Secret's end may be noticed only after the restore.
		r.carryOut(operation.Restore)
		r.onDelete()
		r.delete()
		Eventually(r.isGone).Should(BeTrue())
	})

	It("Bastion is served although its Shoot has failed, and carries its own force mark", func() {
		r := newRig(newBastion)
		r.becomeShootNamespace()
		r.putShoot(failedShoot)
		r.funcs.ForceDeleteFunc = do(func(context.Context, *ext.Bastion) error { return nil })
		r.obj.Annotations = map[string]string{"confirmation.gardener.cloud/force-deletion": "true"}
		r.running()
		r.delete()
		Eventually(r.isGone).Should(BeTrue())
	})

	It("OperatingSystemConfig gets its user data into a Secret that it owns", func() {
		r := newRig(newOSC)
		r.onReconcile().Times(2).DoAndReturn(do(func(ctx context.Context, osc *ext.OperatingSystemConfig) error {
			osc.Status.ExtensionUnits = []ext.Unit{{Name: "extra.service"}}
			return actuator.SetUserData(ctx, osc, []byte(osc.Status.LastOperation.Type))
		}))
		r.start()
		r.create()
		r.await("Create/Succeeded")
		status := r.carryOut(operation.Reconcile).Status
		Expect(status.ExtensionUnits).To(ConsistOf(HaveField("Name", "extra.service")))
		Expect(status.CloudConfig.SecretRef).To(Equal(corev1.SecretReference{Namespace: r.namespace, Name: "osc-result-subject"}))
		secret := &corev1.Secret{}
		Expect(seed.Client.Get(r.ctx, client.ObjectKey{Namespace: r.namespace, Name: "osc-result-subject"}, secret)).To(Succeed())
		Expect(secret.Data).To(Equal(map[string][]byte{"cloud_config": []byte("Reconcile")}))
		Expect(metav1.IsControlledBy(secret, r.get())).To(BeTrue())
	})

	It("OperatingSystemConfig is migrated even before it has a finalizer", func() {
		r := newRig(newOSC)
		r.obj.Annotations = map[string]string{requestKey: "migrate"}
		r.onMigrate()
		r.start()
		r.create()
		r.await("Migrate/Succeeded")
	})

	It("Worker leaves status.state to gardenlet", func() {
		r := newRig(newWorker)
		r.onReconcile().DoAndReturn(do(func(_ context.Context, obj *ext.Worker) error { return actuator.SetState(obj, handle{}) }))
		r.start()
		r.create()
		Expect(r.await("Create/Succeeded").Status.State).To(BeNil())
	})

	It("of an author has its own status fields saved, and keeps those that it does not know", func() {
		r := newRig(newWidget)
		r.create()
		raw := &unstructured.Unstructured{}
		raw.SetGroupVersionKind(widgets.WithKind("Widget"))
		raw.SetNamespace(r.namespace)
		raw.SetName(r.obj.Name)
		Expect(seed.Client.Status().Patch(r.ctx, raw, client.RawPatch(types.MergePatchType, []byte(`{"status":{"newer":"kept"}}`)))).To(Succeed())
		r.onReconcile().DoAndReturn(do(func(_ context.Context, obj *Widget) error { obj.Status.Colour = "green"; return nil }))
		r.start()
		r.await("Create/Succeeded")
		Expect(seed.Client.Get(r.ctx, client.ObjectKeyFromObject(raw), raw)).To(Succeed())
		Expect(raw.Object["status"]).To(And(HaveKeyWithValue("newer", "kept"), HaveKeyWithValue("colour", "green")))
	})
})
