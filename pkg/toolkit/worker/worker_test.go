package worker_test

import (
	"context"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/toolkit/worker"
)

type pool = extensionsv1alpha1.WorkerPool

const misconfigured = gardencorev1beta1.ErrorConfigurationProblem

func strategy(s gardencorev1beta1.MachineUpdateStrategy) func(*pool) {
	return func(p *pool) { p.UpdateStrategy = &s }
}

var _ = Describe("A Worker", func() {
	var r *rig
	BeforeEach(func() { r = newRig() })

	It("conforms, with an in-place pool that comes and goes", func() {
		suite := actuatortest.Suite[object]{NewActuator: r.actuator, Options: r.options, Object: sample(), Change: func(w object) {
			w.Spec.Pools = sample(strategy(gardencorev1beta1.AutoInPlaceUpdate), func(p *pool) { p.Name, p.Zones, p.Minimum = "gpu", nil, 1 }).Spec.Pools
		}}
		actuatortest.Conformance(GinkgoT(), suite)
	})

	It("reports a rollout with its figures, through a restart, and cleans up last", func() {
		old := names[class](r.running(sample()))
		r.Apply(sample(rolled))
		Expect(r.description()).To(ContainSubstring("0 of 3 machines updated, 3 available"))
		r.Restart()
		Expect(r.description()).To(ContainSubstring("2 of 3 machines updated, 3 available; waiting for the MachineDeployment " + z1 + ": 1 old machine left"))
		Expect(r.Object().Status.LastOperation).To(And(HaveField("State", processing), HaveField("Progress", BeEquivalentTo(66))))
		Expect(names[class](r)).To(ContainElements(old))

		Expect(r.Advance(time.Millisecond)).To(actuatortest.BeReady(), "the watch ends the wait")
		Expect(names[class](r)).To(And(HaveLen(2), Not(ContainElement(BeElementOf(old)))))
		Expect(names[*corev1.Secret](r)).To(ConsistOf(append(names[class](r), "cloudprovider", "user-data")))
	})

	It("announces its deployments once for each request, before the wait", func() {
		status := r.start().Apply(sample()).Object().Status
		Expect(status.MachineDeployments).To(Equal([]extensionsv1alpha1.MachineDeployment{{Name: z1, Minimum: 2, Maximum: 3}, {Name: z2, Minimum: 1, Maximum: 3}}))
		Expect(r.Settle().Object().Status.MachineDeploymentsLastUpdateTime).To(Equal(status.MachineDeploymentsLastUpdateTime))
		Expect(r.Request(operation.Reconcile).Object().Status.MachineDeploymentsLastUpdateTime.Time).To(BeTemporally(">", status.MachineDeploymentsLastUpdateTime.Time))
	})

	It("keeps what others have set, and writes nothing when nothing differs", func() {
		r.running(sample(func(p *pool) {
			p.ClusterAutoscaler = &extensionsv1alpha1.ClusterAutoscalerOptions{MaxNodeProvisionTime: &metav1.Duration{Duration: time.Minute}}
		}))
		Expect(one[deployment](r, z1).Annotations).To(Equal(map[string]string{extensionsv1alpha1.MaxNodeProvisionTimeAnnotation: "1m0s"}))
		r.patch(one[deployment](r, z1), `{"metadata":{"annotations":{"a":"b"}},"spec":{"replicas":3,"template":{"metadata":{"annotations":{"rolled":"now"}}}}}`)
		r.patch(one[deployment](r, z2), `{"spec":{"replicas":9}}`)
		r.Apply(sample()).Settle()
		Expect(one[deployment](r, z1)).To(And(HaveField("Spec.Replicas", BeEquivalentTo(3)),
			HaveField("Annotations", Equal(map[string]string{"a": "b"})), HaveField("Spec.Template.Annotations", HaveKey("rolled"))))
		Expect(one[deployment](r, z2).Spec.Replicas).To(BeEquivalentTo(3))

		deployments, classes, secrets := all[deployment](r), all[class](r), all[*corev1.Secret](r)
		Expect(r.Request(operation.Reconcile).Settle()).To(actuatortest.BeReady())
		Expect(all[deployment](r)).To(Equal(deployments)) // The cluster in memory gives each write a new resourceVersion.
		Expect(all[class](r)).To(Equal(classes))
		Expect(all[*corev1.Secret](r)).To(Equal(secrets))
	})

	It("hibernates without draining, stops the machine controller last, and wakes at its minimum", func() {
		r.running(sample()).hibernate(true, false)
		r.Request(operation.Reconcile)
		Expect(all[machine](r)).To(HaveEach(HaveField("Labels", HaveKeyWithValue("force-deletion", "True"))))
		Expect(r.description()).To(ContainSubstring("3 machines left"))
		Expect(r.controllerReplicas()).To(BeEquivalentTo(1))
		Expect(r.Settle()).To(actuatortest.BeReady())
		Expect(all[machine](r)).To(BeEmpty())
		Expect(r.controllerReplicas()).To(BeZero())

		By("changing pools in its sleep")
		r.hibernate(true, true)
		renamed := sample(func(p *pool) { p.Name = "new" })
		Expect(r.Apply(renamed)).To(actuatortest.BeReady())

		r.hibernate(false, true)
		r.scaleController("1")
		Expect(r.Request(operation.Reconcile).Settle()).To(actuatortest.BeReady())
		Expect(names[machine](r)).To(And(HaveLen(3), HaveEach(ContainSubstring("-new-"))))
	})

	It("fails and turns unhealthy with the words and codes of a failed machine", func(ctx context.Context) {
		r.provider.Classifier = actuator.Classifier{gardencorev1beta1.ErrorInfraQuotaExceeded: regexp.MustCompile("quota")}
		Expect(r.running(sample()).Harness).To(actuatortest.HaveCondition(gardencorev1beta1.ShootEveryNodeReady, "True"))
		d := one[deployment](r, z2)
		d.Status.FailedMachines = []*machinev1alpha1.MachineSummary{{Name: "m", LastOperation: machinev1alpha1.LastOperation{Description: "over quota"}}}
		Expect(r.Client().Status().Update(ctx, d)).To(Succeed())
		Expect(r.Advance(time.Minute)).To(actuatortest.HaveCondition(gardencorev1beta1.ShootEveryNodeReady, "False"))
		Expect(r.Request(operation.Reconcile)).To(actuatortest.HaveError("the machine m has failed: over quota", gardencorev1beta1.ErrorInfraQuotaExceeded))
	})

	It("keeps an image that has left the profile, and the rest of providerStatus", func(ctx context.Context) {
		r.provider.StatusType = metav1.TypeMeta{APIVersion: "test/v1", Kind: "WorkerStatus"}
		w := r.running(sample()).Object()
		w.Status.ProviderStatus = &runtime.RawExtension{Raw: []byte(`{"groups":[1],"machineImages":[{"name":"linux","version":"0.9.0","id":"unused"},` +
			`{"name":"linux","version":"1.0.0","architecture":"arm64","id":"other"},{"name":"linux","version":"1.0.0","id":"kept"}]}`)}
		Expect(r.Client().Status().Update(ctx, w)).To(Succeed())
		r.withdrawn = true
		Expect(r.Request(operation.Reconcile).Object().Status.ProviderStatus.Raw).To(MatchJSON(
			`{"apiVersion":"test/v1","kind":"WorkerStatus","groups":[1],"machineImages":[{"name":"linux","version":"1.0.0","id":"kept"}]}`))
		Expect(r.Apply(sample(func(p *pool) { p.MachineImage.Version = "2.0.0" }))).To(actuatortest.HaveError(`has "linux" in version "2.0.0" for amd64`, misconfigured))
	})

	It("leaves a manual update to the user, and tells Gardener when that is done", func(ctx context.Context) {
		manual := strategy(gardencorev1beta1.ManualInPlaceUpdate)
		hashes := func() map[string]string { return r.Object().Status.InPlaceUpdates.WorkerPoolToHashMap }
		r.running(sample(manual))
		before, machines := hashes(), all[machine](r)
		Expect(before).To(HaveKeyWithValue("cpu", HaveLen(16)))
		Expect(r.Apply(sample(manual, func(p *pool) { p.MachineImage.Version = "2.0.0" })).Settle()).To(actuatortest.BeReady())
		Expect(hashes()).To(Equal(before))
		Expect(names[class](r)).To(HaveLen(4))

		for _, m := range machines {
			Expect(r.Client().Delete(ctx, m)).To(Succeed())
		}
		r.Advance(time.Second)
		Expect(hashes()).To(HaveKeyWithValue("cpu", Not(Equal(before["cpu"]))))
	})

	It("repairs in a resync, but rolls and hibernates only on request", func(ctx context.Context) {
		r.options.Controller.ResyncPeriod = time.Minute
		machines, classes := names[machine](r.running(sample())), all[class](r)
		Expect(r.Client().Delete(ctx, classes[0])).To(Succeed())
		r.Advance(time.Minute)
		Expect(names[class](r)).To(HaveLen(2))

		r.hashed = []string{"an upgrade"}
		r.Restart().Advance(2 * time.Minute)
		r.hashed = nil
		r.hibernate(true, false)
		Expect(r.Advance(2 * time.Minute)).To(actuatortest.BeReady())
		Expect(names[machine](r)).To(Equal(machines))
	})

	DescribeTable("plans", func(hashed []string, change func(*pool), disruption string) {
		r.provider.BeforeReconcile = func(context.Context, logr.Logger, object, *cluster.Cluster) error {
			Expect(r.hashed).To(BeEmpty(), "a plan calls no hook")
			return nil
		}
		r.running(sample()).hashed = hashed
		plan, err := r.Plan(sample(change))
		Expect(err).NotTo(HaveOccurred())
		var pools []string
		for _, c := range plan.Changes {
			if c.Target == "pool cpu" {
				pools = append(pools, c.Disruption)
			}
		}
		Expect(strings.Join(pools, "\n")).To(MatchRegexp("^" + disruption + "$"))
	},
		Entry("no roll for node labels", nil, func(p *pool) { p.Labels = map[string]string{"a": "b"} }, ""),
		Entry("a roll for an image", nil, func(p *pool) { rolled(p); p.MachineImage.Version = "2" }, "3 machines are replaced, because .* along with providerSpec.image"),
		Entry("a needless roll", []string{"more"}, func(*pool) {}, "3 machines are replaced, because .* the machine class stays the same"),
		Entry("a lower maximum", nil, func(p *pool) { p.Minimum, p.Maximum = 2, 2 }, "1 machine is removed, because the pool's maximum allows fewer"),
		Entry("a lost zone", nil, func(p *pool) { p.Zones = p.Zones[:1] }, "1 machine is removed, because the MachineDeployment "+z2+" is no longer wanted"),
	)

	DescribeTable("refuses, and leaves the machines", func(change func(*pool), text string) {
		before := all[deployment](r.running(sample()))
		Expect(r.Apply(sample(change))).To(actuatortest.HaveError(text))
		Expect(all[deployment](r)).To(Equal(before))
		Expect(r.Delete().Settle()).To(actuatortest.BeGone())
		Expect(all[machine](r)).To(BeEmpty())
	},
		Entry(nil, func(p *pool) { p.NodeAgentSecretName = nil }, "spec.pools[0].nodeAgentSecretName: Required"),
		Entry(nil, func(p *pool) { p.MaxSurge = intstr.FromString("") }, "spec.pools[0].maxSurge"),
		Entry(nil, func(p *pool) { p.MaxUnavailable = intstr.FromString("12") }, "spec.pools[0].maxUnavailable"),
		Entry(nil, func(p *pool) { p.Minimum = 7 }, "spec.pools[0].minimum"),
		Entry(nil, func(p *pool) { p.Name = strings.Repeat("a", 60) }, "cannot name a MachineDeployment"),
		Entry(nil, strategy("autoinplaceupdate"), "spec.pools[0].updateStrategy"),
		Entry(nil, func(p *pool) { strategy(gardencorev1beta1.AutoInPlaceUpdate)(p); p.KubernetesVersion = nil }, "spec.pools[0].kubernetesVersion"),
		Entry(nil, func(p *pool) { p.UserDataSecretRef.Name = "none" }, "pool cpu: userDataSecretRef: there is no Secret none"),
		Entry(nil, func(p *pool) { p.UserDataSecretRef.Key = "none" }, `nothing in the key "none"`),
	)

	It("refuses another namespace's credentials", func() {
		w := sample()
		w.Spec.SecretRef.Namespace = "garden"
		Expect(r.start().Apply(w)).To(actuatortest.HaveError("only use Secrets of its own namespace"))
		Expect(all[class](r)).To(BeEmpty())
	})

	It("leaves alone the machines of a Worker that was there first", func() {
		first, theirs := sample(), &machinev1alpha1.MachineDeployment{ObjectMeta: named("theirs")}
		first.Name = "a"
		r.options.Objects = append(r.options.Objects, first, theirs)
		Expect(r.start().Apply(sample())).To(actuatortest.HaveError("belong to the Worker a", misconfigured))
		Expect(r.Delete().Settle()).To(actuatortest.BeGone())
		Expect(all[deployment](r)).To(ConsistOf(HaveField("DeletionTimestamp", BeNil())))
	})

	It("deletes only once the credentials are held, and calls the last hook when they are free", func() {
		var held []string
		r.provider.AfterDelete = func(ctx context.Context, _ logr.Logger, _ object, _ *cluster.Cluster) error {
			held = append(one[*corev1.Secret](r, "cloudprovider").Finalizers, "called")
			return nil
		}
		r.running(sample()).patch(one[*corev1.Secret](r, "cloudprovider"), `{"metadata":{"finalizers":null}}`)
		r.Delete()
		Expect(r.description()).To(ContainSubstring("holds the Secret cloudprovider"))
		Expect(all[deployment](r)).To(HaveEach(HaveField("DeletionTimestamp", BeNil())))
		Expect(r.Settle()).To(actuatortest.BeGone())
		Expect(held).To(Equal([]string{"called"}))
	})

	It("takes a provider's own names", func() {
		r.provider.Fill = func(_ context.Context, zone worker.Zone[image], m *worker.Machines) error {
			m.Deployment.Name, m.Secret.Name = "own-"+zone.Name, "shared-"+zone.Hash
			return m.SetProviderSpec(struct{}{})
		}
		d := one[deployment](r.running(sample()), "own-b")
		Expect(d.Spec.Selector.MatchLabels).To(Equal(map[string]string{"name": "own-b"}))
		hash := strings.TrimPrefix(d.Spec.Template.Spec.Class.Name, "own-b-")
		Expect(one[*corev1.Secret](r, one[class](r, "own-a-"+hash).SecretRef.Name).Name).To(Equal("shared-" + hash))
	})
})

