package conformance

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/component/extensions/backupentry"
	"github.com/gardener/gardener/pkg/component/extensions/controlplane"
	"github.com/gardener/gardener/pkg/component/extensions/infrastructure"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig"
	"github.com/gardener/gardener/pkg/component/extensions/worker"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

const exampleType = "cloud"

var cloudBinaries map[library]string

var needCloud = specs.Once(func(ctx context.Context) {
	machineControllerBinary = buildTool(ctx, "machine-controller-manager")
	cloudBinaries = map[library]string{trellis: testenv.Build(ctx, "example/cloud"), gardener: testenv.Build(ctx, "test/gardener/cloud")}
})

func cloudCommand(lib library, seed *testenv.Seed, dir string, flags ...string) *gexec.Session {
	GinkgoHelper()
	if lib == trellis {
		flags = append(flags, "--disable-webhooks=*", "--cloud-dir="+dir)
	}
	return testenv.StartWithEnv([]string{"KUBECONFIG=" + seed.Kubeconfig(), "EXAMPLE=" + testenv.Root("example/cloud")}, cloudBinaries[lib], chartFlags(flags...)...)
}

// blueprint is what gardenlet takes from a Shoot for the provider's objects. It outlasts a move.
type blueprint struct {
	pools []gardencorev1beta1.Worker
	// agent stands for all that Gardener hashes into the name of the node agent's Secret.
	agent   int
	network *runtime.RawExtension
}

func newBlueprint() *blueprint {
	general := gardencorev1beta1.Worker{
		Name: "general", Zones: []string{"a", "b"}, Minimum: 3, Maximum: 7, MaxSurge: new(intstr.FromString("50%")), Priority: new(int32(5)),
		Machine: gardencorev1beta1.Machine{Type: "small", Architecture: new("amd64"), Image: &gardencorev1beta1.ShootMachineImage{Name: "linux", Version: new("1.0.0")}},
		Volume:  &gardencorev1beta1.Volume{VolumeSize: "50Gi"}, Annotations: map[string]string{"a": "b"}, Taints: []corev1.Taint{{Key: "k", Effect: corev1.TaintEffectNoSchedule}},
		ClusterAutoscaler:                &gardencorev1beta1.ClusterAutoscalerOptions{ScaleDownUtilizationThreshold: new(0.4)},
		MachineControllerManagerSettings: &gardencorev1beta1.MachineControllerManagerSettings{MachineDrainTimeout: &metav1.Duration{Duration: time.Hour}},
	}
	lasting := gardencorev1beta1.Worker{
		Name: "lasting", Zones: []string{"a"}, Minimum: 1, Maximum: 1, MaxUnavailable: new(intstr.FromInt32(1)),
		Machine: general.Machine, Volume: general.Volume, UpdateStrategy: new(gardencorev1beta1.AutoInPlaceUpdate),
	}
	return &blueprint{pools: []gardencorev1beta1.Worker{general, lasting}, network: &runtime.RawExtension{Raw: []byte(`{"networkID":"net"}`)}}
}

// worker returns Gardener's component. Only the first pool rolls when the agent changes.
func (b *blueprint) worker(s shoot) worker.Interface {
	configs := map[string]*operatingsystemconfig.OperatingSystemConfigs{}
	for i, pool := range b.pools {
		configs[pool.Name] = &operatingsystemconfig.OperatingSystemConfigs{Init: operatingsystemconfig.Data{
			SecretName: new("user-data"), GardenerNodeAgentSecretName: fmt.Sprint("agent-", b.agent*(1-i)),
		}}
	}
	return worker.New(GinkgoLogr, s.seed.Client, &worker.Values{
		Namespace: s.Name, Name: s.Name, Type: exampleType, Region: "north", Workers: b.pools, KubernetesVersion: semver.MustParse("1.35.2"),
		MachineTypes:                 []gardencorev1beta1.MachineType{{Name: "small", CPU: resource.MustParse("2"), Memory: resource.MustParse("8Gi")}},
		InfrastructureProviderStatus: b.network, WorkerPoolNameToOperatingSystemConfigsMap: configs,
	}, interval, s.threshold, timeout)
}

