package conformance

import (
	"context"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/google/go-cmp/cmp/cmpopts"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/test/gardener/internal/crds"
)

const driverFinalizer = "machine.sapcloud.io/machine-controller"

var machineControllerBinary string

var _ = It("Our machine CRDs are Gardener's, but for descriptions", func(ctx context.Context) {
	theirs, err := crds.ForMachines()
	Expect(err).NotTo(HaveOccurred())
	for _, wanted := range theirs {
		served := &apiextensionsv1.CustomResourceDefinition{}
		Expect(source.Client.Get(ctx, client.ObjectKeyFromObject(wanted), served)).To(Succeed())
		dropDescriptions(schemaOf(wanted))
		// Ours are made from a newer Kubernetes, whose Node has one more field.
		newer := cmpopts.IgnoreMapEntries(func(name string, _ schema) bool { return name == "podPreemptionPolicy" })
		Expect(schemaOf(served)).To(BeComparableTo(schemaOf(wanted), newer))
		Expect(served.Spec.Versions[0].Subresources).To(Equal(wanted.Spec.Versions[0].Subresources))
	}
})

// machineRoom runs the real machine-controller-manager for a shoot while its Deployment has replicas. It plays the
// provider's driver, which would start the VMs and report their nodes.
type machineRoom struct {
	shoot
	process *gexec.Session
	// vms are the cloud's, by the names of their Machines.
	vms sets.Set[string]
	// held keeps new machines from joining.
	held bool
	// atStart are the Machines that had been written when the controller was last scaled up.
	atStart []string
}

func itemsOf[T client.Object](ctx context.Context, s shoot, opts ...client.ListOption) []T {
	GinkgoHelper()
	items, err := objects.List[T](ctx, s.seed.Client, s.seed.Client.Scheme(), append(opts, client.InNamespace(s.Name))...)
	Expect(err).NotTo(HaveOccurred())
	return items
}

func namesOf[T client.Object](items []T) (names []string) {
	for _, obj := range items {
		names = append(names, obj.GetName())
	}
	return names
}

func (r *machineRoom) machines(ctx context.Context) []string {
	return namesOf(itemsOf[*machinev1alpha1.Machine](ctx, r.shoot))
}

// scale is gardenlet's part.
func (r *machineRoom) scale(ctx context.Context, replicas int32) {
	GinkgoHelper()
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: r.Name, Name: constants.DeploymentNameMachineControllerManager}}
	Expect(controllerutil.CreateOrPatch(ctx, r.seed.Client, d, func() error {
		d.Spec.Template.Labels = map[string]string{"role": d.Name}
		d.Spec.Replicas, d.Spec.Selector = &replicas, &metav1.LabelSelector{MatchLabels: d.Spec.Template.Labels}
		d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "manager", Image: "none"}}
		return nil
	})).Error().NotTo(HaveOccurred())
}

// during keeps the room going until a wait of Gardener's has ended, which must end well.
func (r *machineRoom) during(ctx context.Context, wait func(context.Context) error) {
	GinkgoHelper()
	result := make(chan error, 1)
	go func() { result <- wait(ctx) }()
	r.until(ctx, func() int { return len(result) }, Equal(1))
	Expect(<-result).To(Succeed())
}

func (r *machineRoom) until(ctx context.Context, poll func() int, matcher OmegaMatcher) {
	GinkgoHelper()
	Eventually(func() int {
		value := poll()
		r.runController(ctx)
		return value
	}).WithTimeout(2 * timeout).WithPolling(2 * interval).Should(matcher)
}

func (r *machineRoom) runController(ctx context.Context) {
	d := &appsv1.Deployment{}
	Expect(r.seed.Client.Get(ctx, client.ObjectKey{Namespace: r.Name, Name: constants.DeploymentNameMachineControllerManager}, d)).To(Succeed())
	switch {
	case *d.Spec.Replicas == 0 && r.process != nil:
		kill(r.process)
		r.process = nil
	case *d.Spec.Replicas > 0 && r.process == nil:
		r.atStart = nil
		for _, machine := range itemsOf[*machinev1alpha1.Machine](ctx, r.shoot) {
			if objects.Older(machine.ResourceVersion, d.ResourceVersion) { // One etcd counts for all kinds.
				r.atStart = append(r.atStart, machine.Name)
			}
		}
		r.process = testenv.Start(machineControllerBinary, "--control-kubeconfig="+r.seed.Kubeconfig(), "--target-kubeconfig="+shootServer.Kubeconfig(),
			"--namespace="+r.Name, "--address=127.0.0.1", "--port="+freePort(), "--leader-elect=false", "--kube-api-qps=200", "--kube-api-burst=200")
	case r.process != nil:
		Expect(r.process).NotTo(gexec.Exit())
		r.drive(ctx)
	}
}

// drive ignores the errors of its writes. They are conflicts, and the next round tries again.
func (r *machineRoom) drive(ctx context.Context) {
	c, classes := r.seed.Client, sets.New(namesOf(itemsOf[*machinev1alpha1.MachineClass](ctx, r.shoot))...)
	for _, m := range itemsOf[*machinev1alpha1.Machine](ctx, r.shoot) {
		switch {
		case !classes.Has(m.Spec.Class.Name):
		case m.DeletionTimestamp != nil:
			r.vms.Delete(m.Name)
			controllerutil.RemoveFinalizer(m, driverFinalizer)
			_ = c.Update(ctx, m)
		case controllerutil.AddFinalizer(m, driverFinalizer):
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.Name}} // An in-place pool gets no status without.
			Expect(client.IgnoreAlreadyExists(shootServer.Client.Create(ctx, node))).To(Succeed())
			metav1.SetMetaDataLabel(&m.ObjectMeta, machinev1alpha1.NodeLabelKey, node.Name)
			if m.Spec.ProviderID = "vm:///" + m.Name; c.Update(ctx, m) == nil {
				r.vms.Insert(m.Name)
			}
		case m.Status.CurrentStatus.Phase == "" && !r.held:
			m.Status.CurrentStatus = machinev1alpha1.CurrentStatus{Phase: machinev1alpha1.MachineRunning, LastUpdateTime: metav1.Now()}
			m.Status.LastOperation = machinev1alpha1.LastOperation{Type: machinev1alpha1.MachineOperationCreate, State: machinev1alpha1.MachineStateSuccessful, LastUpdateTime: metav1.Now()}
			_ = c.Status().Update(ctx, m)
		}
	}
	credentials, hold := &corev1.Secret{}, controllerutil.AddFinalizer
	if len(classes) == 0 {
		hold = controllerutil.RemoveFinalizer
	}
	if c.Get(ctx, client.ObjectKey{Namespace: r.Name, Name: constants.SecretNameCloudProvider}, credentials) == nil && hold(credentials, driverFinalizer) {
		_ = c.Update(ctx, credentials)
	}
}
