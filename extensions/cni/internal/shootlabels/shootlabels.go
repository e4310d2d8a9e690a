// Package shootlabels holds the labels by which Gardener treats a CNI as a part of the shoot's system.
package shootlabels

import "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

// ForObject returns the labels for an object of a kind. Gardener's clean-up spares it, and keeps workloads off a
// new node until the pods of a critical DaemonSet run there.
func ForObject(kind string) map[string]string {
	labels := map[string]string{constants.ShootNoCleanup: "true"}
	if kind == "DaemonSet" {
		labels[constants.LabelNodeCriticalComponent] = "true"
		labels[constants.GardenRole] = constants.GardenRoleSystemComponent
	}
	return labels
}

// ForPod returns the labels for the pods of a kind of workload. They also open Gardener's network policies.
func ForPod(kind string) map[string]string {
	labels := ForObject(kind)
	labels[constants.LabelNetworkPolicyShootToAPIServer] = constants.LabelNetworkPolicyAllowed
	labels[constants.LabelNetworkPolicyToDNS] = constants.LabelNetworkPolicyAllowed
	labels[constants.LabelNetworkPolicyToPublicNetworks] = constants.LabelNetworkPolicyAllowed
	return labels
}