// furnish makes what gardenlet has made before it asks the provider for anything.
func (s shoot) furnish(ctx context.Context) {
	GinkgoHelper()
	s.Spec.Kubernetes.Version, s.Status.TechnicalID = "1.35.2", s.Name
	s.sync(ctx)
	for name, key := range map[string]string{constants.SecretNameCloudProvider: "token", "user-data": extensionsv1alpha1.OperatingSystemConfigSecretDataKey} {
		Expect(s.seed.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Name, Name: name}, StringData: map[string]string{key: "content of " + name}})).To(Succeed())
	}
}

// estate is a shoot on one seed, with its controllers and the provider.
type estate struct {
	*machineRoom
	*blueprint
	dir                       string
	provider, resourceManager *gexec.Session
}

func newEstate(ctx context.Context, lib library) *estate {
	GinkgoHelper()
	e := &estate{machineRoom: &machineRoom{shoot: newShootWithoutCluster(ctx), vms: sets.New[string]()}, blueprint: newBlueprint(), dir: GinkgoT().TempDir()}
	e.open(ctx, lib, 1)
	return e
}

func (e *estate) open(ctx context.Context, lib library, machineControllers int32) {
	GinkgoHelper()
	e.furnish(ctx)
	e.scale(ctx, machineControllers)
	e.resourceManager = startResourceManager(e.seed, e.Name, shootServer)
	e.serveWith(lib)
}

func (e *estate) serveWith(lib library) {
	GinkgoHelper()
	if e.provider != nil {
		kill(e.provider)
	}
	e.provider = cloudCommand(lib, e.seed, e.dir)
}

func (e *estate) infrastructure() infrastructure.Interface {
	return infrastructure.New(GinkgoLogr, e.seed.Client, &infrastructure.Values{
		Namespace: e.Name, Name: e.Name, Type: exampleType, Region: "north", AnnotateOperation: true,
	}, interval, e.threshold, timeout)
}

func (e *estate) controlPlane() controlplane.Interface {
	return controlplane.New(GinkgoLogr, e.seed.Client, &controlplane.Values{
		Namespace: e.Name, Name: e.Name, Type: exampleType, Region: "north", InfrastructureProviderStatus: e.network,
	}, interval, e.threshold, timeout)
}

func (e *estate) backupEntry() backupentry.Interface {
	return backupentry.New(GinkgoLogr, e.seed.Client, clock.RealClock{}, &backupentry.Values{
		Name: e.Name + "--uid", Type: exampleType, Region: "north", BucketName: "bucket",
		SecretRef: corev1.SecretReference{Namespace: e.Name, Name: constants.SecretNameCloudProvider},
	}, interval, e.threshold, timeout)
}

// plan returns what a maintainer would read before starting the provider on Trellis.
func (e *estate) plan() string {
	GinkgoHelper()
	plan := cloudCommand(trellis, e.seed, e.dir, "--plan-all")
	Eventually(plan).Should(gexec.Exit())
	Expect(plan.ExitCode()).To(BeNumerically("<=", 1))
	return string(plan.Out.Contents())
}

// begin returns when gardenlet would configure the autoscaler.
func (e *estate) begin(ctx context.Context) worker.Interface {
	GinkgoHelper()
	e.outlastAnnouncement(ctx)
	w := e.worker(e.shoot)
	Expect(w.Deploy(ctx)).To(Succeed())
	e.during(ctx, w.WaitUntilWorkerStatusMachineDeploymentsUpdated)
	return w
}

// outlastAnnouncement is for Gardener's library, whose next one could not be told from one in the same second.
func (e *estate) outlastAnnouncement(ctx context.Context) {
	for _, w := range itemsOf[*extensionsv1alpha1.Worker](ctx, e.shoot) {
		if last := w.Status.MachineDeploymentsLastUpdateTime; last != nil {
			Eventually(time.Now).Should(BeTemporally(">", last.Add(time.Second)))
		}
	}
}

