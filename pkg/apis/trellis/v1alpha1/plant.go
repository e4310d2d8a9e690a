package v1alpha1

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The conditions of a Plant, besides Ready.
const (
	PlantAPIServerAvailable gardencorev1beta1.ConditionType = "APIServerAvailable"
	PlantEveryNodeReady     gardencorev1beta1.ConditionType = "EveryNodeReady"
)

// Plant registers a cluster whose health is to be watched.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=APIServer,type=string,JSONPath=`.status.conditions[?(@.type=="APIServerAvailable")].status`
// +kubebuilder:printcolumn:name=Nodes,type=string,JSONPath=`.status.conditions[?(@.type=="EveryNodeReady")].status`
// +kubebuilder:printcolumn:name=Cloud,type=string,JSONPath=`.status.clusterInfo.cloud.type`
// +kubebuilder:printcolumn:name=Region,type=string,JSONPath=`.status.clusterInfo.cloud.region`
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.clusterInfo.kubernetes.version`
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.lastOperation.state`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Secret,type=string,JSONPath=`.spec.secretRef.name`,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="EveryNodeReady")].message`,priority=1
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.lastOperation) || oldSelf.status.lastOperation.type != 'Delete' || self.spec == oldSelf.spec",message="the spec of a Plant cannot change while it is being deleted"
type Plant struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec PlantSpec `json:"spec"`
	// +optional
	Status PlantStatus `json:"status,omitzero"`
}

// GetExtensionSpec returns an empty spec, since a Plant has no type, class or providerConfig.
func (p *Plant) GetExtensionSpec() extensionsv1alpha1.Spec { return &extensionsv1alpha1.DefaultSpec{} }

// GetExtensionStatus returns the part of the status that all extension objects have.
func (p *Plant) GetExtensionStatus() extensionsv1alpha1.Status { return &p.Status.DefaultStatus }

// PlantSpec says how to reach the cluster.
type PlantSpec struct {
	// SecretRef names the Secret with the cluster's kubeconfig.
	SecretRef KubeconfigReference `json:"secretRef"`
	// Endpoints are for people to read. They are never contacted.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Endpoints []Endpoint `json:"endpoints,omitempty"`
}

// Endpoint is an address that belongs to a cluster, such as that of its dashboard.
type Endpoint struct {
	// Name tells the endpoint from the others.
	Name string `json:"name"`
	// URL is its address.
	URL string `json:"url"`
	// Purpose says what it is for.
	// +optional
	Purpose string `json:"purpose,omitempty"`
}

// PlantStatus is what the last check found.
type PlantStatus struct {
	extensionsv1alpha1.DefaultStatus `json:",inline"`

	// ClusterInfo keeps its last known values while the cluster cannot be reached.
	// +optional
	ClusterInfo *ClusterInfo `json:"clusterInfo,omitempty"`
}

// ClusterInfo describes a cluster. What is not known reads "<unknown>".
type ClusterInfo struct {
	Cloud      CloudInfo      `json:"cloud"`
	Kubernetes KubernetesInfo `json:"kubernetes"`
}

// CloudInfo says where the nodes run.
type CloudInfo struct {
	// Type is the scheme of the nodes' providerID, such as aws.
	Type string `json:"type"`
	// Region comes from the nodes' topology labels.
	Region string `json:"region"`
}

// KubernetesInfo describes the API server.
type KubernetesInfo struct {
	// Version is its git version, such as v1.34.1.
	Version string `json:"version"`
}

// PlantList is a list of Plants.
//
// +kubebuilder:object:root=true
type PlantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Plant `json:"items"`
}
