package worker_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
)

func zipped(plain string) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	Expect(writer.Write([]byte(plain))).To(Equal(len(plain)))
	Expect(writer.Close()).To(Succeed())
	return packed.Bytes()
}

func wrapped(packed []byte) string {
	raw, _ := json.Marshal(map[string][]byte{"state": packed})
	return string(raw)
}

func stateOf(entry string) string {
	return wrapped(zipped(`{"machineDeployments":{"` + z1 + `":` + entry + `}}`))
}

func saved(state string) object {
	w := sample()
	w.Status.State = &runtime.RawExtension{Raw: []byte(state)}
	return w
}

const oneMachine = `{"replicas":3,"machines":[{"metadata":{"name":"m","namespace":"elsewhere","uid":"1","resourceVersion":"7"}}]}`

var _ = Describe("A restore", func() {
	var r *rig
	BeforeEach(func() { r = newRig() })
	stopController := func() { r.options.Objects[2].(*appsv1.Deployment).Spec.Replicas = new(int32(0)) }

	It("brings back the machines, their number and a roll by request, and then starts the controller", func() {
		r.running(sample()).patch(one[deployment](r, z2), `{"spec":{"replicas":3,"template":{"metadata":{"annotations":{"rolled":"once"}}}}}`)
		r.Apply(sample()).Settle()
		machines, sets := names[machine](r), names[*machinev1alpha1.MachineSet](r)
		stopController()
		told := len(r.Migrate().String())
		Expect(r.Restore(r.Object()).Settle()).To(actuatortest.BeReady())
		Expect(names[machine](r)).To(And(HaveLen(5), Equal(machines)))
		Expect(names[*machinev1alpha1.MachineSet](r)).To(Equal(sets))
		_, later, started := strings.Cut(r.String()[told:], "patch Deployment")
		Expect(started).To(BeTrue())
		Expect(later).NotTo(ContainSubstring("create Machine"))
	})

	It("finishes a rollout that was under way, and does not bring back what that replaces", func() {
		r.running(sample(func(p *pool) { p.Minimum = 6 })).Apply(sample(rolled)).Advance(time.Millisecond)
		old := names[class](r)
		Expect(r.Migrate().Restore(r.Object())).To(actuatortest.HaveLastOperation(gardencorev1beta1.LastOperationTypeRestore, processing))
		Expect(r.Settle()).To(actuatortest.BeReady())
		Expect(old).To(HaveLen(4))
		Expect(all[machine](r)).To(And(HaveLen(6), HaveEach(HaveField("Spec.Class.Name", BeElementOf(names[class](r))))))
	})

	It("waits for a running controller to stop", func(ctx context.Context) {
		r.options.Objects[2].(*appsv1.Deployment).Status.Replicas = 1
		r.start().Restore(saved(stateOf(oneMachine)))
		Expect(r.controllerReplicas()).To(BeZero())
		Expect(all[machine](r)).To(BeEmpty())

		d := one[*appsv1.Deployment](r, controller)
		d.Status.Replicas = 0
		Expect(r.Client().Status().Update(ctx, d)).To(Succeed())
		Expect(r.Settle()).To(actuatortest.BeReady())
		Expect(one[machine](r, "m").Namespace).To(Equal(namespace))
	})

	It("leaves a hibernated shoot's controller stopped", func() {
		stopController()
		r.options.Shoot.Spec.Hibernation, r.options.Shoot.Status.IsHibernated = &gardencorev1beta1.Hibernation{Enabled: new(true)}, true
		Expect(r.start().Restore(saved(stateOf(`{}`)))).To(actuatortest.BeReady())
		Expect(r.String()).NotTo(ContainSubstring("patch Deployment"))
	})

	It("falls back on the ShootState", func() {
		scheme, meta := runtime.NewScheme(), metav1.ObjectMeta{Namespace: "garden-a", Name: "b"}
		Expect(gardencorev1beta1.AddToScheme(scheme)).To(Succeed())
		r.options.Shoot.ObjectMeta = meta
		r.provider.Garden = fake.NewClientBuilder().WithScheme(scheme).WithObjects(&gardencorev1beta1.ShootState{ObjectMeta: meta, Spec: gardencorev1beta1.ShootStateSpec{
			Gardener: []gardencorev1beta1.GardenerResourceData{{Name: "machine-state", Type: "machine-state", Data: runtime.RawExtension{Raw: []byte(stateOf(oneMachine))}}},
		}}).Build()
		r.start().Restore(sample())
		Expect(names[machine](r)).To(ContainElement("m"))
	})

	DescribeTable("refuses a state, and changes nothing", func(state func() string, text string) {
		stopController()
		Expect(r.start().Restore(saved(state()))).To(And(actuatortest.HaveError("status.state cannot be restored"), actuatortest.HaveError(text)))
		Expect(r.controllerReplicas()).To(BeZero())
		Expect(r.String()).NotTo(Or(ContainSubstring("create Machine"), ContainSubstring("delete ")))
	},
		Entry("of another form", func() string { return `{"machineDeployments":{}}` }, `no member "state"`),
		Entry("that is not base64", func() string { return `{"state":"%%%"}` }, "base64"),
		Entry("that is empty text", func() string { return `{"state":""}` }, "gzip"),
		Entry("that is not gzip", func() string { return wrapped([]byte("plain text, and enough of it")) }, "gzip"),
		Entry("that is cut off", func() string { return wrapped(zipped(`{"machineDeployments":{}}`)[:30]) }, "gzip"),
		Entry("that has nothing in it", func() string { return wrapped(zipped("")) }, "content is damaged"),
		Entry("that is not JSON", func() string { return wrapped(zipped("{")) }, "content is damaged"),
		Entry("with other content", func() string { return wrapped(zipped(`{"a":1}`)) }, `no member "machineDeployments"`),
		Entry("with a null entry", func() string { return stateOf(`null`) }, "is damaged"),
		Entry("with negative replicas", func() string { return stateOf(`{"replicas":-1}`) }, "negative"),
		Entry("with a nameless machine", func() string { return stateOf(`{"machines":[{"metadata":{"name":"m"}},null]}`) }, "machines[1]"),
		Entry("with a malformed set", func() string { return stateOf(`{"machineSets":[{"spec":7}]}`) }, "machineSets[0]"),
	)

	DescribeTable("refuses under a cap on memory a state", func(state func() string, text string) {
		specs.Capped(func() {
			stopController()
			Expect(r.start().Restore(saved(state()))).To(And(actuatortest.HaveError("status.state cannot be restored"), actuatortest.HaveError(text)))
		})
	},
		Entry("that unpacks to 768 MiB", func() string { return wrapped(slices.Repeat(zipped(strings.Repeat(" ", 1<<20)), 768)) }, "more than 32 MiB"),
		Entry("with too many values", func() string { return stateOf(`{"machines":[` + strings.Repeat("1,", 1<<20) + `1]}`) }, "values"),
		Entry("with too many objects", func() string { return stateOf(`{"machines":[` + strings.Repeat("1,", 20_000) + `1]}`) }, "objects"),
	)
})