var _ = DescribeTable("DiskSize", func(size string, want int) {
	got, err := worker.DiskSize(size)
	Expect(got).To(Equal(want))
	Expect(err != nil).To(Equal(want == 0))
}, Entry(nil, "50Gi", 50), Entry(nil, " 2Ti\n", 2048), Entry(nil, "500Mi", 0), Entry(nil, "1.5Gi", 0), Entry(nil, "", 0))

func TestStuckControllerIsRestarted(t *testing.T) {
	RegisterTestingT(t)
	defer RegisterFailHandler(Fail)
	synctest.Test(t, func(t *testing.T) {
		r, pod := newRig(), &corev1.Pod{ObjectMeta: named("stuck")}
		pod.Labels = map[string]string{"role": controller}
		r.options.Objects = append(r.options.Objects, pod)
		r.Harness = actuatortest.New(t, r.actuator(t.Context(), nil), r.options).Apply(sample()).Settle()
		time.Sleep(time.Hour)
		r.scaleController("0")
		r.Apply(sample(rolled)).Advance(time.Minute)
		Expect(all[*corev1.Pod](r)).To(HaveLen(1))
		time.Sleep(3 * time.Minute)
		r.Advance(time.Minute)
		Expect(r.Client().Get(t.Context(), client.ObjectKeyFromObject(pod), pod)).To(MatchError(ContainSubstring("not found")))
	})
}
