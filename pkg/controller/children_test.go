package controller_test

import (
	"context"
	"sync/atomic"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

const parentLabel = "example.test/parent"

// A PodDisruptionBudget is the smallest built-in kind with a generation and a status.
var childKind = policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget")

func byOwner(obj record) actuator.Input { return actuator.OwnedInput(childKind, obj) }
func byLabel(obj record) actuator.Input { return actuator.LabelInput(childKind, parentLabel, obj.Name) }

func createChild(ctx context.Context, namespace, name string, parent metav1.Object) *policyv1.PodDisruptionBudget {
	GinkgoHelper()
	child := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: name, Labels: map[string]string{parentLabel: parent.GetName()},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "extensions.gardener.cloud/v1alpha1", Kind: "DNSRecord", Name: parent.GetName(), UID: parent.GetUID()}},
	}}
	Expect(seed.Client.Create(ctx, child)).To(Succeed())
	return child
}

var _ = Describe("children", func() {
	var r *rig[record]
	BeforeEach(func() { r = newRig(newRecord) })

	watch := func(input func(record) actuator.Input) func(record, *cluster.Cluster) []actuator.Input {
		return func(obj record, _ *cluster.Cluster) []actuator.Input { return []actuator.Input{input(obj)} }
	}

	DescribeTable("wake their parent when they come, change and are taken from it", func(input func(record) actuator.Input) {
		r.funcs.InputsFunc = watch(input)
		r.running()
		var child *policyv1.PodDisruptionBudget
		for _, change := range []func(){
			func() { child = createChild(r.ctx, r.namespace, "child", r.get()) },
			func() { mergePatch(r.ctx, child, `{"spec":{"minAvailable":1}}`) },
			func() { mergePatch(r.ctx, child, `{"metadata":{"labels":null,"ownerReferences":null}}`) },
		} {
			r.settle()
			r.onReconcile()
			change()
			Eventually(r.mocks.Satisfied).Should(BeTrue())
		}
	}, Entry("by owner", byOwner), Entry("by label", byLabel))

	It("wake a parent that has no namespace", func() {
		entries := newRig(newEntry)
		var calls atomic.Int32
		entries.funcs.ReconcileFunc = func(context.Context, logr.Logger, *extensionsv1alpha1.BackupEntry, *cluster.Cluster) error {
			calls.Add(1)
			return nil
		}
		entries.funcs.InputsFunc = func(obj *extensionsv1alpha1.BackupEntry, _ *cluster.Cluster) []actuator.Input {
			return []actuator.Input{actuator.OwnedInput(childKind, obj)}
		}
		entries.putSecret("right-password")
		entries.start()
		entries.create()
		parent := entries.await("Create/Succeeded")
		entries.settle()
		before := calls.Load()
		createChild(r.ctx, r.namespace, "child", parent)
		Eventually(calls.Load).Should(BeNumerically(">", before))
	})

	// The harness has no watches, so what causes no call here never will.
	DescribeTable("cause a resync only for what is asked for", func(input func(record) actuator.Input, forStatus int) {
		succeed := func(context.Context, logr.Logger, record, *cluster.Cluster) error { return nil }
		h := actuatortest.New(GinkgoT(), actuator.Funcs[record]{ReconcileFunc: succeed, DeleteFunc: succeed, InputsFunc: watch(input)},
			actuatortest.Options{APIServer: seed.Config()}).Apply(r.obj)
		callsFor := func(change func()) int {
			before := len(h.Calls())
			change()
			return len(h.Settle().Calls()) - before
		}
		var child *policyv1.PodDisruptionBudget
		Expect(callsFor(func() { createChild(r.ctx, r.namespace, "stranger", &metav1.ObjectMeta{Name: "other", UID: "other"}) })).To(BeZero())
		Expect(callsFor(func() { child = createChild(r.ctx, r.namespace, "child", h.Object()) })).To(Equal(1))
		Expect(callsFor(func() {
			Expect(seed.Client.Status().Patch(r.ctx, child, client.RawPatch(types.MergePatchType, []byte(`{"status":{"expectedPods":3}}`)))).To(Succeed())
		})).To(Equal(forStatus))
		Expect(callsFor(func() { mergePatch(r.ctx, child, `{"spec":{"minAvailable":1}}`) })).To(Equal(1))
		Expect(callsFor(func() { mergePatch(r.ctx, child, `{"metadata":{"labels":{"a":"b"}}}`) })).To(Equal(1))
		Expect(callsFor(func() { Expect(seed.Client.Delete(r.ctx, child)).To(Succeed()) })).To(Equal(1))
	},
		Entry("by owner", byOwner, 1),
		Entry("by label, ignoring status", func(obj record) actuator.Input { return byLabel(obj).IgnoringStatus() }, 0),
		Entry("by name, ignoring status", func(record) actuator.Input { return actuator.ObjectInput(childKind, "child").IgnoringStatus() }, 0),
	)
})
