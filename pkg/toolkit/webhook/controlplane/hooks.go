// Package controlplane turns a few functions into the mutators for a shoot's control plane and for its nodes.
//
//	webhook.ForControlPlane("cloud", controlplane.Hooks{APIServer: addFlags}.Handlers()...)
package controlplane

import (
	"context"

	"github.com/coreos/go-systemd/v22/unit"
	druidv1alpha1 "github.com/gardener/etcd-druid/api/core/v1alpha1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	vpav1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
)

// Hook changes an object in place. It also gets objects that it has changed before, and must leave those as they are.
type Hook[T client.Object] = func(ctx context.Context, req webhook.Request[T]) error

// Hooks are all optional. None is called for an object that is being deleted.
type Hooks struct {
	// APIServer, ControllerManager and ResourceManager are for the Deployments kube-apiserver, kube-controller-manager
	// and gardener-resource-manager, and for those of the virtual garden.
	APIServer, ControllerManager, ResourceManager Hook[*appsv1.Deployment]
	// Scheduler, ClusterAutoscaler, MachineController and VPNServer are for the Deployments kube-scheduler,
	// cluster-autoscaler, machine-controller-manager and vpn-seed-server.
	Scheduler, ClusterAutoscaler, MachineController, VPNServer Hook[*appsv1.Deployment]
	// VPNServerSet is for the StatefulSet that replaces that Deployment in a highly available control plane.
	VPNServerSet Hook[*appsv1.StatefulSet]
	// MachineControllerVPA is for machine-controller-manager-vpa.
	MachineControllerVPA Hook[*vpav1.VerticalPodAutoscaler]
	// Etcd is for etcd-main and etcd-events, also of the virtual garden. One whose pods etcd-druid does not manage is not
	// passed on, and keeps its storage class.
	Etcd Hook[*druidv1alpha1.Etcd]

	// The next seven are called in this order, for an OperatingSystemConfig of the purpose reconcile.

	// KubeletUnit is for the unit kubelet.service, if it is there.
	KubeletUnit PartHook[[]*unit.UnitOption]
	// KubeletConfig is for the kubelet's configuration file, if it is there. Fields that the type lacks survive.
	KubeletConfig PartHook[kubeletv1beta1.KubeletConfiguration]
	// KernelSettings is for /etc/sysctl.d/99-k8s-general.conf, if it is there. An empty result leaves the file alone.
	KernelSettings PartHook[string]
	// CloudProviderConfig starts from nothing. Unless its result is empty, that becomes /var/lib/kubelet/cloudprovider.conf.
	CloudProviderConfig PartHook[string]
	Files               PartHook[[]extensionsv1alpha1.File]
	Units               PartHook[[]extensionsv1alpha1.Unit]
	// CRI is for the container runtime's settings, if there are any.
	CRI PartHook[extensionsv1alpha1.CRIConfig]

	// ProvisionFiles and then ProvisionUnits are called for the purpose provision, which becomes a machine's user data.
	ProvisionFiles PartHook[[]extensionsv1alpha1.File]
	ProvisionUnits PartHook[[]extensionsv1alpha1.Unit]
}

// virtual begins the names of the virtual garden's control plane.
const virtual = "virtual-garden-"

// Handlers returns a mutator for each kind that has a hook. The App's scheme need not know the kinds.
func (h Hooks) Handlers() []webhook.Handler {
	handlers := byName(nil, appsv1.SchemeGroupVersion.WithKind("Deployment"), map[string]Hook[*appsv1.Deployment]{
		"kube-apiserver": h.APIServer, virtual + "kube-apiserver": h.APIServer,
		"kube-controller-manager": h.ControllerManager, virtual + "kube-controller-manager": h.ControllerManager,
		"gardener-resource-manager": h.ResourceManager, virtual + "gardener-resource-manager": h.ResourceManager,
		"kube-scheduler":             h.Scheduler,
		"cluster-autoscaler":         h.ClusterAutoscaler,
		"machine-controller-manager": h.MachineController,
		"vpn-seed-server":            h.VPNServer,
	})
	handlers = byName(handlers, appsv1.SchemeGroupVersion.WithKind("StatefulSet"),
		map[string]Hook[*appsv1.StatefulSet]{"vpn-seed-server": h.VPNServerSet})
	handlers = byName(handlers, vpav1.SchemeGroupVersion.WithKind("VerticalPodAutoscaler"),
		map[string]Hook[*vpav1.VerticalPodAutoscaler]{"machine-controller-manager-vpa": h.MachineControllerVPA})
	if h.Etcd != nil {
		handlers = byName(handlers, druidv1alpha1.SchemeGroupVersion.WithKind("Etcd"), map[string]Hook[*druidv1alpha1.Etcd]{
			"etcd-main": h.etcd, virtual + "etcd-main": h.etcd, "etcd-events": h.etcd, virtual + "etcd-events": h.etcd,
		})
	}
	if h.changesNodes() {
		handlers = append(handlers, mutate(extensionsv1alpha1.SchemeGroupVersion.WithKind("OperatingSystemConfig"), h.node))
	}
	return handlers
}

// CloudProviderSecret returns the mutator for a shoot's Secret cloudprovider, to be given to [webhook.ForCloudProvider].
func CloudProviderSecret(hook Hook[*corev1.Secret]) webhook.Handler {
	if hook == nil {
		return webhook.Handler{}
	}
	return mutate(corev1.SchemeGroupVersion.WithKind("Secret"), named(map[string]Hook[*corev1.Secret]{"cloudprovider": hook}))
}

func (h Hooks) etcd(ctx context.Context, req webhook.Request[*druidv1alpha1.Etcd]) error {
	if druidv1alpha1.ArePodsManagedByEtcdDruid(req.New) {
		return h.Etcd(ctx, req)
	}
	if req.Old != nil { // etcd-druid would refuse the update otherwise.
		req.New.Spec.StorageClass = req.Old.Spec.StorageClass
	}
	return nil
}

// byName appends the kind's mutator, if any name has a hook.
func byName[T client.Object](handlers []webhook.Handler, kind schema.GroupVersionKind, hooks map[string]Hook[T]) []webhook.Handler {
	for _, hook := range hooks {
		if hook != nil {
			return append(handlers, mutate(kind, named(hooks)))
		}
	}
	return handlers
}

func named[T client.Object](hooks map[string]Hook[T]) Hook[T] {
	return func(ctx context.Context, req webhook.Request[T]) error {
		if hook := hooks[req.New.GetName()]; hook != nil {
			return hook(ctx, req)
		}
		return nil
	}
}

func mutate[T client.Object](kind schema.GroupVersionKind, hook Hook[T]) webhook.Handler {
	return webhook.Mutate(func(ctx context.Context, req webhook.Request[T]) error {
		if req.New.GetDeletionTimestamp() != nil {
			return nil
		}
		return hook(ctx, req)
	}).For(kind)
}
