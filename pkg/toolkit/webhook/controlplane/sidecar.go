package controlplane

import (
	"context"
	"errors"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	vpav1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"

	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/edit"
)

const (
	sidecarPort   = 10259
	kubeconfigDir = "/var/run/secrets/gardener.cloud/shoot/generic-kubeconfig"
)

// Sidecar is a provider's container in the pod of the machine-controller-manager, which makes and deletes its machines.
type Sidecar struct {
	// Provider ends the container's name, such as provider-aws.
	Provider string
	Image    string
}

// Name returns the container's name. A hook finds the container by it, to add variables or mounts.
func (s Sidecar) Name() string { return "machine-controller-manager-" + s.Provider }

// Add puts the container into the machine controller's Deployment. Use it as [Hooks.MachineController].
func (s Sidecar) Add(ctx context.Context, req webhook.Request[*appsv1.Deployment]) error {
	if s.Provider == "" || s.Image == "" {
		return errors.New("the machine controller's Sidecar is incomplete; set its Provider and Image")
	}
	shoot, err := shootOf(ctx, req)
	if err != nil {
		return err
	}
	selfHosted := slices.ContainsFunc(shoot.Spec.Provider.Workers, func(pool gardencorev1beta1.Worker) bool { return pool.ControlPlane != nil })
	edit.Set(&req.New.Spec.Template.Spec.Containers, s.container(req.Admission.Namespace, selfHosted))
	return nil
}

// AddPolicy has the vertical pod autoscaler scale the container's requests, and not its limits. Use it as
// [Hooks.MachineControllerVPA].
func (s Sidecar) AddPolicy(_ context.Context, req webhook.Request[*vpav1.VerticalPodAutoscaler]) error {
	if req.New.Spec.ResourcePolicy == nil {
		req.New.Spec.ResourcePolicy = &vpav1.PodResourcePolicy{}
	}
	edit.Set(&req.New.Spec.ResourcePolicy.ContainerPolicies,
		vpav1.ContainerResourcePolicy{ContainerName: s.Name(), ControlledValues: new(vpav1.ContainerControlledValuesRequestsOnly)})
	return nil
}

// container returns the same container as Gardener's library does. Any difference would restart every machine
// controller of a seed when a provider is ported or upgraded.
func (s Sidecar) container(namespace string, selfHosted bool) corev1.Container {
	c := corev1.Container{Name: s.Name(), Image: s.Image, ImagePullPolicy: corev1.PullIfNotPresent}
	c.SecurityContext = &corev1.SecurityContext{AllowPrivilegeEscalation: new(false)}
	c.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("20Mi")}
	c.Ports = []corev1.ContainerPort{{Name: "providermetrics", ContainerPort: sidecarPort, Protocol: corev1.ProtocolTCP}}
	c.LivenessProbe = &corev1.Probe{InitialDelaySeconds: 30, TimeoutSeconds: 5, PeriodSeconds: 10, SuccessThreshold: 1, FailureThreshold: 3}
	c.LivenessProbe.HTTPGet = &corev1.HTTPGetAction{Scheme: corev1.URISchemeHTTP, Port: intstr.FromInt32(sidecarPort), Path: "/healthz"}

	target := "" // The pod runs in the cluster that the machines join.
	if !selfHosted {
		target = kubeconfigDir + "/kubeconfig"
		c.VolumeMounts = []corev1.VolumeMount{{Name: "kubeconfig", MountPath: kubeconfigDir, ReadOnly: true}}
	} else if namespace != metav1.NamespaceSystem {
		target = "none" // That cluster does not exist yet.
	}
	c.Args = []string{
		"--control-kubeconfig=inClusterConfig", "--kube-api-qps=100", "--kube-api-burst=200",
		"--machine-creation-timeout=20m", "--machine-drain-timeout=2h", "--machine-health-timeout=10m",
		"--machine-safety-apiserver-statuscheck-timeout=30s", "--machine-safety-apiserver-statuscheck-period=1m",
		"--machine-safety-orphan-vms-period=30m",
		"--namespace=" + namespace, fmt.Sprint("--port=", sidecarPort), "--target-kubeconfig=" + target, "--v=3",
	}
	return c
}
