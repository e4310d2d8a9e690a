package cluster

import (
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/utils/ptr"
)

// HibernatingOrWaking reports whether the Shoot is on its way to sleep or back.
func (c *Cluster) HibernatingOrWaking() bool {
	return c.HibernationEnabled() != c.readableShoot().Status.IsHibernated
}

// Replicas returns awake, or 0 once hibernation is enabled.
func (c *Cluster) Replicas(awake int32) int32 {
	if c.HibernationEnabled() {
		return 0
	}
	return awake
}

// ControlPlaneReplicas is [Cluster.Replicas] for what must outlast the kube-apiserver: it stays awake until that is
// scaled down, and while the Shoot is being deleted.
func (c *Cluster) ControlPlaneReplicas(awake int32, scaledDown bool) int32 {
	if !scaledDown || c.Deleting() {
		return awake
	}
	return c.Replicas(awake)
}

// Workerless reports whether there is a Shoot, and it has no worker pool.
func (c *Cluster) Workerless() bool {
	shoot := c.readableShoot()
	return shoot != &noShoot && len(shoot.Spec.Provider.Workers) == 0
}

// VPAEnabled reports whether the Shoot runs the vertical pod autoscaler.
func (c *Cluster) VPAEnabled() bool {
	vpa := c.readableShoot().Spec.Kubernetes.VerticalPodAutoscaler
	return vpa != nil && vpa.Enabled
}

// KubernetesVersion returns the version in the Shoot's spec, such as 1.34.2.
func (c *Cluster) KubernetesVersion() string {
	return c.readableShoot().Spec.Kubernetes.Version
}

// SeedKubernetesVersion returns the version in the Seed's status. It is empty if the Seed is absent or malformed.
func (c *Cluster) SeedKubernetesVersion() string {
	if c != nil {
		if seed, _ := c.seed(); seed != nil {
			return ptr.Deref(seed.Status.KubernetesVersion, "")
		}
	}
	return ""
}

// PodNetworks returns the CIDRs of the Shoot's pods: that of the spec, then the others of the status.
func (c *Cluster) PodNetworks() []string {
	spec, status := c.networking()
	return networks(spec.Pods, status.Pods)
}

// ServiceNetworks returns the CIDRs of the Shoot's Services: that of the spec, then the others of the status.
func (c *Cluster) ServiceNetworks() []string {
	spec, status := c.networking()
	return networks(spec.Services, status.Services)
}

func (c *Cluster) networking() (gardencorev1beta1.Networking, gardencorev1beta1.NetworkingStatus) {
	shoot := c.readableShoot()
	return ptr.Deref(shoot.Spec.Networking, gardencorev1beta1.Networking{}), ptr.Deref(shoot.Status.Networking, gardencorev1beta1.NetworkingStatus{})
}

func networks(wanted *string, found []string) []string {
	if wanted == nil {
		return slices.Clone(found)
	}
	return append([]string{*wanted}, slices.DeleteFunc(slices.Clone(found), func(cidr string) bool { return cidr == *wanted })...)
}