func (e *estate) reconcile(ctx context.Context) {
	GinkgoHelper()
	cp := e.controlPlane()
	Expect(cp.Deploy(ctx)).To(Succeed())
	e.during(ctx, e.begin(ctx).Wait)
	Expect(cp.Wait(ctx)).To(Succeed())
	e.awaitResources(ctx)
}

func (e *estate) awaitResources(ctx context.Context) {
	GinkgoHelper()
	Eventually(itemsOf[*resourcesv1alpha1.ManagedResource]).WithArguments(ctx, e.shoot).Should(And(HaveLen(4),
		HaveEach(WithTransform(health.CheckManagedResourceApplied, Succeed()))))
}

// beginRoll stops in the middle: the new machines have their VMs, and do not join.
func (e *estate) beginRoll(ctx context.Context) worker.Interface {
	GinkgoHelper()
	e.agent, e.held = e.agent+1, true
	before, w := len(e.vms), e.begin(ctx)
	e.until(ctx, e.vms.Len, Equal(before+3))
	return w
}

func (e *estate) hibernate(ctx context.Context, enabled bool) {
	GinkgoHelper()
	e.Spec.Hibernation = &gardencorev1beta1.Hibernation{Enabled: &enabled}
	e.sync(ctx)
	e.awaitCluster()
	e.reconcile(ctx)
	e.Status.IsHibernated = enabled
	e.sync(ctx)
}

// awaitCluster restarts the provider, since a request could overtake the change of the Cluster on its way to the cache.
func (e *estate) awaitCluster() { e.serveWith(trellis) }

// move takes the steps of both gardenlets. The former seed's controllers stop before the state is saved.
func (e *estate) move(ctx context.Context, lib library, flows func(*estate) []flow) *estate {
	GinkgoHelper()
	e.scale(ctx, 0)
	e.runController(ctx)
	for _, f := range flows(e) {
		migrate(ctx, f)
	}
	state := e.saveState(ctx)
	for _, f := range flows(e) {
		destroy(ctx, f)
	}
	kill(e.provider)
	kill(e.resourceManager)

	there := &estate{machineRoom: &machineRoom{shoot: e.on(ctx, destination), vms: e.vms}, blueprint: e.blueprint, dir: e.dir}
	there.open(ctx, lib, 0)
	there.restoreSecrets(ctx, state)
	for _, f := range flows(there) {
		Expect(f.Restore(ctx, state)).To(Succeed())
		there.during(ctx, f.Wait)
	}
	return there
}

func (e *estate) destroy(ctx context.Context) {
	GinkgoHelper()
	w := e.worker(e.shoot)
	Expect(w.Destroy(ctx)).To(Succeed())
	e.during(ctx, w.WaitCleanup)
	destroy(ctx, e.controlPlane())
	Expect(e.vms).To(BeEmpty())
	Expect(e.machines(ctx)).To(BeEmpty())
	Expect(itemsOf[*machinev1alpha1.MachineClass](ctx, e.shoot)).To(BeEmpty())
	Expect(itemsOf[*corev1.Secret](ctx, e.shoot)).NotTo(ContainElement(Or(
		HaveField("Name", HavePrefix(e.Name)), HaveField("Name", HavePrefix("ca-")), HaveField("Finalizers", ContainElement(driverFinalizer)))))
	Expect(shootServer.Client.Get(ctx, client.ObjectKey{Name: "default"}, &storagev1.StorageClass{})).To(MatchError(ContainSubstring("not found")))
}

func (e *estate) status(ctx context.Context) extensionsv1alpha1.WorkerStatus {
	return e.read(ctx, extensionsv1alpha1.WorkerResource).(*extensionsv1alpha1.Worker).Status
}

func (e *estate) sets(ctx context.Context) []string {
	return namesOf(itemsOf[*machinev1alpha1.MachineSet](ctx, e.shoot))
}

func (e *estate) authorities(ctx context.Context) (data []map[string][]byte) {
	for _, secret := range itemsOf[*corev1.Secret](ctx, e.shoot, client.MatchingLabels{"persist": "true"}) {
		data = append(data, secret.Data)
	}
	return data
}

