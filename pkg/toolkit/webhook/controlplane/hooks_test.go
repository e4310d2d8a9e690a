package controlplane_test

import (
	"context"
	"errors"
	"testing"

	druidv1alpha1 "github.com/gardener/etcd-druid/api/core/v1alpha1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	vpav1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/controlplane"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/webhooktest"
)

func TestControlPlane(t *testing.T) { specs.Run(t, "Control-plane hooks") }

func hookOf(hooks controlplane.Hooks) webhook.Webhook {
	return webhook.ForControlPlane("cloud", hooks.Handlers()...)
}

func meta(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "garden", Name: name} }

// sign returns a hook that leaves its name.
func sign[T client.Object](name string) controlplane.Hook[T] {
	return func(_ context.Context, req webhook.Request[T]) error {
		req.New.SetGenerateName(name)
		return nil
	}
}

func signature[T client.Object](hook webhook.Webhook, obj T) string {
	GinkgoHelper()
	obj, err := webhooktest.Call(GinkgoT(), hook, webhooktest.Request[T]{New: obj})
	Expect(err).NotTo(HaveOccurred())
	return obj.GetGenerateName()
}

var _ = Describe("Hooks", func() {
	deployment := sign[*appsv1.Deployment]
	all := hookOf(controlplane.Hooks{
		APIServer: deployment("api"), ControllerManager: deployment("kcm"), ResourceManager: deployment("grm"), Scheduler: deployment("scheduler"),
		ClusterAutoscaler: deployment("ca"), MachineController: deployment("mcm"), VPNServer: deployment("vpn"),
		VPNServerSet: sign[*appsv1.StatefulSet]("set"), MachineControllerVPA: sign[*vpav1.VerticalPodAutoscaler]("vpa"),
		Etcd: sign[*druidv1alpha1.Etcd]("etcd"),
	})

	It("are chosen by kind and name", func() {
		for name, hook := range map[string]string{
			"kube-apiserver": "api", "virtual-garden-kube-apiserver": "api", "kube-scheduler": "scheduler", "virtual-garden-kube-scheduler": "",
			"kube-controller-manager": "kcm", "gardener-resource-manager": "grm", "cluster-autoscaler": "ca",
			"machine-controller-manager": "mcm", "vpn-seed-server": "vpn", "etcd-main": "",
		} {
			Expect(signature(all, &appsv1.Deployment{ObjectMeta: meta(name)})).To(Equal(hook), name)
		}
		Expect(signature(all, &appsv1.StatefulSet{ObjectMeta: meta("vpn-seed-server")})).To(Equal("set"))
		Expect(signature(all, &vpav1.VerticalPodAutoscaler{ObjectMeta: meta("machine-controller-manager-vpa")})).To(Equal("vpa"))
		Expect(signature(all, &druidv1alpha1.Etcd{ObjectMeta: meta("virtual-garden-etcd-events")})).To(Equal("etcd"))
	})

	It("register only the kinds that have one", func() {
		Expect(controlplane.Hooks{}.Handlers()).To(BeEmpty())
		hooks := controlplane.Hooks{Scheduler: deployment("scheduler")}
		Expect(hooks.Handlers()).To(HaveLen(1))
		Expect(signature(hookOf(hooks), &appsv1.Deployment{ObjectMeta: meta("kube-apiserver")})).To(BeEmpty())
	})

	It("skip an object that is being deleted", func() {
		obj := &appsv1.Deployment{ObjectMeta: meta("kube-apiserver")}
		obj.DeletionTimestamp = new(metav1.Now())
		Expect(signature(all, obj)).To(BeEmpty())
	})

	It("deny with their error", func() {
		hook := hookOf(controlplane.Hooks{APIServer: func(context.Context, webhook.Request[*appsv1.Deployment]) error { return errors.New("no") }})
		Expect(webhooktest.Call(GinkgoT(), hook, webhooktest.Request[*appsv1.Deployment]{New: &appsv1.Deployment{ObjectMeta: meta("kube-apiserver")}})).
			Error().To(MatchError("no"))
	})

	It("only keep the storage class of an etcd whose pods others manage", func() {
		etcd := &druidv1alpha1.Etcd{ObjectMeta: meta("etcd-main")}
		etcd.Spec.ExternallyManagedMemberAddresses = []string{"192.0.2.1"}
		old := etcd.DeepCopy()
		old.Spec.StorageClass = new("fast")
		Expect(signature(all, etcd)).To(BeEmpty())
		Expect(webhooktest.Call(GinkgoT(), all, webhooktest.Request[*druidv1alpha1.Etcd]{New: etcd, Old: old})).To(BeComparableTo(old))
	})

	It("for the cloudprovider Secret get no other", func() {
		hook := webhook.ForCloudProvider("cloud", controlplane.CloudProviderSecret(sign[*corev1.Secret]("secret")))
		Expect(signature(hook, &corev1.Secret{ObjectMeta: meta("cloudprovider")})).To(Equal("secret"))
		Expect(signature(hook, &corev1.Secret{ObjectMeta: meta("other")})).To(BeEmpty())
	})
})

var _ = Describe("The machine controller's sidecar", func() {
	sidecar := controlplane.Sidecar{Provider: "cloud", Image: "image"}
	hook := hookOf(controlplane.Hooks{MachineController: sidecar.Add, MachineControllerVPA: sidecar.AddPolicy})
	var req webhooktest.Request[*appsv1.Deployment]
	BeforeEach(func() {
		req.New, req.Shoot = &appsv1.Deployment{ObjectMeta: meta("machine-controller-manager")}, &gardencorev1beta1.Shoot{}
		req.New.Spec.Template.Spec.Containers = []corev1.Container{{Name: "machine-controller-manager"}}
	})

	It("is added once, after the controller", func() {
		webhooktest.Conformance(GinkgoT(), hook, req)
		Expect(webhooktest.Call(GinkgoT(), hook, req)).To(HaveField("Spec.Template.Spec.Containers", HaveExactElements(
			HaveField("Name", "machine-controller-manager"),
			And(HaveField("Name", "machine-controller-manager-cloud"), HaveField("Args", ContainElement("--namespace=garden"))),
		)))
	})

	It("gets a policy in a VPA that has none", func() {
		vpa := &vpav1.VerticalPodAutoscaler{ObjectMeta: meta("machine-controller-manager-vpa")}
		Expect(webhooktest.Call(GinkgoT(), hook, webhooktest.Request[*vpav1.VerticalPodAutoscaler]{New: vpa})).
			To(HaveField("Spec.ResourcePolicy.ContainerPolicies", ConsistOf(HaveField("ContainerName", sidecar.Name()))))
	})

	It("needs an image and a Shoot", func() {
		Expect(webhooktest.Call(GinkgoT(), hookOf(controlplane.Hooks{MachineController: controlplane.Sidecar{Provider: "cloud"}.Add}), req)).
			Error().To(MatchError(ContainSubstring("set its Provider and Image")))
		req.Shoot = nil
		Expect(webhooktest.Call(GinkgoT(), hook, req)).Error().To(MatchError(ContainSubstring("namespace garden has no Cluster")))
	})
})