func (e *estate) controllerManager(ctx context.Context) *appsv1.Deployment {
	GinkgoHelper()
	d := &appsv1.Deployment{}
	Expect(e.seed.Client.Get(ctx, client.ObjectKey{Namespace: e.Name, Name: "cloud-controller-manager"}, d)).To(Succeed())
	return d
}

// holdings is all that a change of libraries must leave as it is.
func (e *estate) holdings(ctx context.Context) map[string]any {
	status := e.status(ctx)
	held := map[string]any{
		"sets": e.sets(ctx), "machines": e.machines(ctx), "CAs": e.authorities(ctx), "pods": e.controllerManager(ctx).Spec,
		"status": []any{status.MachineDeployments, status.InPlaceUpdates, status.ProviderStatus},
	}
	for _, d := range itemsOf[*machinev1alpha1.MachineDeployment](ctx, e.shoot) {
		held[d.Name] = []any{d.Generation, d.Labels, d.Annotations, d.Spec}
	}
	for _, class := range itemsOf[*machinev1alpha1.MachineClass](ctx, e.shoot) {
		held[class.Name] = class
	}
	for _, secret := range itemsOf[*corev1.Secret](ctx, e.shoot, client.HasLabels{constants.GardenerPurpose}) {
		held["Secret "+secret.Name] = secret
	}
	return held
}

var _ = Describe("The example provider, with Gardener's resource manager and machine controller,", func() {
	BeforeEach(needShootServer)
	BeforeEach(needCloud)

	It("is created, scaled, rolled, hibernated, woken, moved in mid-rollout and deleted", func(ctx context.Context) {
		e := newEstate(ctx, trellis)
		network := e.infrastructure()
		deploy(ctx, network)
		e.network = network.ProviderStatus()
		deploy(ctx, e.backupEntry())
		backups := filepath.Join(e.dir, "buckets", "bucket", e.Name+"--uid")
		Expect(os.MkdirAll(backups, 0o700)).To(Succeed())
		e.reconcile(ctx)
		Expect(e.machines(ctx)).To(HaveLen(4))
		Expect(e.status(ctx).MachineDeployments).To(HaveExactElements(HaveField("Maximum", int32(4)), HaveField("Maximum", int32(3)), HaveField("Maximum", int32(1))))

		By("scaling, with changes that need no new machines")
		first := e.machines(ctx)
		e.pools[0].Minimum, e.pools[0].Labels = 4, map[string]string{"team": "blue"}
		e.pools[0].ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"tags":["blue"]}`)}
		e.reconcile(ctx)
		Expect(e.machines(ctx)).To(And(HaveLen(5), ContainElements(first)))
		Expect(e.sets(ctx)).To(HaveLen(3))

		By("planning a rollout and a restart")
		kill(e.provider)
		e.agent, e.held = 1, true
		Expect(e.worker(e.shoot).Deploy(ctx)).To(Succeed())
		credentials := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: e.Name, Name: constants.SecretNameCloudProvider}}
		Expect(e.seed.Client.Patch(ctx, credentials, client.RawPatch(client.Merge.Type(), []byte(`{"stringData":{"token":"renewed"}}`)))).To(Succeed())
		Expect(e.plan()).To(And(MatchRegexp(`pool general.*4 machines are replaced`), Not(ContainSubstring("pool lasting")),
			MatchRegexp(`cloud-controller-manager.*its pods are replaced`)))

		By("rolling, through a crash")
		e.serveWith(trellis)
		w := e.begin(ctx)
		e.until(ctx, func() int { return int(e.status(ctx).LastOperation.Progress) }, BeNumerically(">=", 20))
		Expect(e.status(ctx).LastOperation.Description).To(MatchRegexp(`\d of 5 machines updated`))
		e.serveWith(trellis)
		e.held = false
		e.during(ctx, w.Wait)
		e.until(ctx, e.vms.Len, Equal(5))
		Expect(slices.DeleteFunc(first, func(name string) bool { return !e.vms.Has(name) })).To(ConsistOf(ContainSubstring("-lasting-")))
		Expect(itemsOf[*machinev1alpha1.MachineClass](ctx, e.shoot)).To(HaveLen(3))

		By("hibernating")
		e.hibernate(ctx, true)
		Expect(e.vms).To(BeEmpty())
		Expect(e.process).To(BeNil())
		Expect(e.controllerManager(ctx).Spec.Replicas).To(HaveValue(BeZero()))

		By("waking")
		e.scale(ctx, 1)
		e.pools[0].Minimum = 3
		e.hibernate(ctx, false)
		Expect(e.vms).To(HaveLen(4))
		Expect(e.controllerManager(ctx).Spec.Replicas).To(HaveValue(BeEquivalentTo(1)))

		By("moving")
		e.beginRoll(ctx)
		machines, authorities := e.machines(ctx), e.authorities(ctx)
		e = e.move(ctx, trellis, func(e *estate) []flow {
			return []flow{e.backupEntry(), e.infrastructure(), e.controlPlane(), e.worker(e.shoot)}
		})
		Expect(e.atStart).To(Equal(machines))
		e.until(ctx, e.vms.Len, Equal(4))
		Expect(machines).To(ContainElements(e.machines(ctx)))
		Expect(e.authorities(ctx)).To(And(HaveLen(1), Equal(authorities)))
		Expect(e.read(ctx, extensionsv1alpha1.InfrastructureResource).GetExtensionStatus().GetProviderStatus()).To(Equal(e.network))
		Expect(itemsOf[*corev1.Secret](ctx, e.shoot)).To(ContainElement(And(
			HaveField("Name", constants.BackupSecretName), HaveField("Data", HaveKeyWithValue("bucketName", BeEquivalentTo("bucket"))))))
		Expect(backups).To(BeADirectory())

		By("deleting")
		e.destroy(ctx)
		destroy(ctx, e.infrastructure())
		destroy(ctx, e.backupEntry())
		Expect(backups).NotTo(BeAnExistingFile())
	})

	DescribeTable("changes libraries at rest, in mid-rollout and in a move", func(ctx context.Context, one, other library) {
		e := newEstate(ctx, one)
		e.reconcile(ctx)
		scaled := itemsOf[*machinev1alpha1.MachineDeployment](ctx, e.shoot)[1]
		Expect(e.seed.Client.Patch(ctx, scaled, client.RawPatch(client.Merge.Type(), []byte(`{"spec":{"replicas":2}}`)))).To(Succeed()) // as the autoscaler would
		e.until(ctx, e.vms.Len, Equal(5))
		before := e.holdings(ctx)

		By("at rest")
		if other == trellis {
			Expect(e.plan()).NotTo(Or(BeEmpty(), ContainSubstring("Machine"), ContainSubstring("DISRUPTIVE")))
		}
		e.serveWith(other)
		e.reconcile(ctx)
		Expect(e.holdings(ctx)).To(BeComparableTo(before))

		By("in mid-rollout")
		w := e.beginRoll(ctx)
		during, announced := e.holdings(ctx), e.status(ctx).MachineDeploymentsLastUpdateTime.Unix()
		e.outlastAnnouncement(ctx)
		e.serveWith(one)
		e.until(ctx, func() int { return int(e.status(ctx).MachineDeploymentsLastUpdateTime.Unix() - announced) }, Not(BeZero()))
		Expect(e.holdings(ctx)).To(BeComparableTo(during))
		e.held = false
		e.during(ctx, w.Wait)
		e.until(ctx, e.vms.Len, Equal(5))
		Expect(during["sets"]).To(ContainElements(e.sets(ctx)))

		By("in a move")
		machines := sets.List(e.vms)
		e = e.move(ctx, other, func(e *estate) []flow { return []flow{e.controlPlane(), e.worker(e.shoot)} })
		Expect(e.atStart).To(Equal(machines))
		Expect(e.machines(ctx)).To(Equal(machines))
		Expect(during["sets"]).To(ContainElements(e.sets(ctx)))
		Expect(e.authorities(ctx)).To(Equal(before["CAs"]))
		e.serveWith(trellis)
		e.destroy(ctx)
	},
		Entry("beginning on Gardener's", gardener, trellis), Entry("beginning on Trellis", trellis, gardener),
	)
})
